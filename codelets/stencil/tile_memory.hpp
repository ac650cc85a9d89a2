// Where a CPU tile's cells are: in a slab's arrays, or in the planes that the tile keeps in cache.
#pragma once

#include <algorithm>
#include <utility>

#include "yoke/codelets/cpu/streaming.hpp"
#include "yoke/codelets/stencil/cpu_plan.hpp"
#include "yoke/codelets/stencil/line.hpp"

namespace yoke::stencil {

/// Returns memory that this thread keeps until it asks for more. It is in huge pages, which spread evenly over a
/// cache's sets where small ones collide.
void* thread_scratch(std::size_t bytes);

/// Level n is the grid after n steps of a pass. A field keeps the latest planes of each level in a circular buffer, and
/// a constant array those of level 0. The kept planes also have the cells past the grid's ends along y and x.
///
/// Copies are left out where that is possible. Level 0 of an array with no side reads is read in place, the last level
/// is written in place, and a field that copies another is that one's level before.
template <class T>
class TileMemory {
 public:
  using Index = std::int64_t;

  /// Cells that lie side by side along x, and `pitch` apart along y.
  struct Rows {
    T* first;
    Index pitch;
  };

  TileMemory(const CpuPlan& plan, const Pass& pass, const PassArrays<DynamicSpan, T>& arrays, std::size_t row_size)
      : plan_(plan),
        arrays_(arrays),
        origin_(pass.origin),
        steps_(static_cast<Index>(pass.steps)),
        row_size_(static_cast<Index>(row_size)),
        plane_((((plan.tile[1] + 2 * steps_ * plan.radius[1]) * plan.pitch / kLine) | 1) * kLine),
        rings_(plan.arrays.size() * (pass.steps + 1)) {
    Index planes = 0;
    for_each_ring([&](Ring& ring, Index count) {
      ring.planes = count;
      planes += count;
    });
    // The zeros stand for whole planes outside the grid. Their rows are one row, unless a program's offsets count them.
    const Index zeros = (2 * plan.radius[1] + 1) * plan.pitch;
    T* next = static_cast<T*>(thread_scratch(static_cast<std::size_t>(zeros + planes * plane_) * sizeof(T)));
    zeros_ = next + plan.radius[1] * plan.pitch;
    next = std::fill_n(next, zeros, T{});
    for_each_ring([&](Ring& ring, Index count) { ring.cells = std::exchange(next, next + count * plane_); });
  }

  /// Begins the tile whose result is `box`.
  void start(const Box& box) {
    box_ = box;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const bool spans_axis = axis != 0 && axis != plan_.slab_axis && plan_.tiles_along(axis) == 1;
      runs_on_[axis] = plan_.boundaries[axis] == Boundary::periodic && !spans_axis;
    }
    const Box widest = needed_at(0);
    const bool has_lines = plan_.has_long_rows() && box.end[2] - box.begin[2] >= kLine;
    writes_in_place_ = has_lines && !plan_.streams;
    reads_in_place_ = has_lines && std::min(widest.begin[1], widest.begin[2]) >= 0 && widest.end[1] <= plan_.size[1] &&
                      widest.end[2] <= plan_.size[2];
  }

