// `yoke devices` lists the cores and devices that this job may use.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/runtime/cpu_path.hpp"
#include "yoke/study/report/machine_json.hpp"

namespace yoke::cli {
namespace {

std::string as_text(const Machine& machine) {
  std::string text = fmt::format(
      "cpu      {}, {} path\n         packages {}, NUMA nodes {}, cores {}, allowed cores {}", machine.cpu_model,
      to_string(cpu_path()), machine.packages, machine.numa_nodes, machine.total_cores, machine.cores.size());
  if (machine.cpu_quota > 0) text += fmt::format(", cgroup quota {:g}", machine.cpu_quota);
  text += fmt::format(", memory {} MiB\n         auto: CPU workers {}", physical_memory_bytes() >> 20,
                      machine.usable_cores());
  if (!machine.limits.empty()) text += fmt::format(", as {}", fmt::join(machine.limits, "; "));
  text += '\n';

  for (const DeviceInfo& device : machine.devices) {
    const Worker& worker = device.worker;
    std::string status = "auto: used";
    if (!device.not_in_auto.empty()) status = "auto: not used, as " + device.not_in_auto + "; name it in --devices";
    if (device.for_other_rank) status += " by its index";
    if (!device.usable()) status = "not usable: " + device.unusable;
    text += fmt::format("{:<8} {}, {}\n         compute units {}, memory {} MiB, {}\n         {}\n",
                        fmt::format("{}:{}", to_string(worker.kind), device.number), worker.model, device.version,
                        worker.compute_units, worker.memory_bytes >> 20, fmt::join(device.capabilities, ", "), status);
  }
  if (!machine.no_opencl.empty()) text += "opencl   none: " + machine.no_opencl + '\n';
  if (!machine.no_cuda.empty()) text += "cuda     none: " + machine.no_cuda + '\n';
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    text += fmt::format("         CUDA_VISIBLE_DEVICES is '{}'\n", visible);
  }
  return text;
}

int devices_command(bool json) {
  const Machine machine = survey_machine();
  print(json ? json_text(study::machine_json(machine)) : as_text(machine));
  return 0;
}

}  // namespace

void add_devices_command(CommandSet& commands) {
  auto& json = commands.arguments<bool>();
  Command& command = commands.add(commands.top(), "devices", "List the cores and devices that this job may use",
                                  [&json] { return devices_command(json); });
  command.on_ranks = OnRanks::each;
  command.prints = true;
  command.runs_by_itself = true;
  command.flag("--json", json, "Print JSON");
}

}  // namespace yoke::cli
