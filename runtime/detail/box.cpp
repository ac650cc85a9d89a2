#include "yoke/runtime/box.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace yoke {
namespace {

void check_array_shape(const std::vector<std::size_t>& shape, std::size_t other_axes) {
  if (shape.size() < 2 || shape.size() > 3)
    throw std::invalid_argument(fmt::format("a box lies in an array of 2 or 3 axes, not {}", shape.size()));
  if (other_axes != shape.size())
    throw std::invalid_argument(fmt::format("the array has {} axes, and its box has {}", shape.size(), other_axes));
  std::size_t elements = 1;
  for (const std::size_t length : shape) {
    if (__builtin_mul_overflow(elements, std::max<std::size_t>(length, 1), &elements))
      throw std::invalid_argument("the array is larger than any memory");
  }
}

}  // namespace

Box::Box(std::vector<std::size_t> shape, std::vector<Range> ranges)
    : shape_(std::move(shape)), ranges_(std::move(ranges)) {
  check_array_shape(shape_, ranges_.size());
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const Range range = ranges_[axis];
    if (range.begin <= range.end && range.end <= shape_[axis]) continue;
    throw std::invalid_argument(fmt::format("a box's range from {} to {} does not lie on axis {}, of length {}",
                                            range.begin, range.end, axis, shape_[axis]));
  }
}

std::size_t Box::array_stride(std::size_t axis) const {
  std::size_t stride = 1;
  while (++axis < shape_.size()) stride *= shape_[axis];
  return stride;
}

std::size_t Box::packed_stride(std::size_t axis) const {
  std::size_t stride = 1;
  while (++axis < shape_.size()) stride *= size(axis);
  return stride;
}

Tiles::Tiles(std::vector<std::size_t> shape, std::vector<std::size_t> tile)
    : shape_(std::move(shape)), tile_(std::move(tile)) {
  check_array_shape(shape_, tile_.size());
  if (std::ranges::count(tile_, 0) != 0) throw std::invalid_argument("a tile must be at least one element long");
}

Box Tiles::at(const std::vector<std::size_t>& index) const {
  check_array_shape(shape_, index.size());
  std::vector<Range> ranges;
  ranges.reserve(index.size());
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] >= count(axis))
      throw std::invalid_argument(fmt::format("axis {} has {} tiles, so no tile {}", axis, count(axis), index[axis]));
    const std::size_t begin = index[axis] * tile_[axis];
    ranges.push_back({begin, begin + std::min(tile_[axis], shape_[axis] - begin)});
  }
  return {shape_, std::move(ranges)};
}

}  // namespace yoke
