#include "yoke/workloads/himeno/workload.hpp"

#include <fmt/format.h>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/generated_grid.hpp"
#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/himeno/detail/himeno.hpp"

namespace yoke::himeno {
namespace {

Report run_on_slabs(Runtime& runtime, const InitialArrays& initial, std::size_t iterations, const RunRequest& request) {
  const Size& size = initial.size;
  const std::size_t budget = runtime.options().verify == Verify::all ? SIZE_MAX : std::size_t{1} << 28;
  const std::size_t checked = request.verify ? steps_to_verify(iterations, size.i * size.plane(), budget) : 0;
  GridRun run(runtime);
  Slabs<float> slabs = load(runtime, initial, slab_options_for(request), iterations);
  request.run.ranks.gather_all("");  // This is a barrier, so that no rank's clock counts another's set-up.
  run.end("read");
  std::optional<bool> verified;
  if (request.verify) {
    run.advance(slabs, checked);
    verified = matches_reference(runtime, slabs, initial, checked, request.run.ranks);
    request.run.ranks.gather_all("");
    run.end("verify");
  }
  run.advance(slabs, iterations - checked);
  const double gosa = total_gosa(plane_sums(slabs, size), request.run.ranks);
  run.end("write");

  Report report = run.report(slabs);
  report.verified = verified;
  report.result["gosa"] = gosa;
  report.result["mflops"] = run.per_second(1, request.run.ranks) * size.interior() * kFlopsPerPoint / 1e6;
  if (request.verify) report.result["verified_steps"] = static_cast<double>(checked);
  return report;
}

Report run_in_kernel(Runtime& runtime, const InitialArrays& initial, std::size_t iterations,
                     const RunRequest& request) {
  Report phases;
  PhaseTimer timer(runtime, phases);
  Report report;
  const Planes planes = run_streaming(runtime, initial, iterations, request.run.ranks, report);
  report.result["gosa"] = total_gosa(planes.gosa, request.run.ranks);
  const double seconds = std::ranges::max(request.run.ranks.gather_values(report.seconds));
  report.result["mflops"] = static_cast<double>(iterations) * initial.size.interior() * kFlopsPerPoint / 1e6 / seconds;
  timer.end("read");
  if (request.verify) {
    const Planes expected = reference(runtime, initial, planes.range, iterations, request.run.ranks);
    report.verified = planes.pressure == expected.pressure && gosa_agrees(planes.gosa, expected.gosa);
    timer.end("verify");
  }
  report.phases = phases.phases;
  report.seconds = phases.seconds;
  return report;
}

class Himeno : public Workload {
 public:
  std::string name() const override { return "himeno"; }
  std::string description() const override {
    return "the Himeno benchmark; --size is XS, S, M (default), L, XL or IxJxK";
  }
  std::vector<Option> options() const override {
    return {{"iterations", "himeno, pingpong: the iterations (default 50) or round trips"},
            {"coefficients", "himeno: standard (default) or random"},
            {"channels", "himeno, pingpong: host (default), or kernel for cl_intel_channels"},
            {"steps", ""},
            {"time-block", ""}};
  }
  Spread spread() const override { return Spread::by_itself; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    InitialArrays initial{size_in(request)};
    if (chooses(request, "coefficients", "standard", "random")) initial.seed = request.seed;
    return (chooses(request, "channels", "host", "kernel") ? run_in_kernel : run_on_slabs)(
        runtime, initial, iterations_in(request), request);
  }

  JobModel model(const RunRequest& request) const override {
    const GridModel grid{.rows = size_in(request).i,
                         .row_cells = size_in(request).plane(),
                         .steps = iterations_in(request),
                         .cell_bytes = sizeof(float),
                         .constant_bytes = kFields * sizeof(float),
                         .steps_per_exchange = std::max<std::size_t>(1, slab_options_for(request).steps_per_exchange)};
    return {.label = name(), .items = grid.rows * grid.row_cells * grid.steps, .grid = grid};
  }
  std::vector<Parameters> cases(const Parameters& /*given*/) const override { return {}; }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    return {{"random coefficients", [&runtime, on = worker.name] {
               return run_on_slabs(runtime, {{5, 7, 64}, 1}, 2, {.run = {.workers = {on}}}).verified == true;
             }}};
  }

 private:
  static Size size_in(const RunRequest& request) { return parse_size(request.size.empty() ? "M" : request.size); }
  static std::size_t iterations_in(const RunRequest& request) {
    const std::string name = request.parameters.contains("steps") ? "steps" : "iterations";
    if (name == "steps" && parameter(request, "iterations", request.parameters.at(name)) != request.parameters.at(name))
      throw std::invalid_argument("--steps is another name for --iterations, so give only one");
    return parse_count(parameter(request, name, "50"), "--" + name, 1, 1'000'000'000);
  }
};

}  // namespace

const Workload& workload() {
  static const Himeno himeno;
  return himeno;
}

}  // namespace yoke::himeno
