// Measures wall time for a report's phases.
#pragma once

#include <chrono>

#include "yoke/runtime/runtime.hpp"

namespace yoke {

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Divides wall time among a report's phases. Time during which any job ran is "compute", whatever else went on.
class PhaseTimer {
 public:
  /// Starts the clock. The runtime and the report must outlive the timer.
  PhaseTimer(const Runtime& runtime, Report& report) : runtime_(runtime), report_(report) {}

  /// Adds the seconds since the last call to `phase`, less those in which a job ran, and updates Report::seconds.
  void end(const std::string& phase) {
    const double busy = runtime_.busy_seconds();
    const double elapsed = seconds_since(start_);
    const double computing = std::min(busy - busy_, elapsed - report_.seconds);
    report_.phases["compute"] += computing;
    report_.phases[phase] += elapsed - report_.seconds - computing;
    report_.seconds = elapsed;
    busy_ = busy;
  }

 private:
  const Runtime& runtime_;
  Report& report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double busy_ = runtime_.busy_seconds();
};

}  // namespace yoke
