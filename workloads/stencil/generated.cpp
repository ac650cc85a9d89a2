// Runs on generated grids. They are apart from workload.cpp so that their loops over cells are fully optimised.
#include <fmt/format.h>

#include "yoke/workloads/common/generated_grid.hpp"
#include "yoke/workloads/stencil/detail/box_reference.hpp"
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
  return {shape, *weights};
}

template <class T>
Source<T> seeded_grid(std::uint64_t seed) {
  return [seed](std::size_t first, std::span<T> values) {
    for (T& value : values) value = seeded_cell(seed, first++);
  };
}

namespace {

template <class T>
Source<T> seeded_arrays(std::uint64_t seed, std::size_t cells, const std::vector<std::string>& names,
                        const SeededRanges& ranges) {
  if (names.empty()) return seeded_grid<T>(seed);
  return [seed, cells, &names, &ranges](std::size_t first, std::span<T> values) {
    const auto found = ranges.find(names[first / cells]);
    const SeededRange range = found != ranges.end() ? found->second : SeededRange{};
    for (T& value : values) value = static_cast<T>(range.middle + range.spread * seeded_cell(seed, first++));
  };
}

// `held` has some rows as slabs hold them, and `expected` those rows of each field in turn.
template <class T>
bool are_same_rows(const Operator& step, std::span<const T> held, std::span<const T> expected) {
  const std::size_t row_size = step.row_size();
  const std::size_t rows = held.size() / row_size / step.fields();
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t field = 0; field < step.fields(); ++field) {
      if (!std::ranges::equal(held.subspan((row * step.fields() + field) * row_size, row_size),
                              expected.subspan((field * rows + row) * row_size, row_size), is_same_cell<T>))
        return false;
    }
  }
  return true;
}

}  // namespace

template <class T>
Report run_generated(Runtime& runtime, const Operator& step, std::size_t steps, const RunRequest& request,
                     const SeededRanges& ranges) {
  const std::size_t cells = step.shape[0] * step.row_size();
  const std::size_t checked = request.verify ? steps_to_verify(steps, cells * step.fields(), std::size_t{1} << 26) : 0;
  const Source<T> grid = seeded_arrays<T>(request.seed, cells, step.names.fields, ranges);
  const Source<T> coefficients = seeded_arrays<T>(~request.seed, cells, step.names.constants, ranges);
  GridRun run(runtime);
  Stepper<T> stepper(runtime, step, coefficients, slab_options_for(request));
  Slabs<T> slabs = stepper.load(grid, steps);
  run.end("read");
  bool is_right = true;
  if (request.verify) {
    stepper.advance(run, slabs, checked, false);
    slabs.read([&](Range rows, std::span<const T> values) {
      is_right =
          is_right && are_same_rows<T>(step, values, reference<T>(runtime, step, checked, rows, grid, coefficients));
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
template Report run_generated<float>(Runtime&, const Operator&, std::size_t, const RunRequest&, const SeededRanges&);
template Report run_generated<double>(Runtime&, const Operator&, std::size_t, const RunRequest&, const SeededRanges&);

}  // namespace yoke::stencil
