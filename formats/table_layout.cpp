#include "yoke/formats/table_layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "yoke/formats/cells.hpp"

namespace yoke::formats {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kMostTitleLines = 100;

Names cells_of(std::string_view line, char delimiter) {
  Names cells;
  split_cells(line, delimiter, cells);
  return cells;
}

// The words of a line, in lower case, whatever separates them.
Names words_in(std::string line) {
  std::ranges::replace_if(
      line, [](char c) { return std::string_view(",;|\"#").find(c) != std::string_view::npos; }, ' ');
  return in_lower_case(cells_of(line, ' '));
}

class LayoutFinder {
 public:
  LayoutFinder(LineReader& lines, const Names& columns) : lines_(lines), columns_(columns) {}

  TableLayout find() {
    read_top();
    if (header_is_comment_ && !layout_.first_rows.empty()) reconsider_comment();
    if (layout_.header.empty()) {
      use_given_order();
    } else {
      locate_columns();
    }
    return std::move(layout_);
  }

 private:
  bool is_wanted(const std::string& name) const { return std::ranges::count(columns_, name) != 0; }

  const std::string* missing_from(const Names& names) const {
    const auto found =
        std::ranges::find_if(columns_, [&](const auto& name) { return std::ranges::count(names, name) == 0; });
    return found != columns_.end() ? &*found : nullptr;
  }

  // A delimiter that can also appear inside a number, or around one, gives way to one that cannot.
  char delimiter_of(std::string_view line) const {
    if (declared_ != '\0') return declared_;
    const bool tab_is_padding =
        line.find(",\t") != std::string_view::npos || line.find(";\t") != std::string_view::npos;
    for (const char delimiter : std::string_view(tab_is_padding ? ";|,\t " : "\t;|, ")) {
      if (cells_of(line, delimiter).size() > 1) return delimiter;
    }
    return trim(line).ends_with(';') ? ';' : ',';  // one column
  }

  bool take_header(const NumberedLine& line) {
    // NumPy writes a header as a comment. A # that is a cell by itself names an index column.
    const bool commented = trim(line.text).starts_with('#') && trim(line.text).find_first_of(",;|\t") != 1;
    const std::string_view text = commented ? trim(line.text).substr(1) : line.text;
    Names names = in_lower_case(cells_of(text, delimiter_of(text)));
    if (missing_from(names) != nullptr) return false;
    layout_ = {delimiter_of(text), std::move(names), {}, {}};
    header_line_ = line.number;
    header_is_comment_ = commented;
    return true;
  }

  // Titles hold numbers too ("2024 results", "2024-10-05"), so only plain numerals count here.
  bool looks_like_row(std::string_view line) const {
    const Names cells = cells_of(line, delimiter_of(line));
    if (delimiter_of(line) == ' ' && 2 * count_numbers(cells) <= cells.size()) return false;
    if (cells.size() < columns_.size()) return false;
    return std::ranges::all_of(std::span(cells).first(columns_.size()), [](const std::string& cell) {
      return starts_like_number(cell) && cell.find_first_of(" -/:", 1) == std::string::npos;
    });
  }

  // Reads to the first row. The last line above it that names every column is the header, and those above are titles.
  void read_top() {
    for (std::string text; lines_.next(text);) {
      const NumberedLine line{lines_.line_number(), text};
      if (line.number == 1 && text.size() == 5 && text.starts_with("sep=")) {  // Excel's own declaration
        declared_ = text[4];
      } else if (!take_header(line) && !is_blank_or_comment(text)) {
        layout_.first_rows.push_back(line);
        const bool settled = !layout_.header.empty() && !header_is_comment_;
        if (settled || looks_like_row(text) || layout_.first_rows.size() > kMostTitleLines) return;
      }
    }
  }

  // A comment need not be split as the rows are, and may be prose that only mentions the columns.
  void reconsider_comment() {
    const std::string& row = layout_.first_rows.front().text;
    Names mentioned;
    std::ranges::copy_if(layout_.header, std::back_inserter(mentioned),
                         [&](const auto& name) { return is_wanted(name); });
    if (mentioned == layout_.header) {
      layout_.delimiter = delimiter_of(row);
    } else if (mentioned == columns_ && layout_.delimiter == ' ' &&
               cells_of(row, ' ').size() != layout_.header.size()) {
      layout_.header.clear();
    }
  }

  void locate_columns() {
    const Names& header = layout_.header;
    for (const std::string& column : columns_) {
      if (std::ranges::count(header, column) > 1) {
        throw input_error(lines_.name(), header_line_, fmt::format("the header has two columns named '{}'", column));
      }
      layout_.positions.push_back(static_cast<std::size_t>(std::ranges::find(header, column) - header.begin()));
    }
  }

  // With no header to vouch for it, a title must be neither a damaged row nor a header in other words.
  bool is_surely_title(const std::string& line) const {
    const Names words = words_in(line);
    if (columns_.size() == 1 || std::ranges::any_of(words, [&](const auto& word) { return is_wanted(word); }))
      return false;
    if (layout_.delimiter != ' ' && cells_of(line, layout_.delimiter).size() != 1) return false;
    if (words.size() != columns_.size()) return 2 * count_numbers(words) < words.size();
    const auto is_long = [](const std::string& word) { return word.size() > 3; };
    return layout_.delimiter != ' ' && count_numbers(words) == 0 && std::ranges::any_of(words, is_long);
  }

  void use_given_order() {
    layout_.positions.resize(columns_.size());
    std::iota(layout_.positions.begin(), layout_.positions.end(), 0);
    std::deque<NumberedLine>& rows = layout_.first_rows;
    if (rows.empty()) return;
    layout_.delimiter = delimiter_of(rows.back().text);
    while (rows.size() > 1 && is_surely_title(rows.front().text)) rows.pop_front();

    // Text with no number in it is most likely a header, and the user needs to know which column it lacks.
    const Names words = words_in(rows.front().text);
    const std::string* missing = missing_from(words);
    if (missing == nullptr || rows.front().text.find_first_of("0123456789") != std::string::npos) return;
    throw input_error(
        lines_.name(), rows.front().number,
        fmt::format("{} is not a row of numbers, and as a header it has no column '{}'; the columns are {}",
                    quote(rows.front().text), *missing, fmt::join(columns_, ", ")));
  }

  LineReader& lines_;
  const Names& columns_;
  TableLayout layout_;
  char declared_ = '\0';
  std::size_t header_line_ = 0;
  bool header_is_comment_ = false;
};

}  // namespace

TableLayout find_layout(LineReader& lines, const Names& columns) { return LayoutFinder(lines, columns).find(); }

}  // namespace yoke::formats
