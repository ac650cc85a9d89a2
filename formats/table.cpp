#include "yoke/formats/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "yoke/formats/cells.hpp"

namespace yoke::formats {
namespace {

constexpr std::size_t kMostTitleLines = 100;
constexpr std::size_t kMostLinesInRow = 1000;  // a quoted note may span lines

bool is_blank(std::string_view line) { return trim(line).find_first_not_of(",;|\t \"") == std::string_view::npos; }
bool is_comment(std::string_view line) {
  // A spreadsheet's #REF!, #N/A or ##### in the first column is a bad row, and must not vanish.
  line = trim(line);
  if (!line.starts_with('#')) return false;
  const std::string_view cell = line.substr(0, line.find_first_of(",;|\t "));
  const bool hashes = cell.size() > 2 && cell.find_first_not_of('#') == std::string_view::npos &&
                      line.find_first_of("0123456789") != std::string_view::npos;
  const bool error_value =
      hashes || cell == "#N/A" || cell == "#NV" || (cell.size() > 2 && (cell.ends_with('!') || cell.ends_with('?')));
  return !error_value;
}

bool starts_like_number(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("+-.'=\"\u2212");
  return first != std::string_view::npos && std::isdigit(static_cast<unsigned char>(cell[first])) != 0;
}

std::size_t count_numbers(const std::vector<std::string>& cells) {
  return static_cast<std::size_t>(std::ranges::count_if(cells, starts_like_number));
}

std::vector<std::string> cells_of(std::string_view line, char delimiter) {
  std::vector<std::string> cells;
  split_cells(line, delimiter, cells);
  return cells;
}

std::vector<std::string> as_names(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    for (char& c : cell) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return cells;
}

// A delimiter that can also appear inside a number, or around one, gives way to one that cannot.
char guess_delimiter(std::string_view line, std::string_view candidates) {
  const bool tab_is_padding = line.find(",\t") != std::string_view::npos || line.find(";\t") != std::string_view::npos;
  for (const char delimiter : std::string_view(tab_is_padding ? ";|,\t " : "\t;|, ")) {
    if (candidates.find(delimiter) != std::string_view::npos && cells_of(line, delimiter).size() > 1) return delimiter;
  }
  const std::size_t trailing = trim(line).find_last_of(";|");  // one column, as in "5;"
  return trailing != std::string_view::npos && trailing + 1 == trim(line).size() ? trim(line).back() : candidates[0];
}

}  // namespace

TableReader::TableReader(const std::string& path, std::vector<std::string> columns)
    : lines_(path), columns_(std::move(columns)) {
  find_start();
}

bool TableReader::has_column(const std::string& column) const { return std::ranges::count(header_, column) != 0; }

bool TableReader::next_line(Line& line) {
  if (!unread_.empty()) {
    line = std::move(unread_.front());
    unread_.pop_front();
    return true;
  }
  const bool found = lines_.next(line.text);
  line.number = lines_.line_number();
  return found;
}

bool TableReader::next_content(Line& line) {
  while (next_line(line)) {
    if (!is_blank(line.text) && !is_comment(line.text)) return true;
  }
  return false;
}

bool TableReader::take_header(const Line& line) {
  std::string_view text = trim(line.text).starts_with("# ") || trim(line.text).starts_with("#" + columns_[0])
                              ? trim(trim(line.text).substr(1))  // as NumPy writes a header
                              : line.text;
  if (is_blank(text)) return false;
  const char delimiter = guess_delimiter(text, delimiters_);
  std::vector<std::string> names = as_names(cells_of(text, delimiter));
  if (!std::ranges::all_of(columns_,
                           [&](const std::string& column) { return std::ranges::count(names, column) != 0; })) {
    return false;
  }
  header_ = std::move(names);
  header_line_ = line.number;
  header_is_comment_ = is_comment(line.text);
  delimiter_ = delimiter;
  return true;
}

bool TableReader::looks_like_row(std::string_view line) const {
  const char delimiter = guess_delimiter(line, delimiters_);
  std::vector<std::string> cells = cells_of(line, delimiter);
  if (delimiter == ' ' && 2 * count_numbers(cells) <= cells.size()) return false;  // "2024 results" is a title
  cells.resize(columns_.size());
  return count_numbers(cells) == cells.size();
}

// Reads up to the first line of numbers. The last line above it that names every column is the header, and the rest
// are titles.
void TableReader::find_start() {
  std::vector<Line> top;  // the text since the header, or since the start
  for (Line line; next_line(line);) {
    if (line.number == 1 && line.text.size() == 5 && line.text.starts_with("sep=")) {  // Excel's own declaration
      delimiters_ = line.text.substr(4);
    } else if (take_header(line)) {
      top.clear();
    } else if (!is_blank(line.text) && !is_comment(line.text)) {
      top.push_back(line);
      if ((!header_.empty() && !header_is_comment_) || looks_like_row(line.text) || top.size() > kMostTitleLines) break;
    }
  }
  // A comment that merely mentions the columns is not a header for rows that are split some other way.
  if (header_is_comment_ && !top.empty() && cells_of(top.front().text, delimiter_).size() != header_.size()) {
    header_.clear();
  }
  if (header_.empty()) {
    start_without_header(top);
  } else {
    locate_columns();
  }
  unread_.assign(top.begin(), top.end());
}

void TableReader::locate_columns() {
  for (const std::string& column : columns_) {
    if (std::ranges::count(header_, column) > 1) {
      throw input_error(name(), header_line_, fmt::format("the header has two columns named '{}'", column));
    }
    positions_.push_back(static_cast<std::size_t>(std::ranges::find(header_, column) - header_.begin()));
  }
}

void TableReader::start_without_header(std::vector<Line>& top) {
  positions_.resize(columns_.size());
  std::iota(positions_.begin(), positions_.end(), 0);
  if (top.empty()) return;
  delimiter_ = guess_delimiter(top.back().text, delimiters_);

  // Only what cannot be a damaged row, nor a header in other words, may pass as a title.
  while (top.size() > 1 && columns_.size() > 1 && delimiter_ != ' ' && cells_of(top[0].text, delimiter_).size() == 1 &&
         !starts_like_number(trim(top[0].text))) {
    top.erase(top.begin());
  }
  for (const Line& line : top) {
    const std::vector<std::string> names = as_names(cells_of(line.text, guess_delimiter(line.text, delimiters_)));
    const auto is_named = [&](const std::string& column) { return std::ranges::count(names, column) != 0; };
    if (count_numbers(names) != 0) break;
    if (&line != &top.back() && names.size() < columns_.size() && std::ranges::none_of(columns_, is_named)) continue;
    const auto missing = std::ranges::find_if_not(columns_, is_named);
    throw input_error(
        name(), line.number,
        fmt::format("{} is not a row of numbers, and as a header it has no column '{}'; the columns are {}",
                    quote(line.text), missing != columns_.end() ? *missing : "", fmt::join(columns_, ", ")));
  }
}

void TableReader::check_width(std::size_t line) const {
  if (header_.empty()) {
    const auto extra = cells_.begin() + static_cast<std::ptrdiff_t>(std::min(cells_.size(), columns_.size()));
    if (std::none_of(extra, cells_.end(), starts_like_number)) return;
    throw input_error(name(), line,
                      fmt::format("found {} columns, expected {} ({}); with more, a header must name them",
                                  cells_.size(), columns_.size(), fmt::join(columns_, ", ")));
  }
  // Between spaces an empty cell leaves no trace, and would shift the others.
  if (cells_.size() > header_.size() || (delimiter_ == ' ' && cells_.size() < header_.size())) {
    throw input_error(name(), line,
                      fmt::format("found {} columns, and the header has {}", cells_.size(), header_.size()));
  }
}

bool TableReader::next(TableRow& row) {
  Line line;
  do {
    if (!next_content(line)) return false;
    for (std::size_t lines = 1; !split_cells(line.text, delimiter_, cells_); ++lines) {
      Line more;
      if (lines == kMostLinesInRow || line.text.size() > LineReader::kLongestLine || !next_line(more)) {
        throw input_error(name(), line.number, "a quote is opened here and never closed");
      }
      line.text += '\n' + more.text;
    }
    // Files that were joined end to end repeat their header.
  } while (!header_.empty() && cells_.size() == header_.size() && count_numbers(cells_) == 0 &&
           as_names(cells_) == header_);

  check_width(line.number);
  row.line = line.number;
  row.cells.resize(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (positions_[i] >= cells_.size() || cells_[positions_[i]].empty()) {
      throw input_error(name(), line.number,
                        fmt::format("the {} is missing; the columns are {}", columns_[i], fmt::join(columns_, ", ")));
    }
    row.cells[i] = std::move(cells_[positions_[i]]);
  }
  return true;
}

}  // namespace yoke::formats
