#include "yoke/workloads/job_runner.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "yoke/partitioners/static.hpp"

namespace yoke {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{100};

// Waits until the job has ended, well or not, and calls `tell` meanwhile. It also calls that before the first wait,
// since an operation may consist of many short jobs.
void watch_job(const Job& job, const std::function<void()>& tell) {
  do {
    tell();
  } while (!job.wait_for(kProgressInterval));
}

// The latest job goes first, so that none starts because an earlier one has ended.
void cancel_jobs(std::span<const Job> jobs) {
  for (const Job& job : std::views::reverse(jobs)) job.cancel();
}

// Calls `body` with a list for the jobs that it submits. If it throws, those jobs are cancelled and waited for, since
// their codelets may refer to what the exception is about to destroy.
void with_own_jobs(const std::function<void(std::vector<Job>&)>& body) {
  std::vector<Job> jobs;
  try {
    body(jobs);
  } catch (...) {
    cancel_jobs(jobs);
    for (const Job& job : jobs) watch_job(job, [] {});
    throw;
  }
}

}  // namespace

JobRunner::JobRunner(Runtime& runtime, RunOptions options)
    : runtime_(runtime), options_(std::move(options)), verifier_(runtime), report_(runtime.empty_report()) {
  for (const Worker& worker : runtime.workers()) {
    if (!options_.workers.empty() && std::ranges::count(options_.workers, worker.name) == 0) continue;
    (worker.is_device() ? devices_ : cpus_).push_back(worker.name);
  }
}

Team JobRunner::team_for(Team role) const {
  const std::shared_ptr<Partitioner> partitioner = options_.partitioner();
  return !partitioner || partitioner->waits_for_devices() ? role : Team::everyone;
}

std::shared_ptr<Partitioner> JobRunner::partitioner_for(const Launch& launch, Team team, std::size_t queue) {
  const std::scoped_lock lock(mutex_);
  // Jobs with one partitioner take turns, so each queue has its own.
  std::shared_ptr<Partitioner>& kept = partitioners_[{launch.label, team, queue}];
  if (kept) return kept;
  kept = options_.partitioner();
  if (!kept || team == Team::everyone) return kept;
  // The user's shares are for all workers, and mean nothing within one team.
  const bool has_shares = dynamic_cast<Static*>(kept.get()) != nullptr;
  // A claiming kernel gives an item to one group, where a dealt one may spread it over the device.
  const bool claims_one_item = kept->dispatch() == Dispatch::shared_counter && launch.items == std::size_t{1};
  if (has_shares || claims_one_item) kept = std::make_shared<Static>();
  return kept;
}

Job JobRunner::submit(Launch launch, Team team, std::size_t queue) {
  std::vector<std::string> workers = options_.workers;
  if (team != Team::everyone) {
    const bool on_devices = cpus_.empty() || (team == Team::devices && !devices_.empty());
    workers = on_devices ? devices_ : cpus_;
    if (on_devices && launch.needs_one_side()) workers.resize(1);
  }
  const std::shared_ptr<Partitioner> partitioner = partitioner_for(launch, team, queue);
  launch.timeline = launch.timeline || options_.timeline;
  launch.priority = options_.priority;
  launch.run = options_.name;
  launch.origin = options_.origin.value_or(launch.origin);
  if (options_.progress && verifier_.is_on()) launch.poll = [this] { options_.progress(0, 0); };
  return runtime_.submit(std::move(launch).on(std::move(workers)), partitioner);
}

Job JobRunner::start(Launch launch, std::size_t queue) {
  // The timeline tells the verifier who computed each item.
  launch.timeline = launch.timeline || verifier_.is_on();
  return submit(std::move(launch), Team::everyone, queue);
}

void JobRunner::tell_progress(std::span<const Job> jobs, std::size_t items) const {
  if (!options_.progress) return;
  std::size_t done = 0;
  for (const Job& job : jobs) done += job.items_done();
  options_.progress(done, items);
}

void JobRunner::wait(std::span<const Job> jobs, std::size_t items) const {
  for (const Job& job : jobs) {
    try {
      watch_job(job, [&] { tell_progress(jobs, items); });
    } catch (...) {
      cancel_jobs(jobs);
      throw;
    }
    job.wait();  // This throws if the job failed.
  }
}

