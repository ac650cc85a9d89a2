// How the device kernel's threads divide a grid: the shape of a tile, and the tiles of one launch.
#pragma once

#include "yoke/codelets/stencil/update.hpp"

namespace yoke::stencil {

/// A thread has at most this many cells, since the kernel has a bit for each in one word.
inline constexpr std::int64_t kMostPatchCells = 32;

/// The choices that are compiled into stencil.cl. All but `steps` and `resident` are powers of two.
struct Blocking {
  std::int64_t steps = 1;     ///< the most steps in a launch
  std::int64_t rows = 1;      ///< a thread's cells along y
  std::int64_t columns = 1;   ///< a thread's cells along x
  std::int64_t tiers = 1;     ///< a tile's threads along y
  std::int64_t lanes = 1;     ///< a tile's threads along x
  std::int64_t threads = 1;   ///< a group's threads, which make one tile or several
  std::int64_t resident = 1;  ///< the groups that a compute unit should hold at once

  bool operator==(const Blocking&) const = default;
};

/// Returns the blocking for a large grid, on a device that has not been tuned.
Blocking default_blocking(const Worker& device, const Update& update);

/// Returns how many groups of this blocking a compute unit has the registers for, by an estimate.
std::int64_t resident_groups(const Update& update, const Blocking& blocking);

/// Returns the blocking with no more threads than the device allows, and with tiles that are no larger than the grid
/// needs but larger than their borders. Throws std::runtime_error if the device's groups are too small for that.
Blocking fitted(Blocking blocking, const Worker& device, const Update& update);

/// Returns how many cells one load or store moves: up to 16 bytes, where every row starts at a multiple of that.
std::int64_t pack_of(const Update& update, const Blocking& blocking);

/// The tiles of one launch.
struct Cover {
  std::int64_t planes = 1;                  ///< the planes that a tile stores
  std::int64_t border_y = 0, border_x = 0;  ///< the cells at each side of a tile that it does not store
  std::int64_t down = 1, across = 1;        ///< the tiles along y and x
  std::int64_t groups = 0;
};

/// Covers `length` places along the grid's first axis, for a launch of 1 to blocking.steps steps with a fitted
/// blocking.
Cover cover_of(const Worker& device, const Update& update, const Blocking& blocking, std::int64_t length,
               std::int64_t steps);

}  // namespace yoke::stencil
