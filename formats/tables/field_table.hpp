// Reads named columns of a table, such as modexp's base, exponent and modulus.
#pragma once

#include "yoke/formats/tables/table.hpp"

namespace yoke::formats {

struct TableRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< one for each field, in their order; none is empty
};

/// Streams the wanted columns of a table of numbers as text, so that other threads can parse them. Throws as Table
/// does.
class FieldTable {
 public:
  /// `fields` are lower-case names. Under a header they are found by name; otherwise they come in this order.
  FieldTable(const std::string& path, std::vector<std::string> fields, const TableOptions& options = {});
  /// The source must outlive the table.
  FieldTable(const ByteSource& source, std::vector<std::string> fields, const TableOptions& options = {});

  /// Reads the next row. Returns false at the end of the table.
  bool next(TableRow& row);

  /// These are the two halves of next(), as in Table. After split(), no cell at a column_of() is empty.
  bool next_raw(RawRow& row) { return table_.next_raw(row); }
  void split(const RawRow& row, Record& cells) const;
  /// Returns the error for one of a row's fields. Any thread may call it.
  std::invalid_argument error(const RawRow& row, std::size_t field, std::string_view cause) const {
    return table_.error(row, column_of(field), cause);
  }

  /// Returns what RawRows needs to read the rows again.
  const LineReader& reader() const { return lines_.reader(); }
  const std::string& name() const { return lines_.name(); }
  double fraction_read() const { return lines_.fraction_read(); }
  /// The table's column, from 0, that holds this one of the fields.
  std::size_t column_of(std::size_t field) const { return columns_.at(field); }
  /// Whether the header has this column, wanted or not.
  bool has_column(const std::string& name) const;

 private:
  void locate(const TableOptions& options);
  void refuse_more_numbers(const RawRow& row, const Record& cells) const;

  std::vector<std::string> fields_;
  TableLines lines_;
  Table table_;
  bool is_by_name_ = false;
  std::vector<std::size_t> columns_;
  Record cells_;  // of the row that next() gave last
};

}  // namespace yoke::formats
