// Footprint says which bytes of a buffer a chunk or a job uses.
#pragma once

#include "yoke/runtime/arguments.hpp"
#include "yoke/runtime/detail/memory/runs.hpp"

namespace yoke::detail {

/// A run of bytes, or rows of them at equal distances, or planes of such rows. Rows that adjoin are one row, so equal
/// sets of bytes from one array compare equal.
struct Footprint {
  Footprint() = default;
  Footprint(Range bytes) : begin(bytes.begin), row_bytes(bytes.size()) {}  // NOLINT(google-explicit-constructor)

  bool operator==(const Footprint&) const = default;

  bool is_strided() const { return rows != 1; }
  std::size_t size() const { return row_bytes * rows * planes; }
  bool empty() const { return size() == 0; }
  /// Returns the range from the first byte to the last.
  Range extent() const { return {begin, begin + (planes - 1) * plane_pitch + (rows - 1) * row_pitch + row_bytes}; }

  bool overlaps(const Footprint& other) const;
  /// Returns true if this is the other, or a run that holds it.
  bool covers(const Footprint& other) const {
    return *this == other || (!is_strided() && begin <= other.begin && other.extent().end <= extent().end);
  }

  /// Visits each row, in order.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for (std::size_t plane = 0; plane < planes; ++plane) {
      for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t start = begin + plane * plane_pitch + row * row_pitch;
        visit(Range{start, start + row_bytes});
      }
    }
  }

  std::size_t begin = 0;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;  ///< in each plane; 1 only if there is one plane too
  std::size_t row_pitch = 0;
  std::size_t planes = 1;
  std::size_t plane_pitch = 0;
};

/// Returns the bytes of the argument's buffer that a chunk of these items may use. With neighbours that is all of them.
Footprint footprint_of(const Argument& argument, Range items);
/// Returns those that the whole job may use.
Footprint footprint_of(const Argument& argument);

/// Returns the items that lie wholly in a footprint, or for a box those that make it up exactly. The buffer must be
/// split by item.
Range items_within(const Argument& argument, const Footprint& bytes);

/// Returns the bytes that a chunk of these items reads, of an argument with neighbours.
Runs neighbours_of(const Argument& argument, Range items);

}  // namespace yoke::detail
