#include "yoke/runtime/detail/compiler_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "yoke/runtime/detail/kernel_maths.hpp"
#include "yoke/runtime/detail/source_text.hpp"

namespace yoke::detail {
namespace {

constexpr std::string_view kPartPrefix = "yoke_part_";
constexpr std::string_view kHiddenFile = "<yoke>";

std::string_view without_outer_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

/// Reads a line from the left. Each call passes any blanks first, and takes nothing more if it fails.
struct LineCursor {
  std::string_view rest;

  bool take(std::string_view word) {
    rest = without_outer_blanks(rest);
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  std::optional<std::size_t> take_number() {
    rest = without_outer_blanks(rest);
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc()) return std::nullopt;
    rest.remove_prefix(end - rest.data());
    return number;
  }

  std::optional<std::string> take_quoted() {
    if (!take("\"")) return std::nullopt;
    std::string text;
    for (std::size_t i = 0; i < rest.size() && rest[i] != '"'; ++i) {
      if (rest[i] == '\\' && i + 1 < rest.size()) ++i;
      text += rest[i];
    }
    return text;
  }
};

// Returns a line, and under it a mark at the column unless that is 0. Of a long line it shows the part round the
// column.
std::string excerpt_of_line(std::string_view line, std::size_t number, std::size_t column) {
  constexpr std::size_t kMostShown = 160;
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  const std::size_t at = std::min(line.size(), column == 0 ? 0 : column - 1);
  const auto start_of_character = [&](std::size_t offset) {
    while (offset > 0 && offset < line.size() && (line[offset] & 0xc0) == 0x80) --offset;
    return offset;
  };
  const bool is_cut_before = line.size() > kMostShown && at > kMostShown / 2;
  const std::size_t begin = is_cut_before ? start_of_character(at - kMostShown / 2) : 0;
  const std::size_t end = start_of_character(std::min(line.size(), begin + kMostShown));
  std::string shown(line.substr(begin, end - begin));
  std::ranges::replace(shown, '\t', ' ');
  std::string text =
      fmt::format("\n{:5} | {}{}{}", number, is_cut_before ? "..." : "", shown, end < line.size() ? "..." : "");
  if (column != 0) text += fmt::format("\n      | {}^", std::string(at - begin + (is_cut_before ? 3 : 0), ' '));
  return text;
}

}  // namespace

/// Where an error is.
struct SourceMap::Place {
  std::size_t part = 0;
  std::size_t line = 0;
  std::size_t column = 0;  // counted from 1, or 0 if the log gives none
  // NVRTC gives no column, but repeats the line, and puts a mark under it.
  std::string_view repeated{};
  std::size_t mark = std::string_view::npos;
};

SourceMap::SourceMap(std::string_view text, std::size_t source_offset)
    : parts_{{std::string(source_offset == 0 ? "" : kHiddenFile)}} {
  text_ = fmt::format("#line 1 \"{}0\"\n", kPartPrefix);
  for (const std::string_view line : source_lines(text)) {
    LineCursor cursor{line};
    const std::optional<std::size_t> number =
        cursor.take("#") && cursor.take("line") ? cursor.take_number() : std::nullopt;
    if (!number) {
      parts_.back().lines.push_back(line);
      text_.append(line).push_back('\n');
      continue;
    }
    const bool starts_source = static_cast<std::size_t>(line.data() - text.data()) + line.size() + 1 == source_offset;
    text_ += fmt::format("#line {} \"{}{}\"\n", *number, kPartPrefix, parts_.size());
    parts_.push_back({starts_source ? "" : cursor.take_quoted().value_or(parts_.back().file), *number});
  }
}

std::string SourceMap::with_users_names(std::string_view message) const {
  std::string text;
  while (!message.empty()) {
    if (message.starts_with(kMathsPrefix)) {
      message.remove_prefix(kMathsPrefix.size());
    } else if (message.starts_with(kPartPrefix)) {
      const std::size_t end = std::min(message.size(), message.find_first_not_of("0123456789", kPartPrefix.size()));
      const std::size_t part = LineCursor{message.substr(kPartPrefix.size())}.take_number().value_or(parts_.size());
      text += part >= parts_.size()       ? message.substr(0, end)
              : parts_[part].file.empty() ? std::string_view("source")
                                          : parts_[part].file;
      message.remove_prefix(end);
    } else {
      text += message.front();
      message.remove_prefix(1);
    }
  }
  return text;
}

std::string SourceMap::describe(const Place& place, std::string_view message) const {
  const Part& part = parts_[place.part];
  if (part.file == kHiddenFile) return "in yoke's text round the source: error: " + with_users_names(message);
  std::string text = fmt::format("{}{}: error: {}", part.file.empty() ? "line " : part.file + ":", place.line,
                                 with_users_names(message));
  if (place.line < part.first_line || place.line - part.first_line >= part.lines.size()) return text;
  const std::string_view line = part.lines[place.line - part.first_line];
  std::size_t column = place.column;
  if (const std::size_t start = line.find(place.repeated);
      place.mark != std::string_view::npos && start != std::string_view::npos) {
    column = start + place.mark + 1;
  }
  return text + excerpt_of_line(line, place.line, column);
}

// Some drivers' Clang ignores #line, and counts from the top of a file of its own. The line that it repeats under a
// diagnostic tells that file from a header. Any other diagnostic is returned as it is.
std::string SourceMap::in_terms_of_parts(std::string_view diagnostic, std::string_view repeated) const {
  const std::size_t colon = diagnostic.find(':');
  if (colon == std::string_view::npos || diagnostic.find(kPartPrefix) != std::string_view::npos)
    return std::string(diagnostic);
  LineCursor cursor{diagnostic.substr(colon + 1)};
  const std::size_t number = cursor.take_number().value_or(0);
  std::size_t first = 2;  // each part follows its directive
  for (std::size_t part = 0; part < parts_.size() && number >= first; first += parts_[part++].lines.size() + 1) {
    const std::size_t index = number - first;
    if (index >= parts_[part].lines.size()) continue;
    const std::string_view line = without_outer_blanks(parts_[part].lines[index]);
    if (repeated.find(line.substr(0, line.find('\t'))) == std::string_view::npos) break;  // tabs are repeated as spaces
    return fmt::format("{}{}:{}{}", kPartPrefix, part, parts_[part].first_line + index, cursor.rest);
  }
  return std::string(diagnostic);
}

//   GCC, Clang  FILE:3:9: error: MESSAGE
//   PoCL        error: FILE:3:9 <Spelling=FILE:1:5>: MESSAGE
//   NVRTC       FILE(3): error: MESSAGE
std::string SourceMap::errors_in(std::string_view log) const {
  constexpr std::size_t kMostErrors = 5;
  std::vector<std::string> errors;
  const std::vector<std::string_view> lines = source_lines(log);
  for (std::size_t i = 0; i < lines.size() && errors.size() < kMostErrors; ++i) {
    const std::string rewritten = in_terms_of_parts(lines[i], i + 1 < lines.size() ? lines[i + 1] : "");
    const std::string_view diagnostic = rewritten;
    const std::size_t start = diagnostic.find(kPartPrefix);
    if (start == std::string_view::npos) continue;
    LineCursor cursor{diagnostic.substr(start + kPartPrefix.size())};
    Place place{.part = cursor.take_number().value_or(parts_.size())};
    const bool is_nvrtc = cursor.take("(");
    if (place.part >= parts_.size() || !(is_nvrtc || cursor.take(":"))) continue;
    place.line = cursor.take_number().value_or(0);
    if (!is_nvrtc && cursor.take(":")) place.column = cursor.take_number().value_or(0);

    const auto take_field = [&] {
      const std::string_view field = cursor.rest.substr(0, cursor.rest.find(": "));
      cursor.rest.remove_prefix(std::min(cursor.rest.size(), field.size() + 2));
      return field;
    };
    take_field();  // the rest of the place
    const std::string_view before = diagnostic.substr(0, start);
    const std::string_view severity = before.ends_with(": ") ? before : take_field();
    if (severity.find("error") == std::string_view::npos) continue;

    // NVRTC may go on with its message for some lines, and ends with an empty one.
    for (std::size_t next = i + 2; is_nvrtc && next < lines.size() && !lines[next].empty(); ++next) {
      if (without_outer_blanks(lines[next]) != "^") continue;
      place.repeated = without_outer_blanks(lines[next - 1]);
      place.mark = lines[next].find('^') - std::min(lines[next].find('^'), lines[next - 1].find(place.repeated));
      break;
    }
    std::string error = describe(place, cursor.rest);
    if (std::ranges::find(errors, error) == errors.end()) errors.push_back(std::move(error));
  }
  return errors.empty() ? with_users_names(without_outer_blanks(log)) : fmt::format("{}", fmt::join(errors, "\n"));
}

}  // namespace yoke::detail
