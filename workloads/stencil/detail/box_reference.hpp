// The reference for one box of a grid, which interprets a step's formula with plain loops.
#pragma once

#include <bit>
#include <cmath>

#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// These are the marks of a step as a MarkWatcher is told them.
inline constexpr std::uint32_t kBrokeBit = 1U << Watch::kBrokeMark;
inline constexpr std::uint32_t kMovedBit = 1U << Watch::kMovedMark;

/// Returns true if two cells have the same bits, or are both NaN.
template <class T>
bool is_same_cell(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b) || (std::isnan(a) && std::isnan(b));
}

/// Calls `visit` with the index, in a grid of this size, of the first cell of each of the box's lines along x.
template <class Visit>
void for_each_line(const Box& box, const Triple& size, const Visit& visit) {
  for (std::int64_t z = box.begin[0]; z < box.end[0]; ++z) {
    for (std::int64_t y = box.begin[1]; y < box.end[1]; ++y)
      visit(static_cast<std::size_t>((z * size[1] + y) * size[2] + box.begin[2]));
  }
}

/// A copy of a box and of the cells around it that some steps depend on. Cells near the copy's false ends turn to junk,
/// which does not reach the box in that many steps.
template <class T>
class BoxReference {
 public:
  /// The box lies in the grid and is not empty. `constants` are as slabs hold them; see constants_from(). `step` must
  /// outlive the object.
  BoxReference(const Operator& step, const Box& box, std::size_t steps, const Source<T>& fields,
               const Source<T>& constants);

  /// Makes one step, in which a program's `step` is `step_number`.
  void advance(Runtime& runtime, std::uint64_t step_number);
  /// Returns the box's cells in row-major order, for each field in turn.
  std::vector<T> cells() const;
  /// Returns the same, and first frees what only further steps need.
  std::vector<T> last_cells() && {
    other_fields_ = std::vector<T>();
    return cells();
  }
  /// Returns a bit for each mark that the box's cells set in the last step.
  std::uint32_t marks(const Watch& watch) const;

 private:
  /// Some cells of one line along x.
  struct Segment {
    Triple first;
    std::int64_t count;
  };

  std::size_t volume() const { return static_cast<std::size_t>(size_[0] * size_[1] * size_[2]); }
  std::vector<T> copy_of(const Source<T>& source, std::size_t arrays) const;
  std::vector<Segment> segments_of(Range places) const;
  std::int64_t place_in_copy(std::size_t axis, std::int64_t place) const;
  void read(const T* array, const Segment& segment, const Triple& offset, T* values) const;
  bool is_fixed(const Triple& at) const;
  void advance_cells(Range places, std::uint64_t step_number, std::vector<T>& values);

  const Operator& step_;
  Formula formula_;
  /// The copy starts at this cell of the grid. Along a periodic axis it may run past either end.
  Triple origin_{};
  Triple size_{};
  Box box_;  ///< This is counted from the origin.
  std::vector<T> constants_;
  std::vector<T> fields_;
  std::vector<T> other_fields_;  ///< Between steps, these are the fields before the last one.
};

}  // namespace yoke::stencil