void JobRunner::finish(const Job& job, const MakeCheck& check, const Verifier::Hooks& hooks) {
  if (!job.wait_for(std::chrono::milliseconds(0))) wait({&job, 1}, 0);
  Report done = job.wait();
  if (check) verifier_.check(done, check, hooks);
  if (!options_.timeline && !runtime_.options().timeline) done.timeline.clear();
  add(done);
}

void JobRunner::run_job(std::size_t items, const MakeLaunch& make, const MakeCheck& check) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  const Job job = check ? start(make(cancelled)) : submit(make(cancelled), Team::everyone, 0);
  try {
    wait({&job, 1}, items);
  } catch (...) {
    *cancelled = true;
    throw;
  }
  finish(job, check, {[&] { tell_progress({&job, 1}, items); }});
}

void JobRunner::run(Launch launch, Team team) {
  std::vector<Launch> launches;
  launches.push_back(std::move(launch));
  run_in_turn(std::move(launches), team);
}

void JobRunner::run_in_turn(std::vector<Launch> launches, Team team) {
  with_own_jobs([&](std::vector<Job>& jobs) {
    for (Launch& launch : launches) jobs.push_back(submit(std::move(launch), team, 0));
    if (!jobs.empty()) watch_job(jobs.back(), [&] { tell_progress(jobs, 0); });
    for (const Job& job : jobs) add(job.wait());
  });
}

// The runtime sees only the few jobs of a stream that are running, so it is told of the rest, going by the first batch.
void JobRunner::announce_batches(std::span<const Job> first_batch, std::size_t later_batches) const {
  double core_seconds = 0;
  for (const Job& job : first_batch) {
    const Report done = job.wait();
    for (const WorkerReport& share : done.workers) core_seconds += share.worker.is_device() ? 0 : share.busy_seconds;
  }
  runtime_.expect_work(core_seconds * static_cast<double>(later_batches) / static_cast<double>(cpus_.size()));
}

void JobRunner::stream(std::size_t items, std::size_t batch, const Stage& first, const Stage& second) {
  if (batch == 0) throw std::invalid_argument("a stream's batch must have 1 item or more");
  // This thread should wake seldom, and no worker should have to wait for it. So it submits far ahead, and wakes while
  // twice as many jobs are left as can run at once.
  constexpr std::size_t kMostPending = 16 * kQueues;
  constexpr std::size_t kLeastPending = 4 * kQueues;
  const std::size_t batches = divide_up(items, batch);
  const bool may_use_devices = first.team != Team::cpus || second.team != Team::cpus;
  const bool announces = may_use_devices && !cpus_.empty() && std::ranges::any_of(runtime_.workers(), [&](auto& each) {
                           return std::ranges::count(devices_, each.name) != 0 && !runtime_.is_open(each);
                         });

  // `jobs` holds each pending batch's first stage, and then its second.
  with_own_jobs([&](std::vector<Job>& jobs) {
    std::size_t retired_items = 0;
    const auto tell = [&] {
      std::size_t done = retired_items;
      for (std::size_t k = 1; k < jobs.size(); k += 2) done += jobs[k].items_done();
      if (options_.progress) options_.progress(done, items);
    };
    const auto retire = [&](std::size_t count) {
      if (count != 0) watch_job(jobs[count - 1], tell);
      for (std::size_t k = 0; k < count; ++k) {
        watch_job(jobs[k], tell);
        add(jobs[k].wait());
      }
      for (std::size_t k = 1; k < count; k += 2) retired_items += jobs[k].items_done();
      jobs.erase(jobs.begin(), jobs.begin() + static_cast<std::ptrdiff_t>(count));
    };
    for (std::size_t index = 0; index < batches; ++index) {
      const Range part{index * batch, std::min(items, (index + 1) * batch)};
      const std::size_t queue = index % kQueues;
      for (const Stage* stage : {&first, &second})
        jobs.push_back(submit(stage->launch(part, {queue * batch, queue * batch + part.size()}), stage->team, queue));
      if (announces && index == 2 * kQueues - 1) {
        watch_job(jobs[1], tell);
        announce_batches(std::span(jobs).first(2), batches - 1);
      }
      if (jobs.size() == kMostPending) retire(kMostPending - kLeastPending);
    }
    retire(jobs.size());
  });
}

void JobRunner::add(const Report& done) {
  const std::scoped_lock lock(mutex_);
  report_.add_work(done);
  report_.partitioner = done.partitioner;
  report_.seconds += done.seconds;
  report_.phases["compute"] += done.seconds;
}

Report JobRunner::take_report() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(report_, runtime_.empty_report());
}

}  // namespace yoke
