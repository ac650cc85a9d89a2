#include "yoke/runtime/common/sampler.hpp"

#include <algorithm>
#include <utility>

namespace yoke {

bool places_every_item(const Report& job) {
  return std::ranges::any_of(job.timeline, [&](const ChunkReport& chunk) { return chunk.range.end == job.items; });
}

std::string worker_of(const Report& job, std::size_t item) {
  std::string worker;
  for (const ChunkReport& chunk : job.timeline) {
    if (chunk.range.begin <= item && item < chunk.range.end) worker = chunk.worker;
  }
  return places_every_item(job) ? worker : "";
}

std::vector<std::size_t> Sampler::draw(const Report& job, bool is_second) {
  constexpr double kShareOfTime = 0.02;
  const std::scoped_lock lock(mutex_);
  Budget& budget = budgets_[job.workload];
  std::vector<std::size_t> items;
  for (const WorkerReport& share : job.workers) {
    if (share.items == 0) continue;
    const auto [credit, is_new] = budget.credits.try_emplace(share.worker.name, 0.0);
    if (!is_second) credit->second += kShareOfTime * share.busy_seconds;
    const double affordable = budget.item_seconds > 0 ? credit->second / budget.item_seconds : 0;
    const double least = !is_second && (is_new || share.worker.is_device()) ? 1 : 0;
    const auto count = static_cast<std::size_t>(std::clamp(affordable, least, static_cast<double>(share.items)));
    credit->second = std::max(0.0, credit->second - static_cast<double>(count) * budget.item_seconds);
    if (count != 0) draw_from(job, share, count, items);
  }
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  return items;
}

bool Sampler::learn(const std::string& label, double item_seconds) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(budgets_[label].item_seconds, std::max(item_seconds, 1e-9)) == 0;
}

std::size_t Sampler::any_of(Range items) {
  return std::uniform_int_distribution<std::size_t>(items.begin, items.end - 1)(random_);
}

void Sampler::draw_from(const Report& job, const WorkerReport& share, std::size_t count,
                        std::vector<std::size_t>& items) {
  // If the timeline does not place a worker's items, they are drawn from the whole job. For a worker with a share s,
  // kBlindDraws / s draws all miss it once in e^16 times, which is nine million.
  constexpr std::size_t kBlindDraws = 16;
  std::vector<Range> chunks;
  std::vector<std::size_t> ends;  // Each chunk would end here if the worker's chunks were laid end to end.
  for (const ChunkReport& chunk : job.timeline) {
    if (chunk.worker != share.worker.name || chunk.range.empty()) continue;
    chunks.push_back(chunk.range);
    ends.push_back((ends.empty() ? 0 : ends.back()) + chunk.range.size());
  }
  if (chunks.empty() || !places_every_item(job)) {
    const std::size_t draws = std::max(count, kBlindDraws * divide_up(job.items, share.items));
    for (std::size_t i = 0; i < std::min(draws, job.items); ++i)
      items.push_back(draws < job.items ? any_of({0, job.items}) : i);
    return;
  }
  items.push_back(any_of(chunks.back()));
  for (std::size_t i = 1; i < count; ++i) {
    const std::size_t place = any_of({0, ends.back()});
    const auto end = std::ranges::upper_bound(ends, place);
    items.push_back(chunks[end - ends.begin()].end - (*end - place));
  }
}

}  // namespace yoke
