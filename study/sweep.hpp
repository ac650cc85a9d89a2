// Runs a workload under many policies and settings, on this machine or on a simulated one.
#pragma once

#include "yoke/study/platform.hpp"
#include "yoke/study/sweep_result.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::study {

inline constexpr std::size_t kMostGroups = 128;        ///< the most groups in a sweep
inline constexpr std::size_t kMostRuns = 20'000;       ///< the most runs, counting warm-ups and solo runs
inline constexpr std::size_t kMostChunks = 1'000'000;  ///< the most chunks in one run of a fixed chunk size

/// What to sweep. Each list is an axis, and an empty one takes its default. See docs/sweep.md.
struct SweepOptions {
  /// The policies, as make_partitioner takes them. A bare "static" stands for each of `alphas`, and a bare "dynamic",
  /// "dmda" or "shared" for each of `chunks`. Default: static, adaptive, hguided, guided, dynamic, and dmda in a real
  /// sweep. Every run is a first run, except under "remembered", which is adaptive with its case's earlier costs.
  std::vector<std::string> partitioners{};
  std::vector<std::string> more_defaults{};  ///< registered policies that join that default
  std::vector<double> alphas{};              ///< the CPUs' shares, from 0 to 1; by default in steps of 0.05
  std::vector<std::size_t> chunks{};         ///< items in a chunk; by default the policy's own
  std::vector<std::size_t> cpus{};           ///< numbers of CPU workers, each 1 or more; by default all
  std::vector<MemoryMode> memories{};        ///< by default explicit copies
  std::vector<Placement> placements{};       ///< by default Placement::home
  std::vector<std::string> sizes{};  ///< default: the workload's, or what keeps a simulated machine busy for 3 s

  std::size_t warmups = 1;  ///< untimed runs of each case; a simulation makes none
  std::size_t repeats = 5;  ///< timed runs of each case, 1 or more
  std::uint64_t seed = 1;   ///< seeds the input, the order of the runs, and a simulation's jitter
  Parameters parameters{};  ///< the workload's own options
  std::string devices = from_environment::devices();  ///< as RuntimeOptions::devices
  std::optional<Platform> platform{};                 ///< simulate this machine, and start no Runtime
  SweepPart part{};                                   ///< make only this share of the runs, as --part does
  std::string command{};                              ///< the command line, which is only recorded in the result
  /// The sweep calls this between runs. Once it returns true, the sweep returns what it has.
  std::function<bool()> stop = [] { return false; };
  /// Policies that are not registered, by name. `partitioners` may name them, and they join its default.
  std::map<std::string, PartitionerFactory> own_policies{};
  /// These two are as in RuntimeOptions. Verifying brings each job's results to the host, which changes the times.
  Verify verify = Verify::none;
  double device_timeout_seconds = from_environment::device_timeout();
};

/// A planned sweep, which can be run any number of times.
class Sweep {
 public:
  /// run() calls its observer after each timed run.
  using Observer = std::function<void(const SweepGroup&, const SweepCase&, const Report&)>;

  /// Checks the options and plans the runs. The workload must outlive the sweep. A real sweep starts runtimes here and
  /// in run(), so the process must have none. Throws std::invalid_argument for a bad option or a sweep past one of the
  /// limits above, and std::runtime_error for an absent device.
  Sweep(const Workload& workload, SweepOptions options);

  /// Returns the groups and their cases, with no runs yet.
  const SweepResult& plan() const { return plan_; }
  /// Counts the runs that run() will make, including the warm-ups.
  std::size_t runs() const { return runs_; }

  /// Makes the runs, and tells `progress` how many are done. Each round runs every case of one runtime once, in
  /// shuffled order, so that a drift in the host's speed favours none. A case that fails keeps its message in the
  /// result, and the others go on. Whatever a callback throws passes through.
  SweepResult run(const ProgressCallback& progress = {}, const Observer& observer = {}) const;

 private:
  void find_workers();
  void plan_groups(const std::vector<SweepCase>& cases);
  Range repeats_in(std::size_t group) const;
  JobModel job_of(const std::string& size) const;
  Report run_real(Runtime& runtime, const SweepGroup& group, const SweepCase& one, const PartitionerFactory& make,
                  bool verify) const;
  Report run_simulated(const Platform& platform, const SweepGroup& group, const SweepCase& one,
                       const PartitionerFactory& make, std::size_t repeat) const;
  void run_rounds(SweepResult& result, Range groups, const std::function<void()>& step, const Observer& observer) const;

  const Workload& workload_;
  SweepOptions options_;
  std::map<std::string, JobModel> jobs_;  // by size
  SweepResult plan_;
  std::size_t runs_ = 0;
};

}  // namespace yoke::study
