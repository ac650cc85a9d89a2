// `yoke demo` runs a short verified batch of modular powers, and compares its rate with GMP's.
#include <fmt/format.h>

#include <algorithm>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/partitioners/static.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

int demo_command(ComputeArguments compute) {
  std::string preface;
  if (!compute.devices) {
    const std::vector<DeviceInfo> devices = survey_machine().devices;
    const auto host_device = std::ranges::find_if(
        devices, [](const DeviceInfo& device) { return device.usable() && device.worker.is_host_cpu; });
    if (std::ranges::none_of(devices, &DeviceInfo::in_auto) && host_device != devices.end()) {
      compute.devices = fmt::format("cpu,opencl:{}", host_device->number);
      preface = fmt::format(
          "No accelerator found, so the CPU workers share the batch with {}. That OpenCL device is the CPU\n"
          "itself: it shows how work is split, and adds no speed.\n\n",
          host_device->worker.name);
    }
  }

  ComputeSession session(compute);
  print(preface);
  Runtime& runtime = session.runtime();
  runtime.wait_for_devices();
  const Workload& workload = find_workload("modexp");
  // One row for each device compiles its kernel, which would otherwise count as computing.
  workload.run(runtime, {.size = std::to_string(runtime.workers().size()),
                         .run = {.partitioner = [] { return std::make_shared<Static>(0.0); }}});
  const std::size_t cores = runtime.machine().usable_cores();
  const RunRequest request{.size = std::to_string(512 * cores), .run = session.run_options()};
  print(fmt::format("{} exponentiations of 2048 bits in constant time, each checked against GMP:\n", request.size));
  const Report report = workload.run(runtime, request);
  const int status = session.finish(report);

  const double rate = report.result.at("per_second");
  const double gmp_rate = report.result.at("gmp_per_second_per_core") * static_cast<double>(cores);
  print(fmt::format("\nyoke {:.0f} a second; GMP on the same {} core{} {:.0f} a second; ratio {:.2f}\n", rate, cores,
                    cores == 1 ? "" : "s", gmp_rate, rate / gmp_rate));
  return status;
}

}  // namespace

void add_demo_command(CommandSet& commands) {
  Command& command =
      commands.add_computing(commands.top(), "demo", "A short verified batch on all workers, beside GMP", demo_command);
  command.prints = true;
  command.runs_by_itself = true;
}

}  // namespace yoke::cli
