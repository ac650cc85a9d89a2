// Pads each row of a matrix of doubles with zeros, in place.
//
// Rows move up, so a tile of them starts among the cells that the tile before it will overwrite. Those few are put
// aside first. Each tile then stays within its own part of the result, and no worker waits for another.
#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

// clang-format off
// Doubles are moved as bits. Tile t has t * tile_rows * padding cells put aside.
YOKE_GROUP_KERNEL(PadTile,
    (YOKE_GLOBAL yoke_u64* cells, YOKE_GLOBAL const yoke_u64* aside, yoke_u64 rows, yoke_u64 columns,
     yoke_u64 padding, yoke_u64 tile_rows), {
  const yoke_u64 width = columns + padding;
  const yoke_u64 shift = (first + i) * tile_rows * padding;
  const yoke_u64 own_aside = (i * first + i * (i - 1) / 2) * tile_rows * padding;
  YOKE_GLOBAL yoke_u64* tile = cells + i * tile_rows * width;
  for (yoke_u64 row = yoke_least(tile_rows, rows - (first + i) * tile_rows); row-- != 0;) {
    const yoke_u64 from = row * columns;
    const yoke_u64 outside = shift > from ? yoke_least(shift - from, columns) : 0;
    YOKE_GLOBAL yoke_u64* to = tile + row * width;
    if (outside < columns) yoke_move_up(to + outside, tile + (from + outside - shift), columns - outside);
    YOKE_EACH(k, outside) to[k] = aside[own_aside + from + k];
    YOKE_EACH(k, padding) to[columns + k] = 0;
  }
});
// clang-format on

class Pad : public Problem {
 public:
  explicit Pad(Input& input)
      : Problem(input),
        rows_(input.size(0)),
        columns_(input.size(1)),
        padding_(input.option("padding", 1, 1, 65535)),
        width_(columns_ + padding_),
        // Eight times the greatest shift, so that a sixteenth of the cells is put aside.
        tile_rows_(divide_up(std::max(8 * rows_ * padding_, kLeastTile), width_)),
        cells_(input.generate<yoke_u64>(rows_ * width_, [&](std::size_t k) { return cell(k); })),
        aside_tiling_(aside_starts()),
        aside_(input.zeros<yoke_u64>(aside_tiling_.elements().size())) {}

  void solve(JobRunner& runner) override {
    input().runtime().parallel_for(tiles(), put_aside());
    runner.run(group_launch<PadTile>(inout(cells_, Tiling({0, cells_.size()}, tile_rows_ * width_)).copied_back(),
                                     in(aside_, aside_tiling_), rows_, columns_, padding_, tile_rows_));
    cells_.read();
  }

  void solve_with_tbb() override {
    tbb_for(tiles(), put_aside());
    tbb_for(tiles(), [&, cells = cells_.write(), aside = aside_.read()](Range part) {
      run_items<PadTile>(part, {}, &cells[part.begin * tile_rows_ * width_],
                         aside.data() + aside_tiling_.start(part.begin), rows_, columns_, padding_, tile_rows_);
    });
  }

  bool is_right() const override {
    return input().holds_for_all(cells_.size(), [&, cells = cells_.read()](std::size_t k) {
      return cells[k] == (k % width_ < columns_ ? cell(k / width_ * columns_ + k % width_) : 0);
    });
  }

 private:
  static constexpr std::size_t kLeastTile = 2048;

  // Never 0, also in the room after the matrix.
  yoke_u64 cell(std::size_t k) const { return yoke_double_bits(1 + static_cast<double>(input().random(k) >> 32)); }
  std::size_t tiles() const { return divide_up(rows_, tile_rows_); }

  std::vector<std::size_t> aside_starts() const {
    std::vector<std::size_t> starts{0};
    for (std::size_t tile = 0; tile < tiles(); ++tile) starts.push_back(starts.back() + tile * tile_rows_ * padding_);
    return starts;
  }

  std::function<void(Range)> put_aside() {
    return [this, cells = cells_.read(), aside = aside_.write()](Range part) {
      for (std::size_t tile = part.begin; tile < part.end; ++tile) {
        std::ranges::copy(cells.subspan(tile * tile_rows_ * columns_, tile * tile_rows_ * padding_),
                          aside.subspan(aside_tiling_.start(tile)).begin());
      }
    };
  }

  std::size_t rows_;
  std::size_t columns_;
  std::size_t padding_;
  std::size_t width_;
  std::size_t tile_rows_;
  Buffer<yoke_u64> cells_;
  Tiling aside_tiling_;
  Buffer<yoke_u64> aside_;
};

}  // namespace

Description pad() {
  Description about{"pad", "pads each row of doubles, in place", "ROWSxCOLUMNS", "1000x999", "11x613", make<Pad>};
  about.options = {{"padding", "The columns that pad adds (default 1)"}};
  return about;
}

}  // namespace yoke::chai
