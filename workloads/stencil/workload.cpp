#include "yoke/workloads/stencil/workload.hpp"

#include <cmath>

#include "yoke/workloads/common/generated_grid.hpp"
#include "yoke/workloads/stencil/detail/seeded_job.hpp"
#include "yoke/workloads/stencil/detail/tuning.hpp"
#include "yoke/workloads/stencil/equations.hpp"

namespace yoke::stencil {
namespace {

// Two fields relax towards a constant array, and must stop at the step at which the reference comes to rest.
bool program_passes(Runtime& runtime, const RunOptions& options) {
  constexpr float kUntil = 0.01F;
  constexpr std::size_t kCells = std::size_t{12} * 37;
  const Program program(
      "u = 0.125 * (u[-1,0] + u[1,0] + v[0,-1] + v[0,1]) + f\n"
      "v = max(rate * u, -v[1,0] * 0.5)");
  const Source<float> seeded = seeded_grid<float>(1);
  const Source<float> second = [&](std::size_t first, std::span<float> cells) { seeded(kCells + first, cells); };
  Stencil<float> stencil(runtime, program, {12, 37}, {{"u", seeded}, {"v", second}, {"f", seeded}, {"rate", 0.75}},
                         {Boundary::reflect, Boundary::nearest}, options);
  const Outcome outcome = stencil.run(100, kUntil);
  std::vector<float> found = stencil["u"];
  std::ranges::copy(stencil["v"], std::back_inserter(found));

  const auto after = [&](std::size_t steps) {
    return reference<float>(runtime, stencil.step(), steps, {0, 12}, seeded, seeded);
  };
  const auto rests_in = [&](std::size_t step) {
    return std::ranges::equal(after(step - 1), after(step), [](float a, float b) { return std::abs(b - a) <= kUntil; });
  };
  return outcome.converged && outcome.steps > 1 && rests_in(outcome.steps) && !rests_in(outcome.steps - 1) &&
         found == after(outcome.steps);
}

class StencilWorkload : public Workload {
 public:
  std::string name() const override { return "stencil"; }
  std::string description() const override {
    return "heat, or a --program, on a random grid of floats; --size is a square's side, or such as 64x64x64";
  }
  std::vector<Option> options() const override {
    return {{"steps", "stencil (default 64), fhe-stencil (4), himeno (50): the number of steps"},
            {"weights", "stencil, fhe-stencil: heat (default), heat:ALPHA or jacobi"},
            {"program", "stencil: a file of equations, or wave, gray-scott or poisson", Option::Kind::input},
            {"numbers", "stencil: values for a program's names, as in c=0.1,dt=0.5; the others are random arrays"},
            {"boundary",
             "stencil, fhe-stencil: zero (default), periodic or fixed; stencil also takes nearest, reflect and mirror, "
             "and one for each axis"},
            {"time-block", "stencil, himeno: the steps between exchanges of halos"}};
  }
  Spread spread() const override { return Spread::by_itself; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const SeededJob job = seeded_job_in(request);
    return run_generated<float>(runtime, job.step, steps_in(request), request, job.ranges);
  }

  JobModel model(const RunRequest& request) const override {
    const SeededJob job = seeded_job_in(request);
    const Operator& step = job.step;
    GridModel grid{.rows = step.shape[0],
                   .row_cells = step.row_size(),
                   .steps = steps_in(request),
                   .cell_bytes = step.fields() * sizeof(float),
                   .constant_bytes = step.constants() * sizeof(float),
                   .radius = static_cast<std::size_t>(step.radius[step.first_axis()]),
                   .steps_per_exchange = slab_options_for(request).steps_per_exchange};
    if (grid.steps_per_exchange == 0) grid.steps_per_exchange = step.shape.size() == 3 ? 4 : 16;  // as the CPUs' tiles
    return {.label = job.label, .items = grid.rows * grid.row_cells * grid.steps, .grid = grid};
  }
  std::vector<Parameters> cases(const Parameters& /*given*/) const override { return {}; }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    const RunRequest request{.run = {.workers = {worker.name}}};
    const auto flat = [&runtime, request] {
      const Operator step({70, 300}, preset("heat", 2).value_or(Weights{}), Boundary::periodic);
      return run_generated<float>(runtime, step, 5, request).verified == true;
    };
    const auto solid = [&runtime, request,
                        doubles = worker.kind != WorkerKind::opencl || runtime.machine().has(worker, "fp64")] {
      const Operator step({9, 5, 37}, preset("jacobi", 3).value_or(Weights{}), Boundary::fixed,
                          Coefficients::per_weight);
      return (doubles ? run_generated<double> : run_generated<float>)(runtime, step, 2, request, {}).verified == true;
    };
    return {{"2-D, periodic", flat},
            {"3-D, with coefficients", solid},
            {"a program, until it converges", [&runtime, request] { return program_passes(runtime, request.run); }}};
  }

  std::vector<std::unique_ptr<SearchSpace>> search_spaces(Runtime& runtime, const Worker& device,
                                                          const RunRequest& /*request*/) const override {
    return blocking_searches(runtime, device);
  }

 private:
  static std::size_t steps_in(const RunRequest& request) {
    return parse_count(parameter(request, "steps", "64"), "--steps", 0, 1'000'000'000);
  }
};

}  // namespace

const Workload& workload() {
  static const StencilWorkload stencil;
  return stencil;
}

}  // namespace yoke::stencil
