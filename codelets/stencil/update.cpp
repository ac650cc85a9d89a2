#include "yoke/codelets/stencil/update.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace yoke::stencil {
namespace {

/// Returns the operator's axes that the kernel keeps, in order.
std::vector<std::size_t> kept_axes(const Operator& step) {
  std::vector<std::size_t> kept{step.first_axis()};
  for (std::size_t axis = step.first_axis() + 1; axis < 3; ++axis) {
    if (step.size[axis] != 1) kept.push_back(axis);
  }
  return kept;
}

/// Moves the values of the kept axes to the kernel's axes, and gives the others `absent`.
Triple on_kernel_axes(const Triple& values, const std::vector<std::size_t>& kept, std::int64_t absent) {
  Triple moved{absent, absent, absent};
  for (std::size_t i = 0; i < kept.size(); ++i) moved[i + 1 == kept.size() ? 2 : i] = values[kept[i]];
  return moved;
}

bool reaches_along_dropped_axis(Triple offset, const std::vector<std::size_t>& kept) {
  for (const std::size_t axis : kept) offset[axis] = 0;
  return offset != Triple{};
}

// Row-major order takes the planes in the order in which they arrive. So a cell carries one partial sum for each plane
// that is under way, and never an old plane's neighbours. The compiler then forms a product once for all the sums that
// have it with the same weight.
template <class T>
std::string partial_sums(const Operator& step, const std::vector<std::size_t>& kept, std::int64_t radius) {
  // The sum `s{k}` belongs to the plane that lies k - radius behind the arriving one.
  std::string text = "real s0 = 0;";
  for (std::int64_t k = 1; k <= 2 * radius; ++k) text += fmt::format(" real s{} = CARRY({});", k, k - 1);

  // All the sums take a neighbour in turn, which frees its register early and keeps the order within each sum.
  std::vector<std::size_t> order(step.taps.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place_in_plane = [&](std::size_t k) { return std::pair(step.taps[k].offset[1], step.taps[k].offset[2]); };
  if (kept.size() > 1) std::ranges::stable_sort(order, {}, place_in_plane);

  for (const std::size_t k : order) {
    const Tap& tap = step.taps[k];
    const auto [dz, dy, dx] = on_kernel_axes(tap.offset, kept, 0);
    const std::string weight =
        step.coefficients == Coefficients::per_weight
            ? fmt::format("FIELD({}, {})", k, dz)
            : fmt::format("{:a}{}", double{static_cast<T>(tap.weight)}, sizeof(T) == 4 ? "f" : "");
    // A product with a cell outside the grid is still added, since it can change the sign of a zero.
    const bool is_outside = step.boundaries[2] != Boundary::periodic && reaches_along_dropped_axis(tap.offset, kept);
    text += fmt::format(" s{} {} {} * {};", dz + radius, k == 0 ? "=" : "+=", weight,
                        is_outside ? "(real)0" : fmt::format("AT({}, {})", dy, dx));
  }
  if (step.coefficients == Coefficients::per_cell) text += fmt::format(" s{} *= FIELD(0, {});", 2 * radius, radius);

  // A cell of a fixed boundary carries its value in place of its sum.
  for (std::int64_t lag = 0; lag <= radius && step.boundaries[2] == Boundary::fixed; ++lag) {
    text += fmt::format(" s{0} = CHANGES({1}) ? s{0} : {2};", radius + lag, lag,
                        lag == 0 ? "AT(0, 0)" : fmt::format("CARRY({})", radius + lag - 1));
  }
  for (std::int64_t k = 0; k < 2 * radius; ++k) text += fmt::format(" CARRY({0}) = s{0};", k);
  return text + fmt::format(" RESULT = s{};", 2 * radius);
}

}  // namespace

template <class T>
Update update_of(const Operator& step) {
  const std::vector<std::size_t> kept = kept_axes(step);
  Update update{.statements = "RESULT = AT(0, 0);",
                .cell_bytes = sizeof(T),
                .boundary = step.boundaries[2],
                .axes = std::ssize(kept),
                .size = on_kernel_axes(step.size, kept, 1)};
  const bool is_all_boundary = step.boundaries[2] == Boundary::fixed && reaches_along_dropped_axis(step.radius, kept);
  if (is_all_boundary) return update;

  update.radius = on_kernel_axes(step.radius, kept, 0);
  update.statements = partial_sums<T>(step, kept, update.radius[0]);
  update.carried = 2 * update.radius[0];
  update.fields = static_cast<std::int64_t>(step.constants());
  update.terms = std::ssize(step.taps);
  return update;
}

template Update update_of<float>(const Operator&);
template Update update_of<double>(const Operator&);

}  // namespace yoke::stencil
