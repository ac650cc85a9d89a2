#include "yoke/workloads/stencil/stencil.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/partitioners/parse_number.hpp"
#include "yoke/workloads/common/capable_workers.hpp"
#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/stencil/stepper.hpp"

namespace yoke::stencil {
namespace {

void require_doubles(const Runtime& runtime, const std::vector<std::string>& names) {
  for (const Worker& worker : runtime.workers()) {
    const bool is_used = names.empty() || std::ranges::count(names, worker.name) != 0;
    if (!is_used || worker.kind != WorkerKind::opencl || runtime.machine().has(worker, "fp64")) continue;
    throw std::runtime_error(
        fmt::format("{} has no doubles; leave it out of --devices, or compute in float", worker.name));
  }
}

// Fills each row's constants with one field for each tap, which is its coefficients times its weight.
template <class T>
void fill_weighted(const Operator& step, const Source<T>& coefficients, Range rows, std::span<T> constants) {
  const std::size_t row_size = step.row_size();
  std::vector<T> values(rows.size() * row_size);
  for (std::size_t k = 0; k < step.taps.size(); ++k) {
    coefficients((step.taps[k].index * step.shape[0] + rows.begin) * row_size, values);
    const auto weight = static_cast<T>(step.taps[k].weight);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      T* const field = &constants[(row * step.taps.size() + k) * row_size];
      for (std::size_t cell = 0; cell < row_size; ++cell) field[cell] = weight * values[row * row_size + cell];
    }
  }
}

}  // namespace

Boundary parse_boundary(std::string_view text) {
  if (text == "zero") return Boundary::zero;
  if (text == "periodic") return Boundary::periodic;
  if (text == "fixed") return Boundary::fixed;
  throw std::invalid_argument(
      fmt::format("the boundary must be zero, periodic or fixed, not {}", formats::quote(text)));
}

std::optional<Weights> preset(std::string_view text, std::size_t axes) {
  if (text != "jacobi" && text != "heat" && !text.starts_with("heat:")) return std::nullopt;
  axes = std::clamp<std::size_t>(axes, 1, 3);  // A grid with any other number of axes gets its own error later.
  const auto neighbours = static_cast<double>(2 * axes);
  double alpha = text == "jacobi" ? 1 / neighbours : 0.1;
  if (formats::consume(text, "heat:")) alpha = parse_number<double>(text).value_or(NAN);
  if (!std::isfinite(alpha))
    throw std::invalid_argument(fmt::format("heat's ALPHA must be a number, not {}", formats::quote(text)));

  Weights weights{Shape(axes, 3), std::vector<double>(axes == 1 ? 3 : axes == 2 ? 9 : 27)};
  const std::size_t centre = weights.values.size() / 2;
  for (std::size_t stride = 1; stride < weights.values.size(); stride *= 3) {
    weights.values[centre - stride] = weights.values[centre + stride] = alpha;
  }
  if (text != "jacobi") weights.values[centre] = 1 - neighbours * alpha;
  return weights;
}

Coefficients coefficients_of(const Shape& shape, const Shape& grid, const Shape& weights) {
  Shape both = weights;
  both.insert(both.end(), grid.begin(), grid.end());
  if (shape == grid || shape == both) return shape == grid ? Coefficients::per_cell : Coefficients::per_weight;
  throw std::invalid_argument(
      fmt::format("the coefficients have shape ({}), and need the grid's ({}), or ({}) for each weight",
                  fmt::join(shape, ", "), fmt::join(grid, ", "), fmt::join(both, ", ")));
}

template <class T>
Slabs<T> load(Runtime& runtime, const Operator& step, const Source<T>& grid, const Source<T>& coefficients,
              const RunOptions& options, std::size_t planned_steps) {
  // A device that flushes subnormal floats would make the bits depend on the split. Doubles always keep them.
  RunOptions capable = options;
  capable.workers = capable_workers(runtime, sizeof(T) == 8 ? "fp64" : "subnormals", options.workers);
  if (sizeof(T) == 8) require_doubles(runtime, capable.workers);
  if (step.constants() != 0 && !coefficients)
    throw std::invalid_argument("the stencil has coefficients, and none were given");
  const auto cells = [&](Range rows, std::span<T> values) { grid(rows.begin * step.row_size(), values); };
  const auto constants = [step, coefficients](Range rows, std::span<T> values) {
    step.coefficients == Coefficients::per_cell ? coefficients(rows.begin * step.row_size(), values)
                                                : fill_weighted(step, coefficients, rows, values);
  };
  return Slabs<T>(runtime, step.layout(), codelet_for<T>(step, {.most_steps = options.steps_per_exchange}), cells,
                  constants, capable, planned_steps);
}

template <class T>
Report apply(Runtime& runtime, const Operator& step, std::size_t steps, std::span<const T> in, std::span<T> out,
             std::span<const T> coefficients, const RunOptions& options) {
  const std::size_t cells = step.shape[0] * step.row_size();
  std::size_t fields = step.coefficients == Coefficients::none ? 0 : 1;
  for (const std::int64_t radius : step.radius)
    fields *= step.coefficients == Coefficients::per_weight ? 2 * radius + 1 : 1;
  if (in.size() != cells || out.size() != cells || coefficients.size() != fields * cells) {
    throw std::invalid_argument(
        fmt::format("the stencil needs {} cells in and out, and {} coefficients", cells, fields * cells));
  }
  const auto from = [](std::span<const T> array) {
    return Source<T>([array](std::size_t first, std::span<T> values) {
      std::copy_n(array.data() + first, values.size(), values.data());
    });
  };
  GridRun run(runtime);
  Stepper<T> stepper(runtime, step, from(coefficients), options);
  Slabs<T> slabs = stepper.load(from(in), steps);
  run.end("read");
  stepper.advance(run, slabs, steps);
  slabs.read([&](Range rows, std::span<const T> values) {
    T* const first = out.data() + rows.begin * step.row_size();
    runtime.parallel_for(values.size(),
                         [&](Range part) { std::copy_n(&values[part.begin], part.size(), first + part.begin); });
  });
  run.end("write");
  return run.report(slabs);
}

template Slabs<float> load(Runtime&, const Operator&, const Source<float>&, const Source<float>&, const RunOptions&,
                           std::size_t);
template Slabs<double> load(Runtime&, const Operator&, const Source<double>&, const Source<double>&, const RunOptions&,
                            std::size_t);
template Report apply(Runtime&, const Operator&, std::size_t, std::span<const float>, std::span<float>,
                      std::span<const float>, const RunOptions&);
template Report apply(Runtime&, const Operator&, std::size_t, std::span<const double>, std::span<double>,
                      std::span<const double>, const RunOptions&);

}  // namespace yoke::stencil
