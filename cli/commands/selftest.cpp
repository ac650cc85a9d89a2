// `yoke selftest` compares every codelet with its reference on every device.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/runtime/host_code.hpp"
#include "yoke/runtime/provenance.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

std::string every_usable_device() {
  std::string list = "cpu";
  const std::vector<DeviceInfo> devices = survey_machine().devices;
  const bool has_gpu = std::ranges::any_of(devices, [](const DeviceInfo& one) { return one.is_gpu && one.in_auto(); });
  for (const DeviceInfo& device : devices) {
    if (device.usable() && (device.for_other_rank || (device.is_gpu && !has_gpu))) {
      warn(fmt::format("{} is skipped: {}", device.worker.name, device.not_in_auto));
    } else if (device.usable()) {
      list += fmt::format(",{}:{}", to_string(device.worker.kind), device.number);
    } else {
      warn(fmt::format("{} is skipped: {}", device.worker.name, device.unusable));
    }
  }
  return list;
}

struct CheckVerdict {
  std::string why_not{};  // This is empty if the check passed.
  bool is_skipped = false;
};

CheckVerdict verdict_on(const Check& check) {
  try {
    return {check.passes() ? "" : "the result differs from the reference"};
  } catch (const NoCompiler& lack) {
    return {lack.what(), true};
  } catch (const std::runtime_error& error) {
    return {error.what()};
  }
}

int selftest_command(ComputeArguments compute) {
  refuse_trace(compute, "selftest");
  if (!compute.devices) compute.devices = every_usable_device();
  ComputeSession session(compute);
  Runtime& runtime = session.runtime();
  runtime.wait_for_devices();

  nlohmann::ordered_json checks = nlohmann::ordered_json::array();
  std::size_t failed = 0;
  std::size_t skipped = 0;
  for (const Worker& worker : runtime.workers()) {
    if (!worker.is_device() && worker.index != 0) continue;  // The cores are alike, so one is enough.
    for (const Workload* workload : workloads()) {
      for (const Check& check : workload->checks(runtime, worker)) {
        const auto [failure, is_skipped] =
            runtime.is_open(worker) ? verdict_on(check) : CheckVerdict{"the device could not be opened"};
        if (!failure.empty()) ++(is_skipped ? skipped : failed);
        checks.push_back({{"worker", worker.name},
                          {"workload", workload->name()},
                          {"check", check.name},
                          {"passed", failure.empty()},
                          {"skipped", is_skipped},
                          {"failure", failure}});
        const char* word = is_skipped ? "skip" : failure.empty() ? "ok" : "FAILED";
        print(fmt::format("{:<7}{:<9}{} {}{}{}\n", word, worker.name, workload->name(), check.name,
                          failure.empty() ? "" : ": ", failure));
      }
    }
  }
  print(fmt::format("selftest: {} of {} checks passed{}\n", checks.size() - skipped - failed, checks.size() - skipped,
                    skipped == 0 ? "" : fmt::format(", and {} skipped", skipped)));
  nlohmann::ordered_json report{{"schema", 1}, {"workload", "selftest"}, {"verified", failed == 0}, {"checks", checks}};
  add_provenance(report, runtime.workers());
  session.write_report(report);
  return failed == 0 ? 0 : 1;
}

}  // namespace

void add_selftest_command(CommandSet& commands) {
  Command& command =
      commands.add_computing(commands.top(), "selftest", "Check every codelet on every device", selftest_command);
  command.on_ranks = OnRanks::each;
  command.prints = true;
  command.runs_by_itself = true;
}

}  // namespace yoke::cli
