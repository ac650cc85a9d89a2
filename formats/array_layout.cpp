#include "yoke/formats/array_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "yoke/formats/cells.hpp"
#include "yoke/formats/number.hpp"

namespace yoke::formats {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t kMostLinesAboveRows = 100;
constexpr std::size_t kSampleLines = 1000;
constexpr std::size_t kSampleBytes = std::size_t{4} << 20;
constexpr char kOneColumn = '\n';

Cells split_at(std::string_view line, char delimiter) {
  Cells cells;
  split_cells(line, delimiter, cells);
  return cells;
}

bool holds(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

bool is_any_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

// A number, a damaged one, or what stands for a missing one: not a column's name.
bool is_like_value(const std::string& cell) {
  constexpr std::array<std::string_view, 9> kMissing{"na", "n/a", "<na>", "null", "none", "-", "?", "true", "false"};
  const std::string lower = in_lower_case({cell})[0];
  if (is_any_number(cell) || std::ranges::count(kMissing, lower) != 0) return true;
  if (cell.size() > 1 && cell[0] == '#' && !holds(cell, ' ')) return true;  // #N/A, #REF!
  const auto letters = std::ranges::count_if(cell, [](unsigned char c) { return std::isalpha(c) != 0; });
  const bool has_digit = cell.find_first_of("0123456789") != std::string::npos;
  return has_digit && (letters == 0 || (starts_like_number(cell) && letters < 3));
}

// As "about 0.5" does, or full-width digits.
bool has_number_inside(const std::string& cell) {
  const std::size_t wide = cell.find("\xEF\xBC");
  const bool has_wide_digit =
      wide != std::string::npos && cell.substr(wide + 2, 1) >= "\x90" && cell.substr(wide + 2, 1) <= "\x99";
  return has_wide_digit || std::ranges::any_of(split_at(cell, ' '), is_any_number);
}

bool counts_from_zero(const Cells& cells, std::size_t from) {
  for (std::size_t i = from; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i - from)) return false;
  }
  return cells.size() > from;
}

// No program writes the two integers -0 and 5, or 1 and 05.
bool is_surely_a_fraction(std::string_view line) {
  const Cells cells = split_at(line, ',');
  if (cells.size() != 2 || (cells[0].size() > 1 && cells[0][0] == '0')) return false;
  return cells[0] == "-0" || (cells[1].size() > 1 && cells[1][0] == '0');
}

class ArrayLayoutFinder {
 public:
  ArrayLayoutFinder(LineReader& lines, const ArrayOptions& options) : lines_(lines), options_(options) {}

  ArrayLayout find() {
    read_top();
    choose_delimiter();
    reconsider_as_one_column();
    find_header();
    find_mark();
    return std::move(layout_);
  }

 private:
  void warn(const std::string& text) const {
    if (options_.warn) options_.warn(fmt::format("{}:{}: {}", lines_.name(), rows_.front().number, text));
  }

  // One that can also appear inside a number gives way to one that cannot.
  std::string delimiters_for(std::string_view line) const {
    if (declared_ != '\0') return {declared_};
    const bool tab_is_padding =
        line.find(",\t") != std::string_view::npos || line.find(";\t") != std::string_view::npos;
    std::string delimiters = tab_is_padding ? ";|,\t " : "\t;|, ";
    if (options_.decimal_mark == ',' && !holds(line, '"')) std::erase(delimiters, ',');
    return delimiters;
  }

  // The delimiter that leaves nothing but numbers and empty cells, or '\0'.
  char delimiter_of_numbers(std::string_view line) const {
    for (const char delimiter : delimiters_for(line) + kOneColumn) {
      const Cells cells = split_at(line, delimiter);
      const auto fits = [&](const std::string& cell) {
        return cell.empty() || (is_any_number(cell) &&
                                !(delimiter == ',' && holds(cell, ' ') && !holds(line, '"') && !holds(line, '.')));
      };
      if (cells.empty() || !std::ranges::all_of(cells, fits)) continue;
      const bool ends_in_it = delimiter != ' ' && trim(line).ends_with(delimiter);
      if (cells.size() > 1 || ends_in_it || delimiter == kOneColumn) return delimiter;
    }
    return '\0';
  }

