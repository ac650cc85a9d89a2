#include "yoke/cli/common/parser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "yoke/formats/io/line_reader.hpp"

namespace yoke::cli {
namespace {

CLI::Option* declare_argument(CLI::App& app, Argument& argument) {
  const auto keep = [&argument](const std::string& text) {
    argument.given.push_back(text);
    argument.store(text);
  };
  if (argument.kind == Argument::Kind::flag) {
    return app.add_flag_function(
        argument.names, [keep](std::int64_t count) { keep(count > 0 ? "true" : "false"); }, argument.help);
  }
  CLI::Option* option = nullptr;
  if (argument.repeats == Argument::Repeats::each_counts) {
    const auto keep_all = [keep](const std::vector<std::string>& texts) { std::ranges::for_each(texts, keep); };
    option = app.add_option_function<std::vector<std::string>>(argument.names, keep_all, argument.help);
    option->allow_extra_args(argument.is_positional())->take_all();
  } else {
    option = app.add_option_function<std::string>(argument.names, keep, argument.help);
    argument.repeats == Argument::Repeats::joined_by_commas ? option->join(',') : option->take_last();
  }
  return option->type_name(argument.is_positional() ? "" : argument.value_name);
}

// Only the chosen command gets its arguments, since CLI11 would apply the environment to the others too.
void declare_command(CLI::App& app, Command& command, const Command& chosen) {  // NOLINT(misc-no-recursion): two deep
  app.footer(command.footer);
  for (Command* inner : command.subcommands)
    declare_command(*app.add_subcommand(inner->name, inner->help), *inner, chosen);
  if (&command != &chosen) return;
  for (Argument& argument : command.arguments) {
    CLI::Option* option = declare_argument(app, argument)->required(argument.is_required)->envname(argument.variable);
    for (const Argument* other : argument.excluded) option->excludes(app.get_option(other->name()));
  }
}

// CLI11 quotes the words that it does not expect, and those may be secret.
std::string parse_failure(const CommandLine& line, const CLI::ParseError& error) {
  const auto unknown = std::ranges::find(line.words(), TypedWord::Role::unknown, &TypedWord::role);
  const bool is_extra = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
  if (unknown == line.words().end())
    return fmt::format("{}; see {} --help", is_extra ? "there are too many arguments" : error.what(), line.path());
  if (line.command().subcommands.empty() || unknown->text.starts_with('-'))
    return fmt::format("not expected: {}; see {} --help", line.describe_unknown_words(), line.path());
  std::vector<std::string> names;
  for (const Command* inner : line.command().subcommands) names.push_back(inner->name);
  return fmt::format("{} has no command {}; choose from {}", line.path(), formats::quote(unknown->text),
                     fmt::join(names, ", "));
}

}  // namespace

std::optional<std::string> parse_arguments(Command& top, const CommandLine& line) {
  CLI::App app(top.help, top.name);
  app.set_version_flag("--version", "yoke " YOKE_VERSION);
  app.require_subcommand(0, 1);
  declare_command(app, top, line.command());
  std::vector<std::string> words = line.for_parser();
  std::ranges::reverse(words);  // CLI11 takes the words from the back.
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return text.str();
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(parse_failure(line, error));
  }
  for (const TypedWord& word : line.words()) {
    if (word.role == TypedWord::Role::lone_option) *word.argument->stands_alone = true;
  }
  if (line.command().action) return std::nullopt;
  const std::string help = app.help();  // If a group of commands was named, this is its help.
  throw std::invalid_argument("name a command\n" + help.substr(0, help.find_last_not_of('\n') + 1));
}

}  // namespace yoke::cli
