#include "yoke/workloads/paillier/shape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "yoke/workloads/modular/runner.hpp"

namespace yoke::paillier {

std::size_t count_of(const Shape& shape) {
  if (shape.size() > kMostAxes) {
    throw std::invalid_argument(fmt::format("a tensor may have {} axes, not {}", kMostAxes, shape.size()));
  }
  // Empty axes are left out at first, so that no part of an empty shape is too large either.
  std::size_t count = 1;
  for (const std::size_t length : shape) {
    count *= std::max<std::size_t>(length, 1);
    if (length > modular::kMostRows || count > modular::kMostRows) {
      throw std::invalid_argument(
          fmt::format("a tensor may have {} elements, and shape {} has more", modular::kMostRows, to_string(shape)));
    }
  }
  return std::ranges::count(shape, 0) == 0 ? count : 0;
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::size_t axis_of(const Shape& shape, std::ptrdiff_t axis) {
  const std::ptrdiff_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank)
    throw std::invalid_argument(fmt::format("shape {} has no axis {}", to_string(shape), axis));
  return axis < 0 ? axis + rank : axis;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape both = a.size() < b.size() ? b : a;
  const Shape& shorter = a.size() < b.size() ? a : b;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    std::size_t& length = both[both.size() - shorter.size() + i];
    if (length == 1) length = shorter[i];
    if (shorter[i] != 1 && shorter[i] != length) {
      throw std::invalid_argument(
          fmt::format("shapes {} and {} cannot be broadcast together", to_string(a), to_string(b)));
    }
  }
  return both;
}

std::vector<std::uint32_t> strided_indices(const Shape& shape, const Shape& strides) {
  std::vector<std::uint32_t> indices(count_of(shape));
  if (indices.empty()) return indices;
  std::size_t filled = 1;  // by the axes after this one
  for (std::size_t axis = shape.size(); axis-- != 0; filled *= shape[axis]) {
    for (std::size_t i = filled; i < filled * shape[axis]; ++i)
      indices[i] = indices[i - filled] + static_cast<std::uint32_t>(strides[axis]);
  }
  return indices;
}

std::vector<std::uint32_t> broadcast_indices(const Shape& from, const Shape& to) {
  if (broadcast(from, to) != to) {
    throw std::invalid_argument(fmt::format("shape {} cannot be broadcast to {}", to_string(from), to_string(to)));
  }
  Shape strides(to.size());
  for (std::size_t axis = from.size(), stride = 1; axis-- != 0; stride *= from[axis]) {
    strides[to.size() - from.size() + axis] = from[axis] == 1 ? 0 : stride;
  }
  return strided_indices(to, strides);
}

void check_indices(std::span<const std::uint32_t> indices, std::size_t count, const Shape& shape) {
  if (indices.size() != count_of(shape)) {
    throw std::invalid_argument(fmt::format("{} indices do not make shape {}", indices.size(), to_string(shape)));
  }
  for (const std::uint32_t index : indices) {
    if (index >= count)
      throw std::invalid_argument(fmt::format("index {} is past a tensor's {} elements", index, count));
  }
}

AroundAxis::AroundAxis(const Shape& shape, std::size_t axis) : length(shape.at(axis)) {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (i != axis) (i < axis ? before : after) *= shape[i];
  }
}

}  // namespace yoke::paillier
