// Checks every line of a mix before any runs, and orders the lines by the files that they share.
#pragma once

#include "yoke/cli/common/session.hpp"
#include "yoke/cli/mix/jobs_file.hpp"

namespace yoke::cli {

struct PlannedLine {
  std::size_t number = 0;
  std::vector<std::string> words{};
  int priority = 0;                       ///< its own, or that of a line that waits for it if that is higher
  std::vector<std::size_t> waits_for{};   ///< the places in the plan of earlier lines, each once
  std::vector<std::size_t> reads_from{};  ///< those of them that write its inputs, and so must succeed
  std::vector<std::string> inputs{};      ///< the paths that it reads
  bool prints = false;                    ///< as Command::prints
  bool streams = false;                   ///< It writes a result to standard output or standard error.
};

struct MixPlan {
  std::string name;  ///< the JOBS file's, for messages
  std::vector<PlannedLine> lines{};
  bool prints_secrets = false;  ///< Some line writes a secret result to standard output.
};

/// Orders the lines so that every file ends as it would if they ran in turn. `mix` is the parsed descriptor of `yoke
/// mix`, whose own files no line may replace. Throws std::invalid_argument with the file, the line and the cause.
MixPlan plan_mix(JobsFile file, const Command& mix, const ComputeArguments& options);

}  // namespace yoke::cli
