#include "yoke/cli/common/command_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "yoke/formats/io/line_reader.hpp"
#include "yoke/runtime/provenance.hpp"

namespace yoke::cli {
namespace {

using WordRole = TypedWord::Role;

bool is_digit_at(const std::string& word, std::size_t place) {
  return place < word.size() && word[place] >= '0' && word[place] <= '9';
}

bool is_negative_without_zero(const std::string& word) {
  return (word.starts_with("-.") || word.starts_with("-,")) && is_digit_at(word, 2);
}

bool is_secret_word(const TypedWord& word) { return word.role == WordRole::value && word.argument->hides(word.text); }

// Names the shell variable that stands for a secret value in a recorded command: "--exponent" gives EXPONENT.
std::string variable_for(const Argument& option) {
  const std::size_t last_name = option.names.rfind(',') + 1;
  std::string name = option.names.substr(option.names.find_first_not_of('-', last_name));
  for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  return name;
}

void replace_everywhere(std::string& text, const std::string& old, std::string_view with) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
}

}  // namespace

CommandLine::CommandLine(const Command& top, const std::vector<std::string>& words) : command_(&top), path_(top.name) {
  for (const std::string& word : words) {
    if (awaited_ != nullptr && awaited_->stands_alone != nullptr && is_option(word)) awaited_ = nullptr;
    if (awaited_ != nullptr) {
      words_.back() = {WordRole::option, "", words_.back().text};
      words_.push_back({WordRole::value, "", word, std::exchange(awaited_, nullptr)});
    } else if (is_option(word)) {
      take_option(word);
    } else if (const Command* inner = command_->subcommand(word)) {
      command_ = inner;
      path_.append(" ").append(word);
      words_.push_back({WordRole::command, "", word});
    } else {
      const Argument* positional = command_->positional(positionals_++);
      words_.push_back({positional != nullptr ? WordRole::value : WordRole::unknown, "", word, positional});
    }
  }
}

bool CommandLine::is_option(const std::string& word) const {
  return !options_ended_ && word.size() > 1 && word[0] == '-' && !is_digit_at(word, 1) &&
         !is_negative_without_zero(word);
}

void CommandLine::take_option(const std::string& word) {
  options_ended_ = word == "--";
  const Argument* option = nullptr;
  std::size_t value_at = 0;
  if (word.starts_with("--")) {
    const std::size_t equals = std::min(word.find('='), word.size());
    option = command_->argument(word.substr(0, equals));
    value_at = equals + 1;
  } else {
    // In a run of letters, such as -qo, the first that takes a value takes the rest.
    for (value_at = 1; value_at < word.size();) {
      option = command_->argument(std::string{'-', word[value_at++]});
      if (option == nullptr || option->kind != Argument::Kind::flag) break;
    }
  }
  if (option != nullptr && option->kind != Argument::Kind::flag && (value_at < word.size() || word.ends_with('='))) {
    words_.push_back({WordRole::value, word.substr(0, value_at), word.substr(value_at), option});
    return;
  }
  if (option != nullptr && option->stands_alone != nullptr) {
    words_.push_back({WordRole::lone_option, "", word, option});  // It is that until a value follows.
  } else {
    words_.push_back({option != nullptr || options_ended_ ? WordRole::option : WordRole::unknown, "", word});
  }
  if (option != nullptr && option->kind != Argument::Kind::flag) awaited_ = option;
}

std::vector<std::string> CommandLine::for_parser() const {
  std::vector<std::string> all;
  for (const TypedWord& word : words_) {
    if (word.role == WordRole::lone_option) continue;
    // An unset shell variable leaves a word such as --output=, and the parser would take the next word for its value.
    const bool is_empty_value = !word.prefix.empty() && word.text.empty();
    if (is_empty_value) all.push_back(word.prefix.substr(0, word.prefix.size() - 1));
    all.push_back(is_empty_value ? "" : word.prefix + word.text);
    if (word.role == WordRole::value && word.argument->takes_number && is_negative_without_zero(word.text))
      all.back().insert(1, 1, '0');
  }
  return all;
}

std::string CommandLine::recordable() const {
  std::string text = "yoke";
  std::size_t numbers = 0;
  for (const TypedWord& word : words_) {
    if (!is_secret_word(word)) {
      text.append(" ").append(shell_word(word.prefix + word.text));
      continue;
    }
    if (!word.prefix.empty()) text.append(" ").append(word.prefix.substr(0, word.prefix.find('=')));
    text += fmt::format(" \"${{{}:?}}\"", word.argument->takes_number ? fmt::format("NUMBER{}", ++numbers)
                                                                      : variable_for(*word.argument));
  }
  return text;
}

std::string CommandLine::without_secrets(std::string message) const {
  for (const TypedWord& word : words_) {
    // An option that lacks its value takes the next word, which may be a secret option with its own.
    const Argument* swallowed =
        word.role == WordRole::value ? command_->argument(word.text.substr(0, word.text.find('='))) : nullptr;
    const bool holds_secret =
        swallowed != nullptr && swallowed->kind == Argument::Kind::value && swallowed->is_secret();
    if (word.text.empty() || !(is_secret_word(word) || holds_secret)) continue;
    for (const std::string& quoted : {fmt::format("'{}'", word.text), formats::quote(word.text)})
      replace_everywhere(message, quoted, "(not shown)");
    if (message.starts_with(word.text + ':'))
      message.replace(0, word.text.size(),
                      fmt::format("{} (not shown) is taken for a file's name", word.argument->name()));
  }
  return message;
}

std::string CommandLine::describe_unknown_words() const {
  const bool has_secrets = std::ranges::any_of(command_->arguments, [](const Argument& each) {
    return each.takes_number || (each.kind == Argument::Kind::value && each.is_secret());
  });
  std::vector<std::string> shown;
  for (const TypedWord& word : words_) {
    if (word.role != WordRole::unknown) continue;
    std::error_code ignored;
    const std::size_t name_end = word.text.find_first_not_of("-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (!has_secrets || std::filesystem::exists(word.text, ignored)) {
      shown.push_back(formats::quote(word.text));
    } else if (word.text.starts_with('-') && name_end > 1) {
      shown.push_back(formats::quote(word.text.substr(0, name_end)));
    } else {
      shown.emplace_back("a value (not shown)");
    }
  }
  return fmt::to_string(fmt::join(shown, ", "));
}

}  // namespace yoke::cli
