#pragma once

#include <deque>
#include <vector>

#include "yoke/formats/line_reader.hpp"

namespace yoke::formats {

struct TableRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< one for each wanted column, in that order; none is empty
};

/// Streams the wanted columns of a table of numbers, as docs/tables.md describes. Throws std::invalid_argument naming
/// the file, line and cause.
class TableReader {
 public:
  /// `columns` are lower-case names. Under a header they are found by name; otherwise they come in this order.
  TableReader(const std::string& path, std::vector<std::string> columns);

  /// False at the end of the table.
  bool next(TableRow& row);

  const std::string& name() const { return lines_.name(); }
  double fraction_read() const { return lines_.fraction_read(); }

  /// Whether the header has this column, wanted or not.
  bool has_column(const std::string& column) const;

 private:
  struct Line {
    std::size_t number = 0;
    std::string text;
  };

  bool next_line(Line& line);
  bool next_content(Line& line);
  bool take_header(const Line& line);
  bool looks_like_row(std::string_view line) const;
  void find_start();
  void locate_columns();
  void start_without_header(std::vector<Line>& top);
  void check_width(std::size_t line) const;

  LineReader lines_;
  std::vector<std::string> columns_;
  std::string delimiters_ = ",;\t| ";  // the candidates
  char delimiter_ = ',';
  std::vector<std::string> header_;
  std::size_t header_line_ = 0;
  bool header_is_comment_ = false;
  std::vector<std::size_t> positions_;
  std::deque<Line> unread_;  // read while looking for the start
  std::vector<std::string> cells_;
};

}  // namespace yoke::formats
