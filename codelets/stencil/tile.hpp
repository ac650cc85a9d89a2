// One tile's walk along z on a CPU, through all the steps of a pass.
#pragma once

#include <atomic>
#include <bit>

#include "yoke/codelets/stencil/line_loops.hpp"
#include "yoke/codelets/stencil/tile_memory.hpp"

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
        numbers_(std::move(numbers)),
        pointers_(plan.fields + plan.sources.size()),
        pitches_(pointers_.size()),
        needed_(pass.steps + 1) {
    numbers_.emplace_back();
  }

  /// Writes `box` as the pass's steps leave it.
  void advance(const Box& box) {
    start(box);
    const Index lag = plan_.radius[0];
    for (Index front = needed_[0].begin[0]; front < box.end[0] + steps_ * lag; ++front) {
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
  static constexpr std::size_t kMostPrefetches = 4;

  void start(const Box& box) {
    memory_.start(box);
    for (Index level = 0; level <= steps_; ++level) needed_[level] = memory_.needed_at(level);
    watched_ = box;
    const std::size_t axis = plan_.slab_axis;
    watched_.begin[axis] = std::max(box.begin[axis], pass_.origin + static_cast<Index>(pass_.own_rows.begin));
    watched_.end[axis] = std::min(box.end[axis], pass_.origin + static_cast<Index>(pass_.own_rows.end));
  }

  void compute(Index level, Index z) {
    const Box& needed = needed_[level];
    const Triple first{z, needed.begin[1], needed.begin[2]};
    const auto point = [&](std::size_t index, const Rows& rows) {
      pointers_[index] = rows.first;
      pitches_[index] = rows.pitch;
    };
    for (std::size_t field = 0; field < plan_.fields; ++field) {
      if (plan_.arrays[field].copies) continue;
      memory_.begin_plane(field, level, z);
      point(field, memory_.at(field, level, first));
    }
    for (std::size_t index = plan_.fields; const auto& [array, offset] : plan_.sources) {
      Rows rows =
          array ? memory_.at(*array, level - 1, {z + offset[0], first[1], first[2]}) : memory_.zeros_at(first[2]);
      rows.first += offset[1] * plan_.pitch + offset[2];
      point(index++, rows);
    }
    numbers_.back() = static_cast<T>(pass_.first_step + static_cast<std::uint64_t>(level) - 1);

    const auto count = static_cast<std::size_t>(needed.end[2] - first[2]);
    std::array<const T*, kMostPrefetches> ahead{};
    std::array<std::span<const T>, kMostPrefetches> soon{};
    const Line<T> line{.results = pointers_.data(),
                       .sources = pointers_.data() + plan_.fields,
                       .numbers = numbers_.data(),
                       .ahead = ahead.data(),
                       .ahead_shift = needed_soon(level, first, soon),
                       .count = std::max(count, kCacheLineCells<T>),
                       .head = memory_.head_at(first[2]),
                       .taps = kernels_.taps};
    const bool has_fixed_ends = plan_.rim != Triple{};
    for (Index y = first[1];;) {
      const auto passed = static_cast<std::size_t>((y - first[1]) * plan_.stride[1]);
      for (std::size_t i = 0; i < plan_.prefetches; ++i)
        ahead[i] = passed + line.count <= soon[i].size() ? &soon[i][passed] : memory_.zeros_at(first[2]).first;
      bool may_be_broken = true;
      if (kernels_.program != nullptr) {
        may_be_broken = kernels_.program(line);
      } else {
        kernels_.sum(line);
        if (kernels_.scale != nullptr) kernels_.scale(line);
      }
      // A NaN that a fixed boundary keeps counts under `until`, and the line's loop has not seen it.
      if (has_fixed_ends && keep_ends(level, z, y) && watch_.until) may_be_broken = true;
      if (watch_.is_on && (may_be_broken || watch_.until)) set_marks(level, z, y, may_be_broken);
      if (level == steps_) memory_.store(z, y);
      if (++y == needed.end[1]) break;
      for (std::size_t i = 0; i < pointers_.size(); ++i) pointers_[i] += pitches_[i];
    }
    for (std::size_t field = 0; field < plan_.fields && level != steps_; ++field) {
      if (!plan_.arrays[field].copies) memory_.extend(field, level, z, needed);
    }
  }

  /// Finds the cells that a level prefetches, and returns Line::ahead_shift. Memory would otherwise idle while the
  /// levels compute. They share out the next plane of every array that is read or written, each a few or a part of one.
  std::size_t needed_soon(Index level, Triple first, std::span<std::span<const T>> soon) const {
    if (plan_.slab_axis != 0 || plan_.stride[2] != 1) return 0;
    const std::size_t inputs = plan_.arrays.size();
    const std::size_t streams = inputs + plan_.fields;
    const std::size_t parts = std::bit_floor(std::max<std::size_t>(pass_.steps / streams, 1));
    const auto turn = static_cast<std::size_t>(level - 1);
    const Index front = first[0] + level * plan_.radius[0];
    first[2] += (needed_[level].end[2] - first[2]) * static_cast<Index>(turn % parts) / static_cast<Index>(parts);
    for (std::size_t i = 0; i < plan_.prefetches; ++i) {
      const std::size_t stream = turn / parts + i * pass_.steps;
      if (stream >= streams) break;
      const bool is_output = stream >= inputs;
      const Index lag = is_output ? steps_ : memory_.is_read_in_place(stream) ? 1 : 0;
      first[0] = front + 1 - lag * plan_.radius[0];
      soon[i] = memory_.rest_of_slab(is_output ? stream - inputs : stream, is_output, first);
    }
    return static_cast<std::size_t>(std::countr_zero(parts));
  }

  /// Puts back the old values of a line's cells that belong to a fixed boundary. Returns true if one of them is NaN.
  bool keep_ends(Index level, Index z, Index y) const {
    const Triple& rim = plan_.rim;
    const auto is_in_rim = [&](std::size_t axis, Index at) {
      return rim[axis] != 0 && (at < rim[axis] || at >= plan_.size[axis] - rim[axis]);
    };
    const Index x = needed_[level].begin[2];
    const Index count = needed_[level].end[2] - x;
    Index left = rim[2] == 0 ? 0 : std::clamp<Index>(rim[2] - x, 0, count);
    if (is_in_rim(0, z) || is_in_rim(1, y)) left = count;
    const Index right = rim[2] == 0 ? count : std::clamp(plan_.size[2] - rim[2] - x, left, count);
    bool has_nan = false;
    for (std::size_t field = 0; field < plan_.fields && (left != 0 || right != count); ++field) {
      const T* const before = memory_.at(field, level - 1, {z, y, x}).first;
      T* const after = pointers_[field];
      for (const auto& [begin, end] : {std::pair(Index{0}, left), std::pair(right, count)}) {
        for (Index i = begin; i < end; ++i) has_nan |= std::isnan(after[i] = before[i]);
      }
    }
    return has_nan;
  }

  // Once a step's mark is set, nobody looks for it again. So most lines are never compared.
  void set_marks(Index level, Index z, Index y, bool may_be_broken) const {
    const Index count = watched_.end[2] - watched_.begin[2];
    if (z < watched_.begin[0] || z >= watched_.end[0] || y < watched_.begin[1] || y >= watched_.end[1] || count <= 0)
      return;
    const std::size_t first = pass_.first_mark + static_cast<std::size_t>(level - 1) * Watch::kMarks;
    const std::atomic_ref broke(marks_[first + Watch::kBrokeMark]);
    const std::atomic_ref moved(marks_[first + Watch::kMovedMark]);
    for (std::size_t field = 0; field < plan_.fields; ++field) {
      const bool seeks_break = may_be_broken && broke.load(std::memory_order_relaxed) == 0;
      const bool seeks_move = watch_.until && moved.load(std::memory_order_relaxed) == 0;
      if (!seeks_break && !seeks_move) return;
      const Triple place{z, y, watched_.begin[2]};
      Comparison<T> cells{memory_.at(field, level - 1, place).first, memory_.at(field, level, place).first,
                          static_cast<std::size_t>(count), static_cast<T>(watch_.until.value_or(0)),
                          watch_.until.has_value()};
      kernels_.compare(cells);
      if (cells.broke) broke.store(1, std::memory_order_relaxed);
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
  std::vector<T> numbers_;
  std::vector<T*> pointers_;  // These are a line's results and then its sources.
  std::vector<Index> pitches_;
  std::vector<Box> needed_;  // It goes by level.
  Box watched_;
};

}  // namespace yoke::stencil
