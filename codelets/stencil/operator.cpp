#include "yoke/codelets/stencil/operator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "yoke/formats/io/line_reader.hpp"

namespace yoke::stencil {
namespace {

// A pass's parameters are these two, and then the program's numbers.
constexpr std::size_t kIsWatchedParameter = 0;
constexpr std::size_t kUntilParameter = 1;  // This is negative if there is none.
constexpr std::size_t kFirstNumberParameter = 2;

/// Returns which of z, y and x a grid's axis is.
std::size_t triple_axis(std::size_t axis, std::size_t axes) { return axis + 1 == axes ? 2 : axis; }

void set_axes(Operator& step, const Boundaries& ends) {
  const Shape& grid = step.shape;
  if (grid.empty() || grid.size() > 3) {
    throw std::invalid_argument(fmt::format("a grid must have 1 to 3 axes, and this one has {}", grid.size()));
  }
  double cells = 1;
  for (const std::size_t length : grid) cells *= static_cast<double>(std::max<std::size_t>(length, 1));
  if (cells > 0x1p48) {
    throw std::invalid_argument(
        fmt::format("a grid may have 2^48 cells, and shape ({}) has more", fmt::join(grid, ", ")));
  }
  if (ends.each.size() != 1 && ends.each.size() != grid.size()) {
    throw std::invalid_argument(fmt::format("there are {} boundaries for shape ({}); give one, or one for each axis",
                                            ends.each.size(), fmt::join(grid, ", ")));
  }
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    step.size[triple_axis(axis, grid.size())] = static_cast<std::int64_t>(grid[axis]);
    step.boundaries[triple_axis(axis, grid.size())] = ends.each[ends.each.size() == 1 ? 0 : axis];
  }
}

void check_weights(const Shape& grid, const Weights& weights) {
  const std::string shape = fmt::format("the weights have shape ({})", fmt::join(weights.shape, ", "));
  if (weights.shape.size() != grid.size()) {
    throw std::invalid_argument(fmt::format("{}, and need as many axes as the grid's {}", shape, grid.size()));
  }
  std::size_t count = 1;
  for (const std::size_t side : weights.shape) {
    if (side % 2 == 0) throw std::invalid_argument(shape + ", and every side must be odd, so that they have a centre");
    if (side > 2 * kMostRadius + 1) {
      throw std::invalid_argument(
          fmt::format("{}, and a side may be at most {}, which is radius {}", shape, 2 * kMostRadius + 1, kMostRadius));
    }
    count *= side;
  }
  if (count != weights.values.size())
    throw std::invalid_argument(fmt::format("{} and {} values", shape, weights.values.size()));
}

void check_names(const Program& program, const std::map<std::string, std::optional<double>>& given) {
  std::vector<std::string> wanted = program.fields();
  wanted.insert(wanted.end(), program.inputs().begin(), program.inputs().end());
  std::vector<std::string> unused;
  for (const auto& [name, number] : given) {
    if (std::ranges::count(wanted, name) == 0) unused.push_back(formats::quote(name));
  }
  const std::string no_use = fmt::format("the program has no use for {}", fmt::join(unused, ", "));
  for (const std::string& name : wanted) {
    if (given.contains(name)) continue;
    const std::string let = std::ranges::count(program.fields(), name) == 0
                                ? ""
                                : " to start from, or begin its line with `let` if it is only a part of the step";
    throw std::invalid_argument(fmt::format("{}: '{}' has no value; give it an array or a number{}{}",
                                            program.place_of(name), name, let,
                                            unused.empty() ? "" : " (" + no_use + ")"));
  }
  if (!unused.empty())
    throw std::invalid_argument(fmt::format("{}; its names are {}", no_use, fmt::join(wanted, ", ")));
}

Formula formula_of_weights(const Operator& step) {
  Formula formula;
  const auto add = [&](const Node& node) {
    formula.nodes.push_back(node);
    return formula.nodes.size() - 1;
  };
  using Kind = Node::Kind;
  std::size_t sum = step.taps.empty() ? add({Kind::literal}) : 0;
  for (std::size_t k = 0; k < step.taps.size(); ++k) {
    const std::size_t weight = step.coefficients == Coefficients::per_weight
                                   ? add({.kind = Kind::constant, .index = k})
                                   : add({.kind = Kind::literal, .value = step.taps[k].weight});
    const std::size_t term = add({Kind::multiply, {weight, add({.kind = Kind::field, .offset = step.taps[k].offset})}});
    sum = k == 0 ? term : add({Kind::add, {sum, term}});
  }
  if (step.coefficients == Coefficients::per_cell) sum = add({Kind::multiply, {sum, add({Kind::constant})}});
  formula.results = {sum};
  return formula;
}

}  // namespace

std::int64_t place_read(Boundary boundary, std::int64_t place, std::int64_t size) {
  if (place >= 0 && place < size) return place;
  if (boundary == Boundary::zero || boundary == Boundary::fixed) return -1;
  if (boundary == Boundary::nearest || size == 1) return std::clamp<std::int64_t>(place, 0, size - 1);
  const std::int64_t period = boundary == Boundary::periodic ? size : 2 * size - (boundary == Boundary::mirror ? 2 : 0);
  const std::int64_t within = (place % period + period) % period;
  if (within < size) return within;
  return period - within - (boundary == Boundary::reflect ? 1 : 0);
}

