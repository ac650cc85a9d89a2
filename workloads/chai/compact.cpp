#include "yoke/workloads/chai/detail/compact.hpp"

#include <numeric>

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {

Compact::Compact(RunContext& context)
    : Instance(context),
      percent_(context.option("percent", 50, 0, 100)),
      values_(context.generate<yoke_u32>(context.size(0), [&](std::size_t k) { return value(k); })),
      batch_(round_up(divide_up(values_.size(), kBatches), kTile)),
      staged_(context.zeros<yoke_u32>(batch_)),
      counts_(context.zeros<yoke_u32>(batch_ / kTile)),
      starts_(context.zeros<yoke_u64>(batch_ / kTile + 1)) {}

void Compact::solve(JobRunner& runner) {
  for_each_batch([&](Range batch, std::size_t tiles) {
    const Tiling staging = Tiling::rows({0, tiles}, kTile);
    runner.run(link_bound(group_launch<PackTile>(in(values_, Tiling(batch, kTile)), out(staged_, staging),
                                                 out(counts_, Tiling({0, tiles}, 1)), batch.size(), kTile)));
    const std::span<const yoke_u64> starts = scan_counts(tiles);
    const Tiling places(std::vector(starts.begin(), starts.end()));
    runner.run(link_bound(
        group_launch<PlaceTile>(in(staged_, staging), whole(starts_), out(values_, places).copied_back(), kTile)));
  });
  values_.read();
}

bool Compact::is_right() const {
  const std::span<const yoke_u32> values = values_.read();
  std::size_t place = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (value(k) != 0 && values[place++] != value(k)) return false;
  }
  return place == kept_;
}

Figures Compact::figures() const { return {{"kept", kept_}}; }

void Compact::for_each_batch(const std::function<void(Range batch, std::size_t tiles)>& visit) const {
  for (std::size_t begin = 0; begin < values_.size(); begin += batch_) {
    const Range batch{begin, std::min(values_.size(), begin + batch_)};
    visit(batch, divide_up(batch.size(), kTile));
  }
}

std::span<const yoke_u64> Compact::scan_counts(std::size_t tiles) {
  const std::span<const yoke_u32> counts = counts_.read().first(tiles);
  const std::span<yoke_u64> starts = starts_.write().first(tiles + 1);
  starts.front() = kept_;
  std::inclusive_scan(counts.begin(), counts.end(), starts.begin() + 1, std::plus(), kept_);
  kept_ = starts.back();
  return starts;
}

Pattern compact() {
  Pattern pattern{"compact", "removes integers, stably and in place", "INTEGERS", "1048576", "4099", make<Compact>};
  pattern.options = {percent_option()};
  return pattern;
}

}  // namespace yoke::chai