  /// Returns the cells of a level that the tile's result depends on.
  Box needed_at(Index level) const {
    Box box = box_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      box.begin[axis] -= (steps_ - level) * plan_.radius[axis];
      box.end[axis] += (steps_ - level) * plan_.radius[axis];
      if (runs_on_[axis]) continue;
      box.begin[axis] = std::max<Index>(box.begin[axis], 0);
      box.end[axis] = std::min(box.end[axis], plan_.size[axis]);
    }
    return box;
  }

  /// Returns an array's cells from a place on. A plane outside the grid is the one that its boundary gives.
  Rows at(std::size_t array, Index level, Triple place) const {
    if (!runs_on_[0] && (place[0] < 0 || place[0] >= plan_.size[0])) {
      place[0] = place_read(plan_.boundaries[0], place[0], plan_.size[0]);
      if (place[0] < 0) return zeros_at(place[2]);
    }
    if (array >= plan_.fields) level = 0;
    if (const std::optional<std::size_t> original = plan_.arrays[array].copies; original && level != 0) {
      array = *original;
      --level;
    }
    if (level == 0 && is_read_in_place(array)) return {const_cast<T*>(in_slab(array, place)), plan_.stride[1]};
    if (level != steps_) return kept(array, level, place);
    if (writes_in_place_) return {out_slab(array, place), plan_.stride[1]};
    // Each line of the last level is stored at once, so they all take one place.
    return {rings_[array * (steps_ + 1) + level].cells + plan_.margin + place[2] - box_.begin[2], 0};
  }

  bool is_read_in_place(std::size_t array) const { return reads_in_place_ && !plan_.arrays[array].has_side_reads; }

  Rows zeros_at(Index x) const { return {zeros_ + plan_.margin + x - box_.begin[2], 0}; }

  /// Makes room for the next plane of a field's level.
  void begin_plane(std::size_t array, Index level, Index z) {
    Ring& ring = rings_[array * (steps_ + 1) + level];
    ring.newest_z = z;
    ring.newest = ring.newest + 1 == ring.planes ? 0 : ring.newest + 1;
  }

  /// Copies plane z of level 0 from the slab, for the arrays that are not read in place.
  void load(Index z, const Box& needed) {
    for (std::size_t array = 0; array < plan_.arrays.size(); ++array) {
      if (is_read_in_place(array)) continue;
      begin_plane(array, 0, z);
      const Index step = stride_of(array, 2);
      for (Index x = needed.begin[2], count = 0; x < needed.end[2]; x += count) {
        count = std::min(needed.end[2] - x, plan_.slab_axis == 2 ? needed.end[2] - x : plan_.size[2] - wrapped(2, x));
        Rows to = kept(array, 0, {z, needed.begin[1], x});
        const T* const top = in_slab(array, {wrapped(0, z), 0, wrapped(2, x)});
        for (Index y = needed.begin[1]; y < needed.end[1]; ++y, to.first += to.pitch)
          copy_cells(top + wrapped(1, y) * plan_.stride[1], step, count, to.first, 1);
      }
      extend(array, 0, z, needed);
    }
  }

  /// Returns the slab's output from a place on.
  Rows stored_at(std::size_t field, const Triple& place) const { return {out_slab(field, place), plan_.stride[1]}; }

  /// Copies a line of a field's last level to the slab's output, unless it was written in place.
  void store(std::size_t field, const T* cells, Index count, T* to) const {
    if (plan_.streams) {
      simd::stream_bytes(cells, static_cast<std::size_t>(count) * sizeof(T), to);
    } else if (cells != to) {
      copy_cells(cells, 1, count, to, stride_of(field, 2));
    }
  }

  /// Gives a kept plane the cells past the grid's ends along x and y, where it reaches those ends.
  void extend(std::size_t array, Index level, Index z, const Box& needed) const {
    if (!plan_.arrays[array].has_side_reads) return;
    const Index left = needed.begin[2];
    const Index top = needed.begin[1];
    const Rows rows = kept(array, level, {z, top, left});
    for_each_outside(2, level, [&](Index x, Index from) {
      T* row = rows.first;
      for (Index y = top; y < needed.end[1]; ++y, row += rows.pitch) row[x - left] = from < 0 ? T{} : row[from - left];
    });
    const auto row_at = [&](Index y) { return rows.first + (y - top) * rows.pitch - plan_.radius[2]; };
    const Index count = needed.end[2] - left + 2 * plan_.radius[2];
    for_each_outside(1, level, [&](Index y, Index from) {
      from < 0 ? std::fill_n(row_at(y), count, T{}) : std::copy_n(row_at(from), count, row_at(y));
    });
  }

  const T* in_slab(std::size_t array, const Triple& place) const {
    return &(array < plan_.fields ? arrays_.in : arrays_.constants)[index_of(array, place)];
  }
  T* out_slab(std::size_t field, const Triple& place) const { return &arrays_.out[index_of(field, place)]; }

  /// Returns the cells from x to the next cache line's start in a kept row.
  std::size_t head_at(Index x) const { return static_cast<std::size_t>(box_.begin[2] - x) % kCacheLineCells<T>; }

 private:
  static constexpr auto kLine = static_cast<Index>(kCacheLineCells<T>);

  struct Ring {
    T* cells = nullptr;
    Index planes = 0;
    Index newest = 0, newest_z = 0;  // These are the place of the latest plane, and its z.
  };

  template <class Visit>
  void for_each_ring(const Visit& visit) {
    for (std::size_t array = 0; array < plan_.arrays.size(); ++array) {
      const auto planes = static_cast<Index>(plan_.arrays[array].planes);
      Ring* const levels = &rings_[array * (steps_ + 1)];
      const bool is_constant = array >= plan_.fields;
      visit(levels[0], is_constant ? planes + (steps_ - 1) * plan_.radius[0] : planes);
      if (is_constant || plan_.arrays[array].copies) continue;
      for (Index level = 1; level <= steps_; ++level) visit(levels[level], level == steps_ ? 1 : planes);
    }
  }

  /// Calls `visit` with each place outside the grid that the next level reads, and the place whose value it has.
  template <class Visit>
  void for_each_outside(std::size_t axis, Index level, const Visit& visit) const {
    if (runs_on_[axis]) return;
    const Index size = plan_.size[axis];
    const Index radius = plan_.radius[axis];
    const Index reach = (steps_ - level) * radius;
    for (Index place = std::max(box_.begin[axis] - reach, -radius); place < 0; ++place)
      visit(place, place_read(plan_.boundaries[axis], place, size));
    for (Index place = size; place < std::min(box_.end[axis] + reach, size + radius); ++place)
      visit(place, place_read(plan_.boundaries[axis], place, size));
  }

  static void copy_cells(const T* from, Index from_step, Index count, T* to, Index to_step) {
    if (from_step == 1 && to_step == 1) {
      std::copy_n(from, count, to);
    } else {
      for (Index i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
    }
  }

  Rows kept(std::size_t array, Index level, const Triple& place) const {
    const Ring& ring = rings_[array * (steps_ + 1) + level];
    Index slot = ring.newest - (ring.newest_z - place[0]);
    if (slot < 0) slot += ring.planes;
    const Index row = place[1] - box_.begin[1] + steps_ * plan_.radius[1];
    return {ring.cells + slot * plane_ + row * plan_.pitch + plan_.margin + place[2] - box_.begin[2], plan_.pitch};
  }

  // A slab has halos along its own axis, and the other axes wrap.
  Index wrapped(std::size_t axis, Index place) const {
    const bool is_held = axis == plan_.slab_axis || (place >= 0 && place < plan_.size[axis]);
    return is_held ? place : place_read(Boundary::periodic, place, plan_.size[axis]);
  }

  Index stride_of(std::size_t array, std::size_t axis) const {
    const std::size_t alike = array < plan_.fields ? plan_.fields : plan_.arrays.size() - plan_.fields;
    return plan_.stride[axis] * (axis == plan_.slab_axis ? static_cast<Index>(alike) : 1);
  }

  Index index_of(std::size_t array, Triple place) const {
    place[plan_.slab_axis] -= origin_;
    Index index = static_cast<Index>(array < plan_.fields ? array : array - plan_.fields) * row_size_;
    for (std::size_t axis = 0; axis < 3; ++axis) index += place[axis] * stride_of(array, axis);
    return index;
  }

  const CpuPlan& plan_;
  const PassArrays<DynamicSpan, T>& arrays_;
  Index origin_, steps_, row_size_;
  Index plane_;              // This is an odd count of cache lines, so that planes spread over the cache's sets.
  std::vector<Ring> rings_;  // These go by array, and then by level.
  T* zeros_ = nullptr;

  Box box_;
  std::array<bool, 3> runs_on_{};  // Along such a periodic axis, the tile computes past the ends as it does anywhere.
  bool reads_in_place_ = false, writes_in_place_ = false;
};

}  // namespace yoke::stencil
