// The clock and the report of a run on slabs.
#pragma once

#include <functional>
#include <memory>

#include "yoke/runtime/slabs.hpp"

namespace yoke {

class PhaseTimer;

/// Divides the time since it was made among a report's phases. Time in which a job ran is always "compute". The phase
/// "exchange" is the time between steps in which no job ran on this rank.
class GridRun {
 public:
  explicit GridRun(Runtime& runtime);
  GridRun(const GridRun&) = delete;
  GridRun& operator=(const GridRun&) = delete;
  ~GridRun();

  /// Gives `phase` the time since the last phase ended.
  void end(const std::string& phase);

  /// Calls Slabs::advance, and times it. It is collective, and throws as that does.
  template <class T>
  std::size_t advance(Slabs<T>& slabs, std::size_t steps, const MarkWatcher& watcher = {}) {
    return time_steps([&] { return slabs.advance(steps, watcher); });
  }

  /// Makes the report say that the run was verified.
  void mark_verified() { phases_.verified = true; }
  /// Gives the report's results this figure.
  void note(const std::string& name, double value) { phases_.result[name] = value; }

  /// Returns the rate of the steps so far on the slowest rank, if a step does `count` things. It is collective.
  double per_second(std::size_t count, const Ranks& ranks) const;

  /// Returns the slabs' own report, with this run's phases, time, verdict and figures.
  template <class T>
  Report report(const Slabs<T>& slabs) const {
    Report report = slabs.report();
    report.phases = phases_.phases;
    report.seconds = phases_.seconds;
    report.verified = phases_.verified;
    report.result.insert(phases_.result.begin(), phases_.result.end());
    return report;
  }

 private:
  std::size_t time_steps(const std::function<std::size_t()>& make_steps);

  Report phases_;
  std::unique_ptr<PhaseTimer> timer_;
  double seconds_ = 0;  // spent in advance()
  std::size_t steps_ = 0;
};

}  // namespace yoke
