#include "yoke/workloads/chai/detail/warm_up.hpp"

#include "yoke/runtime/common/failure.hpp"

namespace yoke::chai {
namespace {

struct DeviceWhenReady : Partitioner {
  std::string name() const override { return "warm-up"; }
  bool waits_for_devices() const override { return false; }
  std::size_t next(const Worker& worker, const Progress& /*progress*/) override { return worker.is_device() ? 1 : 0; }
};

Job submit_warm_up(JobRunner& runner, const Worker& device, Launch launch) {
  launch.priority = runner.options().priority;
  launch.origin = Origin::library;
  launch.run = runner.options().name;
  return runner.runtime().submit(std::move(launch).on({runner.cpus().front(), device.name}), DeviceWhenReady{});
}

}  // namespace

WarmUp::WarmUp(JobRunner& runner, const Worker& device, Launch launch)
    : device_index_(device.index), job_(submit_warm_up(runner, device, std::move(launch))) {}

WarmUp::~WarmUp() {
  failure_of([&] { job_.cancel(); });
}

// A device that fails leaves the item to the CPU worker, so the report must say who ran it.
bool WarmUp::is_ready() {
  if (!has_run_ && job_.wait_for(std::chrono::milliseconds(0))) {
    has_run_ = false;
    failure_of([&] { has_run_ = job_.wait().workers.at(device_index_).items != 0; });
  }
  return has_run_.value_or(false);
}

}  // namespace yoke::chai
