// A command's description of itself. The parser, the help, completion, the guards on files, the secrets that reports
// and messages leave out, and what ranks must agree on are all derived from it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "yoke/formats/io/output_file.hpp"

namespace yoke::cli {

/// Where a result goes, and how its descriptor says to open it. An optional output that was not asked for is empty.
struct OutputPath {
  std::string path{};
  formats::OutputOptions options{};

  bool empty() const { return path.empty(); }
  formats::OutputFile open() const { return formats::OutputFile(path, options); }
};

/// A value of a named input.
struct NamedValue {
  /// Splits the text at its first "=". Without one, the value is empty.
  explicit NamedValue(const std::string& text);

  /// Says whether the value is written as a number, with either decimal mark. No file is looked at.
  bool is_number() const;

  std::string name, value;
};

/// An option or a positional argument. A value or an output is secret until it is declared public.
struct Argument {
  enum class Kind : std::uint8_t { flag, value, input, output };
  enum class Repeats : std::uint8_t { last_counts, each_counts, joined_by_commas };
  using Paths = std::vector<std::string>;

  Argument& required() { return set(is_required, true); }
  /// Reports and messages may show the value; an output gets the usual permissions, and not 0600.
  Argument& is_public() {
    return public_if([] { return true; });
  }
  /// Makes it public if the condition holds once the command line has been parsed.
  Argument& public_if(std::function<bool()> condition) { return set(publicity, std::move(condition)); }
  /// Its default comes from this environment variable, and ranks may differ in it.
  Argument& from_variable(const std::string& name) { return set(variable, name); }
  /// Sets what the help shows after the option, such as N or SECONDS.
  Argument& shown_as(const std::string& name) { return set(value_name, name); }
  Argument& excludes(const Argument& other) {
    excluded.push_back(&other);
    return *this;
  }
  /// Lists words that it takes, which completion offers. An input takes them in place of a file.
  Argument& or_one_of(const std::vector<std::string>& words) { return set(choices, words); }
  /// Lets an input be a number in place of a file. The number is secret.
  Argument& or_number() { return set(takes_number, true); }
  /// Makes an input's values NAME=FILE or NAME=NUMBER. Those numbers are public.
  Argument& named() { return set(is_named, true); }
  /// Lets an option stand with no value, before another option or at the end, which sets `flag`.
  Argument& or_alone(bool& flag) { return set(stands_alone, &flag); }
  /// Makes a file standard input or output when the argument is absent and the condition holds.
  Argument& or_standard_stream(std::function<bool()> condition = [] { return true; }) {
    return set(defaults_to_stream, std::move(condition));
  }
  /// Makes it a directory. `list` returns the files in it that the command reads or writes.
  Argument& holds(std::function<Paths(const std::string& directory)> list) { return set(files_in, std::move(list)); }
  /// Makes it a file after all if the condition holds. The list of holds() then has that file, and those beside it.
  Argument& or_file_if(std::function<bool()> condition) { return set(is_one_file, std::move(condition)); }
  /// Lists the binary formats, such as ".npy", that an output can have. A name that promises another is refused.
  Argument& writes(const std::vector<std::string>& suffixes) { return set(formats, suffixes); }
  /// Lets an output have any name, since it holds the user's own bytes.
  Argument& writes_any_format() { return writes({"*"}); }
  /// Makes an output a key's file, which replaces no existing file unless `flag` is set.
  Argument& replaces_only_if(const bool& flag) { return set(force, &flag); }

  bool is_positional() const { return !names.starts_with('-'); }
  bool is_file() const { return kind == Kind::input || kind == Kind::output; }
  bool is_directory() const { return files_in && !(is_one_file && is_one_file()); }
  /// Says whether a value or an output is secret. It has no meaning for a flag or an input.
  bool is_secret() const { return !publicity || !publicity(); }
  /// Says whether reports and messages must leave out this value of it.
  bool hides(const std::string& text) const;
  /// Returns the first of its names: "-o", "--key" or "TABLE".
  std::string name() const { return names.substr(0, names.find(',')); }
  bool has_name(std::string_view wanted) const;
  /// Returns the paths as they were typed. Those of a named input come without their names, and each comes once.
  Paths given_paths() const;
  /// Returns the files that it names in this run, with "-" for a standard stream.
  Paths paths() const;

