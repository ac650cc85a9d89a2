#include "yoke/cli/common/workload_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "yoke/formats/io/strings.hpp"
#include "yoke/runtime/provenance.hpp"
#include "yoke/workloads/chai/workloads.hpp"

namespace yoke::cli {
namespace {

// A workload that is given a directory reads the pictures in it, so the guards on files must cover those too.
Argument::Paths file_or_its_pictures(const std::string& path) {
  Argument::Paths files{path};
  std::error_code not_a_directory;
  for (const auto& entry : std::filesystem::directory_iterator(path, not_a_directory)) {
    if (const std::string suffix = formats::extension_of(entry.path()); suffix == ".pgm" || suffix == ".png")
      files.push_back(entry.path());
  }
  return files;
}

void add_workload_option(Command& command, const Workload::Option& option, Parameters& parameters) {
  using Kind = Workload::Option::Kind;
  const Argument::Kind kind = option.kind == Kind::flag    ? Argument::Kind::flag
                              : option.kind == Kind::input ? Argument::Kind::input
                                                           : Argument::Kind::value;
  Argument& argument = command.add(kind, "--" + option.name, option.help).is_public();
  argument.store = [&parameters, name = option.name](const std::string& text) { parameters[name] = text; };
  if (option.kind == Kind::input) argument.holds(file_or_its_pictures);
  if (option.name == "weights") argument.or_one_of({"heat", "jacobi"});
  if (option.name == "program") argument.or_one_of({"wave", "gray-scott", "poisson"});
}

using DeclaredOptions = std::map<std::string, Workload::Option::Kind>;

// Adds those of all workloads' options that the command lacks. Workloads may share an option, if it is of one kind.
void add_workload_options(Command& command, Parameters& parameters, DeclaredOptions& declared) {
  for (const Workload* workload : workloads()) {
    for (const Workload::Option& option : workload->options()) {
      const auto [known, is_new] = declared.try_emplace(option.name, option.kind);
      const bool is_taken = option.name == "help" || command.argument("--" + option.name) != nullptr;
      if (is_new ? is_taken : known->second != option.kind) {
        throw std::invalid_argument(
            fmt::format("workload '{}' cannot have the option --{}, which has another meaning in yoke {}",
                        workload->name(), option.name, command.name));
      }
      if (is_new) add_workload_option(command, option, parameters);
    }
  }
}

}  // namespace

Command& add_workload_command(CommandSet& commands, const std::string& name, const std::string& help,
                              WorkloadArguments& given, std::function<int(const ComputeArguments&)> action,
                              const ComputeArguments& defaults) {
  Command& command = commands.add_computing(commands.top(), name, help, std::move(action), defaults);
  command.prints = true;
  command.runs_by_itself = true;
  command.setting("WORKLOAD", given.workload, "One that `yoke run --list` names");
  command.count("--seed", given.seed, "The seed of the generated input (default 1)");
  const auto declared = std::make_shared<DeclaredOptions>();
  command.after_plugins = [&command, &given, declared] { add_workload_options(command, given.parameters, *declared); };
  command.after_plugins();
  return command;
}

void refuse_foreign_options(const WorkloadArguments& arguments) {
  if (arguments.workload.empty()) return;
  std::vector<Workload::Option> options;
  for (const Workload* workload : named_or_all(arguments.workload))
    std::ranges::move(workload->options(), std::back_inserter(options));
  for (const auto& given : arguments.parameters) {
    if (std::ranges::count(options, given.first, &Workload::Option::name) != 0) continue;
    std::set<std::string> own;
    for (const Workload::Option& option : options) own.insert("--" + option.name);
    throw std::invalid_argument(fmt::format("{} takes no --{}{}{}", arguments.workload, given.first,
                                            own.empty() ? "" : "; its own options are ", fmt::join(own, ", ")));
  }
}

RunRequest run_request(ComputeSession& session, const WorkloadArguments& arguments) {
  refuse_foreign_options(arguments);
  return {.size = arguments.size,
          .seed = parse_count(arguments.seed, "--seed", 0, std::numeric_limits<std::uint64_t>::max()),
          .parameters = arguments.parameters,
          .run = session.run_options()};
}

nlohmann::ordered_json measurement_header(const Runtime& runtime, const std::string& command_line) {
  nlohmann::ordered_json header{{"schema", 1}, {"command", command_line}, {"version", YOKE_VERSION}};
  for (const Worker& worker : runtime.workers()) {
    header["hardware"][worker.is_device() ? worker.name : "cpu"] =
        worker.model + (worker.is_host_cpu ? " (the CPU)" : "");
    if (worker.is_device()) header["drivers"][worker.name] = worker.driver;
  }
  add_provenance(header, runtime.workers());
  return header;
}

std::vector<const Workload*> named_or_all(const std::string& name) {
  if (name == "chai") return {chai::workloads().begin(), chai::workloads().end()};
  if (!name.empty()) return {&find_workload(name)};
  std::vector<const Workload*> all(workloads().begin(), workloads().end());
  std::erase_if(all, [](const Workload* each) { return std::ranges::count(chai::workloads(), each) != 0; });
  return all;
}

}  // namespace yoke::cli
