#include "yoke/runtime/detail/schedule/chunk_source.hpp"

#include <algorithm>
#include <utility>

#include "yoke/partitioners/dealer.hpp"
#include "yoke/runtime/detail/schedule/job.hpp"

namespace yoke::detail {
namespace {

// Asks the partitioner for each chunk, through a Dealer.
class DealerSource : public ChunkSource {
 public:
  explicit DealerSource(JobState& job) : job_(job), dealer_(*job.partitioner, job.batch) {}

  std::size_t remaining() const override { return dealer_.remaining(); }
  std::vector<Range> rest() const override { return dealer_.rest(); }

  std::optional<ChunkPlan> take(const WorkerState& state, double now) override {
    for (const auto& [worker, each] : job_.worker_states) {
      dealer_.set_hindrances(each.index, each.is_preparing, each.busy_elsewhere);
    }
    dealer_.set_following(job_.items_following);
    const Range range = dealer_.take(state.index, now, state.most_in_next_task(), state.fair_items);
    return range.empty() ? std::nullopt : std::optional(ChunkPlan{range});
  }

  void take_back(const WorkerState& state, Range chunk) override { dealer_.take_back(state.index, chunk); }

  void finish(const WorkerState& state, double now, const Timing& timing) override {
    dealer_.finish(state.index, now, timing);
  }
  void returned(const WorkerState& state, std::size_t items, double seconds) override {
    dealer_.returned(state.index, items, seconds);
  }

 private:
  const JobState& job_;
  Dealer dealer_;
};

// Starts a partitioner that gives only a size, and returns that for each of the batch's workers.
std::vector<std::size_t> sizes_for(JobState& job) {
  const Batch& batch = job.batch;
  job.partitioner->start(batch);
  const std::vector<Load> loads(batch.workers.size());
  std::vector<std::size_t> sizes(batch.workers.size(), 1);
  for (std::size_t i = 0; i < sizes.size() && batch.items != 0; ++i) {
    const Progress progress{batch.items, batch.items, loads.size(), 0, loads};
    sizes[i] = std::clamp<std::size_t>(job.partitioner->next(batch.workers[i], progress), 1, batch.items);
  }
  return sizes;
}

/// With no model, dmda would queue every chunk on the workers that it has not timed. So until each has been timed on
/// this label, they take chunks as they come free.
class DmdaSource : public ChunkSource {
 public:
  DmdaSource(JobState& job, ChunkTimes& times) : job_(job), size_(sizes_for(job).front()) {
    for (auto& [worker, state] : job.worker_states) state.mean = &times.of(job.batch.label, worker);
    // A queued chunk holds its StarPU handles, of tens of kilobytes, and its own copy of each reduction.
    constexpr std::size_t kQueueBytes = std::size_t{64} << 20;
    std::size_t chunk_bytes = kQueueBytes / 512;
    for (const Argument& argument : job.launch.arguments) {
      if (argument.access == Access::reduce) chunk_bytes += argument.reduction->part_bytes;
    }
    most_queued_ = std::max(kQueueBytes / chunk_bytes, 2 * job.worker_states.size());
  }

  std::size_t remaining() const override { return job_.batch.items - next_; }
  std::vector<Range> rest() const override { return {{next_, job_.batch.items}}; }

  std::optional<ChunkPlan> take(const WorkerState& /*state*/, double /*now*/) override {
    timed_ =
        timed_ || std::ranges::all_of(job_.worker_states, [](const auto& entry) { return entry.second.mean->known(); });
    if (remaining() == 0 || queued_ >= most_queued_) return std::nullopt;
    std::size_t size = std::min(size_, remaining());
    for (const auto& [worker, state] : job_.worker_states) size = std::min(size, state.most_in_next_task());
    const Range range{next_, next_ + size};
    next_ = range.end;
    ++queued_;
    return ChunkPlan{range, !timed_};
  }

  void finish(const WorkerState& state, double /*now*/, const Timing& timing) override {
    --queued_;
    state.mean->add(timing.range.size(), timing.seconds - timing.wait_seconds);  // dmda adds the copies itself
  }

 private:
  const JobState& job_;
  std::size_t size_;
  std::size_t next_ = 0;
  std::size_t queued_ = 0;
  std::size_t most_queued_ = 0;
  bool timed_ = false;
};

// Gives each worker one task over the whole batch, in which it claims items from the job's counter.
class CounterSource : public ChunkSource {
 public:
  explicit CounterSource(JobState& job) : job_(job), claims_(sizes_for(job)), has_task_(claims_.size()) {}