  Kind kind = Kind::value;
  std::string names{};  ///< These are such as "-o,--output". A positional argument has one, in capitals.
  std::string help{};
  std::function<void(const std::string&)> store{};  ///< It gets each value; for a flag, "true" or "false".
  OutputPath* output = nullptr;
  Repeats repeats = Repeats::last_counts;
  std::vector<std::string> given{};  ///< These are the values that count, once the command line is parsed.

  bool is_required = false, takes_number = false, is_named = false;
  std::string variable{}, value_name{};
  std::vector<std::string> choices{}, formats{};
  std::vector<const Argument*> excluded{};
  std::function<bool()> publicity{}, defaults_to_stream{}, is_one_file{};
  std::function<Paths(const std::string&)> files_in{};
  const bool* force = nullptr;
  bool* stands_alone = nullptr;

 private:
  template <class Field, class Value>
  Argument& set(Field& field, Value&& value) {
    field = std::forward<Value>(value);
    return *this;
  }
};

/// What a command does under mpirun or srun.
enum class OnRanks : std::uint8_t {
  first,   ///< Rank 0 runs it alone.
  each,    ///< Every rank runs it by itself.
  spread,  ///< The ranks share the work, unless an input is a pipe.
};

/// A command, or a group of them. The variables that its arguments are stored in must outlive it.
struct Command {
  Argument& flag(const std::string& names, bool& value, const std::string& text);
  /// Adds a secret value. `Value` is a std::string, an optional one, or a vector of them.
  template <class Value>
  Argument& option(const std::string& names, Value& value, const std::string& text) {
    return bind(add(Argument::Kind::value, names, text), value);
  }
  /// Adds a public value.
  template <class Value>
  Argument& setting(const std::string& names, Value& value, const std::string& text) {
    return option(names, value, text).is_public();
  }
  /// Adds a public whole number, which the action must parse.
  template <class Value>
  Argument& count(const std::string& names, Value& value, const std::string& text) {
    return setting(names, value, text).shown_as("N");
  }
  /// Adds a file that the command reads.
  template <class Value>
  Argument& input(const std::string& names, Value& value, const std::string& text) {
    return bind(add(Argument::Kind::input, names, text), value);
  }
  /// Adds a file that the command writes, which is secret until it is declared public.
  Argument& output(const std::string& names, OutputPath& value, const std::string& text);
  /// Adds such a file as -o, with standard output as its default.
  Argument& result(OutputPath& value, const std::string& text = "Write here, not to standard output");
  /// Adds an argument whose Argument::store the caller must set.
  Argument& add(Argument::Kind kind, const std::string& names, const std::string& text);

  /// Each of these three lookups returns null if there is no match.
  const Argument* argument(std::string_view wanted) const;
  const Argument* positional(std::size_t index) const;
  const Command* subcommand(std::string_view wanted) const;

  std::string name{};
  std::string help{};
  std::function<int()> action{};  ///< It returns the exit status. A command that only holds subcommands has none.
  std::string footer{};
  OnRanks on_ranks = OnRanks::first;
  bool saves_checkpoints = false;
  bool prints = false;          ///< Set this if the command writes text to standard output, beside its outputs.
  bool runs_by_itself = false;  ///< It starts runtimes or times the workers, so it cannot be a line of a mix.
  std::deque<Argument> arguments{};
  std::vector<Command*> subcommands{};
  /// If this is set, plugins are loaded before the words are parsed, and it then adds the arguments that they bring.
  std::function<void()> after_plugins{};

 private:
  template <class Value>
  static Argument& bind(Argument& argument, Value& value) {
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
      argument.repeats = Argument::Repeats::each_counts;
      argument.store = [&value](const std::string& text) { value.push_back(text); };
    } else {
      argument.store = [&value](const std::string& text) { value = text; };
    }
    return argument;
  }
};

}  // namespace yoke::cli
