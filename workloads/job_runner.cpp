#include "yoke/workloads/job_runner.hpp"

#include <deque>
#include <utility>

#include "yoke/partitioners/static.hpp"

namespace yoke {

JobRunner::JobRunner(Runtime& runtime, RunOptions options)
    : runtime_(runtime), options_(std::move(options)), verifier_(runtime), report_(runtime.empty_report()) {
  for (const Worker& worker : runtime.workers()) {
    if (!options_.workers.empty() && std::ranges::count(options_.workers, worker.name) == 0) continue;
    (worker.is_device() ? devices_ : cpus_).push_back(worker.name);
  }
}

Job JobRunner::submit(Launch launch, Team team, std::size_t queue) {
  std::vector<std::string> workers = options_.workers;
  if (team != Team::everyone) {
    const bool on_devices = cpus_.empty() || (team == Team::devices && !devices_.empty());
    workers = on_devices ? devices_ : cpus_;
    if (on_devices && launch.needs_one_side()) workers.resize(1);
  }
  std::unique_lock lock(mutex_);
  // Jobs with one partitioner take turns, so each queue has its own.
  std::shared_ptr<Partitioner>& kept = partitioners_[{launch.label, team, queue}];
  if (!kept) {
    kept = options_.partitioner();
    // The user's shares are for all workers, and mean nothing within one team.
    if (team != Team::everyone && dynamic_cast<Static*>(kept.get()) != nullptr) kept = std::make_shared<Static>();
  }
  const std::shared_ptr<Partitioner> partitioner = kept;
  lock.unlock();
  launch.timeline = launch.timeline || options_.timeline;
  launch.priority = options_.priority;
  launch.run = options_.name;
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

// Waits until `job` has ended, well or not, and meanwhile tells the progress of `all`. That is also told before the
// first wait, since an operation may consist of many short jobs.
void JobRunner::watch(const Job& job, std::span<const Job> all, std::size_t items) const {
  do {
    tell_progress(all, items);
  } while (!job.wait_for(std::chrono::milliseconds(100)));
}

void JobRunner::wait(std::span<const Job> jobs, std::size_t items) const {
  for (const Job& job : jobs) {
    watch(job, jobs, items);
    job.wait();  // This throws if the job failed.
  }
}

void JobRunner::finish(const Job& job, const MakeCheck& check, const Verifier::Hooks& hooks) {
  Report done = job.wait();
  if (check) verifier_.check(done, check, hooks);
  if (!options_.timeline && !runtime_.options().timeline) done.timeline.clear();
  add(done);
}

void JobRunner::run_job(std::size_t items, const MakeLaunch& make, const MakeCheck& check) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  const Job job = check ? start(make(cancelled)) : submit(make(cancelled), Team::everyone, 0);
  try {
    watch(job, {&job, 1}, items);
  } catch (...) {
    *cancelled = true;
    throw;
  }
  finish(job, check, {[&] { tell_progress({&job, 1}, items); }});
}

void JobRunner::run_in_turn(std::vector<Launch> launches, Team team) {
  std::vector<Job> jobs;
  jobs.reserve(launches.size());
  for (Launch& launch : launches) jobs.push_back(submit(std::move(launch), team, 0));
  if (!jobs.empty()) jobs.back().wait();
  for (const Job& job : jobs) add(job.wait());
}

void JobRunner::stream(std::size_t items, std::size_t batch, const Stage& first, const Stage& second) {
  if (batch == 0) throw std::invalid_argument("a stream's batch must have 1 item or more");
  std::deque<Job> jobs;
  for (std::size_t index = 0; index < divide_up(items, batch); ++index) {
    const Range part{index * batch, std::min(items, (index + 1) * batch)};
    const std::size_t queue = index % kQueues;
    for (const Stage* stage : {&first, &second})
      jobs.push_back(submit(stage->launch(part, {queue * batch, queue * batch + part.size()}), stage->team, queue));
    // This thread should wake seldom, and no worker should have to wait for it. So it submits far ahead, and wakes
    // while twice as many jobs are left as can run at once.
    constexpr std::size_t kMostPending = 16 * kQueues;
    constexpr std::size_t kLeastPending = 4 * kQueues;
    if (jobs.size() < kMostPending) continue;
    jobs[kMostPending - kLeastPending].wait();
    for (; jobs.size() > kLeastPending; jobs.pop_front()) add(jobs.front().wait());
  }
  for (const Job& job : jobs) add(job.wait());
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
