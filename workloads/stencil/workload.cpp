#include "yoke/workloads/stencil/workload.hpp"

#include "yoke/workloads/stencil/detail/tuning.hpp"

namespace yoke::stencil {
namespace {

Operator operator_in(const RunRequest& request) {
  const Generated given = generated_in(request, "1024");
  return {given.shape, given.weights, given.boundary};
}

class Stencil : public Workload {
 public:
  std::string name() const override { return "stencil"; }
  std::string description() const override {
    return "heat on a random grid of floats; --size is a square's side, or such as 64x64x64";
  }
  std::vector<Option> options() const override {
    return {{"steps", "stencil (default 64), fhe-stencil (4), himeno (50): the number of steps"},
            {"weights", "stencil, fhe-stencil: heat (default), heat:ALPHA or jacobi"},
            {"boundary", "stencil, fhe-stencil: zero (default), periodic or fixed"},
            {"time-block", "stencil, himeno: the steps between exchanges of halos"}};
  }
  Spread spread() const override { return Spread::by_itself; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    return run_generated<float>(runtime, operator_in(request), steps_in(request), request);
  }

  JobModel model(const RunRequest& request) const override {
    const Operator step = operator_in(request);
    GridModel grid{.rows = step.shape[0],
                   .row_cells = step.row_size(),
                   .steps = steps_in(request),
                   .cell_bytes = sizeof(float),
                   .radius = static_cast<std::size_t>(step.radius[step.first_axis()]),
                   .steps_per_exchange = slab_options_for(request).steps_per_exchange};
    if (grid.steps_per_exchange == 0) grid.steps_per_exchange = step.shape.size() == 3 ? 4 : 16;  // as the CPUs' tiles
    return {.label = name(), .items = grid.rows * grid.row_cells * grid.steps, .grid = grid};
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
      return (doubles ? run_generated<double> : run_generated<float>)(runtime, step, 2, request).verified == true;
    };
    return {{"2-D, periodic", flat}, {"3-D, with coefficients", solid}};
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
  static const Stencil stencil;
  return stencil;
}

}  // namespace yoke::stencil
