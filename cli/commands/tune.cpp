// `yoke tune` searches for each device's fastest kernels, and remembers them.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "yoke/cli/common/workload_command.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/tuning.hpp"
#include "yoke/workloads/search.hpp"

namespace yoke::cli {
namespace {

struct TuneArguments : WorkloadArguments {
  std::string seconds = "60";
  bool json = false;
};

struct DeviceSearch {
  const Worker& device;
  std::unique_ptr<SearchSpace> space;
};

// Devices that are alike share their tuned settings, so only one of each kind is searched.
std::vector<const Worker*> one_of_each_kind(const Runtime& runtime) {
  std::set<std::string> seen;
  std::vector<const Worker*> devices;
  for (const Worker& worker : runtime.workers()) {
    if (worker.is_device() && runtime.is_open(worker) && seen.insert(tuning_identity(worker)).second)
      devices.push_back(&worker);
  }
  return devices;
}

std::string describe_search(const nlohmann::ordered_json& result) {
  const auto rate = result.at("per_second").get<double>();
  const auto standard = result.at("default_per_second").get<double>();
  const auto& tried = result.at("tried");
  const auto failed = std::ranges::count_if(tried, [](const auto& trial) { return trial.contains("failure"); });
  return fmt::format(
      "{} {}: {:.0f} a second, {}; {} tried{}{}\n  {}\n", result.at("device").get<std::string>(),
      result.at("problem").get<std::string>(), rate,
      standard > 0 ? fmt::format("{:.2f} times the default", rate / standard) : "where the default fails", tried.size(),
      failed != 0 ? fmt::format(", {} of them unusable", failed) : "",
      result.at("complete").get<bool>() ? "" : ", until the time ran out", plain_text(result.at("best")));
}

int tune_command(const ComputeArguments& compute, const TuneArguments& arguments) {
  refuse_trace(compute, "tune");
  const auto start = std::chrono::steady_clock::now();
  const std::vector<const Workload*> chosen = named_or_all(arguments.workload);
  const auto budget = static_cast<double>(parse_count(arguments.seconds, "--seconds", 1, 86400));
  ComputeSession session(compute);
  const RunRequest request = run_request(session, arguments);
  Runtime& runtime = session.runtime();
  runtime.wait_for_devices();

  std::vector<DeviceSearch> searches;
  for (const Worker* device : one_of_each_kind(runtime)) {
    for (const Workload* workload : chosen) {
      for (auto& space : workload->search_spaces(runtime, *device, request))
        searches.push_back({*device, std::move(space)});
    }
  }
  if (searches.empty()) {
    warn("there is nothing to tune: CPU workers need none, and no device is in use; see `yoke devices`");
  } else {
    require_lasting_cache();
  }

  nlohmann::ordered_json all = measurement_header(runtime, compute.command_line);
  all["searches"] = nlohmann::ordered_json::array();
  int status = 0;
  for (std::size_t done = 0; done < searches.size(); ++done) {
    request.run.progress(done, searches.size());
    const double seconds = (budget - seconds_since(start)) / static_cast<double>(searches.size() - done);
    all["searches"].push_back(search(searches[done].device, *searches[done].space, seconds));
    searches[done].space.reset();  // This frees its buffers before the next search.
    session.clear_progress();
    const auto& result = all["searches"].back();
    if (!arguments.json && result.contains("best")) print(describe_search(result));
    if (result.at("failure").is_null()) continue;
    std::fputs(fmt::format("yoke: {} {}: {}\n", plain_text(result.at("device")), plain_text(result.at("problem")),
                           plain_text(result.at("failure")))
                   .c_str(),
               stderr);
    status = 1;
  }
  if (arguments.json) print(json_text(all));
  session.write_report(all);
  return status;
}

}  // namespace

void add_tune_command(CommandSet& commands) {
  auto& given = commands.arguments<TuneArguments>();
  Command& command =
      add_workload_command(commands, "tune", "Search for each device's fastest kernels, and remember them", given,
                           [&given](const auto& compute) { return tune_command(compute, given); });
  command.on_ranks = OnRanks::each;
  command.setting("--seconds", given.seconds, "The time for the whole search (default 60)").shown_as("SECONDS");
  command.flag("--json", given.json, "Print JSON");
}

}  // namespace yoke::cli
