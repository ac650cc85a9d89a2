#include "yoke/cli/mix/line_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "yoke/cli/common/file_guards.hpp"
#include "yoke/cli/common/output_claims.hpp"
#include "yoke/cli/common/parser.hpp"
#include "yoke/partitioners/parse_number.hpp"
#include "yoke/partitioners/registry.hpp"

namespace yoke::cli {

LineCommand::LineCommand(const std::vector<std::string>& words, const ComputeArguments& mix)
    : mix_(mix), line_(declare_commands(), words) {}

Command& LineCommand::declare_commands() {
  add_commands(commands_);
  for (Command* command : commands_.top().subcommands) {
    adapt(*command);
    for (Command* inner : command->subcommands) adapt(*inner);
  }
  return commands_.top();
}

// An option that has an environment variable says how a process runs. The mix has read those variables itself.
void LineCommand::adapt(Command& command) {
  if (!command.action) return;
  for (Argument& argument : command.arguments) {
    if (std::exchange(argument.variable, "").empty()) continue;
    if (argument.has_name("--partitioner")) {
      argument.store(mix_.partitioner);
    } else if (argument.has_name("--quiet")) {
      argument.store(mix_.quiet ? "true" : "false");
    } else {
      argument.store = [&argument](const std::string& /*value*/) {
        throw std::invalid_argument(
            fmt::format("{} is for all the lines together, so give it to yoke mix itself", argument.name()));
      };
    }
  }
  command.count("--priority", priority_, "A higher one goes first");
}

void LineCommand::parse() {
  if (!command().action) {
    // The words are not shown, since after a forgotten backslash they may be the secret end of the line before.
    std::vector<std::string> names;
    for (const Command* inner : command().subcommands) {
      if (!inner->runs_by_itself) names.push_back(inner->name);
    }
    throw std::invalid_argument(
        fmt::format("it names no command of {}; choose from {}", line_.path(), fmt::join(names, ", ")));
  }
  if (command().runs_by_itself)
    throw std::invalid_argument(fmt::format("{} needs the workers to itself, so it cannot be mixed", line_.path()));
  if (parse_arguments(commands_.top(), line_)) throw std::invalid_argument("a line cannot ask for --help or --version");
  priority();
  // It may call Runtime::measure, which would steer and count the other lines' jobs too.
  if (const Argument* workload = command().argument("WORKLOAD");
      workload != nullptr && std::ranges::any_of(workload->given, is_plugin_workload)) {
    throw std::invalid_argument("a plugin's workload needs the workers to itself, so it cannot be mixed");
  }
  if (const Argument* partitioner = command().argument("--partitioner")) {
    for (const std::string& name : partitioner->given) make_partitioner(name);
  }
  check_files(command());
  prepare_outputs(command());
}

int LineCommand::priority() const {
  if (const std::optional<int> value = parse_number<int>(priority_)) return *value;
  throw std::invalid_argument("--priority must be a whole number of 32 bits, such as 10 or -1");
}

bool LineCommand::is_quiet() const {
  const Argument* quiet = command().argument("--quiet");
  return quiet != nullptr && !quiet->given.empty() ? quiet->given.back() == "true" : mix_.quiet;
}

int LineCommand::run(MixLine& share) {
  std::optional<OutputClaims> claims;
  if (mix_.task) claims.emplace(command(), *mix_.task);
  commands_.invocation() = {.command_line = line_.recordable(), .mix_line = &share};
  return command().action();
}

}  // namespace yoke::cli
