// One line of a mix, parsed and guarded by its command's descriptor.
#pragma once

#include "yoke/cli/common/command_set.hpp"

namespace yoke::cli {

/// Descriptors store their arguments, so each line has a CommandSet of its own. That takes about a megabyte, so a line
/// is parsed once to check it, and again when its turn comes.
class LineCommand {
 public:
  /// `mix` holds the options of `yoke mix` itself, and must outlive this.
  LineCommand(const std::vector<std::string>& words, const ComputeArguments& mix);
  LineCommand(const LineCommand&) = delete;
  LineCommand& operator=(const LineCommand&) = delete;

  /// Parses the words and guards the line's files. Call it once, before the members below. Throws
  /// std::invalid_argument, also for a command or an option that has no meaning in a mix.
  void parse();

  const Command& command() const { return line_.command(); }
  int priority() const;
  /// Says whether the line or the mix has --quiet.
  bool is_quiet() const;
  /// Runs the command on the line's runtime, and returns its exit status. Throws what the command throws.
  int run(MixLine& share);

  /// This gives the line's text, and its messages, with no secrets in them. It may be used before parse().
  const CommandLine& text() const { return line_; }

 private:
  Command& declare_commands();
  void adapt(Command& command);

  const ComputeArguments& mix_;
  std::string priority_ = "0";
  CommandSet commands_;
  CommandLine line_;
};

}  // namespace yoke::cli
