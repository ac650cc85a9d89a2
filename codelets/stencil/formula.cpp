#include "yoke/codelets/stencil/formula.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace yoke::stencil {
namespace {

/// Returns which nodes the given ones depend on, themselves included.
std::vector<bool> nodes_needed_by(const Formula& formula, std::span<const std::size_t> results) {
  std::vector<bool> is_needed(formula.nodes.size());
  for (const std::size_t result : results) is_needed[result] = true;
  for (std::size_t i = formula.nodes.size(); i-- != 0;) {
    for (std::size_t k = 0; is_needed[i] && k < formula.nodes[i].arity(); ++k)
      is_needed[formula.nodes[i].operands[k]] = true;
  }
  return is_needed;
}

}  // namespace

bool is_all_boundary(const Operator& step) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (step.boundaries[axis] == Boundary::fixed && step.size[axis] <= 2 * step.radius[axis]) return true;
  }
  return false;
}

bool reads_zero_off_axes(const Operator& step, const AxisMap& axes, const Triple& offset) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (std::ranges::count(axes, axis) == 0 && place_read(step.boundaries[axis], offset[axis], 1) < 0) return true;
  }
  return false;
}

Formula formula_on(const Operator& step, const AxisMap& axes) {
  const Formula whole = step.formula();
  const std::vector<bool> is_needed = nodes_needed_by(whole, whole.results);
  std::vector<std::size_t> new_index(whole.nodes.size());
  Formula moved;
  for (std::size_t i = 0; i < whole.nodes.size(); ++i) {
    if (!is_needed[i]) continue;
    Node node = whole.nodes[i];
    for (std::size_t k = 0; k < node.arity(); ++k) node.operands[k] = new_index[node.operands[k]];
    const bool reads_zero = reads_zero_off_axes(step, axes, node.offset);
    node.offset = on_axes<std::int64_t>(node.offset, axes, 0);
    new_index[i] = moved.nodes.size();
    moved.nodes.push_back(reads_zero ? Node{} : node);
  }
  for (const std::size_t result : whole.results) moved.results.push_back(new_index[result]);
  return moved;
}

std::string literal_text(double value, std::size_t cell_bytes) {
  return cell_bytes == 4 ? fmt::format("{:a}f", double{static_cast<float>(value)}) : fmt::format("{:a}", value);
}

std::string operation_text(Node::Kind kind, const std::array<std::string, 3>& operands) {
  using enum Node::Kind;
  static const std::map<Node::Kind, std::string_view> kPatterns{{negate, "-{0}"},
                                                                {abs, "ABS({0})"},
                                                                {sqrt, "SQRT({0})"},
                                                                {add, "{0} + {1}"},
                                                                {subtract, "{0} - {1}"},
                                                                {multiply, "{0} * {1}"},
                                                                {divide, "{0} / {1}"},
                                                                {min, "{0} != {0} ? {0} : {0} < {1} ? {0} : {1}"},
                                                                {max, "{0} != {0} ? {0} : {0} > {1} ? {0} : {1}"},
                                                                {less, "{0} < {1} ? ONE : ZERO"},
                                                                {less_equal, "{0} <= {1} ? ONE : ZERO"},
                                                                {equal, "{0} == {1} ? ONE : ZERO"},
                                                                {not_equal, "{0} != {1} ? ONE : ZERO"},
                                                                {where, "{0} != ZERO ? {1} : {2}"}};
  return fmt::format(fmt::runtime(kPatterns.at(kind)), operands[0], operands[1], operands[2]);
}

std::vector<std::array<std::size_t, 2>> rows_read(const Operator& step, std::size_t steps) {
  struct Read {
    std::size_t reader, field;
    std::int64_t offset;
  };
  const Formula formula = step.formula();
  const Boundary boundary = step.boundaries[step.first_axis()];
  const bool keeps_cells = std::ranges::count(step.boundaries, Boundary::fixed) != 0;
  std::vector<Read> reads;
  for (std::size_t reader = 0; reader < formula.results.size(); ++reader) {
    if (keeps_cells) reads.push_back({reader, reader, 0});
    const std::vector<bool> is_needed = nodes_needed_by(formula, {&formula.results[reader], 1});
    for (std::size_t i = 0; i < formula.nodes.size(); ++i) {
      const Node& node = formula.nodes[i];
      if (!is_needed[i] || node.kind != Node::Kind::field) continue;
      const std::int64_t offset = node.offset[step.first_axis()];
      reads.push_back({reader, node.index, offset});
      // At the grid's end, these turn a read round.
      if (boundary == Boundary::reflect || boundary == Boundary::mirror) reads.push_back({reader, node.index, -offset});
    }
  }

  // Going back from the result, each step widens what is needed. A slab's own rows always are.
  std::vector<std::array<std::size_t, 2>> needed(formula.results.size());
  for (std::size_t made = 0; made < steps; ++made) {
    std::vector<std::array<std::size_t, 2>> before(needed.size());
    for (const auto& [reader, field, offset] : reads) {
      for (const std::size_t end : {0, 1}) {
        const std::int64_t rows = static_cast<std::int64_t>(needed[reader][end]) + (end == 0 ? -offset : offset);
        before[field][end] = std::max<std::int64_t>(static_cast<std::int64_t>(before[field][end]), rows);
      }
    }
    // An interval may be shorter than `steps`.
    for (std::size_t field = 0; field < needed.size(); ++field) {
      for (const std::size_t end : {0, 1}) needed[field][end] = std::max(needed[field][end], before[field][end]);
    }
  }
  return needed;
}

}  // namespace yoke::stencil
