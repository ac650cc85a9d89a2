// `yoke sweep-merge` joins the parts that `yoke sweep --part` wrote.
#include "yoke/cli/common/command_set.hpp"
#include "yoke/cli/common/sweep_files.hpp"
#include "yoke/study/sweep/parts.hpp"

namespace yoke::cli {
namespace {

struct SweepMergeArguments {
  std::vector<std::string> parts;
  OutputPath directory;
};

int sweep_merge_command(const SweepMergeArguments& given) {
  const study::SweepResult result = study::merge_parts(given.parts, warn);
  study::SweepFiles files(given.directory.path);
  files.write(result);
  return conclude_sweep(result, files.summary(result));
}

}  // namespace

void add_sweep_merge_command(CommandSet& commands) {
  auto& given = commands.arguments<SweepMergeArguments>();
  Command& command = commands.add(commands.top(), "sweep-merge", "Join the parts of a sweep into its three files",
                                  [&given] { return sweep_merge_command(given); });
  command.input("PART", given.parts, "What sweep --part wrote, or the directory that holds them").required();
  add_sweep_directory(command, given.directory).required();
}

}  // namespace yoke::cli
