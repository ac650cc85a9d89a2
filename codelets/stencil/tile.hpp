// One tile's walk along z on a CPU, through all the steps of a pass.
#pragma once

#include <atomic>

#include "yoke/codelets/stencil/line_loops.hpp"
#include "yoke/codelets/stencil/tile_prefetcher.hpp"

namespace yoke::stencil {

/// The loops over a line. There is either a program, or a sum with perhaps a scaling.
template <class T>
struct LineKernels {
  LineFunction<T> program = nullptr;
  void (*sum)(const Line<T>&) = nullptr;
  void (*scale)(const Line<T>&) = nullptr;
  void (*compare)(Comparison<T>&) = nullptr;
  std::size_t taps = 0;
};

/// Each level lags the one before by the radius, so only a few planes of each are needed at a time. They stay in cache,
/// and memory is read and written once for all the steps. Tiles are independent, since each also computes the border
/// that its later steps read.
template <class T>
class Tile {
 public:
  /// `numbers` is as in Line, without the step.
  Tile(const CpuPlan& plan, const LineKernels<T>& kernels, const Pass& pass, const PassArrays<DynamicSpan, T>& arrays,
       std::vector<T> numbers, std::size_t row_size)
      : plan_(plan),
        kernels_(kernels),
        pass_(pass),
        marks_(arrays.marks),
        watch_(Watch::of(pass)),
        steps_(static_cast<Index>(pass.steps)),
        memory_(plan, pass, arrays, row_size),
        prefetcher_(plan, memory_),
        numbers_(std::move(numbers)),
        looks_back_(watch_.is_on || plan.rim != Triple{}),
        first_old_(plan.fields + plan.sources.size()),
        first_stored_(first_old_ + (looks_back_ ? plan.fields : 0)),
        pointers_(first_stored_ + plan.fields),
        pitches_(pointers_.size()),
        needed_(pass.steps + 1) {
    numbers_.emplace_back();
  }

  /// Writes `box` as the pass's steps leave it.
  void advance(const Box& box) {
    start(box);
    const Index lag = plan_.radius[0];
    for (Index front = needed_[0].begin[0]; front < box.end[0] + steps_ * lag; ++front) {
      prefetcher_.begin_front(front);
      for (Index level = 0; level <= steps_; ++level) {
        const Index z = front - level * lag;
        if (z < needed_[level].begin[0] || z >= needed_[level].end[0]) continue;
        level == 0 ? memory_.load(z, needed_[0]) : compute(level, z);
      }
    }
  }

 private:
  using Index = std::int64_t;
  using Rows = TileMemory<T>::Rows;

  void start(const Box& box) {
    memory_.start(box);
    for (Index level = 0; level <= steps_; ++level) needed_[level] = memory_.needed_at(level);
    prefetcher_.start(needed_);
    watched_ = box;
    const std::size_t axis = plan_.slab_axis;
    watched_.begin[axis] = std::max(box.begin[axis], pass_.origin + static_cast<Index>(pass_.own_rows.begin));
    watched_.end[axis] = std::min(box.end[axis], pass_.origin + static_cast<Index>(pass_.own_rows.end));
  }

  /// Points to the first line of a level's plane, in everything that is read or written there.
  void point_to(Index level, const Triple& first) {
    const auto point = [&](std::size_t index, const Rows& rows) {
      pointers_[index] = rows.first;
      pitches_[index] = rows.pitch;
    };
    for (std::size_t field = 0; field < plan_.fields; ++field) {
      if (!plan_.arrays[field].copies) memory_.begin_plane(field, level, first[0]);
      point(field, memory_.at(field, level, first));
      if (looks_back_) point(first_old_ + field, memory_.at(field, level - 1, first));
      if (level == steps_) point(first_stored_ + field, memory_.stored_at(field, first));
    }
    for (std::size_t index = plan_.fields; const auto& [array, offset] : plan_.sources) {
      Rows rows = array ? memory_.at(*array, level - 1, {first[0] + offset[0], first[1], first[2]})
                        : memory_.zeros_at(first[2]);
      rows.first += offset[1] * plan_.pitch + offset[2];
      point(index++, rows);
    }
  }

  /// Returns true if a program's loop may stream the last level itself, which hides the stores behind its arithmetic.
  /// The lines must be whole cache lines, and as a rule nothing may read or change them afterwards.
  bool can_stream_lines(Index count) const {
    if (!plan_.streams || kernels_.program == nullptr || plan_.rim != Triple{} || watch_.until) return false;
    auto bytes = static_cast<std::uintptr_t>(count | plan_.stride[1]) * sizeof(T);
    for (std::size_t i = first_stored_; i < pointers_.size(); ++i)
      bytes |= reinterpret_cast<std::uintptr_t>(pointers_[i]);
    return bytes % 64 == 0;
  }

