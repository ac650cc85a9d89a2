// Launch is a job that has not been submitted yet: a codelet with its arguments.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "yoke/runtime/arguments.hpp"
#include "yoke/runtime/device.hpp"

namespace yoke {

namespace detail {
/// Where one buffer argument of a chunk lies, in the memory of the worker that runs it.
struct Memory {
  void* address = nullptr;
  std::size_t bytes = 0;
  bool unified = false;
};
using DeviceFunction = std::function<void(Device&, Range, std::span<const Memory>)>;
using ClaimingFunction = std::function<void(Device&, Worklist&, std::span<const Memory>)>;
}  // namespace detail

/// Says who answers for a codelet's device functions.
enum class Origin : std::uint8_t {
  /// A kernel that does not compile fails the job, and RuntimeOptions::verify checks the devices against the CPU
  /// function.
  program,
  /// A device on which a kernel does not compile leaves the job to the other workers, and the library verifies the
  /// results itself. yoke's own workloads are such.
  library,
};

/// A codelet bound to its arguments, ready for Runtime::run or Runtime::submit. Calling a Codelet makes one.
struct Launch {
  std::string label;
  std::vector<detail::Argument> arguments;
  std::function<void(Range, std::span<const detail::Memory>)> cpu;
  detail::DeviceFunction opencl;
  detail::DeviceFunction cuda;
  detail::ClaimingFunction claiming;
  std::function<std::size_t(const Worker&)> min_chunk;
  std::optional<std::size_t> items;
  std::vector<std::string> workers;
  bool timeline = false;  ///< records this job's chunks, as RuntimeOptions::timeline does
  int priority = 0;       ///< a worker serves jobs of a higher priority first, and those of the same in turn
  /// The run that the job is part of, which traces show before the label. The jobs of one run share a turn, oldest
  /// first. Without a name, so do those of one label.
  std::string run{};
  std::vector<Stride> strides{};  ///< those among the codelet's arguments
  Origin origin = Origin::program;
  bool is_one_task = false;  ///< see unsplit()
  /// While Runtime::submit waits to verify the job, it calls this on its own thread several times a second. What this
  /// throws stops the job and its check, and leaves submit.
  std::function<void()> poll{};

  /// Returns true if the launch can run only on the CPU workers, or only on one device: see anywhere().
  bool needs_one_side() const { return std::ranges::any_of(arguments, &detail::Argument::is_written_anywhere); }

  /// Sets the number of items, which is needed when no buffer is split by item.
  Launch over(std::size_t count) && {
    items = count;
    return std::move(*this);
  }

  /// Makes all the items one chunk, for a task that must not be split. The runtime chooses its worker.
  Launch unsplit() && {
    is_one_task = true;
    return std::move(*this);
  }

  /// Keeps the job to the workers with these names, such as "cpu0". An empty list allows all. Runtime::submit refuses a
  /// name that is unknown.
  Launch on(std::vector<std::string> names) && {
    workers = std::move(names);
    return std::move(*this);
  }
};

}  // namespace yoke
