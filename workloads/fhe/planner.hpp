#pragma once

#include "yoke/workloads/fhe/plan.hpp"

namespace yoke::fhe {

/// What is left empty is the planner's to choose.
struct PlanOptions {
  std::optional<Method> method{};
  std::optional<std::size_t> degree{};
  std::optional<std::size_t> round_steps{};
  /// Of a round's input and fields. By default 4 GiB, or 32 times the grid's doubles if that is more.
  std::optional<double> most_bytes{};
};

/// "auto" gives none.
inline std::optional<Method> parse_method_choice(std::string_view text) {
  return text == "auto" ? std::nullopt : std::optional(parse_method(text));
}

/// The plan that moves the fewest bytes, with no refresh if any can do without. A named method that is too large is
/// refused, and the message names what fits. The same arguments always give the same plan.
Plan make_plan(const Problem& problem, const PlanOptions& options = {});

}  // namespace yoke::fhe
