// What the commands that take a WORKLOAD share: run, bench, tune, sweep and platform.
#pragma once

#include "yoke/cli/common/command_set.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {

/// The arguments that choose a workload and its generated input.
struct WorkloadArguments {
  std::string workload;
  std::string size;  ///< A command that has --size declares it itself, since its help differs.
  std::string seed = "1";
  Parameters parameters;
};

/// Adds a computing command that takes WORKLOAD, --seed and the options of every workload, and stores them in `given`.
/// Most such commands time the workers, so it sets Command::runs_by_itself.
Command& add_workload_command(CommandSet& commands, const std::string& name, const std::string& help,
                              WorkloadArguments& given, std::function<int(const ComputeArguments&)> action,
                              const ComputeArguments& defaults = {});

/// Throws std::invalid_argument for an option that belongs to another workload than the one named.
void refuse_foreign_options(const WorkloadArguments& arguments);

/// Returns the request that the arguments describe, with the session's run options. Throws std::invalid_argument for a
/// bad seed, or for an option that the named workload does not have.
RunRequest run_request(ComputeSession& session, const WorkloadArguments& arguments);

/// Returns the schema, command, version and hardware with which a file of measurements starts.
nlohmann::ordered_json measurement_header(const Runtime& runtime, const std::string& command_line);

/// Returns the workload of that name, Chai's fourteen for "chai", or all but those for an empty name. Throws
/// std::invalid_argument, listing the choices, for any other name.
std::vector<const Workload*> named_or_all(const std::string& name);

}  // namespace yoke::cli
