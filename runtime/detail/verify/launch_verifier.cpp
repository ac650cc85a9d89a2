#include "yoke/runtime/detail/verify/launch_verifier.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <thread>

#include "yoke/runtime/detail/schedule/launch_checks.hpp"
#include "yoke/runtime/detail/steering/defaults.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {
namespace {

/// Fails its job before any chunk is dealt.
class FailingPartitioner : public Partitioner {
 public:
  explicit FailingPartitioner(std::string reason) : reason_(std::move(reason)) {}
  bool waits_for_devices() const override { return false; }
  void start(const Batch& /*batch*/) override { throw std::runtime_error(reason_); }
  std::size_t next(const Worker& /*worker*/, const Progress& /*progress*/) override { return 0; }

 private:
  std::string reason_;
};

// A codelet that submitted a job from its replay would wait for itself.
thread_local bool is_in_replay = false;

constexpr std::chrono::milliseconds kPollInterval{100};

/// Calls Launch::poll now and then, and only on the thread that made this.
class Poller {
 public:
  explicit Poller(std::function<void()> poll) : poll_(std::move(poll)) {}

  void poll() {
    if (!poll_ || std::this_thread::get_id() != thread_ || std::chrono::steady_clock::now() < due_) return;
    due_ = std::chrono::steady_clock::now() + kPollInterval;
    try {
      poll_();
    } catch (...) {
      thrown_ = std::current_exception();
      throw;
    }
  }

  /// Throws again what poll() threw, if anything, so that it does not pass for a wrong result.
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  std::function<void()> poll_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + kPollInterval;
  std::exception_ptr thrown_;
};

void wait_polling(Engine& engine, const std::shared_ptr<JobState>& job, Poller& poller) {
  try {
    while (!engine.wait(*job, kPollInterval)) poller.poll();
  } catch (...) {
    engine.cancel(job);
    engine.wait(*job, std::nullopt);
    throw;
  }
}

Launch guarded_for_replay(Launch launch, Poller& poller) {
  launch.cpu = [function = std::move(launch.cpu), &poller](Range items, std::span<const Memory> memory) {
    poller.poll();
    is_in_replay = true;
    const std::optional<std::string> error = failure_of([&] { function(items, memory); });
    is_in_replay = false;
    if (error) throw std::runtime_error("verification failed: the CPU function failed: " + *error);
  };
  return launch;
}

std::vector<std::string> devices_that_ran(const Report& job) {
  std::vector<std::string> names;
  for (const WorkerReport& share : job.workers) {
    if (share.worker.is_device() && share.items != 0) names.push_back(share.worker.name);
  }
  return names;
}

// Returns ranges, in order and apart, that hold every item that a device computed.
std::vector<Range> ranges_of_devices(const Report& job) {
  if (!places_every_item(job)) return {{0, job.items}};
  const std::vector<std::string> devices = devices_that_ran(job);
  std::vector<Range> chunks;
  for (const ChunkReport& chunk : job.timeline) {
    if (std::ranges::count(devices, chunk.worker) != 0) chunks.push_back(chunk.range);
  }
  std::ranges::sort(chunks, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range chunk : chunks) {
    if (joined.empty() || joined.back().end < chunk.begin) joined.push_back(chunk);
    joined.back().end = std::max(joined.back().end, chunk.end);
  }
  return joined;
}

void require_same_items(const Replay& replay, const Report& job, const std::vector<Range>& pieces) {
  const std::optional<Replay::Difference> wrong = replay.compare_items(pieces);
  if (!wrong) return;
  const std::string place = fmt::format("item {} of {} in buffer {}", wrong->index + 1, job.items, wrong->argument + 1);
  throw std::runtime_error(wrong_result(job.workload, place, worker_of(job, wrong->index)));
}

}  // namespace

LaunchVerifier::Submitted LaunchVerifier::submit(Launch launch, std::shared_ptr<Partitioner> partitioner) {
  if (is_in_replay) throw std::runtime_error("a codelet or partitioner cannot call the runtime");
  engine_.busy_seconds();  // this refuses a codelet and a forked child, which would wait for the lock for ever
  if (!can_check(launch)) {
    const std::shared_lock lock(order_);
    return {engine_.submit(std::move(launch), std::move(partitioner))};
  }

  count_items(launch);  // the replay needs arguments that make sense
  const std::string label = launch.label;
  const std::scoped_lock lock(order_);
  Poller poller(std::exchange(launch.poll, nullptr));
  std::optional<Replay> replay;
  std::optional<std::string> hindrance =
      failure_of([&] { replay.emplace(runtime_, engine_, guarded_for_replay(launch, poller)); });
  launch.timeline = true;  // it says who computed each item
  Submitted made{engine_.submit(std::move(launch), std::move(partitioner))};
  wait_polling(engine_, made.job, poller);
  Report& report = made.job->report;
  if (made.job->error || devices_that_ran(report).empty()) return made;
  if (replay) hindrance = failure_of([&] { replay->fetch_results(); });
  if (hindrance || !replay) {
    warn_once(label, hindrance.value_or(""));
    return made;
  }

  const std::optional<std::string> wrong = failure_of([&] {
    if (check(*replay, report)) report.verified = true;
  });
  poller.rethrow();
  if (!wrong) return made;
  report.verified = false;
  made.failure = submit_failure(replay->launch(), *wrong);
  return made;
}

