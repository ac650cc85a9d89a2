// How the device kernel's threads divide a grid: the shape of a tile, and the tiles of one launch.
#pragma once

#include "yoke/codelets/stencil/update.hpp"

namespace yoke::stencil {

/// A thread has at most this many cells, since the kernel has a bit for each in one word.
inline constexpr std::int64_t kMostPatchCells = 32;
/// Likewise, it has two marks for each step in one word.
inline constexpr std::int64_t kMostLaunchSteps = 16;

/// The choices that are compiled into stencil.cl. All but `steps` and `resident` are powers of two.
struct Blocking {
  std::int64_t steps = 1;     ///< the most steps in a launch
  std::int64_t rows = 1;      ///< a thread's cells along y
  std::int64_t columns = 1;   ///< a thread's cells along x
  std::int64_t tiers = 1;     ///< a tile's threads along y
  std::int64_t lanes = 1;     ///< a tile's threads along x
  std::int64_t threads = 1;   ///< a group's threads, which make one tile or several
  std::int64_t resident = 1;  ///< the groups that a compute unit should hold at once
  bool streams = true;        ///< Without this the kernel is stencil_direct.cl, with one step and one cell a thread.

  bool operator==(const Blocking&) const = default;
};

/// Returns true for one field of radius 1 with no constant arrays, and with about heat's reads and arithmetic.
bool is_like_heat(const Update& update);

/// Returns the blocking for a large grid on a device that has not been tuned, which is the fastest by an estimate.
/// `most_steps` is 1 or more.
Blocking default_blocking(const Worker& device, const Update& update, std::int64_t most_steps = kMostLaunchSteps);

/// Returns a blocking that makes exactly these steps, even if it spills registers. Throws std::runtime_error if no tile
/// has room for them.
Blocking blocking_with_steps(const Worker& device, const Update& update, std::int64_t steps);

/// Returns how many groups of this blocking a compute unit has the registers for, by an estimate.
std::int64_t resident_groups(const Update& update, const Blocking& blocking);

/// Returns the blocking with no more threads than the device allows, and with tiles that are no larger than the grid
/// needs but larger than their borders. Throws std::runtime_error if the device's groups are too small for that.
Blocking fitted(Blocking blocking, const Worker& device, const Update& update);

/// Returns how many cells one load or store moves: up to 16 bytes, where every row starts at a multiple of that.
std::int64_t pack_of(const Update& update, const Blocking& blocking);

/// Returns how many planes the kernel's loop takes at a time, in a launch of all its steps.
std::int64_t turns_of(const Worker& device, const Update& update, const Blocking& blocking);

/// How a group's threads get the cells of other patches.
struct Exchange {
  bool shuffles = false;          ///< Along x they use shuffles, and otherwise local memory.
  std::int64_t skipped_rows = 0;  ///< a patch's inner rows, which are not in local memory
  std::int64_t margin = 0;        ///< the cells at each end of a window's local memory that belong to no thread
  std::int64_t cells = 0;         ///< a window's cells in local memory
  std::int64_t bytes = 0;         ///< all the local memory
};

Exchange exchange_of(const Worker& device, const Update& update, const Blocking& blocking);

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
