// What a sweep measured, and the figures that follow from it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "yoke/runtime/report.hpp"

namespace yoke::study {

/// A side is one device, or all CPU workers together. This is the CPUs' name, beside those of the devices.
inline constexpr const char* kCpuSide = "cpus";

/// One chunk in a timeline, or several that start too close together to tell apart.
struct TimelineBar {
  double start = 0;  ///< seconds from the start of the run's first chunk
  double end = 0;
  double wait_seconds = 0;  ///< the part of that time in which the worker waited for data
};

/// One worker's row in a timeline.
struct TimelineLane {
  std::string worker;
  bool is_device = false;
  std::vector<TimelineBar> bars{};
};

/// One timed run.
struct Run {
  double seconds = 0;                      ///< the time of the phase "compute"
  std::map<std::string, double> phases{};  ///< the seconds of each phase but "verify"
  std::map<std::string, double> shares{};  ///< each side's share of the items, from 0 to 1
  std::size_t chunks = 0;
  std::size_t bytes_moved = 0;
  std::size_t shared_pages = 0;

  double share_of(const std::string& side) const { return shares.contains(side) ? shares.at(side) : 0; }
};

/// One policy on one set of workers, with its timed runs.
struct SweepCase {
  std::string policy;                  ///< as make_partitioner takes it, or "remembered"
  std::string solo{};                  ///< the side that runs alone, or empty for all workers
  std::optional<double> alpha{};       ///< the CPUs' share, for static:ALPHA
  std::optional<std::size_t> chunk{};  ///< the items in a chunk, for a policy such as dynamic:CHUNK

  std::vector<Run> runs{};
  std::optional<bool> verified{};     ///< empty if no run was checked
  std::string error{};                ///< why the case failed, or empty
  std::size_t typical = 0;            ///< the position in `runs` of one near the median
  std::vector<TimelineLane> lanes{};  ///< the timeline of that run
  std::vector<std::string> twins{};   ///< other policies that cut the grid as this one does, and so were not run

  /// A case that failed counts in no figure. Call the four functions below only if this is true.
  bool ok() const { return error.empty() && !runs.empty(); }
  double seconds() const;  ///< the median of the runs
  double least_seconds() const;
  double most_seconds() const;
  const Run& typical_run() const { return runs.at(typical); }

  /// Returns the policy without its parameter: "dynamic" for "dynamic:64".
  std::string family() const { return policy.substr(0, policy.find(':')); }
  /// Returns a name to show, such as "dynamic:64" or "cuda0 alone".
  std::string title() const;

  /// Adds a timed run. Throws std::out_of_range if the report has no phase "compute".
  void add(const Report& report);
  /// Makes `run` the typical one if it is at least as near the median, and returns whether it did. The caller then
  /// replaces `lanes`, since timelines are large and only one is kept.
  bool take_as_typical(std::size_t run);
};

/// The cases that share a size, a CPU count, a memory mode and a placement. Pointers are null, and figures empty,
/// where the cases that they need are absent or failed.
struct SweepGroup {
  std::string size;  ///< as --size takes it; empty for the workload's default
  std::size_t items = 0;
  std::size_t cpus = 0;
  MemoryMode memory = MemoryMode::explicit_copies;
  Placement placement = Placement::home;
  std::vector<SweepCase> cases{};

  /// Returns the static cases, sorted by alpha. Like the lists below, it leaves out cases that failed.
  std::vector<const SweepCase*> splits() const;
  /// Returns the other cases on all workers, fastest first.
  std::vector<const SweepCase*> policies() const;
  /// Returns the fastest of policies() in each family.
  std::vector<const SweepCase*> leaders() const;
  /// Returns each side's fastest case alone.
  std::vector<const SweepCase*> solos() const;

  const SweepCase* best_static() const;
  const SweepCase* best_policy() const;
  const SweepCase* best_solo() const;
  /// Returns the faster of best_static() and best_policy().
  const SweepCase* fastest() const;

  /// Returns the time that the job would take at the sum of the sides' solo rates.
  std::optional<double> ideal_seconds() const;
};

/// Says which share of a sweep one process runs, when several share it.
struct SweepPart {
  std::size_t number = 1;  ///< from 1
  std::size_t count = 1;
};

/// All the groups of a sweep, and what is needed to describe or repeat it.
struct SweepResult {
  std::string command;
  std::string workload;
  std::string label;                    ///< JobModel::label
  std::optional<std::string> platform;  ///< the name of the simulated machine; empty for a real one
  std::string platform_source;
  std::string cpu_model;
  std::vector<Worker> devices;
  std::uint64_t seed = 1;
  std::size_t warmups = 0;
  std::size_t repeats = 0;
  bool stopped = false;  ///< the sweep ended early, so cases may have fewer runs than `repeats`
  std::vector<SweepGroup> groups;
  SweepPart part;
  std::string inputs;                     ///< the workload's options and the platform, as text that parts can compare
  std::vector<std::string> part_records;  ///< each part's provenance as JSON, if the sweep was merged

  bool simulated() const { return platform.has_value(); }
  /// Whether any case failed, or gave a wrong result.
  bool failed() const;
  /// Gives each case that has neither a run nor an error the message that it was stopped.
  void mark_unrun_cases();
};

/// Returns a / b, or nothing if either is missing. Efficiency is ratio(ideal_seconds, seconds).
std::optional<double> ratio(std::optional<double> a, std::optional<double> b);
/// Returns a case's median time, or nothing if the case is null or failed.
std::optional<double> seconds_of(const SweepCase* one);

}  // namespace yoke::study
