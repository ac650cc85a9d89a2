#include "yoke/cli/common/completion.hpp"

#include <fmt/format.h>

#include <regex>
#include <sstream>

#include "yoke/cli/common/command_line.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

/// The completions that fit at one place in a command line.
struct Offer {
  std::vector<std::pair<std::string, std::string>> words{};  // Each word comes with its description.
  bool files = false;

  void add(const std::string& word, const std::string& description = "") {
    if (std::ranges::count(words, word, &decltype(words)::value_type::first) == 0)
      words.emplace_back(word, description);
  }

  // Adds the first capture of every match of the pattern.
  void add_matches(const std::string& text, const char* pattern) {
    const std::regex expression(pattern);
    for (std::sregex_iterator match(text.begin(), text.end(), expression), end; match != end; ++match) add((*match)[1]);
  }
};

// A help text such as "Where it lies: home (default), near or far" gives its option's values. Prose such as
// "distances, counts, or a picture" does not.
Offer values_in_help(const std::string& help) {
  const std::string plain = std::regex_replace(help, std::regex(R"( \([^)]*\))"), "");
  const std::regex list(R"((?:^|: )((?:[-a-z0-9]+, )*[-a-z0-9]+(?:,? or (?!an? |the )[-a-z0-9]+|, \.\.\.)))");
  std::smatch found;
  if (!std::regex_search(plain, found, list)) return {};
  Offer offer;
  offer.add_matches(found[1], R"((?:^| )(?!or )([-a-z0-9]+))");
  return offer;
}

Offer values_of(const Command& command, const Argument& argument) {
  Offer offer{.files = argument.is_file()};
  if (argument.has_name("WORKLOAD")) {
    for (const Workload* workload : workloads()) offer.add(workload->name(), workload->description());
    if (command.name == "bench") offer.add("chai", "Chai's fourteen");
  } else if (argument.has_name("--partitioner")) {
    offer.add_matches(partitioner_choices(), R"((?:^|, )([-\w]+))");
  } else if (argument.choices.empty() && !argument.is_file()) {
    return values_in_help(argument.help);
  }
  for (const std::string& word : argument.choices) offer.add(word);
  return offer;
}

// Offers values for the part of `typed` that begins at `start`, or in a list for the part after the last comma.
Offer offer_values(const Command& command, const Argument& option, const std::string& typed, std::size_t start) {
  const bool is_list = option.has_name("--devices") || option.has_name("--boundary") ||
                       option.repeats == Argument::Repeats::joined_by_commas;
  if (const std::size_t comma = typed.rfind(','); is_list && comma != std::string::npos) start = comma + 1;
  Offer offer = values_of(command, option);
  for (auto& entry : offer.words) entry.first.insert(0, typed, 0, start);
  return offer;
}

Offer offer_options(const CommandLine& line) {
  Offer offer;
  for (const char* name : {"--help", "-h"}) offer.add(name, "Print the help");
  if (line.path() == "yoke") offer.add("--version", "Print the version");
  for (const Argument& argument : line.command().arguments) {
    std::istringstream names(argument.is_positional() ? "" : argument.names);
    for (std::string name; std::getline(names, name, ',');) offer.add(name, argument.help);
  }
  return offer;
}

Offer offer_for(const CommandLine& line, const std::string& typed) {
  const Command& command = line.command();
  if (line.awaited() != nullptr && (line.awaited()->stands_alone == nullptr || !typed.starts_with('-')))
    return offer_values(command, *line.awaited(), typed, 0);
  if (line.is_option(typed == "-" ? "--" : typed)) {
    const std::size_t equals = typed.find('=');
    if (equals == std::string::npos) return offer_options(line);
    const Argument* option = command.argument(typed.substr(0, equals));
    if (option == nullptr || option->kind == Argument::Kind::flag) return {};
    return offer_values(command, *option, typed, equals + 1);
  }
  Offer offer;
  for (const Command* inner : command.subcommands) offer.add(inner->name, inner->help);
  if (!offer.words.empty()) return offer;
  return line.next_positional() != nullptr ? values_of(command, *line.next_positional()) : offer_options(line);
}

}  // namespace

std::string complete_words(const Command& top, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const Offer offer = offer_for(CommandLine(top, {words.begin(), words.end() - 1}), words.back());

  std::string answer = offer.files ? "files\n" : "words\n";
  for (const auto& [word, description] : offer.words) {
    if (word.starts_with(words.back()))
      answer += fmt::format("{}\t{}\n", word, description.substr(0, description.find('\n')));
  }
  return answer;
}

}  // namespace yoke::cli
