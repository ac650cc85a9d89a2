#pragma once

#include "yoke/formats/graph.hpp"
#include "yoke/formats/line_reader.hpp"

namespace yoke::formats {

/// The lines of a graph's file as fields, and the checks on them that all its formats share.
class GraphLines {
 public:
  GraphLines(const std::string& path, bool weighted) : reader_(path), weighted_(weighted) {}

  /// Goes to the next line that is no comment (after % or #) and not blank. False at the end.
  bool next();
  /// In lower case and split, if a comment so far was Matrix Market's banner.
  const std::vector<std::string>& banner() const { return banner_; }
  std::size_t banner_line() const { return banner_line_; }
  std::size_t line_number() const { return reader_.line_number(); }
  const std::vector<std::string>& fields() const { return fields_; }

  /// The rest throw std::invalid_argument, naming the line.
  [[noreturn]] void fail(const std::string& cause) const { fail_at(line_number(), cause); }
  [[noreturn]] void fail_at(std::size_t line, const std::string& cause) const;
  /// `form` has a word for each field, such as "row column value".
  void expect(std::string_view form) const;
  std::size_t whole(std::size_t field, std::string_view what, std::size_t least, std::size_t most) const;
  double real(std::size_t field) const;
  /// 1 unless the graph is read as weighted.
  double checked_weight(double value, std::size_t line) const;
  double weight(std::size_t field) const { return checked_weight(real(field), line_number()); }

  /// For a format whose line `declared_at` gives a count: goes to item `index` of them, or past the last.
  void next_of(std::size_t index, std::size_t count, std::string_view items, std::size_t declared_at);
  void end_after(std::size_t count, std::string_view items, std::size_t declared_at);

  bool is_weighted() const { return weighted_; }
  /// From here on, lines that start with the word "c" are comments too.
  void skip_dimacs_comments() { skips_c_ = true; }

 private:
  void split(std::string_view text);
  void refuse_thousands_points();

  LineReader reader_;
  bool weighted_;
  bool skips_c_ = false;
  std::string line_;
  char delimiter_ = ' ';
  bool has_decimal_comma_ = false;
  std::string like_thousands_;  // the first number so far that looks like 1.200
  std::size_t like_thousands_line_ = 0;
  std::vector<std::string> fields_;
  std::vector<std::string> banner_;
  std::size_t banner_line_ = 0;
};

}  // namespace yoke::formats
