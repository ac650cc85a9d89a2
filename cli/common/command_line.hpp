// Matches the words of a command line to the descriptors, and gives their text with no secrets in it.
#pragma once

#include "yoke/cli/common/descriptor.hpp"

namespace yoke::cli {

/// One word as it was typed, and the part that it plays in the command.
struct TypedWord {
  enum class Role : std::uint8_t { command, option, lone_option, value, unknown };

  Role role = Role::unknown;
  std::string prefix{};  ///< This is "--key=" or "-o" where a value is joined to its option.
  std::string text{};
  const Argument* argument = nullptr;  ///< This takes the value, or is the option that stands alone.
};

/// Follows words through the tree of commands. It needs no parser, so it serves for lines that are wrong or unfinished.
class CommandLine {
 public:
  /// `words` leave out the program's name.
  CommandLine(const Command& top, const std::vector<std::string>& words);

  /// Returns the innermost command that the words name.
  const Command& command() const { return *command_; }
  /// Returns that command's full name, such as "yoke rsa sign".
  const std::string& path() const { return path_; }
  const std::vector<TypedWord>& words() const { return words_; }
  /// Returns the option whose value would come next, or null.
  const Argument* awaited() const { return awaited_; }
  const Argument* next_positional() const { return command_->positional(positionals_); }
  bool is_option(const std::string& word) const;

  /// Returns the words as the parser needs them, which is without options that stand alone. A number such as -.5 gets a
  /// zero, or it would be taken for an option.
  std::vector<std::string> for_parser() const;

  /// Returns the line as reports record it: quoted for bash, with a variable such as "${EXPONENT:?}" for each secret.
  std::string recordable() const;
  /// Returns the message without any secret value that it quotes or starts with.
  std::string without_secrets(std::string message) const;
  /// Names the words that no argument takes, as far as they cannot be secret. The text is empty if there are none.
  std::string describe_unknown_words() const;

 private:
  void take_option(const std::string& word);

  const Command* command_;
  std::string path_;
  std::vector<TypedWord> words_;
  const Argument* awaited_ = nullptr;
  std::size_t positionals_ = 0;
  bool options_ended_ = false;
};

}  // namespace yoke::cli
