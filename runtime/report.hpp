// Report is what a job or a workload returns about its run.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "yoke/partitioners/range.hpp"
#include "yoke/partitioners/worker.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke {

/// What one worker did.
struct WorkerReport {
  Worker worker;
  std::size_t items = 0;
  std::size_t chunks = 0;
  double busy_seconds = 0;
  std::size_t bytes_in = 0;   ///< host to device
  std::size_t bytes_out = 0;  ///< device to host

  /// Adds the figures of another run.
  void add(const WorkerReport& more);
};

/// One chunk. Times are seconds since the runtime started.
struct ChunkReport {
  std::string worker;
  Range range;
  double start = 0;
  double end = 0;
  double wait_seconds = 0;  ///< the time from `start` that it waited for its data and for compiling
  std::string job{};        ///< its job's label, after the name of its run if that has one
};

/// A device that failed in mid-job, and whose unfinished ranges went to the other workers.
struct DeviceFault {
  std::string worker;
  std::string job;
  std::string error;
  std::size_t items = 0;  ///< the items that it had been given and did not finish
};

/// Who did what, and when.
struct Report {
  std::string workload;
  std::size_t items = 0;
  double seconds = 0;            ///< end to end
  std::optional<bool> verified;  ///< empty where nothing was checked
  std::string partitioner;
  std::map<std::string, double> phases;  ///< exclusive wall time; "compute" includes transfers
  std::vector<WorkerReport> workers;     ///< every worker of the runtime, in its order
  std::vector<ChunkReport> timeline;     ///< only with RuntimeOptions::timeline
  std::map<std::string, double> result;  ///< a workload's own figures
  MemoryMode memory = MemoryMode::explicit_copies;
  /// Pages of 4 KiB that more than one device wrote in one job. All CPU workers count as one device.
  std::size_t shared_pages = 0;
  std::vector<DeviceFault> faults{};
  std::vector<std::string> rank_hosts{};  ///< by rank, after Ranks::merge

  /// Returns the bytes copied to and from all devices.
  std::size_t bytes_moved() const;

  /// Returns the time in the timeline for which a CPU worker and a device were both busy.
  double overlap_seconds() const;

  /// Adds the workers' figures, the timeline, the faults and the verdict of another run on the same runtime.
  void add_work(const Report& part);

  /// Returns the form that `--report` writes, schema 1, with the fields of provenance.hpp.
  nlohmann::ordered_json to_json() const;

  /// Returns a few lines for a person: the time, and each worker's share.
  std::string summary() const;
};

/// Returns the message for a wrong result. `worker` is empty if it is not known. No argument may hold a secret.
std::string wrong_result(std::string_view operation, std::string_view place, std::string_view worker);

}  // namespace yoke