  void compute(Index level, Index z) {
    const Box& needed = needed_[level];
    const Index x = needed.begin[2];
    const Index count = needed.end[2] - x;
    point_to(level, {z, needed.begin[1], x});
    numbers_.back() = static_cast<T>(pass_.first_step + static_cast<std::uint64_t>(level) - 1);
    std::array<const T*, CpuPlan::kMostPrefetches> ahead{};
    const bool has_rim = plan_.rim != Triple{};
    const bool line_streams = level == steps_ && can_stream_lines(count);
    const Line<T> line{.results = pointers_.data(),
                       .sources = pointers_.data() + plan_.fields,
                       .numbers = numbers_.data(),
                       .ahead = ahead.data(),
                       .ahead_shift = prefetcher_.shift(),
                       .count = std::max(static_cast<std::size_t>(count), kCacheLineCells<T>),
                       .head = memory_.head_at(x),
                       .taps = kernels_.taps,
                       .streamed = line_streams ? &pointers_[first_stored_] : nullptr};
    const std::size_t moving = level == steps_ ? pointers_.size() : first_stored_;
    for (Index y = needed.begin[1];;) {
      prefetcher_.next_line(ahead.data(), pointers_[0]);
      bool may_be_broken = true;
      if (kernels_.program != nullptr) {
        may_be_broken = kernels_.program(line);
      } else {
        kernels_.sum(line);
        if (kernels_.scale != nullptr) kernels_.scale(line);
      }
      // A NaN that a fixed boundary keeps counts under `until`, and the line's loop has not seen it.
      if (has_rim && keep_rim({z, y, x}, count) && watch_.until) may_be_broken = true;
      if (watch_.is_on && (may_be_broken || watch_.until))
        set_marks(level, {z, y, x}, line_streams ? line.streamed : line.results, may_be_broken);
      for (std::size_t field = 0; field < plan_.fields && level == steps_ && !line_streams; ++field)
        memory_.store(field, pointers_[field], count, pointers_[first_stored_ + field]);
      if (++y == needed.end[1]) break;
      for (std::size_t i = 0; i < moving; ++i) pointers_[i] += pitches_[i];
    }
    for (std::size_t field = 0; field < plan_.fields && level != steps_; ++field) {
      if (!plan_.arrays[field].copies) memory_.extend(field, level, z, needed);
    }
  }

  /// Puts back the old values of a line's cells that belong to a fixed boundary. Returns true if one of them is NaN.
  bool keep_rim(const Triple& first, Index count) const {
    const Triple& rim = plan_.rim;
    const auto is_in_rim = [&](std::size_t axis) {
      return rim[axis] != 0 && (first[axis] < rim[axis] || first[axis] >= plan_.size[axis] - rim[axis]);
    };
    Index left = rim[2] == 0 ? 0 : std::clamp<Index>(rim[2] - first[2], 0, count);
    if (is_in_rim(0) || is_in_rim(1)) left = count;
    const Index right = rim[2] == 0 ? count : std::clamp(plan_.size[2] - rim[2] - first[2], left, count);
    bool has_nan = false;
    for (std::size_t field = 0; field < plan_.fields; ++field) {
      const T* const before = pointers_[first_old_ + field];
      T* const after = pointers_[field];
      for (const auto& [begin, end] : {std::pair(Index{0}, left), std::pair(right, count)}) {
        for (Index i = begin; i < end; ++i) has_nan |= std::isnan(after[i] = before[i]);
      }
    }
    return has_nan;
  }

  // Once a step's mark is set, nobody looks for it again. So most lines are never compared.
  void set_marks(Index level, const Triple& first, T* const* results, bool may_be_broken) const {
    const auto is_watched = [&](std::size_t axis) {
      return first[axis] >= watched_.begin[axis] && first[axis] < watched_.end[axis];
    };
    const Index count = watched_.end[2] - watched_.begin[2];
    if (!is_watched(0) || !is_watched(1) || count <= 0) return;
    const std::size_t mark = pass_.first_mark + static_cast<std::size_t>(level - 1) * Watch::kMarks;
    const std::atomic_ref broke(marks_[mark + Watch::kBrokeMark]);
    const std::atomic_ref moved(marks_[mark + Watch::kMovedMark]);
    const Index skipped = watched_.begin[2] - first[2];
    for (std::size_t field = 0; field < plan_.fields; ++field) {
      const bool seeks_break = may_be_broken && broke.load(std::memory_order_relaxed) == 0;
      const bool seeks_move = watch_.until && moved.load(std::memory_order_relaxed) == 0;
      if (!seeks_break && !seeks_move) return;
      Comparison<T> cells{pointers_[first_old_ + field] + skipped, results[field] + skipped,
                          static_cast<std::size_t>(count), static_cast<T>(watch_.until.value_or(0)),
                          watch_.until.has_value()};
      kernels_.compare(cells);
      if (cells.broke && seeks_break) broke.store(1, std::memory_order_relaxed);
      if (cells.moved && seeks_move) moved.store(1, std::memory_order_relaxed);
    }
  }

  const CpuPlan& plan_;
  const LineKernels<T>& kernels_;
  const Pass& pass_;
  std::span<std::uint32_t> marks_;
  Watch watch_;
  Index steps_;
  TileMemory<T> memory_;
  TilePrefetcher<T> prefetcher_;
  std::vector<T> numbers_;
  // A line's pointers are its results, its sources, the fields' old values if it looks back at those, and at the last
  // level their places in the slab.
  bool looks_back_;
  std::size_t first_old_, first_stored_;
  std::vector<T*> pointers_;
  std::vector<Index> pitches_;
  std::vector<Box> needed_;  // It goes by level.
  Box watched_;
};

}  // namespace yoke::stencil
