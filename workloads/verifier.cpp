#include "yoke/workloads/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/common/sampler.hpp"

namespace yoke {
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
