// Transposes a matrix of 32-bit values in place.
//
// A wide matrix is cut into tiles of all its rows and a run of columns. First the runs change places, so that each
// tile lies in one piece, and then each tile is transposed by itself. A tall matrix takes the same steps backwards.
// Runs cross any cut through the matrix, so they move on one side: the CPUs, or else a device. Tiles go to everyone.
#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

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

YOKE_GROUP_KERNEL(TransposeTile, (YOKE_GLOBAL yoke_u32* cells, yoke_u64 rows, yoke_u64 columns), {
  YOKE_GLOBAL yoke_u32* tile = cells + i * rows * columns;
  YOKE_GLOBAL yoke_u32* copy = (YOKE_GLOBAL yoke_u32*)scratch;
  YOKE_EACH(k, rows * columns) copy[k] = tile[k];
  yoke_sync();
  for (yoke_u64 top = 0; top < rows; top += 256) {  // so many lines stay in a core's nearest cache
    for (yoke_u64 column = 0; column < columns; ++column) {
      YOKE_EACH(k, yoke_least(256, rows - top)) tile[column * rows + top + k] = copy[(top + k) * columns + column];
    }
  }
});
// clang-format on
// NOLINTEND(modernize-use-auto)

/// The swaps that transpose a matrix of runs, as pairs of places, in levels that must follow each other.
class SwapPlan {
 public:
  SwapPlan(std::size_t rows, std::size_t columns) {
    std::vector<bool> seen(rows * columns);
    std::vector<yoke_u32> cycle;
    for (std::size_t start = 0; start < seen.size(); ++start) {
      cycle.clear();
      for (std::size_t place = start; !seen[place]; place = place % columns * rows + place / columns) {
        seen[place] = true;
        cycle.push_back(static_cast<yoke_u32>(place));
      }
      for (std::size_t level = 0; cycle.size() > 1; ++level) cycle = add(cycle, level);
    }
    for (std::vector<yoke_u32>& pairs : levels_) pairs.resize(round_up(pairs.size(), 2 * kSwapsInItem));
  }

  std::vector<std::vector<yoke_u32>>& levels() { return levels_; }

 private:
  // A stretch of a cycle, swapped in turn with its head, is in place but for the head. The heads form a shorter cycle.
  std::vector<yoke_u32> add(const std::vector<yoke_u32>& cycle, std::size_t level) {
    if (level == levels_.size()) levels_.emplace_back();
    std::vector<yoke_u32>& pairs = levels_[level];
    std::vector<yoke_u32> heads;
    for (std::size_t next = 0; next < cycle.size();) {
      heads.push_back(cycle[next++]);
      for (bool room = true; room && next < cycle.size(); room = pairs.size() % (2 * kSwapsInItem) != 0) {
        pairs.push_back(heads.back());
        pairs.push_back(cycle[next++]);
      }
    }
    return heads;
  }

  std::vector<std::vector<yoke_u32>> levels_;
};

class Transpose : public Problem {
 public:
  explicit Transpose(Input& input)
      : Problem(input),
        rows_(input.size(0)),
        columns_(input.size(1)),
        short_(std::min(rows_, columns_)),
        long_(std::max(rows_, columns_)),
        run_(run_for(long_)),
        tiles_(long_ / run_),
        cells_(input.generate<yoke_u32>(rows_ * columns_, [&](std::size_t k) { return input.random(k); })) {}

  void solve(JobRunner& runner) override {
    const auto swap = [&](std::span<yoke_u32> level) {
      const Buffer<yoke_u32> pairs = input().runtime().wrap(level);
      runner.run(group_launch<SwapRuns>(in(pairs, 2 * kSwapsInItem), anywhere(cells_), kSwapsInItem, run_), Team::cpus);
    };
    take_steps(swap, [&](std::size_t rows, std::size_t columns) {
      const auto tiles = inout(cells_, Tiling::rows({0, tiles_}, rows * columns));
      runner.run(group_launch<TransposeTile>(Scratch{4 * rows * columns}, tiles.copied_back(), rows, columns));
    });
    cells_.read();
  }

  void solve_with_tbb() override {
    const std::span<yoke_u32> cells = cells_.write();
    const auto swap = [&](std::span<yoke_u32> pairs) {
      tbb_for(pairs.size() / (2 * kSwapsInItem), [&](Range part) {
        run_items<SwapRuns>(part, {}, &pairs[part.begin * 2 * kSwapsInItem], cells.data(), kSwapsInItem, run_);
      });
    };
    take_steps(swap, [&](std::size_t rows, std::size_t columns) {
      tbb_for(tiles_, [&](Range part) {
        run_items<TransposeTile>(part, {4 * rows * columns}, &cells[part.begin * rows * columns], rows, columns);
      });
    });
  }

  bool is_right() const override {
    return input().holds_for_all(cells_.size(), [&, cells = cells_.read()](std::size_t k) {
      return cells[k] == static_cast<yoke_u32>(input().random(k % rows_ * columns_ + k / rows_));
    });
  }

 private:
  // A divisor if there is a fair one, since what is left over costs a pass on one thread.
  static std::size_t run_for(std::size_t length) {
    constexpr std::size_t kLongest = 250;  // not 256, at which a tile's column falls into few sets of a cache
    for (std::size_t run = kLongest; run >= 64; --run) {
      if (length % run == 0) return run;
    }
    return std::min(length, kLongest);
  }

  void take_steps(const std::function<void(std::span<yoke_u32>)>& swap,
                  const std::function<void(std::size_t rows, std::size_t columns)>& transpose_tiles) {
    if (short_ <= 1) return;
    const bool wide = rows_ == short_;
    SwapPlan plan = wide ? SwapPlan(short_, tiles_) : SwapPlan(tiles_, short_);
    if (wide) take_out_rest();
    if (!wide) transpose_tiles(run_, short_);
    for (std::vector<yoke_u32>& level : plan.levels()) swap(level);
    if (wide) transpose_tiles(short_, run_);
    if (!wide) put_in_rest();
  }

  // Moves the columns that fill no tile to the end, transposed.
  void take_out_rest() {
    const std::size_t tiled = tiles_ * run_;
    if (tiled == long_) return;
    yoke_u32* cells = cells_.write().data();
    std::vector<yoke_u32> rest(short_ * (long_ - tiled));
    for (std::size_t row = 0; row < short_; ++row) {
      for (std::size_t k = tiled; k < long_; ++k) rest[(k - tiled) * short_ + row] = cells[row * long_ + k];
      std::memmove(cells + row * tiled, cells + row * long_, tiled * sizeof(yoke_u32));
    }
    std::ranges::copy(rest, cells + short_ * tiled);
  }

  // The reverse.
  void put_in_rest() {
    const std::size_t tiled = tiles_ * run_;
    if (tiled == long_) return;
    yoke_u32* cells = cells_.write().data();
    const std::vector rest(cells + short_ * tiled, cells + short_ * long_);
    for (std::size_t row = short_; row-- != 0;) {
      std::memmove(cells + row * long_, cells + row * tiled, tiled * sizeof(yoke_u32));
      for (std::size_t k = tiled; k < long_; ++k) cells[row * long_ + k] = rest[(k - tiled) * short_ + row];
    }
  }

  std::size_t rows_;
  std::size_t columns_;
  std::size_t short_;
  std::size_t long_;
  std::size_t run_;
  std::size_t tiles_;
  Buffer<yoke_u32> cells_;
};

}  // namespace

Description transpose() {
  return {"transpose", "transposes a matrix, in place", "ROWSxCOLUMNS", "197x35588", "5x757", make<Transpose>};
}

}  // namespace yoke::chai