  std::size_t remaining() const override { return job_.counter->remaining(); }

  std::optional<ChunkPlan> take(const WorkerState& state, double /*now*/) override {
    if (has_task_[state.index] || remaining() == 0) return std::nullopt;
    has_task_[state.index] = true;
    return ChunkPlan{
        .range = {0, job_.batch.items}, .claim = claims_[state.index], .most_claimed = state.most_in_next_task()};
  }

  // A worker has one task, unless a limit ends its kernels early. A kernel that claimed nothing would do so again.
  void finish(const WorkerState& state, double /*now*/, const Timing& timing) override {
    if (state.limit != nullptr && !timing.range.empty()) has_task_[state.index] = false;
  }

 private:
  const JobState& job_;
  std::vector<std::size_t> claims_;
  std::vector<bool> has_task_;
};

// Gives all of a task's items to the first worker that asks.
class TaskSource : public ChunkSource {
 public:
  explicit TaskSource(Range items) : rest_(items) {}

  std::size_t remaining() const override { return rest_.size(); }
  std::vector<Range> rest() const override { return rest_.empty() ? std::vector<Range>{} : std::vector{rest_}; }

  std::optional<ChunkPlan> take(const WorkerState& /*state*/, double /*now*/) override {
    return rest_.empty() ? std::nullopt : std::optional(ChunkPlan{std::exchange(rest_, {})});
  }
  void take_back(const WorkerState& /*state*/, Range chunk) override { rest_ = chunk; }

 private:
  Range rest_;
};

/// Deals what is left after a device has failed. A worker takes half of its share of that, going by the rates in this
/// job so far.
class RecoverySource : public ChunkSource {
 public:
  RecoverySource(const JobState& job, std::vector<Range> items) : job_(job) {
    std::ranges::sort(items, {}, &Range::begin);
    for (const Range range : items) {
      remaining_ += range.size();
      if (!rest_.empty() && rest_.back().end == range.begin) {
        rest_.back().end = range.end;
      } else if (!range.empty()) {
        rest_.push_back(range);
      }
    }
  }

  std::size_t remaining() const override { return remaining_; }
  std::vector<Range> rest() const override { return rest_; }

  std::optional<ChunkPlan> take(const WorkerState& state, double /*now*/) override {
    if (rest_.empty()) return std::nullopt;
    Range& last = rest_.back();
    const Range range{last.begin, last.begin + std::min(size_for(state), last.size())};
    last.begin = range.end;
    if (last.empty()) rest_.pop_back();
    remaining_ -= range.size();
    return ChunkPlan{range};
  }

  void take_back(const WorkerState& /*state*/, Range chunk) override {
    rest_.push_back(chunk);
    remaining_ += chunk.size();
  }

 private:
  std::size_t size_for(const WorkerState& state) const {
    constexpr double kLongestSeconds = 0.25;  // so that progress shows, and a wrong rate costs little
    double own = 0;
    double all = 0;
    for (const auto& [index, each] : job_.worker_states) {
      const WorkerTally& done = job_.tallies[index];
      if (each.exclusion_reason || done.busy_seconds <= 0) continue;
      const double rate = static_cast<double>(done.items) / done.busy_seconds;
      all += rate;
      if (&each == &state) own = rate;
    }
    const double seconds = all == 0 ? 0 : std::min(static_cast<double>(remaining_) / all / 2, kLongestSeconds);
    const auto wanted = std::max<std::size_t>(static_cast<std::size_t>(own * seconds), 1);
    const std::size_t min_chunk = job_.batch.workers[state.index].min_chunk;
    return std::min({round_up(wanted, min_chunk), state.most_in_next_task(), state.fair_items});
  }

  const JobState& job_;
  std::vector<Range> rest_;
  std::size_t remaining_ = 0;
};

}  // namespace

std::unique_ptr<ChunkSource> make_chunk_source(JobState& job, ChunkTimes& times) {
  if (job.is_task) return std::make_unique<TaskSource>(Range{0, job.batch.items});
  if (job.counter) return std::make_unique<CounterSource>(job);
  if (job.partitioner->dispatch() == Dispatch::starpu_dmda) return std::make_unique<DmdaSource>(job, times);
  return std::make_unique<DealerSource>(job);
}

std::unique_ptr<ChunkSource> make_recovery_source(const JobState& job, std::vector<Range> items) {
  if (job.is_task) return std::make_unique<TaskSource>(items.empty() ? Range{} : items.front());
  return std::make_unique<RecoverySource>(job, std::move(items));
}

}  // namespace yoke::detail
