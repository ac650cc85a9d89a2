// Forecasts the CPU workers' time for the rest of a stream, which tells whether a GPU is worth opening.
#pragma once

#include <algorithm>
#include <optional>

#include "yoke/runtime/report.hpp"

namespace yoke {

/// Extrapolates from the jobs that have ended. Work that has begun counts as done, so the forecast is too low while
/// blocks are in flight, and never too high. Time for decoding and encoding is left out, since no device can take it.
class CpuForecast {
 public:
  /// `cpus` is the number of CPU workers that share each job.
  explicit CpuForecast(std::size_t cpus) : cpus_(std::max<std::size_t>(cpus, 1)) {}

  void add_begun(std::size_t work) { begun_ += work; }
  void add_ended(const Report& jobs) {
    for (const WorkerReport& each : jobs.workers) busy_seconds_ += each.worker.is_device() ? 0 : each.busy_seconds;
  }

  /// Returns the seconds for this much more work, or nothing while too little has been measured.
  std::optional<double> seconds_for(std::size_t work) const {
    constexpr double kLeastBusySeconds = 0.02;  // less could be mostly page faults and cold caches
    if (begun_ == 0 || busy_seconds_ < kLeastBusySeconds) return std::nullopt;
    return busy_seconds_ / static_cast<double>(cpus_) * static_cast<double>(work) / static_cast<double>(begun_);
  }

 private:
  std::size_t cpus_;
  std::size_t begun_ = 0;
  double busy_seconds_ = 0;  // of all CPU workers together
};

}  // namespace yoke
