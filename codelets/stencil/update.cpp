#include "yoke/codelets/stencil/update.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "yoke/codelets/stencil/formula.hpp"
#include "yoke/codelets/stencil/retiming.hpp"

namespace yoke::stencil {
namespace {

Problem problem_of(const Operator& step) {
  std::vector<std::size_t> kept{step.first_axis()};
  for (std::size_t axis = step.first_axis() + 1; axis < 3; ++axis) {
    if (step.size[axis] != 1) kept.push_back(axis);
  }
  AxisMap axes{kNoAxis, kNoAxis, kNoAxis};
  for (std::size_t i = 0; i < kept.size(); ++i) axes[i + 1 == kept.size() ? 2 : i] = kept[i];

  Problem problem{.formula = {},
                  .constants = static_cast<std::int64_t>(step.constants()),
                  .numbers = std::ssize(step.numbers),
                  .axes = std::ssize(kept),
                  .size = on_axes<std::int64_t>(step.size, axes, 1)};
  if (is_all_boundary(step)) {
    for (std::size_t field = 0; field < step.fields(); ++field) {
      problem.formula.nodes.push_back({.kind = Node::Kind::field, .index = field});
      problem.formula.results.push_back(field);
    }
    return problem;
  }
  problem.formula = formula_on(step, axes);
  problem.radius = on_axes<std::int64_t>(step.radius, axes, 0);
  problem.boundaries = on_axes(step.boundaries, axes, Boundary::zero);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (folds(problem.boundaries[axis]) && problem.size[axis] == 1) problem.boundaries[axis] = Boundary::nearest;
    if (problem.radius[axis] == 0) problem.boundaries[axis] = Boundary::zero;
  }
  return problem;
}

static_assert(Program::kMostOffset == 8, "stencil_direct.cl has a place for each offset");

std::string direct_statements(const Problem& problem) {
  std::string text;
  for (std::size_t i = 0; i < problem.formula.nodes.size(); ++i) {
    const Node& node = problem.formula.nodes[i];
    std::array<std::string, 3> operands;
    for (std::size_t k = 0; k < node.arity(); ++k) operands[k] = fmt::format("v{}", node.operands[k]);
    // The kernel pastes an offset into names, so it must not be negative.
    Triple places = node.offset;
    for (std::int64_t& place : places) place += Program::kMostOffset;
    const std::string_view array = node.kind == Node::Kind::field ? "in, FIELDS" : "constants, CONSTANTS";
    const std::string value = node.reads_array()
                                  ? fmt::format("READ({}, {}, {})", array, node.index, fmt::join(places, ", "))
                                  : node_text(node, operands, problem.cell_bytes);
    text += fmt::format(" const real v{} = SCALAR({});", i, value);
  }
  for (std::size_t field = 0; field < problem.formula.results.size(); ++field)
    text += fmt::format(" next[{}] = v{};", field, problem.formula.results[field]);
  return text;
}

std::int64_t instructions_for(const Node& node) {
  constexpr std::int64_t kForIteration = 16;
  if (node.kind == Node::Kind::divide || node.kind == Node::Kind::sqrt) return kForIteration;
  return node.arity() == 0 ? 0 : node.kind < Node::Kind::min ? 1 : 2;
}

}  // namespace

template <class T>
Update update_of(const Operator& step, bool with_marks) {
  Problem problem = problem_of(step);
  problem.cell_bytes = sizeof(T);
  problem.is_watched = with_marks || step.program != nullptr;
  Update update{problem, stream_of(problem), direct_statements(problem)};
  for (const Node& node : problem.formula.nodes) {
    update.reads += node.reads_array() ? 1 : 0;
    update.operations += instructions_for(node);
  }
  return update;
}

template Update update_of<float>(const Operator&, bool);
template Update update_of<double>(const Operator&, bool);

}  // namespace yoke::stencil
