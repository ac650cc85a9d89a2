#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "yoke/cli/session.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"

namespace yoke::cli {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json as_json(const Machine& machine) {
  Json workers = Json::array();
  for (std::size_t core = 0; core < machine.usable_cores(); ++core) {
    workers.push_back({{"name", fmt::format("cpu{}", core)}, {"kind", "cpu"}, {"model", machine.cpu_model}});
  }
  Json devices = Json::array();
  for (const DeviceInfo& device : machine.devices) {
    const Worker& worker = device.worker;
    Json entry{{"name", worker.name}, {"kind", to_string(worker.kind)}, {"model", worker.model}};
    if (device.in_auto()) workers.push_back(entry);
    entry.update({{"index", device.number},
                  {"version", device.version},
                  {"driver", worker.driver},
                  {"compute_units", worker.compute_units},
                  {"memory_bytes", worker.memory_bytes},
                  {"max_allocation_bytes", worker.max_allocation_bytes},
                  {"is_cpu", worker.is_host_cpu},
                  {"capabilities", device.capabilities},
                  {"usable", device.usable()},
                  {"in_auto", device.in_auto()},
                  {"reason", or_null(device.usable() ? device.not_in_auto : device.unusable)}});
    devices.push_back(entry);
  }
  return {{"schema", 1},
          {"cpu",
           {{"model", machine.cpu_model},
            {"packages", machine.packages},
            {"numa_nodes", machine.numa_nodes},
            {"cores", machine.total_cores},
            {"allowed_cores", machine.cores},
            {"quota_cores", machine.cpu_quota > 0 ? Json(machine.cpu_quota) : Json()},
            {"path", montgomery::chosen_path().name}}},
          {"devices", devices},
          {"absent", {{"opencl", or_null(machine.no_opencl)}, {"cuda", or_null(machine.no_cuda)}}},
          {"workers", workers}};
}

std::string as_text(const Machine& machine) {
  std::string text = fmt::format(
      "cpu      {}, {} path\n         packages {}, NUMA nodes {}, cores {}, allowed cores {}", machine.cpu_model,
      montgomery::chosen_path().name, machine.packages, machine.numa_nodes, machine.total_cores, machine.cores.size());
  if (machine.cpu_quota > 0) text += fmt::format(", cgroup quota {:g}", machine.cpu_quota);
  text += fmt::format("\n         auto: CPU workers {}\n", machine.usable_cores());

  for (const DeviceInfo& device : machine.devices) {
    const Worker& worker = device.worker;
    std::string status = "auto: used";
    if (!device.not_in_auto.empty()) status = "auto: not used, as " + device.not_in_auto + "; name it in --devices";
    if (!device.usable()) status = "not usable: " + device.unusable;
    text += fmt::format("{:<8} {}, {}\n         compute units {}, memory {} MiB, {}\n         {}\n",
                        fmt::format("{}:{}", to_string(worker.kind), device.number), worker.model, device.version,
                        worker.compute_units, worker.memory_bytes >> 20, fmt::join(device.capabilities, ", "), status);
  }
  if (!machine.no_opencl.empty()) text += "opencl   none: " + machine.no_opencl + '\n';
  if (!machine.no_cuda.empty()) text += "cuda     none: " + machine.no_cuda + '\n';
  return text;
}

}  // namespace

int devices_command(bool json) {
  const Machine machine = survey_machine();
  print(json ? json_text(as_json(machine)) : as_text(machine));
  return 0;
}

}  // namespace yoke::cli
