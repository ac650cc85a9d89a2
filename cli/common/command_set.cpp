#include "yoke/cli/common/command_set.hpp"

#include <fmt/format.h>

#include "yoke/cli/common/file_guards.hpp"
#include "yoke/cli/common/output_claims.hpp"
#include "yoke/cli/common/parser.hpp"
#include "yoke/cli/common/rank_agreement.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/plugins.hpp"
#include "yoke/runtime/provenance.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

std::vector<std::string> plugin_workloads;

void add_plugin_workload(const Workload& workload) {
  register_workload(workload);
  plugin_workloads.push_back(workload.name());
}

void add_computing_options(Command& command, ComputeArguments& compute) {
  command.setting("--devices", compute.devices, "auto, or a list of cpu, opencl[:INDEX], cuda[:INDEX]")
      .or_one_of({"auto", "cpu", "opencl", "cuda"})
      .from_variable("YOKE_DEVICES");
  command.count("--cpus", compute.cpus, "The number of CPU workers (default: one for each allowed core)")
      .from_variable("YOKE_CPUS");
  command.setting("--partitioner", compute.partitioner, partitioner_choices() + "; ALPHA is the CPUs' share")
      .from_variable("YOKE_PARTITIONER");
  command.setting("--memory", compute.memory, "explicit (default) or unified").from_variable("YOKE_MEMORY");
  command.setting("--placement", compute.placement, "Where a worker's chunks lie: home (default) or interleaved")
      .from_variable("YOKE_PLACEMENT");
  command.input("--plugin", compute.plugins, "A shared library of partitioners or workloads; may be repeated")
      .from_variable("YOKE_PLUGIN");
  command.output("--report", compute.report, "Write a JSON report to this file")
      .is_public()
      .from_variable("YOKE_REPORT");
  command.output("--trace", compute.trace, "Write a timeline in Chrome's trace event format to this file")
      .is_public()
      .from_variable("YOKE_TRACE");
  command.output("--checkpoint", compute.checkpoint, "Save progress in this directory, and resume from it")
      .holds(Checkpoint::files_in)
      .shown_as("DIR")
      .from_variable("YOKE_CHECKPOINT");
  command.setting("--checkpoint-seconds", compute.checkpoint_seconds, "The time between saves (default 60)")
      .shown_as("SECONDS")
      .from_variable("YOKE_CHECKPOINT_SECONDS");
  command.setting("--verify", compute.verify, "Recompute with the reference: none (default), sample or all")
      .from_variable("YOKE_VERIFY");
  command.setting("--device-timeout", compute.device_timeout, "Seconds to wait for a silent device (default 600)")
      .shown_as("SECONDS")
      .from_variable("YOKE_DEVICE_TIMEOUT");
  command.flag("-q,--quiet", compute.quiet, "Print no summary and no progress").from_variable("YOKE_QUIET");
}

bool will_save_checkpoints(const Command& command) {
  return command.saves_checkpoints && !command.argument("--checkpoint")->paths().empty();
}

// Loads the plugins of a command whose options depend on them, which must happen before its words are parsed.
void declare_plugin_options(const CommandLine& line) {
  if (!line.command().after_plugins) return;
  std::vector<std::string> paths;
  for (const TypedWord& word : line.words()) {
    if (word.argument != nullptr && word.argument->has_name("--plugin")) paths.push_back(word.text);
  }
  if (paths.empty()) paths = from_environment::plugins();
  load_plugins(paths, add_plugin_workload);
  line.command().after_plugins();
}

}  // namespace

bool is_plugin_workload(const std::string& name) { return std::ranges::count(plugin_workloads, name) != 0; }

Failure current_failure() {
  try {
    throw;
  } catch (const std::invalid_argument& error) {
    return {error.what(), kBadInput};
  } catch (const std::bad_alloc&) {
    return {"out of memory"};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"something that is not a std::exception was thrown"};
  }
}

CommandSet::CommandSet() {
  commands_.push_back({"yoke", "yoke puts all of a job's CPU cores and accelerators on one batch of work."});
}

Command& CommandSet::add(Command& parent, const std::string& name, const std::string& help,
                         std::function<int()> action) {
  Command& command = commands_.emplace_back(Command{name, help, std::move(action)});
  parent.subcommands.push_back(&command);
  return command;
}

Command& CommandSet::add_computing(Command& parent, const std::string& name, const std::string& help,
                                   std::function<int(const ComputeArguments&)> action,
                                   const ComputeArguments& defaults) {
  auto& compute = arguments<ComputeArguments>();
  compute = defaults;
  Command& command = add(parent, name, help, [this, &compute, action = std::move(action)] {
    ComputeArguments now = compute;
    static_cast<Invocation&>(now) = invocation_;
    now.plugin_policies = load_plugins(now.plugins, add_plugin_workload);
    return action(now);
  });
  add_computing_options(command, compute);
  return command;
}

int CommandSet::run_chosen(const CommandLine& line, const Ranks& ranks) {
  const Command& command = line.command();
  if (command.on_ranks != OnRanks::each) require_same_command(ranks, line.path(), command);
  if (command.on_ranks == OnRanks::spread) {
    if (ranks.rank() != 0) silence_warnings();
    invocation_.ranks = ranks;
    if (reads_a_pipe(ranks, command) && !run_alone(invocation_, "only it can read a pipe")) return 0;
  }
  const bool writes = ranks.rank() == 0 || command.on_ranks == OnRanks::each;
  if (!writes && command.on_ranks == OnRanks::first) return 0;

  if (writes) check_files(command);
  std::optional<OutputClaims> claims;
  if (ranks.size() == 1 || command.on_ranks == OnRanks::each) invocation_.task = task_;
  if (invocation_.task) claims.emplace(command, *invocation_.task);
  prepare_outputs(command);
  require_same_inputs(invocation_.ranks, command);
  invocation_.command_line = line.recordable();
  record_command(invocation_.command_line);
  return command.action();
}

int CommandSet::run(const std::vector<std::string>& words) {
  std::exception_ptr parse_error;
  try {
    declare_plugin_options(CommandLine(top(), words));
  } catch (...) {
    parse_error = std::current_exception();
  }
  const CommandLine line(top(), words);
  // MPI ends after the message is out, since a launcher kills every rank as soon as one has left with an error.
  Ranks ranks;
  try {
    // Parsing comes before MPI starts, so that a signal meanwhile ends the command as it would later.
    std::optional<std::string> help;
    try {
      if (parse_error) std::rethrow_exception(parse_error);
      help = parse_arguments(top(), line);
      if (!help && will_save_checkpoints(line.command())) invocation_.stop_signals = &stop_signals_.emplace();
    } catch (const std::invalid_argument&) {
      parse_error = std::current_exception();
    }
    ranks = Ranks::world();
    if (stop_signals_ && ranks.rank() != 0) stop_signals_->wait_for_first_rank();
    int status = 0;
    ranks.together([&] {
      if (parse_error) std::rethrow_exception(parse_error);
      if (help && ranks.rank() == 0) print(*help);
      if (!help) status = run_chosen(line, ranks);
    });
    return status;
  } catch (...) {
    const Failure failure = current_failure();
    if (ranks.rank() == 0) std::fputs(fmt::format("yoke: {}\n", line.without_secrets(failure.message)).c_str(), stderr);
    return failure.status;
  }
}

}  // namespace yoke::cli
