#include "yoke/formats/cells.hpp"

#include <algorithm>
#include <cctype>

namespace yoke::formats {

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\x1A", "\u00A0", "\u202F", "\u200B", "\uFEFF"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

bool split_cells(std::string_view record, char delimiter, std::vector<std::string>& cells) {
  const std::string_view padding = delimiter == '\t' ? " " : " \t";
  cells.clear();
  for (std::size_t at = record.find_first_not_of(padding); at < record.size();) {
    std::string quoted;
    if (record[at] == '"') {
      while (true) {
        const std::size_t close = record.find('"', at + 1);
        if (close == std::string_view::npos) return false;
        quoted += record.substr(at + 1, close - at - 1);
        at = close + 1;
        if (!record.substr(at).starts_with('"')) break;
        quoted += '"';
      }
    }
    const std::size_t end =
        std::min(record.size(), delimiter == ' ' ? record.find_first_of(padding, at) : record.find(delimiter, at));
    const std::string_view rest = trim(record.substr(at, end - at));
    // Text after a closing quote keeps that quote, so that "12"34 is not read as 1234.
    if (!quoted.empty() && !rest.empty()) quoted += '"';
    cells.emplace_back(trim(quoted)).append(rest);
    at = end == record.size() ? end : record.find_first_not_of(padding, end + 1);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return true;
}

bool is_blank_or_comment(std::string_view line) {
  line = trim(line);
  if (line.find_first_not_of(",;|\t \"") == std::string_view::npos) return true;
  if (!line.starts_with('#')) return false;
  if (line == "#" || line.starts_with("# ") || line.starts_with("## ")) return true;
  const bool is_word = line.size() > 2 && std::islower(static_cast<unsigned char>(line[2])) != 0;
  return is_word && line.find_first_of("0123456789") == std::string_view::npos;
}

bool starts_like_number(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("+-.'=\"\u2212");
  return first != std::string_view::npos && std::isdigit(static_cast<unsigned char>(cell[first])) != 0;
}

std::size_t count_numbers(const std::vector<std::string>& cells) {
  return static_cast<std::size_t>(std::ranges::count_if(cells, starts_like_number));
}

std::vector<std::string> in_lower_case(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    for (char& c : cell) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return cells;
}

}  // namespace yoke::formats
