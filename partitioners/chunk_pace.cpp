#include "yoke/partitioners/chunk_pace.hpp"

#include <algorithm>

namespace yoke {

void ChunkPace::measured(std::size_t items, double seconds, double now) {
  constexpr double kKeptWeight = 0.75;
  // Measuring again after this many times a chunk's length takes a hundredth of a worker's time, or two on a device.
  constexpr double kTrustedLengths = 100;
  constexpr double kLeastTrustedSeconds = 0.25;
  // A busy machine only ever makes a chunk slower, so a slower time is believed a step at a time.
  constexpr double kMostSlowing = 1.25;

  const Sample sample{static_cast<double>(items), seconds};
  items_ = kKeptWeight * items_ + sample.items;
  seconds_ = kKeptWeight * seconds_ + seconds;
  trusted_until_ = now + std::max(kTrustedLengths * seconds, kLeastTrustedSeconds);
  ++smallest_.age;
  ++larger_.age;
  if (chunks_++ == 0 || sample.items < smallest_.items) {
    if (smallest_.items >= 2 * sample.items) larger_ = smallest_;
    smallest_ = sample;
    is_smallest_confirmed_ = false;
  } else if (sample.items == smallest_.items) {
    smallest_ = {sample.items, std::min(seconds, kMostSlowing * smallest_.seconds)};
    is_smallest_confirmed_ = true;
  } else {
    smallest_.seconds = std::min(smallest_.seconds, seconds);
    if (sample.items >= 2 * smallest_.items) larger_ = sample;
  }
}

// A first chunk is often slow, since its pages and caches are cold.
bool ChunkPace::is_trusted(double now) const { return chunks_ >= 2 && now <= trusted_until_; }

// Returns where the line through the two samples meets a chunk of no items.
double ChunkPace::fixed_seconds() const {
  if (larger_.items == 0) return 0;
  const double item_seconds = (larger_.seconds - smallest_.seconds) / (larger_.items - smallest_.items);
  return std::clamp(smallest_.seconds - item_seconds * smallest_.items, 0.0, smallest_.seconds);
}

std::size_t ChunkPace::items_within(double seconds, std::size_t min_chunk) const {
  constexpr double kLeastFixedCosts = 10;
  constexpr std::size_t kOldAge = 16;
  constexpr double kMostItems = 1e18;

  const double efficient_seconds = kLeastFixedCosts * fixed_seconds();
  double items = rate() * std::max(seconds, efficient_seconds);
  // A wrong sample would keep chunks away from the size that corrects it, so each size runs again now and then.
  if (efficient_seconds > seconds && (!is_smallest_confirmed_ || smallest_.age >= kOldAge)) {
    items = smallest_.items;
  } else if (larger_.items == 0 || larger_.age >= kOldAge) {
    items = std::max(items, 2 * smallest_.items);
  }
  return std::max<std::size_t>(1, static_cast<std::size_t>(std::min(items, kMostItems)) / min_chunk) * min_chunk;
}

}  // namespace yoke
