#include "yoke/workloads/fhe/workload.hpp"

#include <fmt/format.h>

#include <cmath>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/machine.hpp"
#include "yoke/workloads/ckks/checks.hpp"
#include "yoke/workloads/fhe/detail/verification.hpp"
#include "yoke/workloads/fhe/planner.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::fhe {
namespace {

Problem generated_problem(const RunRequest& request) {
  const stencil::Generated given = stencil::generated_in(request, "256");
  const auto tolerance = request.parameters.find("tolerance");
  return {.shape = given.shape,
          .weights = given.weights,
          .steps = parse_count(parameter(request, "steps", "4"), "--steps", 1, kMostSteps),
          .boundary = stencil::parse_boundary(parameter(request, "boundary", "zero")),
          .tolerance = tolerance != request.parameters.end()
                           ? std::optional(parse_real(tolerance->second, "--tolerance"))
                           : std::nullopt,
          .reaction = parse_real(parameter(request, "reaction", "0"), "--reaction")};
}

Report run_generated(Runtime& runtime, const Problem& problem, std::optional<Method> method,
                     const RunRequest& request) {
  const std::size_t cells = Equation(problem).cells();
  if (const auto most = physical_memory_bytes() / 32; cells > most)
    throw std::invalid_argument(fmt::format("this machine has the memory to verify {} cells, and not {}", most, cells));
  const Source grid = [&](std::size_t first, std::span<double> values) {
    stencil::seeded_grid<double>(request.seed)(first, values);
    for (double& value : values) value = problem.reaction != 0 ? std::abs(value) : value;
  };
  Job job(runtime, make_plan(problem, {method}), request.run);
  const Decrypted result = run_whole(job, {grid, "the generated grid"});
  Report report = job.report();
  report.result["input_over_grid"] = job.plan().sizes().seeded_input / job.plan().sizes().grid;
  if (!request.verify) return report;
  const auto start = std::chrono::steady_clock::now();
  report.result["error"] = largest_error(result.cells, reference(runtime, problem, grid));
  report.verified = report.result["error"] <= job.plan().error();
  report.seconds += report.phases["verify"] = seconds_since(start);
  return report;
}

class FheStencil : public Workload {
 public:
  std::string name() const override { return "fhe-stencil"; }
  std::string description() const override {
    return "encrypt a random grid, advance it and decrypt; --size as for stencil";
  }
  std::vector<Option> options() const override {
    return {{"steps", ""},
            {"weights", ""},
            {"boundary", ""},
            {"method", "fhe-stencil: auto (default), packed, mop or mfp"},
            {"tolerance", "fhe-stencil: the most that a cell may be off (default: as for yoke fhe plan)"},
            {"reaction", "fhe-stencil: Fisher's rate (default 0)"}};
  }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    return run_generated(runtime, generated_problem(request), parse_method_choice(parameter(request, "method", "auto")),
                         request);
  }

  JobModel model(const RunRequest& request) const override {
    return {.label = name(), .items = Equation(generated_problem(request)).cells()};
  }
  std::vector<Parameters> cases(const Parameters& /*given*/) const override { return {}; }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    std::vector<Check> all = ckks::checks(runtime, worker);
    all.push_back(
        {"a whole stencil", [&runtime, request = RunRequest{.size = "40", .run = {.workers = {worker.name}}}] {
           return run_generated(runtime, generated_problem(request), {}, request).verified == true;
         }});
    return all;
  }
};

}  // namespace

const Workload& workload() {
  static const FheStencil stencil;
  return stencil;
}

}  // namespace yoke::fhe
