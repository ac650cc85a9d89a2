// `yoke mix` runs the commands in a file together, on one runtime.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/cli/mix/mix_run.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

struct MixArguments {
  std::string jobs;
  std::optional<std::string> at_once;
  const Command* descriptor = nullptr;
};

// A line needs about RunOptions::working_bytes, and all of them together may have half the memory.
std::size_t usual_lines_at_once() {
  return std::clamp<std::size_t>(physical_memory_bytes() / 2 / RunOptions{}.working_bytes, 2, 16);
}

int mix_command(ComputeArguments compute, const MixArguments& given) {
  if (!run_alone(compute, "a mix does not spread")) return 0;
  const std::size_t at_once = given.at_once ? parse_count(*given.at_once, "--at-once", 1, 256) : usual_lines_at_once();
  ComputeSession session(compute);
  const MixPlan plan = plan_mix(read_jobs_file(given.jobs), *given.descriptor, compute);
  if (plan.lines.empty()) warn(fmt::format("{} has no commands", plan.name));
  // A file behind standard output is made private only while it is empty, so that is done before any line prints.
  if (plan.prints_secrets) formats::OutputFile("-", {.is_private = true}).commit();
  std::signal(SIGPIPE, SIG_IGN);  // A closed pipe then fails the line that writes to it, and no other.
  return run_mix(plan, session, compute, at_once);
}

}  // namespace

void add_mix_command(CommandSet& commands) {
  auto& given = commands.arguments<MixArguments>();
  Command& command =
      commands.add_computing(commands.top(), "mix", "Run the commands in a file together, on one runtime",
                             [&given](const auto& compute) { return mix_command(compute, given); });
  given.descriptor = &command;
  command.on_ranks = OnRanks::spread;  // All ranks start it, so that rank 0 can say that it works alone.
  command.runs_by_itself = true;
  command.input("JOBS", given.jobs, "A yoke command on each line; - for standard input").required();
  command.count("--at-once", given.at_once,
                "The most lines that run at a time (default 16, or fewer in little memory)");
  command.footer =
      "Lines are quoted as in a shell, with nothing expanded, and # starts a comment. A line that reads a file waits\n"
      "for an earlier line that writes it. A line may have its own --partitioner and --priority N; a higher one goes "
      "first.";
}

}  // namespace yoke::cli
