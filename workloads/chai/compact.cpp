// Removes the zeros from an array, stably and in place.
//
// Where a tile's survivors go depends on all tiles before it. So the array is taken in waves: one job packs each tile
// into a staging buffer, the host adds up their counts, and another job writes them over what was already read.
#include <numeric>

#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

// clang-format off
YOKE_KERNEL_HELPERS(Packing,
  // Stores a zero too, for the next value to overwrite, since that branch cannot be predicted.
  YOKE_FUNCTION yoke_u64 keep(YOKE_GLOBAL yoke_u32* to, yoke_u64 place, yoke_u32 value) {
    to[place] = value;
    return place + (value != 0 ? 1 : 0);
  }
);

// Each thread packs a strip, four values at a time, since a core may hold a load until earlier stores have addresses.
YOKE_GROUP_KERNEL_WITH(Packing, PackTile,
    (YOKE_GLOBAL const yoke_u32* values, YOKE_GLOBAL yoke_u32* staged, YOKE_GLOBAL yoke_u32* counts, yoke_u64 total,
     yoke_u64 tile), {
  const yoke_u64 size = yoke_least(tile, total - (first + i) * tile);
  const yoke_u64 begin = i * tile + size * yoke_thread() / yoke_threads();
  const yoke_u64 end = i * tile + size * (yoke_thread() + 1) / yoke_threads();
  yoke_u32 own = 0;
  for (yoke_u64 k = begin; k < end; ++k) own += values[k] != 0 ? 1 : 0;
  yoke_u64 place = yoke_sum_before(fast, own);
  const yoke_u64 last = place + own;
  YOKE_GLOBAL yoke_u32* to = staged + i * tile;
  yoke_u64 k = begin;
  for (; place + 4 <= last; k += 4) {
    const yoke_u32 a = values[k], b = values[k + 1], c = values[k + 2], d = values[k + 3];
    place = keep(to, keep(to, keep(to, keep(to, place, a), b), c), d);
  }
  for (; place < last; ++k) place = keep(to, place, values[k]);
  if (yoke_thread() + 1 == yoke_threads()) counts[i] = (yoke_u32)last;
});

YOKE_GROUP_KERNEL(PlaceTile,
    (YOKE_GLOBAL const yoke_u32* staged, YOKE_GLOBAL const yoke_u64* starts, YOKE_GLOBAL yoke_u32* values,
     yoke_u64 tile), {
  const yoke_u64 place = starts[first + i] - starts[first];
  YOKE_EACH(k, starts[first + i + 1] - starts[first + i]) values[place + k] = staged[i * tile + k];
});
// clang-format on

class Compact : public Problem {
 public:
  explicit Compact(Input& input)
      : Problem(input),
        percent_(input.option("percent", 50, 0, 100)),
        values_(input.generate<yoke_u32>(input.size(0), [&](std::size_t k) { return value(k); })),
        wave_(round_up(divide_up(values_.size(), kWaves), kTile)),
        staged_(input.zeros<yoke_u32>(wave_)),
        counts_(input.zeros<yoke_u32>(wave_ / kTile)),
        starts_(input.zeros<yoke_u64>(wave_ / kTile + 1)) {}

  void solve(JobRunner& runner) override {
    for_each_wave([&](Range wave, std::size_t tiles) {
      const Tiling staging = Tiling::rows({0, tiles}, kTile);
      runner.run(group_launch<PackTile>(in(values_, Tiling(wave, kTile)), out(staged_, staging),
                                        out(counts_, Tiling({0, tiles}, 1)), wave.size(), kTile));
      const std::span<const yoke_u64> starts = add_up(tiles);
      const Tiling places(std::vector(starts.begin(), starts.end()));
      runner.run(
          group_launch<PlaceTile>(in(staged_, staging), whole(starts_), out(values_, places).copied_back(), kTile));
    });
    values_.read();
  }

  void solve_with_tbb() override {
    for_each_wave([&, values = values_.write(), staged = staged_.write()](Range wave, std::size_t tiles) {
      tbb_for(tiles, [&, counts = counts_.write()](Range part) {
        run_items<PackTile>(part, {}, &values[wave.begin + part.begin * kTile], &staged[part.begin * kTile],
                            &counts[part.begin], wave.size(), kTile);
      });
      tbb_for(tiles, [&, starts = add_up(tiles)](Range part) {
        run_items<PlaceTile>(part, {}, &staged[part.begin * kTile], starts.data(), &values[starts[part.begin]], kTile);
      });
    });
  }

  bool is_right() const override {
    const std::span<const yoke_u32> values = values_.read();
    std::size_t place = 0;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (value(k) != 0 && values[place++] != value(k)) return false;
    }
    return place == kept_;
  }

  Figures figures() const override { return {{"kept", kept_}}; }

 private:
  static constexpr std::size_t kTile = 2048;
  static constexpr std::size_t kWaves = 8;  // and so the staging buffer is an eighth of the array

  yoke_u32 value(std::size_t k) const {
    const std::uint64_t bits = input().random(k);
    return (bits >> 32) % 100 < percent_ ? 0 : static_cast<yoke_u32>(bits) | 1;
  }

  void for_each_wave(const std::function<void(Range wave, std::size_t tiles)>& visit) const {
    for (std::size_t begin = 0; begin < values_.size(); begin += wave_) {
      const Range wave{begin, std::min(values_.size(), begin + wave_)};
      visit(wave, divide_up(wave.size(), kTile));
    }
  }

  // Where each tile's survivors start, and where the last one's end.
  std::span<const yoke_u64> add_up(std::size_t tiles) {
    const std::span<const yoke_u32> counts = counts_.read().first(tiles);
    const std::span<yoke_u64> starts = starts_.write().first(tiles + 1);
    starts.front() = kept_;
    std::inclusive_scan(counts.begin(), counts.end(), starts.begin() + 1, std::plus(), kept_);
    kept_ = starts.back();
    return starts;
  }

  std::size_t percent_;
  Buffer<yoke_u32> values_;
  std::size_t wave_;
  Buffer<yoke_u32> staged_;
  Buffer<yoke_u32> counts_;
  Buffer<yoke_u64> starts_;
  std::size_t kept_ = 0;
};

}  // namespace

Description compact() {
  Description about{"compact", "removes integers, stably and in place", "INTEGERS", "1048576", "4099", make<Compact>};
  about.options = {percent_option()};
  return about;
}

}  // namespace yoke::chai
