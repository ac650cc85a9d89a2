// Spreads a CPU tile's reads of memory over the time in which it computes.
#pragma once

#include <bit>

#include "yoke/codelets/stencil/tile_memory.hpp"

namespace yoke::stencil {

/// While the levels compute one plane each, memory would idle. So their lines share out the rows of the next plane of
/// every array that is read, or written through the cache. Each line prefetches a few of those rows, or a part of one.
template <class T>
class TilePrefetcher {
 public:
  using Index = std::int64_t;

  TilePrefetcher(const CpuPlan& plan, const TileMemory<T>& memory) : plan_(plan), memory_(memory) {}

  /// Begins a tile, given the cells that each level needs.
  void start(std::span<const Box> needed) {
    wanted_.clear();
    const std::size_t steps = needed.size() - 1;
    const auto height = [&](std::size_t level) {
      return static_cast<std::size_t>(needed[level].end[1] - needed[level].begin[1]);
    };
    std::size_t rows = 0;
    const auto want = [&](std::size_t array, bool is_output, std::size_t level) {
      wanted_.push_back({array, is_output, needed[level], static_cast<Index>(level) * plan_.radius[0]});
      rows += height(level);
    };
    for (std::size_t array = 0; array < plan_.arrays.size() && plan_.has_long_rows(); ++array) {
      want(array, false, memory_.is_read_in_place(array) ? 1 : 0);
      if (array < plan_.fields && !plan_.streams) want(array, true, steps);
    }
    lines_ = 0;
    for (std::size_t level = 1; level <= steps; ++level) lines_ += height(level);
    const std::size_t parts = std::bit_floor(lines_ * plan_.prefetches / std::max<std::size_t>(rows, 1));
    shift_ = parts <= 1 || rows == 0 ? 0 : static_cast<std::size_t>(std::countr_zero(parts));
  }

  /// Begins the lines that follow the loading of plane `front`.
  void begin_front(Index front) {
    pieces_.clear();
    line_ = 0;
    for (const auto& [array, is_output, box, lag] : wanted_) {
      const Index z = front + 1 - lag;
      if (z < box.begin[0] || z >= box.end[0]) continue;
      // Cells that wrap round a periodic axis are left out.
      const Triple first{z, std::max<Index>(box.begin[1], 0), std::max<Index>(box.begin[2], 0)};
      const T* const top = is_output ? memory_.out_slab(array, first) : memory_.in_slab(array, first);
      const Index width = std::min(box.end[2], plan_.size[2]) - first[2];
      for (Index row = 0; row < std::min(box.end[1], plan_.size[1]) - first[1]; ++row) {
        for (Index part = 0; part < Index{1} << shift_; ++part)
          pieces_.push_back(top + row * plan_.stride[1] + ((part * width) >> shift_));
      }
    }
  }

  /// Returns Line::ahead_shift.
  std::size_t shift() const { return shift_; }

  /// Sets Line::ahead for the next line. Each entry goes through pieces that follow one another, since the CPU's own
  /// prefetcher then runs ahead of it. One that has nothing to fetch points to `idle`.
  void next_line(const T** ahead, const T* idle) {
    for (std::size_t i = 0, piece = line_++; i < plan_.prefetches; ++i, piece += lines_)
      ahead[i] = piece < pieces_.size() ? pieces_[piece] : idle;
  }

 private:
  struct Wanted {
    std::size_t array;
    bool is_output;
    Box box;
    Index lag;  // The array is first touched so many planes behind the front.
  };

  const CpuPlan& plan_;
  const TileMemory<T>& memory_;
  std::vector<Wanted> wanted_;
  std::size_t lines_ = 0;  // The levels have so many in one plane each.
  std::size_t shift_ = 0;
  std::vector<const T*> pieces_;
  std::size_t line_ = 0;
};

}  // namespace yoke::stencil