bool LaunchVerifier::can_check(const Launch& launch) {
  const auto may_run = [&](const Worker& worker) { return worker.is_device() && can_run_on(launch, worker); };
  if (launch.origin != Origin::program || std::ranges::none_of(engine_.workers(), may_run)) return false;
  if (std::ranges::all_of(launch.arguments, [](const Argument& each) { return each.access == Access::read; }))
    return false;
  if (!launch.cpu) warn_once(launch.label, "it has no CPU function");
  return static_cast<bool>(launch.cpu);
}

bool LaunchVerifier::check(Replay& replay, const Report& job) {
  const Launch& launch = replay.launch();
  const auto is_written_by_all = [](const Argument& each) {
    return each.access != Access::read && each.item_bytes == 0;
  };
  if (launch.is_one_task || std::ranges::any_of(launch.arguments, is_written_by_all)) return check_whole(replay, job);
  if (engine_.options().verify == Verify::sample) {
    check_sample(replay, job);
    return true;
  }
  const std::vector<Range> pieces = pieces_of(ranges_of_devices(job));
  replay.run(pieces);
  require_same_items(replay, job, pieces);
  return true;
}

// No part of such a job's result can be computed from a few of its items.
bool LaunchVerifier::check_whole(Replay& replay, const Report& job) {
  const Launch& launch = replay.launch();
  const std::vector<Range> all{{0, job.items}};
  replay.run(launch.is_one_task ? all : pieces_of(all));
  // Items that meet in a buffer may see each other in any order, and all that they write may depend on that.
  const bool has_races = launch.needs_one_side() && job.items > 1;
  if (!has_races) require_same_items(replay, job, ranges_of_devices(job));
  bool depends_on_order = has_races && replay.compare_items(all);
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    if (argument.access == Access::read || argument.item_bytes != 0) continue;
    const std::optional<Replay::Difference> wrong = replay.compare_whole(i);
    if (!wrong) continue;
    if (!has_races && !replay.may_be_due_to_order(*wrong)) {
      throw std::runtime_error(wrong_result(job.workload,
                                            fmt::format("element {} of buffer {}", wrong->index + 1, i + 1),
                                            fmt::format("{}", fmt::join(devices_that_ran(job), " or "))));
    }
    depends_on_order = true;
  }
  if (depends_on_order) {
    warn_once(launch.label,
              fmt::format("its results on {} differ from the CPU function's, but may depend on the order of its items",
                          fmt::join(devices_that_ran(job), " and ")));
  }
  return !depends_on_order;
}

void LaunchVerifier::check_sample(Replay& replay, const Report& job) {
  Report of_devices = job;
  std::erase_if(of_devices.workers, [](const WorkerReport& share) { return !share.worker.is_device(); });
  // A label's first sample finds what an item costs, and a second then spends the time that the job earned.
  std::vector<std::size_t> done;
  for (const bool is_second : {false, true}) {
    std::vector<std::size_t> items = sampler_.draw(of_devices, is_second);
    std::erase_if(items, [&](std::size_t item) { return std::ranges::binary_search(done, item); });
    if (items.empty()) return;
    std::vector<Range> pieces;
    pieces.reserve(items.size());
    for (const std::size_t item : items) pieces.push_back({item, item + 1});
    const double seconds = replay.run(pieces);
    require_same_items(replay, job, pieces);
    if (!sampler_.learn(job.workload, seconds / static_cast<double>(items.size()))) return;
    done = std::move(items);
  }
}

// Cuts ranges into many pieces for each host thread, since a replay can stop only between them.
std::vector<Range> LaunchVerifier::pieces_of(const std::vector<Range>& ranges) const {
  std::size_t items = 0;
  for (const Range range : ranges) items += range.size();
  const std::size_t most = std::max<std::size_t>(1, divide_up(items, 32 * engine_.host_threads()));
  std::vector<Range> pieces;
  for (const Range range : ranges) {
    for (std::size_t begin = range.begin; begin < range.end; begin += most)
      pieces.push_back({begin, std::min(range.end, begin + most)});
  }
  return pieces;
}

std::shared_ptr<JobState> LaunchVerifier::submit_failure(Launch launch, const std::string& reason) {
  // Once a device has failed, the runtime deals a job itself if its partitioner refuses to.
  const auto fail = [reason](auto&&... /*unused*/) { throw std::runtime_error(reason); };
  launch.cpu = fail;
  if (launch.opencl) launch.opencl = fail;
  if (launch.cuda) launch.cuda = fail;
  launch.is_one_task = false;
  std::shared_ptr<JobState> job = engine_.submit(std::move(launch), std::make_shared<FailingPartitioner>(reason));
  engine_.wait(*job, std::nullopt);
  return job;
}

void LaunchVerifier::warn_once(const std::string& label, const std::string& why) {
  {
    const std::scoped_lock lock(warned_mutex_);
    if (!warned_.insert(label).second) return;
  }
  give_warning(engine_.options(), fmt::format("codelet '{}' is not verified: {}", label, why));
}

}  // namespace yoke::detail
