#include "yoke/workloads/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <random>
#include <utility>

#include "yoke/runtime/phase_timer.hpp"

namespace yoke {
namespace {

// Under a shared counter the timeline counts each worker's items, and does not place them.
bool places_every_item(const Report& job) {
  return std::ranges::any_of(job.timeline, [&](const ChunkReport& chunk) { return chunk.range.end == job.items; });
}

// Returns the last worker that had the item, since a failed device's range is done again.
std::string worker_of(const Report& job, std::size_t item) {
  std::string worker;
  for (const ChunkReport& chunk : job.timeline) {
    if (chunk.range.begin <= item && item < chunk.range.end) worker = chunk.worker;
  }
  return places_every_item(job) ? worker : "";
}

}  // namespace

std::string wrong_result(std::string_view operation, std::string_view place, std::string_view worker) {
  return fmt::format("verification failed: {}: {}{} differs from the reference", operation, place,
                     worker.empty() ? "" : fmt::format(", computed by {},", worker));
}

// Chooses the items of a sample. Each worker earns time for the reference as it works, and each item drawn spends some.
class Verifier::Sampler {
 public:
  /// Returns the items to check, in rising order and each once. A second draw for a job earns nothing, and only spends
  /// what the first left.
  std::vector<std::size_t> draw(const Report& job, bool is_second) {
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

  /// Records what the reference takes for an item. Returns true if nothing was known of that for this label.
  bool learn(const std::string& label, double item_seconds) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(budgets_[label].item_seconds, std::max(item_seconds, 1e-9)) == 0;
  }

 private:
  static constexpr double kShareOfTime = 0.02;
  // If the timeline does not place a worker's items, they are drawn from the whole job. For a worker with a share s,
  // kBlindDraws / s draws all miss it once in e^16 times, which is nine million.
  static constexpr std::size_t kBlindDraws = 16;

  struct Budget {
    double item_seconds = 0;                // The reference takes this long for one item.
    std::map<std::string, double> credits;  // Each worker has these seconds left to spend.
  };

  std::size_t any_of(Range items) {
    return std::uniform_int_distribution<std::size_t>(items.begin, items.end - 1)(random_);
  }

  void draw_from(const Report& job, const WorkerReport& share, std::size_t count, std::vector<std::size_t>& items) {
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

  std::mutex mutex_;
  std::map<std::string, Budget> budgets_;  // There is one for each label.
  // The seed varies, so that repeated runs look at different items.
  std::mt19937_64 random_{std::random_device{}()};
};

Verifier::Verifier(Runtime& runtime) : runtime_(&runtime), sampler_(is_on() ? std::make_shared<Sampler>() : nullptr) {}

void Verifier::check(Report& job, const MakeCheck& make, const Hooks& hooks) const {
  if (!is_on() || job.items == 0) return;
  ItemCheck is_right;
  // This returns the reference's seconds for an item. It works in slices of about a tenth of a second, so that
  // hooks.poll is called between them.
  const auto check_each = [&](std::size_t count, const auto& item_at) {
    if (!is_right) is_right = make();
    std::atomic<double> seconds = 0;
    for (std::size_t first = 0, slice = runtime_->host_threads(); first < count;) {
      if (hooks.poll) hooks.poll();
      const auto slice_start = std::chrono::steady_clock::now();
      std::vector<char> verdicts(std::min(slice, count - first));
      runtime_->parallel_for(verdicts.size(), [&](Range part) {
        const auto start = std::chrono::steady_clock::now();
        for (std::size_t i = part.begin; i < part.end; ++i) verdicts[i] = is_right(item_at(first + i)) ? 1 : 0;
        seconds += seconds_since(start);
      });
      if (const auto wrong = std::ranges::find(verdicts, 0); wrong != verdicts.end()) {
        const std::size_t item = item_at(first + static_cast<std::size_t>(wrong - verdicts.begin()));
        const std::string place = hooks.name ? hooks.name(item) : fmt::format("item {} of {}", item + 1, job.items);
        throw std::runtime_error(wrong_result(job.workload, place, worker_of(job, item)));
      }
      first += verdicts.size();
      if (seconds_since(slice_start) < 0.05) slice *= 2;
    }
    job.verified = true;
    return seconds / static_cast<double>(count);
  };

  if (runtime_->options().verify == Verify::all) {
    check_each(job.items, std::identity{});
    return;
  }
  // A label's first sample finds what an item costs, and a second then spends the time that the job earned.
  for (const bool is_second : {false, true}) {
    const std::vector<std::size_t> items = sampler_->draw(job, is_second);
    if (items.empty()) return;
    const double item_seconds = check_each(items.size(), [&](std::size_t i) { return items[i]; });
    if (!sampler_->learn(job.workload, item_seconds)) return;
  }
}

}  // namespace yoke
