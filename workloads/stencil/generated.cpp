// Runs on generated grids. They are apart from workload.cpp so that their loops over cells are fully optimised.
#include <fmt/format.h>

#include "yoke/workloads/common/generated_grid.hpp"
#include "yoke/workloads/stencil/stepper.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::stencil {

Generated generated_in(const RunRequest& request, const std::string& usual_size) {
  Shape shape = parse_sides(request.size.empty() ? usual_size : request.size);
  if (shape.size() == 1) shape.push_back(shape[0]);
  const std::string name = parameter(request, "weights", "heat");
  const std::optional<Weights> weights = preset(name, shape.size());
  if (!weights)
    throw std::invalid_argument(fmt::format(
        "--weights must be heat, heat:ALPHA or jacobi, not '{}'; only `yoke stencil` and `yoke fhe` read a file",
        name));
  return {shape, *weights, parse_boundary(parameter(request, "boundary", "zero"))};
}

template <class T>
Source<T> seeded_grid(std::uint64_t seed) {
  return [seed](std::size_t first, std::span<T> values) {
    for (T& value : values) value = seeded_cell(seed, first++);
  };
}

template <class T>
Report run_generated(Runtime& runtime, const Operator& step, std::size_t steps, const RunRequest& request) {
  const std::size_t cells = step.shape[0] * step.row_size();
  const std::size_t checked = request.verify ? steps_to_verify(steps, cells, std::size_t{1} << 26) : 0;
  const Source<T> grid = seeded_grid<T>(request.seed);
  const Source<T> coefficients = seeded_grid<T>(~request.seed);
  GridRun run(runtime);
  Stepper<T> stepper(runtime, step, coefficients, slab_options_for(request));
  Slabs<T> slabs = stepper.load(grid, steps);
  run.end("read");
  bool is_right = true;
  if (request.verify) {
    run.advance(slabs, checked);
    slabs.read([&](Range rows, std::span<const T> values) {
      is_right = is_right && std::ranges::equal(values, reference<T>(runtime, step, checked, rows, grid, coefficients));
    });
    request.run.ranks.gather_all("");
    run.end("verify");
  }
  stepper.advance(run, slabs, steps - checked);
  slabs.read([](Range /*rows*/, std::span<const T> /*values*/) {});  // The result's way to the host is part of a run.
  run.end("write");

  Report report = run.report(slabs);
  report.result["cells_per_second"] = run.per_second(cells, request.run.ranks);
  if (!request.verify) return report;
  report.verified = is_right;
  report.result["verified_steps"] = static_cast<double>(runtime.options().verify == Verify::all ? steps : checked);
  return report;
}

template Source<float> seeded_grid(std::uint64_t);
template Source<double> seeded_grid(std::uint64_t);
template Report run_generated<float>(Runtime&, const Operator&, std::size_t, const RunRequest&);
template Report run_generated<double>(Runtime&, const Operator&, std::size_t, const RunRequest&);

}  // namespace yoke::stencil
