#include "yoke/formats/tables/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "yoke/formats/io/strings.hpp"
#include "yoke/formats/tables/ambiguity.hpp"
#include "yoke/formats/tables/heuristics.hpp"

namespace yoke::formats {

Table::Table(TableLines& lines, Schema schema, const TableOptions& options)
    : lines_(lines), schema_(std::move(schema)), structure_(infer_structure(lines, schema_, options)) {
  lines_.skip_to(structure_.first_line);
}

std::size_t Table::column_called(const std::string& choice) const {
  if (is_digits(choice)) {
    std::size_t number = 0;
    std::from_chars(choice.data(), choice.data() + choice.size(), number);
    if (number >= 1 && number <= structure_.width) return number - 1;
    throw header_error(fmt::format("--column must be a name, or a number from 1 to {}", structure_.width));
  }
  const Names& names = structure_.header;
  const std::string name = lower_case(trim(choice));
  const auto count = std::ranges::count(names, name);
  if (count == 1) return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  throw header_error(fmt::format("{} the name that --column gives; give the column's number, from 1",
                                 count == 0 ? "no column has" : "several columns have"));
}

std::invalid_argument Table::error(const RawRow& row, std::size_t column, std::string_view cause) const {
  return input_error(lines_.name(), row.line, fmt::format("column {}: {}", column + 1, cause));
}

std::invalid_argument Table::header_error(const std::string& cause) const {
  return input_error(lines_.name(), std::max<std::size_t>(1, structure_.width_line), cause);
}

std::invalid_argument Table::width_error(const RawRow& row, const Record& cells) const {
  std::string cause = fmt::format("found {} column{}, and line {} has {}", cells.size(), cells.size() == 1 ? "" : "s",
                                  structure_.width_line, structure_.width);
  if (cells.size() < structure_.width) {
    cause += fmt::format(", so column {} is empty", cells.size() + 1);
  } else if (row.is_first && structure_.index_columns == 0 && cells.size() == structure_.width + 1) {
    cause += "; if the first holds row names, give --index";
  }
  if (schema_.content == Schema::Content::text && structure_.width == 1)
    cause += "; if each line is one ID, give --separator none";
  return input_error(lines_.name(), row.line, cause);
}

void Table::split_joining_lines() {
  if (row_.split(raw_.text, structure_.separator)) return;
  const std::string first(raw_.text);
  joined_ = first;
  raw_.offset.reset();  // The file may have other line ends.
  std::size_t count = 1;
  do {
    NumberedLine more;
    if (count++ == Record::kMostLines || joined_.size() > LineReader::kLongestLine || !lines_.next(more) ||
        is_another_row(first, more.text, structure_.separator)) {
      throw input_error(lines_.name(), line(), "a quote is opened here, and not closed before the next row");
    }
    raw_.text = joined_.append("\n").append(more.text);
  } while (!row_.split(raw_.text, structure_.separator));
}

// Files that were joined end to end repeat their header. A header of numbers alone is not skipped, since it could be a
// row.
bool Table::repeats_header() const {
  const Names& header = structure_.header;
  const bool is_short = !header.empty() && header[0].empty() && row_.size() + 1 == header.size();
  if (header.empty() || (row_.size() != header.size() && !is_short)) return false;
  if (row_[0].size() != header[is_short ? 1 : 0].size() || (!is_short && starts_like_number(row_[0]))) return false;
  return std::ranges::equal(row_.names(), std::span(header).subspan(is_short ? 1 : 0));
}

bool Table::is_list() const { return schema_.content == Schema::Content::text && structure_.separator == kNoSeparator; }

// Whether a line is surely one whole row of data, which can be told without splitting it. A line that starts as a
// number does is neither blank nor a comment, and it repeats the header only if a name starts so too.
bool Table::is_plain_row(std::string_view line) const {
  if (line.empty() || line[0] == structure_.separator || (!is_digit(line[0]) && line[0] != '-')) return false;
  const Names& header = structure_.header;
  const std::size_t first_name = header.size() > 1 && header[0].empty() ? 1 : 0;
  return (header.empty() || !header[first_name].starts_with(line[0])) && line.find('"') == std::string_view::npos;
}

// Sets raw_ to the next row of data. Returns false at the end of the table.
bool Table::find_row() {
  const bool is_text = schema_.content == Schema::Content::text;
  std::size_t gap = 0;  // the first blank line before this row; in a single column it is a missing value
  while (lines_.next(raw_.line, raw_.text)) {
    raw_.offset = lines_.offset();
    is_split_ = !is_plain_row(raw_.text);
    if (is_split_) {
      if (is_list() ? trim(raw_.text).empty() : is_blank(raw_.text)) {
        if (gap == 0 && structure_.width == 1 && !is_text) gap = line();
        continue;
      }
      if (!is_list() && schema_.is_comment(raw_.text)) continue;
      is_list() ? row_.take_whole(raw_.text) : split_joining_lines();
      if (repeats_header()) {
        gap = 0;
        continue;
      }
    }
    if (gap != 0) {
      throw input_error(lines_.name(), gap,
                        fmt::format("column 1: the value is missing; fill it in or delete the empty line{}",
                                    rows_ == 0 ? ", or give --no-header if the line above is a title" : ""));
    }
    raw_.is_first = ++rows_ == 1;
    return true;
  }
  return false;
}

void Table::check_width(const RawRow& row, const Record& cells) const {
  // Between spaces an empty cell leaves no trace, and would shift the others.
  const bool is_shifted = structure_.separator == ' ' && cells.fields() < structure_.width;
  if (!structure_.header.empty() && (cells.size() > structure_.width || is_shifted)) throw width_error(row, cells);
}

bool Table::next_raw(RawRow& row) {
  if (!find_row()) return false;
  row = raw_;
  return true;
}

void Table::split(const RawRow& row, Record& cells) const {
  is_list() ? cells.take_whole(row.text) : void(cells.split(row.text, structure_.separator));
  check_width(row, cells);
}

bool Table::next() {
  if (!find_row()) return false;
  is_split_ ? check_width(raw_, row_) : split(raw_, row_);
  return true;
}

std::string Table::advice_for(std::size_t column) const {
  if (rows_ != 1) return "";
  std::string advice;
  if (structure_.header.empty()) advice = "; if this row names the columns, give --header";
  if (column == 0 && structure_.could_have_index) advice += "; if this column names the rows, give --index";
  return advice;
}

std::string_view Table::text(std::size_t column) const {
  const std::string_view cell = row_[column];
  if (cell.empty()) throw error(column, "the cell is empty" + advice_for(column));
  return cell;
}

// Between semicolons, which go with decimal commas, 1.234 is as likely to be a thousand as one.
void Table::infer_decimal_mark(std::size_t column) {
  const std::string_view cell = row_[column];
  if (std::ranges::none_of(cell, [](char c) { return c == '.' || c == ','; }) || !is_number(cell)) return;
  structure_.decimal_mark = decimal_mark_in(cell);
  if (structure_.decimal_mark != '\0') return;
  if (cell.find(',') != std::string_view::npos || structure_.separator == ';') {
    throw AmbiguousTable(error(column,
                               "the number could be a fraction or have a thousands separator; say which with "
                               "--decimal point or --decimal comma")
                             .what(),
                         AmbiguousTable::kDecimal);
  }
  structure_.decimal_mark = '.';
}

Number Table::number(std::size_t column) {
  const std::string_view cell = text(column);
  if (structure_.decimal_mark == '\0') infer_decimal_mark(column);
  const bool has_commas = structure_.decimal_mark == ',';
  std::optional<Number> number = parse_number(cell, has_commas ? ',' : '.');
  if (!number && decimal_mark_in(cell) != '\0') {
    throw error(column,
                fmt::format("the number does not fit a table with decimal {}", has_commas ? "commas" : "points"));
  }
  if (!number) throw error(column, "the cell is not a number" + advice_for(column));
  const std::string_view name = non_finite_name(*number);
  if (!name.empty()) throw error(column, fmt::format("the value is {}, and only finite numbers are taken", name));
  return std::move(*number);
}

}  // namespace yoke::formats
