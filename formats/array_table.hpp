#pragma once

#include "yoke/formats/array_layout.hpp"
#include "yoke/formats/bytes.hpp"
#include "yoke/formats/number.hpp"

namespace yoke::formats {

/// Streams a table of any width as rows of finite numbers, as docs/tables.md describes. Throws std::invalid_argument
/// naming the file, line, column and cause.
class ArrayTable {
 public:
  /// The source must outlive it.
  explicit ArrayTable(const ByteSource& source, ArrayOptions options = {});

  std::size_t columns() const { return layout_.width - first_column(); }

  /// False at the end of the table.
  bool next(std::vector<Number>& row);

  /// The error for a value of the last row. `column` counts from 0.
  std::invalid_argument error(std::size_t column, std::string_view cause) const;

 private:
  std::size_t first_column() const { return layout_.has_index ? 1 : 0; }
  bool next_line();
  bool next_cells();
  Number read_cell(std::size_t column);
  void settle_mark(std::size_t column, const std::string& cell);

  ArrayOptions options_;
  LineReader lines_;
  ArrayLayout layout_;
  NumberedLine line_;
  std::vector<std::string> cells_;
  std::size_t rows_ = 0;
  bool warned_of_gap_ = false;
};

}  // namespace yoke::formats
