// Shapes, with NumPy's rules. Elements are in row-major order.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace yoke::paillier {

/// Empty for a single value.
using Shape = std::vector<std::size_t>;

inline constexpr std::size_t kMostAxes = 32;

/// Throws std::invalid_argument for more than 32 axes, or an axis or a total of 2^31 - 1 elements or more.
std::size_t count_of(const Shape& shape);

/// As Python writes it: "(3,)" or "(2, 3)".
std::string to_string(const Shape& shape);

/// Counts a negative axis from the end. Throws std::invalid_argument if there is no such axis.
std::size_t axis_of(const Shape& shape, std::ptrdiff_t axis);

/// The shape of an element-wise result. Throws std::invalid_argument if there is none.
Shape broadcast(const Shape& a, const Shape& b);

/// For each element, the sum of its coordinates times the strides.
std::vector<std::uint32_t> strided_indices(const Shape& shape, const Shape& strides);

/// For each element of `to`, the element of `from` that it repeats. Throws std::invalid_argument.
std::vector<std::uint32_t> broadcast_indices(const Shape& from, const Shape& to);

/// Throws std::invalid_argument unless there is an index for each element of the shape, and each is below `count`.
void check_indices(std::span<const std::uint32_t> indices, std::size_t count, const Shape& shape);

/// A shape as three axes: all before one, that one, and all after it.
struct AroundAxis {
  AroundAxis(const Shape& shape, std::size_t axis);

  std::uint32_t index(std::size_t outer, std::size_t along, std::size_t inner) const {
    return static_cast<std::uint32_t>((outer * length + along) * after + inner);
  }

  std::size_t before = 1, length = 1, after = 1;
};

}  // namespace yoke::paillier
