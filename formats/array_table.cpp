#include "yoke/formats/array_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "yoke/formats/cells.hpp"

namespace yoke::formats {

ArrayTable::ArrayTable(const ByteSource& source, ArrayOptions options)
    : options_(std::move(options)), lines_(source), layout_(find_array_layout(lines_, options_)) {}

std::invalid_argument ArrayTable::error(std::size_t column, std::string_view cause) const {
  const std::size_t at = column + first_column();
  const std::string name = at < layout_.header.size() ? fmt::format(" ({})", quote(layout_.header[at])) : "";
  return input_error(lines_.name(), line_.number, fmt::format("column {}{}: {}", at + 1, name, cause));
}

bool ArrayTable::next_line() {
  if (!layout_.first_rows.empty()) {
    line_ = std::move(layout_.first_rows.front());
    layout_.first_rows.pop_front();
    return true;
  }
  const bool found = lines_.next(line_.text);
  line_.number = lines_.line_number();
  return found;
}

bool ArrayTable::next_cells() {
  std::size_t gap = 0;
  while (next_line()) {
    const std::string_view text = trim(line_.text);
    if (is_blank_or_comment(text) && (text != "\"\"" || layout_.width > 1)) {
      const bool could_be_a_row = !text.starts_with('#') && (columns() == 1 || !text.empty());
      if (gap == 0 && rows_ != 0 && could_be_a_row) gap = line_.number;
      continue;
    }
    if (!split_cells(line_.text, layout_.delimiter, cells_)) {
      throw input_error(lines_.name(), line_.number, "a quote is opened here, and not closed before the next row");
    }
    // Files that were joined end to end repeat their header.
    if (!layout_.header.empty() && cells_.size() == layout_.header.size() && !starts_like_number(cells_[0]) &&
        in_lower_case(cells_) == layout_.header) {
      continue;
    }
    if (gap != 0 && options_.warn && !std::exchange(warned_of_gap_, true)) {
      options_.warn(fmt::format("{}:{}: empty rows are skipped, so a missing value here would shift the rest",
                                lines_.name(), gap));
    }
    return true;
  }
  return false;
}

void ArrayTable::settle_mark(std::size_t column, const std::string& cell) {
  if (cell.find_first_of(".,") == std::string::npos || !(parse_number(cell, '.') || parse_number(cell, ','))) return;
  layout_.decimal_mark = mark_shown_by(cell);
  if (layout_.decimal_mark != '\0') return;
  const std::string doubt = fmt::format(
      "{} could be a fraction or have a thousands separator; say which with --decimal point or --decimal comma",
      quote(cell));
  if (cell.find(',') != std::string::npos) throw error(column, doubt);
  layout_.decimal_mark = '.';
  if (layout_.delimiter == ';' && options_.warn)
    options_.warn(error(column, doubt + "; it is read as a fraction").what());
}

Number ArrayTable::read_cell(std::size_t column) {
  const std::size_t at = column + first_column();
  if (at >= cells_.size() || cells_[at].empty()) throw error(column, "the cell is empty");
  const std::string& cell = cells_[at];
  if (layout_.decimal_mark == '\0') settle_mark(column, cell);
  const bool has_commas = layout_.decimal_mark == ',';
  std::optional<Number> number = parse_number(cell, has_commas ? ',' : '.');
  if (!number && mark_shown_by(cell) != '\0') {
    throw error(column,
                fmt::format("{} does not fit a table with decimal {}", quote(cell), has_commas ? "commas" : "points"));
  }
  if (!number) throw error(column, fmt::format("{} is not a number", quote(cell)));
  const std::string_view name = non_finite_name(*number);
  if (!name.empty()) throw error(column, fmt::format("{} is {}, and only finite numbers are taken", quote(cell), name));
  return std::move(*number);
}

bool ArrayTable::next(std::vector<Number>& row) {
  if (!next_cells()) return false;
  const bool is_short = cells_.size() < layout_.width &&
                        std::cmp_less(std::ranges::count(line_.text, layout_.delimiter) + 1, layout_.width);
  if (cells_.size() > layout_.width || is_short) {
    const bool may_be_fractions = layout_.delimiter == ',' && layout_.decimal_mark == '\0';
    throw input_error(lines_.name(), line_.number,
                      fmt::format("found {} column{}, and line {} has {}{}{}", cells_.size(),
                                  cells_.size() == 1 ? "" : "s", layout_.width_line, layout_.width,
                                  is_short ? fmt::format(", so column {} is empty", cells_.size() + 1) : "",
                                  may_be_fractions ? "; if the commas are decimal marks, give --decimal comma" : ""));
  }
  row.resize(columns());
  for (std::size_t column = 0; column < row.size(); ++column) row[column] = read_cell(column);
  ++rows_;
  return true;
}

}  // namespace yoke::formats
