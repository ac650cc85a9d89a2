// The options of a runtime, and those of one run on it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/runtime/ranks.hpp"

namespace yoke {

enum class Origin : std::uint8_t;

enum class MemoryMode : std::uint8_t {
  explicit_copies,  ///< each device has its own copies, which StarPU makes
  unified,          ///< one allocation that all workers address: OpenCL SVM, or CUDA managed memory
};

constexpr std::string_view to_string(MemoryMode mode) { return mode == MemoryMode::unified ? "unified" : "explicit"; }

/// How much of a result is computed again: by a built-in workload's reference, or by a codelet's CPU function.
enum class Verify : std::uint8_t { none, sample, all };

constexpr std::string_view to_string(Verify extent) {
  if (extent == Verify::none) return "none";
  return extent == Verify::sample ? "sample" : "all";
}

/// These parse the names that to_string gives. Each throws std::invalid_argument, listing the names, for any other
/// text.
MemoryMode parse_memory_mode(std::string_view text);
Placement parse_placement(std::string_view text);
Verify parse_verify(std::string_view text);

/// Reads a number of CPU workers, from 1 to 256, or 0 if `devices` has none. For any other text it throws
/// std::invalid_argument, which names `option`.
std::size_t parse_cpus(std::string_view text, std::string_view option, std::string_view devices);
/// Reads a time from 0 to 1e9 seconds, and throws likewise.
double parse_seconds(std::string_view text, std::string_view option);

/// Each of these returns the value of its YOKE_* variable, or the option's default if that is unset or empty. For a bad
/// value it throws std::invalid_argument, which names the variable.
namespace from_environment {
std::string devices();
std::size_t cpus(std::string_view devices);
MemoryMode memory();
Placement placement();
double device_timeout();
Verify verify();
std::string partitioner();  ///< Runtime checks this one, once its plugins are loaded
std::vector<std::string> plugins();
std::string report();
std::string trace();
}  // namespace from_environment

/// An option that the program does not give comes from its variable, so that a job script can steer the program:
///   yoke::Runtime runtime({.memory = yoke::MemoryMode::unified});  // ignores YOKE_MEMORY, and obeys YOKE_DEVICES
struct RuntimeOptions {
  /// "auto", or a list of cpu, opencl and cuda, a device optionally with an index: "cpu,cuda:1". "auto" takes the
  /// allowed cores and each real accelerator once. A device that is named and absent is an error.
  std::string devices = from_environment::devices();
  /// The number of CPU workers; 0 gives one for each core that the affinity mask and the cgroup allow. Under "auto"
  /// a GPU's thread then takes one of those cores from the time that the GPU is open, unless it is the last.
  std::size_t cpus = from_environment::cpus(devices);
  /// The most memory that buffers and their pool may take on each device, in MiB; 0 allows 90% of it.
  std::size_t device_memory_mib = 0;
  /// Whether every chunk is recorded in Report::timeline.
  bool timeline = false;
  /// With `unified`, a device that cannot have it is an error that names what it lacks.
  MemoryMode memory = from_environment::memory();
  Placement placement = from_environment::placement();
  /// A device that holds work and finishes none for this long fails every job; 0 waits for ever. The default is 600.
  double device_timeout_seconds = from_environment::device_timeout();
  /// How much is verified. A result that differs from its reference is a std::runtime_error.
  Verify verify = from_environment::verify();
  /// This is called with each warning, as for a device that fails, from any thread, and must not call the runtime. If
  /// it is empty, warnings go to standard error.
  std::function<void(const std::string&)> warn{};
  /// Whether partitioners are given what they learnt in earlier runs on this machine, and what they learn is kept.
  bool remembers_costs = true;
  /// The partitioner of jobs and runs that choose none, as make_partitioner takes it. The default is "adaptive".
  std::string partitioner = from_environment::partitioner();
  /// Plugins of partitioners, which the runtime loads first: see plugins.hpp.
  std::vector<std::string> plugins = from_environment::plugins();
  /// The runtime's destructor writes the sum of all jobs' reports to this file, and their timeline to the next. An
  /// empty path means none. Task N of a launcher, if N is not 0, writes NAME.N.json for NAME.json.
  std::string report = from_environment::report();
  std::string trace = from_environment::trace();

  /// Returns the defaults that hold when no variable is set, and reads none.
  static RuntimeOptions unsteered();
};

/// Makes a new partitioner. A run of several jobs needs one for each kind of job, so it takes a way to make them.
using PartitionerFactory = std::function<std::shared_ptr<Partitioner>()>;

/// A run calls this several times a second on the caller's thread. `total` may be an estimate, or 0 when it is unknown.
using ProgressCallback = std::function<void(std::size_t done, std::size_t total)>;

/// Returns a new partitioner of the kind that the process's runtime gives to a job that chooses none.
std::shared_ptr<Partitioner> default_partitioner();
/// Returns the workers that Runtime::measure keeps jobs to at present. An empty list means all.
std::vector<std::string> default_workers();

/// How one run uses a runtime. JobRunner, Slabs and every built-in workload take these options.
struct RunOptions {
  /// On a grid, its balancer decides the cuts, and it deals the CPUs' slab among them: see docs/stencils.md.
  PartitionerFactory partitioner = default_partitioner;
  std::vector<std::string> workers = default_workers();  ///< the names of the workers to use; empty for all
  /// This is told the running job's finished items, or a grid's steps. If it throws, the run stops and throws the same.
  ProgressCallback progress{};
  /// The processes that share a grid, or a job from file to file. A batch in memory stays in its own process.
  Ranks ranks{};
  /// A grid's halos are this many steps deep, as far as its slabs' thickness allows. 0 leaves the depth to yoke.
  std::size_t steps_per_exchange = 0;
  /// Work that is done in parts, such as a matrix product, needs about this much memory beside its operands.
  std::size_t working_bytes = std::size_t{512} << 20;
  bool timeline = false;  ///< as RuntimeOptions::timeline, for the jobs of a JobRunner
  int priority = 0;       ///< the Launch::priority of the run's jobs
  std::string name{};     ///< their Launch::run
  /// If this is set, it replaces the Launch::origin of a JobRunner's jobs.
  std::optional<Origin> origin{};
};

}  // namespace yoke
