// A table's lines, with the first thousand rows read ahead so that its structure can be inferred.
#pragma once

#include <deque>

#include "yoke/formats/io/line_reader.hpp"

namespace yoke::formats {

struct NumberedLine {
  std::size_t number = 0;
  std::string text;
};

/// Streams the lines of a file, and lets the caller look at the first ones, its top, beforehand. Throws as LineReader
/// does.
class TableLines {
 public:
  static constexpr std::size_t kTopRows = 1000;

  /// "-" is standard input.
  explicit TableLines(const std::string& path) : reader_(path) { read_top(); }
  /// The source must outlive this object.
  explicit TableLines(const ByteSource& source, std::size_t longest_line = LineReader::kLongestLine)
      : reader_(source, longest_line) {
    read_top();
  }

  /// Returns the lines that were read ahead and that next() has not yet given. They are the first kTopRows rows, or
  /// fewer if those pass 1 MiB, with the blank lines and comments among them.
  const std::deque<NumberedLine>& top() const { return top_; }
  /// Whether the file ended within its top.
  bool is_short() const { return is_short_; }

  /// Drops the lines of the top that come before line `number`.
  void skip_to(std::size_t number);
  /// Returns false at the end, and then sets `line.number` to that of the last line.
  bool next(NumberedLine& line);
  /// Does the same, mostly without a copy. The text is valid until the next call.
  bool next(std::size_t& number, std::string_view& text);
  /// Returns LineReader::line_offset for the line that next() gave last, or nothing for a line of the top.
  std::optional<std::size_t> offset() const { return has_left_top_ ? reader_.line_offset() : std::nullopt; }
  const LineReader& reader() const { return reader_; }

  const std::string& name() const { return reader_.name(); }
  /// Estimates how much of the file next() has given, from 0 to 1. It stays 0 for a pipe.
  double fraction_read() const;

 private:
  void read_top();

  LineReader reader_;
  std::deque<NumberedLine> top_;
  std::string given_;  // the line of the top that next() gave last
  bool is_short_ = false;
  bool has_left_top_ = false;
};

}  // namespace yoke::formats