  char delimiter_of_text(std::string_view line) const {
    for (const char delimiter : delimiters_for(line)) {
      if (split_at(line, delimiter).size() > 1) return delimiter;
    }
    return kOneColumn;
  }

  void read_top() {
    std::deque<NumberedLine>& kept = layout_.first_rows;
    std::size_t bytes = 0;
    for (std::string text; kept.size() < kSampleLines && bytes < kSampleBytes && lines_.next(text);) {
      const NumberedLine line{lines_.line_number(), text};
      if (line.number == 1 && text.size() == 5 && text.starts_with("sep=")) {  // Excel's own declaration
        declared_ = text[4];
        continue;
      }
      // A quoted empty cell is how pandas writes a missing value in one column.
      const bool is_blank = is_blank_or_comment(text) && trim(text) != "\"\"";
      if (is_blank && kept.empty()) continue;
      bytes += text.size();
      kept.push_back(line);
      if (!is_blank) rows_.push_back(line);
    }
    if (rows_.empty()) throw std::invalid_argument(fmt::format("{}: the table has no rows", lines_.name()));

    // With no row of numbers alone, the first that is like one gets the error.
    const auto top_end = rows_.begin() + static_cast<std::ptrdiff_t>(std::min(rows_.size(), kMostLinesAboveRows + 2));
    auto first =
        std::find_if(rows_.begin(), top_end, [&](const auto& row) { return delimiter_of_numbers(row.text) != '\0'; });
    if (first == top_end) {
      first = std::find_if(rows_.begin(), top_end, [&](const NumberedLine& row) {
        return std::ranges::any_of(split_at(row.text, delimiter_of_text(row.text)), is_like_value);
      });
    }
    if (first == top_end) {
      throw input_error(lines_.name(), rows_[0].number,
                        fmt::format("{} is not a row of numbers, and none follows it", quote(rows_[0].text)));
    }
    above_.assign(rows_.begin(), first);
    rows_.erase(rows_.begin(), first);
  }

  // A first row whose last cell is missing may hold no delimiter, or only a decimal comma.
  void choose_delimiter() {
    constexpr std::string_view kByStrength = "\t;|, \n";
    layout_.delimiter = delimiter_of_numbers(rows_[0].text);
    if (layout_.delimiter == '\0') layout_.delimiter = delimiter_of_text(rows_[0].text);
    for (const NumberedLine& row : rows_) {
      const char other = delimiter_of_numbers(row.text);
      const bool is_stronger = kByStrength.find(other) < kByStrength.find(layout_.delimiter);
      if (is_stronger && (layout_.delimiter == kOneColumn || !holds(rows_[0].text, layout_.delimiter) ||
                          is_any_number(trim(rows_[0].text)))) {
        layout_.delimiter = other;
      }
    }
  }

  // "1,5" is two integers or one fraction, and "1 234" two integers or one.
  void reconsider_as_one_column() {
    const char delimiter = layout_.delimiter;
    const char said = options_.decimal_mark;
    if (declared_ != '\0' || (delimiter != ',' && delimiter != ' ') || (delimiter == ',' && said == '.')) return;
    const auto all_read_with = [&](char mark) {
      return std::ranges::all_of(rows_,
                                 [&](const auto& row) { return parse_number(trim(row.text), mark).has_value(); });
    };
    const bool as_fractions = delimiter == ',' && all_read_with(',');
    if (!as_fractions && !all_read_with('.') && !all_read_with(',')) return;

    const std::size_t names = above_.empty() ? 0 : split_at(above_.back().text, delimiter).size();
    if (names > 1) return;
    const bool is_named = names == 1 && above_.back().number + 1 == rows_[0].number;
    const auto shows_fraction = [](const NumberedLine& row) { return is_surely_a_fraction(row.text); };
    if (is_named || (as_fractions && std::ranges::any_of(rows_, shows_fraction))) layout_.delimiter = kOneColumn;

    const std::string example =
        quote(trim(std::ranges::find_if(rows_, [&](const auto& row) { return holds(row.text, delimiter); })->text));
    if (layout_.delimiter == kOneColumn) {
      warn(fmt::format(
          "{} is read as one number, not as columns; {}", example,
          delimiter == ',' ? "say which with --decimal comma or --decimal point" : "a header can name the columns"));
    } else {
      warn(fmt::format("{} is read as columns, and could be one number; {}", example,
                       as_fractions ? "say which with --decimal point or --decimal comma"
                                    : "a header line can say how many there are"));
    }
  }

