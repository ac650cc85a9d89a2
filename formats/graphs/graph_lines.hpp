#pragma once

#include "yoke/formats/graphs/graph.hpp"
#include "yoke/formats/tables/lines.hpp"
#include "yoke/formats/tables/record.hpp"

namespace yoke::formats {

/// Why shortest paths cannot use a weight, or empty if they can.
std::string_view fault_of_weight(double weight);

/// The lines of a format whose fields lie between blanks, and the checks on them that those formats share.
class GraphLines {
 public:
  /// The lines must outlive it.
  GraphLines(TableLines& lines, bool weighted) : lines_(lines), weighted_(weighted) {}

  /// Goes to the next line that is no comment (after % or #) and not blank. False at the end.
  bool next();
  std::size_t line_number() const { return line_.number; }
  const Record& fields() const { return fields_; }

  /// The rest throw std::invalid_argument, naming the line.
  [[noreturn]] void fail(const std::string& cause) const { fail_at(line_number(), cause); }
  [[noreturn]] void fail_at(std::size_t line, const std::string& cause) const;
  /// `form` has a word for each field, such as "row column value".
  void expect(std::string_view form) const;
  std::size_t whole(std::size_t field, std::string_view what, std::size_t least, std::size_t most) const;
  double real(std::size_t field) const;
  /// 1 unless the graph is read as weighted.
  double checked_weight(double value) const;
  double weight(std::size_t field) const { return checked_weight(real(field)); }

  /// For a format whose line `declared_at` gives a count: goes to item `index` of them, or past the last.
  void next_of(std::size_t index, std::size_t count, std::string_view items, std::size_t declared_at);
  void end_after(std::size_t count, std::string_view items, std::size_t declared_at);

  bool is_weighted() const { return weighted_; }
  /// From here on, lines that start with "c" are comments too.
  void skip_dimacs_comments() { skips_c_ = true; }

 private:
  TableLines& lines_;
  bool weighted_;
  bool skips_c_ = false;
  NumberedLine line_;
  Record fields_;
};

}  // namespace yoke::formats