Operator::Operator(Shape grid_shape, const Weights& weights, const Boundaries& ends, Coefficients kind)
    : shape(std::move(grid_shape)), coefficients(kind) {
  set_axes(*this, ends);
  check_weights(shape, weights);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    radius[triple_axis(axis, shape.size())] = static_cast<std::int64_t>(weights.shape[axis] / 2);
  for (std::size_t index = 0; index < weights.values.size(); ++index) {
    if (!std::isfinite(weights.values[index]))
      throw std::invalid_argument(fmt::format("weight {} is not finite", index));
    Tap tap{{}, weights.values[index], index};
    auto rest = static_cast<std::int64_t>(index);
    for (std::size_t axis = 3; axis-- != 0; rest /= 2 * radius[axis] + 1)
      tap.offset[axis] = rest % (2 * radius[axis] + 1) - radius[axis];
    if (tap.weight != 0) taps.push_back(tap);
  }
}

Operator::Operator(Shape grid_shape, const Program& equations,
                   const std::map<std::string, std::optional<double>>& given, const Boundaries& ends)
    : shape(std::move(grid_shape)), program(std::make_shared<const Program>(equations)) {
  check_names(equations, given);
  set_axes(*this, ends);
  if (equations.axes() != 0 && equations.axes() != shape.size()) {
    throw std::invalid_argument(fmt::format("{}: this offset is for {} ax{}s, and the grid has shape ({})",
                                            equations.place_of_axes(), equations.axes(),
                                            equations.axes() == 1 ? 'i' : 'e', fmt::join(shape, ", ")));
  }
  std::vector<bool> has_offsets(equations.inputs().size());
  for (const Node& node : equations.formula().nodes) {
    if (node.kind == Node::Kind::constant && node.offset != Triple{}) has_offsets[node.index] = true;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::int64_t& reach = radius[triple_axis(axis, shape.size())];
      reach = std::max(reach, std::abs(node.offset[axis]));
    }
  }
  names.fields = equations.fields();
  for (std::size_t i = 0; i < has_offsets.size(); ++i) {
    const std::string& name = equations.inputs()[i];
    if (const std::optional<double> number = given.at(name); number && !has_offsets[i]) {
      names.numbers.push_back(name);
      numbers.push_back(*number);
    } else if (names.constants.size() < Program::kMostFields) {
      names.constants.push_back(name);
    } else {
      throw std::invalid_argument(
          fmt::format("{}: a program may read {} constant arrays", equations.place_of(name), Program::kMostFields));
    }
  }
}

std::size_t Operator::row_size() const { return shape.size() == 1 ? 1 : size[1] * size[2]; }

std::size_t Operator::constants() const {
  if (coefficients == Coefficients::none) return names.constants.size();
  return coefficients == Coefficients::per_cell ? 1 : taps.size();
}

Formula Operator::formula() const {
  if (!program) return formula_of_weights(*this);
  Formula bound = program->formula();
  for (Node& node : bound.nodes) {
    const Triple written = std::exchange(node.offset, {});
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      node.offset[triple_axis(axis, shape.size())] = written[axis];
    if (node.kind != Node::Kind::constant) continue;
    const std::string& name = program->inputs()[node.index];
    if (std::ranges::count(names.numbers, name) != 0) node.kind = Node::Kind::number;
    const std::vector<std::string>& alike = node.kind == Node::Kind::number ? names.numbers : names.constants;
    node.index = static_cast<std::size_t>(std::ranges::find(alike, name) - alike.begin());
  }
  return bound;
}

GridLayout Operator::layout(bool with_marks) const {
  if (row_size() == 0) return {};
  return {.rows = shape[0],
          .row_size = fields() * row_size(),
          .periodic = boundaries[first_axis()] == Boundary::periodic,
          .constants_per_row = constants() * row_size(),
          .fields = fields(),
          .marks_per_step = program || with_marks ? Watch::kMarks : 0};
}

Watch Watch::of(const Pass& pass) {
  Watch watch{pass.parameter(kIsWatchedParameter) != 0};
  if (watch.is_on && pass.parameter(kUntilParameter) >= 0) watch.until = pass.parameter(kUntilParameter);
  return watch;
}

std::vector<double> parameters_for(const Operator& step, const Watch& watch) {
  std::vector<double> parameters(kFirstNumberParameter + step.numbers.size());
  parameters[kIsWatchedParameter] = watch.is_on ? 1 : 0;
  parameters[kUntilParameter] = watch.until.value_or(-1);
  std::ranges::copy(step.numbers, parameters.begin() + kFirstNumberParameter);
  return parameters;
}

double number_in(const Pass& pass, std::size_t index) { return pass.parameter(kFirstNumberParameter + index); }

Box box_of(const Operator& step, const Pass& pass) {
  Box box{{}, step.size};
  box.begin[step.first_axis()] = pass.origin + static_cast<std::int64_t>(pass.rows.begin);
  box.end[step.first_axis()] = pass.origin + static_cast<std::int64_t>(pass.rows.end);
  return box;
}

}  // namespace yoke::stencil