  void start_at(std::size_t line) {
    while (!layout_.first_rows.empty() && layout_.first_rows.front().number < line) layout_.first_rows.pop_front();
  }

  void take_header(const NumberedLine& line, Cells names) {
    layout_.width = names.size();
    layout_.width_line = line.number;
    layout_.has_index = names.size() > 1 && names[0].empty();
    layout_.header = in_lower_case(std::move(names));
    if (layout_.has_index) warn("the first column has no name, so it is left out as an index");
    start_at(line.number + 1);
  }

  void find_header() {
    const char delimiter = layout_.delimiter;
    const Cells first = split_at(rows_[0].text, delimiter);
    layout_.width = first.size();
    layout_.width_line = rows_[0].number;
    for (const NumberedLine& row : rows_) {
      const std::size_t width = split_at(row.text, delimiter).size();
      if (width <= layout_.width || !rows_[0].text.ends_with(delimiter)) continue;
      layout_.width = width;  // the first row's last cells are empty
      layout_.width_line = row.number;
    }

    // pandas names the columns 0, 1, 2 when they have no other names.
    const auto is_indexed = [&](const Cells& row) { return row.size() == first.size() && row[0] == "0"; };
    if (above_.empty() && rows_.size() > 1 && counts_from_zero(first, 1) && first[0].empty() &&
        is_indexed(split_at(rows_[1].text, delimiter))) {
      take_header(rows_[0], first);
      return;
    }
    if (above_.empty() && rows_.size() > 1 && counts_from_zero(first, 0) && holds(rows_[1].text, '.')) {
      warn(fmt::format("{} is read as a row; if pandas wrote it as a header, save with header=False",
                       quote(rows_[0].text)));
    }

    // A damaged row must get its error, and not pass for a title.
    std::size_t start = rows_[0].number;
    for (; !above_.empty(); above_.pop_back()) {
      Cells cells = split_at(above_.back().text, delimiter);
      const auto values = static_cast<std::size_t>(std::ranges::count_if(cells, is_like_value));
      if (cells.empty() || 2 * values > cells.size() || (values != 0 && cells.size() == layout_.width)) {
        start = above_.back().number;
        continue;
      }
      const bool could_be_row = cells.size() == layout_.width && std::ranges::all_of(cells, has_number_inside);
      if (could_be_row && above_.size() > 1 && above_[above_.size() - 2].number + 1 == above_.back().number) {
        start = above_.back().number;
        continue;
      }
      if (could_be_row) warn(fmt::format("{} above is read as a header, and not as a row", quote(above_.back().text)));
      // Names may hold spaces, and a title has one cell.
      if (values == 0 && (cells.size() == layout_.width || (cells.size() > 1 && delimiter != ' '))) {
        take_header(above_.back(), std::move(cells));
        return;
      }
    }
    start_at(start);
  }

  void find_mark() {
    layout_.decimal_mark = options_.decimal_mark;
    for (const NumberedLine& row : rows_) {
      for (const std::string& cell : split_at(row.text, layout_.delimiter)) {
        if (layout_.decimal_mark != '\0') return;
        layout_.decimal_mark = mark_shown_by(cell);
      }
    }
  }

  LineReader& lines_;
  const ArrayOptions& options_;
  ArrayLayout layout_;
  char declared_ = '\0';
  std::vector<NumberedLine> above_;  // titles, the header, or damaged rows
  std::vector<NumberedLine> rows_;
};

}  // namespace

ArrayLayout find_array_layout(LineReader& lines, const ArrayOptions& options) {
  return ArrayLayoutFinder(lines, options).find();
}

char mark_shown_by(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return '\0';
  const bool with_point = parse_number(cell, '.').has_value();
  if (with_point == parse_number(cell, ',').has_value()) return '\0';
  return with_point ? '.' : ',';
}

}  // namespace yoke::formats
