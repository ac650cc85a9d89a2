// Runs a workload's jobs: it chooses their workers and partitioners, verifies them, and adds up their reports.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "yoke/workloads/verifier.hpp"

namespace yoke {

/// Which of a JobRunner's workers take a job. If it has no CPU worker the devices stand in, and the other way about.
enum class Team : std::uint8_t { everyone, cpus, devices };

/// One of the two steps of JobRunner::stream.
struct Stage {
  Team team;
  /// Makes the launch for a batch of the stream's items. `places` is where they lie in the buffer between the steps.
  std::function<Launch(Range items, Range places)> launch;
};

/// Runs jobs, keeps a partitioner for each label, and adds up their reports. Any thread may use it.
///
/// A call that submits a launch throws std::invalid_argument if the runtime refuses it. A call that waits throws
/// std::runtime_error if a job failed. It also tells RunOptions::progress, and if that throws, it cancels the jobs that
/// it waits for and throws the same.
class JobRunner {
 public:
  /// Makes a launch. The flag is set when its job is cancelled, so that a long chunk can give up before its end.
  using MakeLaunch = std::function<Launch(std::shared_ptr<const std::atomic<bool>> cancelled)>;

  /// The runtime must outlive the runner. Of the options, it uses partitioner, workers, progress, timeline, priority,
  /// name and origin.
  explicit JobRunner(Runtime& runtime, RunOptions options = {});

  Runtime& runtime() const { return runtime_; }
  const RunOptions& options() const { return options_; }

  /// Returns the team for a stage that is meant for `role`. That is everyone under a partitioner that may leave a
  /// device out, such as Adaptive, so that the stage goes to whoever is faster at it. Otherwise it is `role`.
  Team team_for(Team role) const;

  /// Runs one job of `items` items on every worker. With a `check`, it verifies the job as RuntimeOptions::verify asks,
  /// and throws std::runtime_error for a wrong result.
  void run_job(std::size_t items, const MakeLaunch& make, const MakeCheck& check = {});

  /// Submits a launch to every worker, and does not wait. Jobs with one label and `queue` share a partitioner, and so
  /// take turns. Give the job to finish().
  Job start(Launch launch, std::size_t queue = 0);
  /// Waits for these jobs in order, and tells RunOptions::progress how many of their `items` are done. It throws on
  /// reaching a job that failed.
  void wait(std::span<const Job> jobs, std::size_t items) const;
  /// Waits for a job from start(), verifies it as RuntimeOptions::verify asks, and adds it to the report. Throws
  /// std::runtime_error if the job failed or a result is wrong.
  void finish(const Job& job, const MakeCheck& check = {}, const Verifier::Hooks& hooks = {});

  /// Runs a launch on a team, and waits for it. Within a team that is not everyone, `static` shares equally. A launch
  /// that writes anywhere() gets only the team's first device, if the team has no CPU worker.
  /// Like the next two calls, it leaves no job running when it throws.
  void run(Launch launch, Team team = Team::everyone);

  /// Runs launches of one label, each after the one before. The caller's thread wakes only at the end.
  void run_in_turn(std::vector<Launch> launches, Team team);

  static constexpr std::size_t kQueues = 4;
  /// Takes items through two stages, `batch` at a time, so that the first works ahead of the second. Between them lie
  /// kQueues * batch places, in a buffer of the caller's. Only the stages' tilings of that buffer order their jobs.
  /// Throws std::invalid_argument if `batch` is 0.
  void stream(std::size_t items, std::size_t batch, const Stage& first, const Stage& second);

  /// These return the names of the CPU workers, and of the devices, that RunOptions::workers allows.
  const std::vector<std::string>& cpus() const { return cpus_; }
  const std::vector<std::string>& devices() const { return devices_; }

  /// Returns the work since the last call. Its "compute" phase and its seconds are sums over jobs, and its items are 0.
  Report take_report();

 private:
  std::shared_ptr<Partitioner> partitioner_for(const Launch& launch, Team team, std::size_t queue);
  Job submit(Launch launch, Team team, std::size_t queue);
  void tell_progress(std::span<const Job> jobs, std::size_t items) const;
  void announce_batches(std::span<const Job> first_batch, std::size_t later_batches) const;
  void add(const Report& done);

  Runtime& runtime_;
  RunOptions options_;
  Verifier verifier_;
  std::vector<std::string> cpus_;
  std::vector<std::string> devices_;
  std::mutex mutex_;
  // There is a partitioner for each label, team and queue.
  std::map<std::tuple<std::string, Team, std::size_t>, std::shared_ptr<Partitioner>> partitioners_;
  Report report_;
};

}  // namespace yoke
