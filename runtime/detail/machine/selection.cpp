#include "yoke/runtime/detail/machine/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "yoke/partitioners/parse_number.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"

namespace yoke::detail {

Selection::Selection(const RuntimeOptions& options) : automatic_(options.devices == "auto"), cpus_(options.cpus) {
  cpu_ = automatic_;
  std::istringstream list(options.devices + ",");
  for (std::string name; !automatic_ && std::getline(list >> std::ws, name, ',');) add(name);
  if (cpus_ > most_cpu_workers()) {
    throw std::invalid_argument(fmt::format("{} CPU workers are too many; the limit is {}", cpus_, most_cpu_workers()));
  }
}

void Selection::add(const std::string& name) {
  if (name == "cpu") {
    cpu_ = true;
    return;
  }
  for (const WorkerKind kind : {WorkerKind::opencl, WorkerKind::cuda}) {
    if (name == to_string(kind)) return wanted_.push_back({kind, std::nullopt});
    if (!name.starts_with(fmt::format("{}:", to_string(kind)))) continue;
    const auto number = parse_number<unsigned>(std::string_view(name).substr(name.find(':') + 1));
    if (number) return wanted_.push_back({kind, number});
  }
  throw std::invalid_argument(fmt::format(
      "unknown device '{}'; give auto alone, or a list of cpu, opencl[:INDEX] and cuda[:INDEX], such as cpu,cuda:1",
      name));
}

std::size_t Selection::kept_cores(const Machine& machine, const std::vector<DeviceInfo>& devices) const {
  if (!automatic_ || cpus_ != 0) return 0;
  const auto accelerators = std::ranges::count_if(devices, &Worker::is_accelerator, &DeviceInfo::worker);
  return std::min(static_cast<std::size_t>(accelerators), cpu_workers(machine) - 1);
}

std::size_t Selection::cpu_workers(const Machine& machine) const {
  if (!cpu_) return 0;
  return cpus_ != 0 ? cpus_ : std::min(machine.usable_cores(), most_cpu_workers());
}

// Host threads keep over half of the cores. With few cores, a GPU waits for their parsing and encoding far longer than
// for its own thread, which mostly sleeps.
std::size_t Selection::host_threads(const Machine& machine, const std::vector<DeviceInfo>& devices) const {
  const std::size_t cores = machine.usable_cores();
  return cpus_ != 0 ? std::min(cpus_, cores) : std::max(cores - kept_cores(machine, devices), cores / 2 + 1);
}

std::vector<DeviceInfo> Selection::devices(const Machine& machine) const {
  const auto matches = [](const Wanted& wanted, const DeviceInfo& device) {
    return device.worker.kind == wanted.kind &&
           (wanted.number ? wanted.number == device.number : !device.for_other_rank);
  };
  for (const Wanted& wanted : wanted_) {
    std::string reason = wanted.kind == WorkerKind::cuda ? machine.no_cuda : machine.no_opencl;
    if (reason.empty()) reason = "there is no device with that index; `yoke devices` lists them";
    for (const DeviceInfo& device : machine.devices) {
      if (reason.empty()) break;
      if (matches(wanted, device)) {
        reason = device.unusable;
      } else if (!wanted.number && device.worker.kind == wanted.kind) {
        reason = "the other ranks on this node have them all; give an index to share one";
      }
    }
    if (reason.empty()) continue;
    throw std::runtime_error(fmt::format("device {}{} was requested, but {}", to_string(wanted.kind),
                                         wanted.number ? fmt::format(":{}", wanted.number.value_or(0)) : "", reason));
  }

  std::vector<DeviceInfo> chosen;
  for (const DeviceInfo& device : machine.devices) {
    const bool named = std::ranges::any_of(wanted_, [&](const Wanted& wanted) { return matches(wanted, device); });
    if (automatic_ ? device.in_auto() : named && device.usable()) chosen.push_back(device);
  }
  return chosen;
}

bool is_same_card(const DeviceInfo& device, const DeviceInfo& other) {
  if (device.worker.kind != WorkerKind::opencl) return false;
  // Older drivers give no UUID through OpenCL, so there the model must do.
  if (device.uuid.empty()) return other.worker.kind == WorkerKind::cuda && other.worker.model == device.worker.model;
  return other.uuid == device.uuid;
}

void mark_automatic_choice(std::vector<DeviceInfo>& devices, const Allocation& allocation) {
  for (DeviceInfo& device : devices) {
    if (device.worker.is_host_cpu) device.not_in_auto = "it is the CPU itself";
    for (const DeviceInfo& other : devices) {
      // CUDA is the faster way to a card.
      const bool preferred = other.worker.kind == WorkerKind::cuda || other.number < device.number;
      if (preferred && other.in_auto() && is_same_card(device, other)) {
        device.not_in_auto = "it is the same card as " + other.worker.name;
      }
    }
  }
  keep_to_allocated_devices(devices, allocation);
}

}  // namespace yoke::detail
