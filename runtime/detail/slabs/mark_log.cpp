#include "yoke/runtime/detail/slabs/mark_log.hpp"

#include <algorithm>
#include <cstring>

namespace yoke::detail {

void MarkLog::watch(const SlabList& slabs, std::size_t steps) {
  is_watching_ = true;
  if (uncollected_.end + steps <= kMarkedSteps) return;
  uncollected_ = {};
  if (marks_per_step_ == 0) return;
  for (const auto& slab : slabs) slab->clear_marks();
}

void MarkLog::ignore() {
  is_watching_ = false;
  uncollected_ = {kMarkedSteps, kMarkedSteps};
}

std::size_t MarkLog::place_for(std::size_t steps) {
  return is_watching_ ? std::exchange(uncollected_.end, uncollected_.end + steps) : 0;
}

void MarkLog::collect(const SlabList& slabs) {
  const Range places = std::exchange(uncollected_, {uncollected_.end, uncollected_.end});
  const std::size_t first = collected_.size();
  collected_.resize(first + places.size());
  if (places.empty() || marks_per_step_ == 0) return;
  for (const auto& slab : slabs) {
    const std::span<const SlabWord> words = slab->marks().subspan(places.begin * marks_per_step_);
    for (std::size_t i = 0; i < places.size() * marks_per_step_; ++i) {
      if (words[i] != 0)
        collected_[first + i / marks_per_step_] |= static_cast<std::uint8_t>(1U << i % marks_per_step_);
    }
  }
}

MarkLog::Merged MarkLog::merge(const Ranks& ranks, std::size_t most_steps) {
  Merged merged{std::exchange(collected_, {}), most_steps};
  if (ranks.size() == 1) return merged;
  std::string own(reinterpret_cast<const char*>(&most_steps), sizeof most_steps);
  own.append(merged.marks.begin(), merged.marks.end());
  for (const std::string& message : ranks.gather_all(own)) {
    if (message.size() != own.size())
      throw std::invalid_argument("every rank must advance a grid by the same steps, with the same kind of watcher");
    std::size_t theirs = 0;
    std::memcpy(&theirs, message.data(), sizeof theirs);
    merged.most_steps = std::min(merged.most_steps, theirs);
    for (std::size_t step = 0; step < merged.marks.size(); ++step)
      merged.marks[step] |= static_cast<std::uint8_t>(message[sizeof theirs + step]);
  }
  return merged;
}

}  // namespace yoke::detail
