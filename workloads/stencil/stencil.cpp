#include "yoke/workloads/stencil/stencil.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/partitioners/parse_number.hpp"
#include "yoke/workloads/common/capable_workers.hpp"
#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"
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

// A device that flushes subnormal floats, or rounds their quotients and roots loosely, would make the bits depend on
// the split. Doubles have neither fault.
std::vector<std::string> workers_for(const Runtime& runtime, const Operator& step, bool in_double,
                                     const std::vector<std::string>& chosen) {
  std::vector<std::string> names = capable_workers(runtime, in_double ? "fp64" : "subnormals", chosen);
  const auto needs_rounding = [](const Node& node) {
    return node.kind == Node::Kind::divide || node.kind == Node::Kind::sqrt;
  };
  if (in_double) {
    require_doubles(runtime, names);
  } else if (step.program && std::ranges::any_of(step.program->formula().nodes, needs_rounding)) {
    const std::vector<std::string> rounding = capable_workers(runtime, "rounded-division", chosen);
    std::erase_if(names, [&](const std::string& name) { return std::ranges::count(rounding, name) == 0; });
  }
  return names;
}

bool has_cpu_worker(const Runtime& runtime, const std::vector<std::string>& names) {
  return std::ranges::any_of(runtime.workers(), [&](const Worker& worker) {
    return !worker.is_device() && (names.empty() || std::ranges::count(names, worker.name) != 0);
  });
}

constexpr std::array<std::string_view, 6> kBoundaryNames{"zero", "periodic", "fixed", "nearest", "reflect", "mirror"};

}  // namespace

Boundary parse_boundary(std::string_view text) {
  if (const auto* name = std::ranges::find(kBoundaryNames, text); name != kBoundaryNames.end())
    return static_cast<Boundary>(name - kBoundaryNames.begin());
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOtherNames{
      {{"wrap", "use periodic"},
       {"constant", "use zero, or fixed to keep the values that the outer cells have"},
       {"dirichlet", "use fixed to keep the values that the outer cells have, or zero"},
       {"edge", "use nearest"},
       {"symmetric", "use reflect"},
       {"neumann", "use reflect, or mirror for a wall through the outer cells"},
       {"insulated", "use reflect"}}};
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const auto& [name, advice] : kOtherNames) {
    if (lower == name) throw std::invalid_argument(fmt::format("no boundary is named '{}'; {}", text, advice));
  }
  throw std::invalid_argument(fmt::format(
      "the boundary must be zero, periodic, fixed, nearest, reflect or mirror, not {}", formats::quote(text)));
}

Boundaries parse_boundaries(std::string_view text) {
  std::vector<Boundary> each;
  for (std::size_t first = 0, end = 0; first <= text.size(); first = end + 1) {
    end = std::min(text.find(',', first), text.size());
    each.push_back(parse_boundary(formats::trim(text.substr(first, end - first))));
  }
  return each;
}

std::string_view to_string(Boundary boundary) { return kBoundaryNames.at(static_cast<std::size_t>(boundary)); }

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
void check_number(const std::string& name, double number) {
  const auto narrow = static_cast<T>(number);
  if (std::isinf(narrow) == std::isinf(number) && (narrow == 0) == (number == 0)) return;
  throw std::invalid_argument(fmt::format("the number {}: {} is too {} for a float; compute in double",
                                          formats::quote(name), number, narrow == 0 ? "small" : "large"));
}

template <class T>
Slabs<T> load(Runtime& runtime, const Operator& step, const Source<T>& grid, const Source<T>& coefficients,
              const RunOptions& options, std::size_t planned_steps, const LoadOptions& start) {
  RunOptions capable = options;
  capable.workers = workers_for(runtime, step, sizeof(T) == 8, options.workers);
  if (step.constants() != 0 && !coefficients)
    throw std::invalid_argument("the stencil has coefficients, and none were given");
  const auto poll = [&] {
    options.ranks.check();
    if (options.progress) options.progress(0, planned_steps);
  };
  // The CPUs' code for weights costs nothing, so a CPU worker may always stand in for a device that fails.
  const HaloCodelet<T> codelet =
      codelet_for<T>(step, {.most_steps = options.steps_per_exchange,
                            .with_marks = start.with_marks,
                            .for_cpus = !step.program || has_cpu_worker(runtime, capable.workers),
                            .poll = poll});
  GridLayout layout = step.layout(start.with_marks);
  if (step.row_size() != 0) layout.rows_by_rank = start.rows_by_rank;
  const Source<T> constants = constants_from(step, coefficients);
  Slabs<T> slabs(
      runtime, layout, codelet,
      [&](Range rows, std::span<T> values) { fill_rows(step, grid, step.fields(), rows, values); },
      [&](Range rows, std::span<T> values) { fill_rows(step, constants, step.constants(), rows, values); }, capable,
      planned_steps);
  slabs.set_parameters(parameters_for(step));
  slabs.set_steps_made(start.first_step);
  return slabs;
}

template <class T>
Report apply(Runtime& runtime, const Operator& step, std::size_t steps, std::span<const T> in, std::span<T> out,
             std::span<const T> coefficients, const RunOptions& options) {
  const std::size_t cells = step.shape[0] * step.row_size();
  std::size_t arrays = step.constants();
  if (step.coefficients == Coefficients::per_weight) {
    arrays = 1;
    for (const std::int64_t radius : step.radius) arrays *= 2 * radius + 1;
  }
  if (in.size() != step.fields() * cells || out.size() != in.size() || coefficients.size() != arrays * cells) {
    throw std::invalid_argument(fmt::format("the stencil needs {} cells in and out, and {} coefficients",
                                            step.fields() * cells, arrays * cells));
  }
  GridRun run(runtime);
  Stepper<T> stepper(runtime, step, source_over(coefficients), options);
  Slabs<T> slabs = stepper.load(source_over(in), steps);
  run.end("read");
  stepper.advance(run, slabs, steps);
  slabs.read([&](Range rows, std::span<const T> values) {
    for (std::size_t field = 0; field < step.fields(); ++field) {
      take_array(runtime, values, step.fields(), field, step.row_size(),
                 out.subspan(field * cells + rows.begin * step.row_size(), rows.size() * step.row_size()));
    }
  });
  run.end("write");
  return run.report(slabs);
}

template void check_number<float>(const std::string&, double);
template void check_number<double>(const std::string&, double);
template Slabs<float> load(Runtime&, const Operator&, const Source<float>&, const Source<float>&, const RunOptions&,
                           std::size_t, const LoadOptions&);
template Slabs<double> load(Runtime&, const Operator&, const Source<double>&, const Source<double>&, const RunOptions&,
                            std::size_t, const LoadOptions&);
template Report apply(Runtime&, const Operator&, std::size_t, std::span<const float>, std::span<float>,
                      std::span<const float>, const RunOptions&);
template Report apply(Runtime&, const Operator&, std::size_t, std::span<const double>, std::span<double>,
                      std::span<const double>, const RunOptions&);

}  // namespace yoke::stencil
