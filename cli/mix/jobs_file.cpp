#include "yoke/cli/mix/jobs_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "yoke/formats/io/line_reader.hpp"

namespace yoke::cli {
namespace {

constexpr std::string_view kShellBlanks = " \t";
constexpr std::string_view kByteOrderMark = "\uFEFF";

// Word processors and web pages put these in place of quotes, hyphens and spaces. The single bytes are Windows-1252's,
// with which no character of UTF-8 starts.
constexpr std::array<std::string_view, 10> kCurlyQuotes{"\u2018", "\u2019", "\u201C", "\u201D", "\u201E",
                                                        "\u00AB", "\x91",   "\x92",   "\x93",   "\x94"};
constexpr std::array<std::string_view, 6> kLongDashes{"\u2011", "\u2013", "\u2014", "\u2212", "\x96", "\x97"};
constexpr std::array<std::string_view, 7> kOddSpaces{"\u00A0", "\u2009", "\u200B",      "\u202F",
                                                     "\u2028", "\u3000", kByteOrderMark};

template <class Prefixes>
bool starts_with_one_of(std::string_view text, const Prefixes& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

/// Gathers the words of one command, from one line or from several.
class WordSplitter {
 public:
  /// Returns true if the command goes on in the next line. Throws std::invalid_argument with the cause.
  bool add_line(std::string_view text) {
    while (!text.empty() && (word_ || text[0] != '#')) {
      if (text[0] == '\\' && text.find_first_not_of(kShellBlanks, 1) == std::string_view::npos) return true;
      text.remove_prefix(take_next(text));
    }
    end_word();
    return false;
  }

  std::vector<std::string> take_words() { return std::exchange(words_, {}); }

 private:
  // Each of these three returns the number of bytes that it has taken.
  std::size_t take_next(std::string_view text) {
    if (kShellBlanks.find(text[0]) != std::string_view::npos) {
      end_word();
      return 1;
    }
    if (text[0] == '\'' || text[0] == '"') return take_quoted(text);
    if (text[0] == '\\') return take_escaped(text);
    check_unquoted(text);
    word().push_back(text[0]);
    return 1;
  }

  std::size_t take_quoted(std::string_view text) {
    constexpr std::string_view kEscapedInQuotes = "\"\\$`";
    std::string& whole = word();
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (text[at] == text[0]) return at + 1;
      if (text[0] == '"' && text[at] == '\\' && text.find_first_of(kEscapedInQuotes, at + 1) == at + 1) ++at;
      whole.push_back(text[at]);
    }
    throw std::invalid_argument(fmt::format("a {} is not closed on this line", text[0]));
  }

  // A shell would drop the backslash of out\a.txt, and so write a file that no one meant.
  std::size_t take_escaped(std::string_view text) {
    if (std::isalnum(static_cast<unsigned char>(text[1])) != 0)
      throw std::invalid_argument(
          "a backslash stands before a letter or a digit; write / in a path, or quote the word");
    word().push_back(text[1]);
    return 2;
  }

  void check_unquoted(std::string_view text) const {
    const bool starts_word = !word_ || word_->ends_with('=');
    if (std::string_view("|&;<>").find(text[0]) != std::string_view::npos) {
      throw std::invalid_argument(fmt::format(
          "no shell reads this file, so {} has no meaning; give each command a line and its result -o FILE, or quote "
          "the word",
          text[0]));
    }
    if (starts_word && starts_with_one_of(text, kCurlyQuotes))
      throw std::invalid_argument("it has a curly quote; write ' or \" in its place");
    if (!word_ && starts_with_one_of(text, kLongDashes))
      throw std::invalid_argument("it has a long dash; write - or -- in its place");
    if (starts_with_one_of(text, kOddSpaces) || (!word_ && text[0] == '\xA0'))
      throw std::invalid_argument("it has a non-breaking or invisible space; write a plain one, or quote the word");
    if (std::iscntrl(static_cast<unsigned char>(text[0])) != 0)
      throw std::invalid_argument(fmt::format("it has the control character {:#04x}", static_cast<int>(text[0])));
  }

  std::string& word() { return word_ ? *word_ : word_.emplace(); }

  void end_word() {
    if (word_) words_.push_back(std::move(*word_));
    word_.reset();
  }

  std::vector<std::string> words_;
  std::optional<std::string> word_;  // A pair of quotes makes an empty word, which is not the same as none.
};

}  // namespace

JobsFile read_jobs_file(const std::string& path) {
  formats::LineReader reader(path);
  JobsFile file{reader.name(), {}};
  WordSplitter splitter;
  std::size_t first_line = 0;
  std::size_t bytes = 0;
  bool is_continued = false;
  for (std::string_view text; reader.next(text);) {
    if (!is_continued) {
      first_line = reader.line_number();
      bytes = 0;
    }
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());  // Files were joined.
    bytes += text.size();
    try {
      if (bytes > kLongestMixCommand)
        throw std::invalid_argument(fmt::format("the command is too long; the limit is {} bytes", kLongestMixCommand));
      is_continued = splitter.add_line(text);
    } catch (const std::invalid_argument& error) {
      throw formats::input_error(file.name, reader.line_number(), error.what());
    }
    std::vector<std::string> words = is_continued ? std::vector<std::string>{} : splitter.take_words();
    if (words.empty()) continue;
    if (words[0] == "yoke" || words[0].ends_with("/yoke")) words.erase(words.begin());
    if (file.lines.size() == kMostMixCommands)
      throw formats::input_error(file.name, first_line, fmt::format("a mix has at most {} commands", kMostMixCommands));
    file.lines.push_back({first_line, std::move(words)});
  }
  if (is_continued)
    throw formats::input_error(file.name, reader.line_number(), "the file ends after a backslash, within a command");
  return file;
}

}  // namespace yoke::cli
