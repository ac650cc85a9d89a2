#include "yoke/workloads/chai/detail/pad.hpp"

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {

Pad::Pad(RunContext& context)
    : Instance(context),
      rows_(context.size(0)),
      columns_(context.size(1)),
      padding_(context.option("padding", 1, 1, 65535)),
      width_(columns_ + padding_),
      // A tile is eight times the greatest shift, so that a sixteenth of the cells is put aside.
      tile_rows_(divide_up(std::max(8 * rows_ * padding_, kLeastTile), width_)),
      cells_(context.generate<yoke_u64>(rows_ * width_, [&](std::size_t k) { return cell(k); })),
      aside_tiling_(aside_starts()),
      aside_(context.zeros<yoke_u64>(aside_tiling_.elements().size())) {}

void Pad::solve(JobRunner& runner) {
  context().runtime().parallel_for(tiles(), put_aside());
  runner.run(
      link_bound(group_launch<PadTile>(inout(cells_, Tiling({0, cells_.size()}, tile_rows_ * width_)).copied_back(),
                                       in(aside_, aside_tiling_), rows_, columns_, padding_, tile_rows_)));
  cells_.read();
}

bool Pad::is_right() const {
  return context().holds_for_all(cells_.size(), [&, cells = cells_.read()](std::size_t k) {
    return cells[k] == (k % width_ < columns_ ? cell(k / width_ * columns_ + k % width_) : 0);
  });
}

std::vector<std::size_t> Pad::aside_starts() const {
  std::vector<std::size_t> starts{0};
  for (std::size_t tile = 0; tile < tiles(); ++tile) starts.push_back(starts.back() + tile * tile_rows_ * padding_);
  return starts;
}

std::function<void(Range)> Pad::put_aside() {
  return [this, cells = cells_.read(), aside = aside_.write()](Range part) {
    for (std::size_t tile = part.begin; tile < part.end; ++tile) {
      std::ranges::copy(cells.subspan(tile * tile_rows_ * columns_, tile * tile_rows_ * padding_),
                        aside.subspan(aside_tiling_.start(tile)).begin());
    }
  };
}

Pattern pad() {
  Pattern pattern{"pad", "pads each row of doubles, in place", "ROWSxCOLUMNS", "1000x999", "11x613", make<Pad>};
  pattern.options = {{"padding", "The columns that pad adds (default 1)"}};
  return pattern;
}

}  // namespace yoke::chai
