#include "yoke/workloads/chai/detail/transpose.hpp"

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {
namespace {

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

}  // namespace

Transpose::Transpose(RunContext& context)
    : Instance(context),
      rows_(context.size(0)),
      columns_(context.size(1)),
      short_(std::min(rows_, columns_)),
      long_(std::max(rows_, columns_)),
      run_(run_for(long_)),
      tiles_(long_ / run_),
      cells_(context.generate<yoke_u32>(rows_ * columns_, [&](std::size_t k) { return context.random(k); })) {}

void Transpose::solve(JobRunner& runner) {
  const auto swap = [&](std::span<yoke_u32> level) {
    const Buffer<yoke_u32> pairs = context().runtime().wrap(level);
    runner.run(group_launch<SwapRuns>(in(pairs, 2 * kSwapsInItem), anywhere(cells_), kSwapsInItem, run_), Team::cpus);
  };
  take_steps(swap, [&](std::size_t rows, std::size_t columns) {
    const auto tiles = inout(cells_, Tiling::rows({0, tiles_}, rows * columns));
    runner.run(spread_launch<TransposeTile>(tile_spread(rows * columns), tiles.copied_back(), rows, columns));
  });
  cells_.read();
}

bool Transpose::is_right() const {
  return context().holds_for_all(cells_.size(), [&, cells = cells_.read()](std::size_t k) {
    return cells[k] == static_cast<yoke_u32>(context().random(k % rows_ * columns_ + k / rows_));
  });
}

std::size_t Transpose::run_for(std::size_t length) {
  constexpr std::size_t kLongest = 250;  // At 256, a tile's column would fall into few sets of a cache.
  for (std::size_t run = kLongest; run >= 64; --run) {
    if (length % run == 0) return run;
  }
  return std::min(length, kLongest);
}

void Transpose::take_steps(const std::function<void(std::span<yoke_u32>)>& swap,
                           const std::function<void(std::size_t rows, std::size_t columns)>& transpose_tiles) {
  if (short_ <= 1) return;
  const bool wide = rows_ == short_;
  SwapPlan plan = wide ? SwapPlan(short_, tiles_) : SwapPlan(tiles_, short_);
  if (wide) move_remainder_out();
  if (!wide) transpose_tiles(run_, short_);
  for (std::vector<yoke_u32>& level : plan.levels()) swap(level);
  if (wide) transpose_tiles(short_, run_);
  if (!wide) move_remainder_in();
}

void Transpose::move_remainder_out() {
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

void Transpose::move_remainder_in() {
  const std::size_t tiled = tiles_ * run_;
  if (tiled == long_) return;
  yoke_u32* cells = cells_.write().data();
  const std::vector rest(cells + short_ * tiled, cells + short_ * long_);
  for (std::size_t row = short_; row-- != 0;) {
    std::memmove(cells + row * long_, cells + row * tiled, tiled * sizeof(yoke_u32));
    for (std::size_t k = tiled; k < long_; ++k) cells[row * long_ + k] = rest[(k - tiled) * short_ + row];
  }
}

Pattern transpose() {
  return {"transpose", "transposes a matrix, in place", "ROWSxCOLUMNS", "197x35588", "5x757", make<Transpose>};
}

}  // namespace yoke::chai
