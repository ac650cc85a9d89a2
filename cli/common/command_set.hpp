// The tree of commands, and what happens between the command line and a command's action.
#pragma once

#include <memory>

#include "yoke/cli/common/command_line.hpp"
#include "yoke/cli/common/session.hpp"
#include "yoke/cli/common/stop_signals.hpp"
#include "yoke/runtime/common/launcher.hpp"

namespace yoke::cli {

/// These are the exit statuses of a failed run, and of bad arguments or input.
inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;

/// Why a command failed, and the exit status for that.
struct Failure {
  std::string message;
  int status = kFailed;
};

/// Describes the exception that is being handled. Call it in a catch block.
Failure current_failure();

/// Returns true if a plugin has added the workload of this name.
bool is_plugin_workload(const std::string& name);

/// Owns every command's descriptor and arguments, and runs the command that a command line names.
class CommandSet {
 public:
  CommandSet();

  Command& top() { return commands_.front(); }
  /// This is what the next action is given. run() fills it in.
  Invocation& invocation() { return invocation_; }

  /// Returns a new place for a command's arguments, which lasts as long as the set.
  template <class Arguments>
  Arguments& arguments() {
    auto kept = std::make_shared<Arguments>();
    kept_.push_back(kept);
    return *kept;
  }

  /// Adds a command that only holds subcommands, such as "paillier".
  Command& add_group(const std::string& name, const std::string& help) { return add(top(), name, help, {}); }
  /// Adds a command whose `action` returns the exit status. If that throws, the status is kBadInput for a
  /// std::invalid_argument, and otherwise kFailed.
  Command& add(Command& parent, const std::string& name, const std::string& help, std::function<int()> action);
  /// Adds a command that also has the options of ComputeArguments. Plugins are loaded before its action runs.
  Command& add_computing(Command& parent, const std::string& name, const std::string& help,
                         std::function<int(const ComputeArguments&)> action, const ComputeArguments& defaults = {});

  /// Parses the words, applies the chosen command's guards, and runs it on the ranks that it is for. Prints any error,
  /// and returns the exit status.
  int run(const std::vector<std::string>& words);

 private:
  int run_chosen(const CommandLine& line, const Ranks& ranks);

  std::deque<Command> commands_;
  std::vector<std::shared_ptr<void>> kept_;
  std::optional<StopSignals> stop_signals_;  // It must outlast MPI's end, where ranks wait for each other.
  std::optional<LauncherTask> task_ = launcher_task();
  Invocation invocation_;
};

/// Adds all of yoke's commands. main.cpp defines it.
void add_commands(CommandSet& commands);

}  // namespace yoke::cli
