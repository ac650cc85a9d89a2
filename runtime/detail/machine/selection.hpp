// Chooses the workers that `--devices` and `--cpus` ask for.
#pragma once

#include <optional>

#include "yoke/runtime/detail/machine/allocation.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::detail {

class Selection {
 public:
  /// Throws std::invalid_argument for a malformed list.
  explicit Selection(const RuntimeOptions& options);

  bool is_automatic() const { return automatic_; }
  /// Returns false if only the CPUs were asked for.
  bool may_take_devices() const { return automatic_ || !wanted_.empty(); }

  /// Returns the cores that are kept for the threads which feed these devices: one for each accelerator, but only under
  /// "auto" with no count of CPUs, and never the last core.
  std::size_t kept_cores(const Machine& machine, const std::vector<DeviceInfo>& devices) const;

  std::size_t cpu_workers(const Machine& machine) const;
  /// Returns the most threads that Runtime::parallel_for may use.
  std::size_t host_threads(const Machine& machine, const std::vector<DeviceInfo>& devices) const;

  /// Throws std::runtime_error for a device that was asked for and cannot be used.
  std::vector<DeviceInfo> devices(const Machine& machine) const;

 private:
  struct Wanted {
    WorkerKind kind;
    std::optional<unsigned> number;
  };

  void add(const std::string& name);

  bool automatic_ = false;
  bool cpu_ = false;
  std::size_t cpus_;
  std::vector<Wanted> wanted_;
};

/// Returns true if `device` is an OpenCL device, and the same card as `other`.
bool is_same_card(const DeviceInfo& device, const DeviceInfo& other);

/// Records why "auto" leaves a device out, and makes unusable the devices that the job must not touch.
void mark_automatic_choice(std::vector<DeviceInfo>& devices,
                           const Allocation& allocation = Allocation::of_this_process());

}  // namespace yoke::detail
