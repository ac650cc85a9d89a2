// Box names a rectangular part of a buffer that holds an array of two or three axes, and Tiles cuts an array into
// boxes.
#pragma once

#include <vector>

#include "yoke/partitioners/range.hpp"

namespace yoke {

/// A range on each axis of a row-major array that starts at a buffer's first element.
class Box {
 public:
  /// Throws std::invalid_argument unless there are two or three axes, and each range lies within its axis.
  Box(std::vector<std::size_t> shape, std::vector<Range> ranges);

  const std::vector<std::size_t>& shape() const { return shape_; }
  const std::vector<Range>& ranges() const { return ranges_; }
  /// Returns the box's length on an axis.
  std::size_t size(std::size_t axis) const { return ranges_.at(axis).size(); }

  /// These return the elements between neighbours on an axis: in the array, and in a copy of the box alone.
  std::size_t array_stride(std::size_t axis) const;
  std::size_t packed_stride(std::size_t axis) const;

 private:
  std::vector<std::size_t> shape_;
  std::vector<Range> ranges_;
};

/// An array cut into boxes of one shape. The last on each axis is smaller if the tile does not divide the array.
///
///     const yoke::Tiles tiles({n, n}, {256, 256});
///     yoke::inout(matrix, tiles(i, j))
class Tiles {
 public:
  /// Throws std::invalid_argument unless both have two or three axes, and the tile has no length of 0.
  Tiles(std::vector<std::size_t> shape, std::vector<std::size_t> tile);

  /// Returns the number of tiles along an axis.
  std::size_t count(std::size_t axis) const { return divide_up(shape_.at(axis), tile_.at(axis)); }

  /// These return a tile. They throw std::invalid_argument unless there is an index for each axis, below count().
  Box operator()(std::size_t i, std::size_t j) const { return at({i, j}); }
  Box operator()(std::size_t i, std::size_t j, std::size_t k) const { return at({i, j, k}); }

 private:
  Box at(const std::vector<std::size_t>& index) const;

  std::vector<std::size_t> shape_;
  std::vector<std::size_t> tile_;
};

}  // namespace yoke
