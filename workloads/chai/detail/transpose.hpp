// Transposes a matrix of 32-bit values in place.
//
// A wide matrix is cut into tiles of all its rows and a run of columns. First the runs change places, so that each
// tile lies in one piece, and then each tile is transposed by itself. A tall matrix takes the same steps backwards.
// Runs cross any cut through the matrix, so they move on one side: the CPUs, or else a device. Tiles go to everyone.
#pragma once

#include "yoke/runtime/group_kernel.hpp"
#include "yoke/workloads/chai/detail/instance.hpp"

namespace yoke::chai {

constexpr std::size_t kSwapsInItem = 64;

// NOLINTBEGIN(modernize-use-auto): this is also OpenCL C
// clang-format off
// An item makes its swaps in order. They touch no run of another item's.
YOKE_GROUP_KERNEL(SwapRuns,
    (YOKE_GLOBAL const yoke_u32* pairs, YOKE_GLOBAL yoke_u32* cells, yoke_u64 swaps, yoke_u64 run), {
  for (yoke_u64 swap = i * swaps; swap < (i + 1) * swaps; ++swap) {
    YOKE_GLOBAL yoke_u32* a = cells + pairs[2 * swap] * run;
    YOKE_GLOBAL yoke_u32* b = cells + pairs[2 * swap + 1] * run;
    YOKE_EACH(k, a == b ? 0 : run) {
      const yoke_u32 held = a[k];
      a[k] = b[k];
      b[k] = held;
    }
  }
});

// The first step copies the tile to `scratch`, and the second writes it back transposed.
YOKE_SPREAD_KERNEL(TransposeTile, (YOKE_GLOBAL yoke_u32* cells, yoke_u64 rows, yoke_u64 columns), {
  YOKE_GLOBAL yoke_u32* tile = cells + i * rows * columns;
  YOKE_GLOBAL yoke_u32* copy = (YOKE_GLOBAL yoke_u32*)scratch;
  if (share.step == 0) {
    YOKE_EACH_OF_PART(k, share, rows * columns) copy[k] = tile[k];
    return;
  }
  for (yoke_u64 top = 0; top < rows; top += 256) {  // So many cache lines stay in a core's nearest cache.
    YOKE_ALL_OF_PART(column, share, columns) {
      YOKE_EACH(k, yoke_least(256, rows - top)) tile[column * rows + top + k] = copy[(top + k) * columns + column];
    }
  }
});
// clang-format on
// NOLINTEND(modernize-use-auto)

constexpr Spreading tile_spread(std::size_t cells) {
  return {{sizeof(yoke_u32) * cells}, 2, Spreading::parts_for(cells)};
}

class Transpose : public Instance {
 public:
  explicit Transpose(RunContext& context);
  void solve(JobRunner& runner) override;
  bool is_right() const override;

 protected:
  // Returns the length of a run. That divides `length` if a fair divisor exists, since a remainder costs a pass on one
  // thread.
  static std::size_t run_for(std::size_t length);

  /// Transposes the matrix through two callbacks: one makes a level of swaps, and the other transposes every tile.
  void take_steps(const std::function<void(std::span<yoke_u32>)>& swap,
                  const std::function<void(std::size_t rows, std::size_t columns)>& transpose_tiles);

  // Moves the columns that fill no tile to the end, transposed.
  void move_remainder_out();

  // Moves those columns back between the rows, for a tall matrix.
  void move_remainder_in();

  std::size_t rows_;
  std::size_t columns_;
  std::size_t short_;
  std::size_t long_;
  std::size_t run_;
  std::size_t tiles_;
  Buffer<yoke_u32> cells_;
};

}  // namespace yoke::chai
