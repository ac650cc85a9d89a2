// Reads text files line by line, and makes the errors that name a line.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "yoke/formats/io/text.hpp"

namespace yoke::formats {

class ByteSource;

/// Returns the error to throw for bad input, as "FILE:LINE: cause".
std::invalid_argument input_error(const std::string& file, std::size_t line, const std::string& cause);

/// Quotes a user's text for a message. It keeps up to 40 bytes, and shows control characters as '?'.
std::string quote(std::string_view text);

/// Streams the lines of a file, decoded by TextDecoder. They may end in LF, CRLF or CR. Throws std::invalid_argument
/// for a file that cannot be read or is not text, and for a line that is too long.
class LineReader {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20;

  /// "-" is standard input.
  explicit LineReader(const std::string& path);
  /// The source must outlive the reader. `longest_line` is in bytes.
  explicit LineReader(const ByteSource& source, std::size_t longest_line = kLongestLine);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  /// Reads the next line, without its end. Returns false at the end of the file.
  bool next(std::string& line);
  /// Does the same, mostly without a copy. The view is valid until the next call.
  bool next(std::string_view& line);

  /// Returns the offset from which read_again() gives the last line, or nothing for a pipe and for UTF-16.
  std::optional<std::size_t> line_offset() const;
  /// Fills `bytes` with text that next() has passed already. Any thread may call it at any time.
  void read_again(std::size_t offset, std::span<char> bytes) const;

  const std::string& name() const { return name_; }
  /// The number of the last line read, from 1.
  std::size_t line_number() const { return line_number_; }
  /// Estimates how much of the file has been read, from 0 to 1. It stays 0 for a pipe.
  double fraction_read() const;

 private:
  /// These end a line. A NUL is an error.
  static constexpr std::array kEnds{'\n', '\r', '\0'};

  std::size_t end_of_line();
  bool fill();
  bool read_raw();
  void read_start();

  std::string name_;
  int file_ = -1;
  const ByteSource* source_ = nullptr;  // set when file_ is not
  bool can_read_again_ = true;
  std::size_t offset_ = 0;       // of the first byte that has not been read
  std::size_t line_offset_ = 0;  // of the last line, unless the text is converted
  std::size_t longest_line_ = kLongestLine;
  TextDecoder decoder_;
  std::string raw_;  // its first raw_size_ bytes were read last
  std::size_t raw_size_ = 0;
  std::string_view text_;  // those bytes decoded; the next line starts at position_
  std::size_t position_ = 0;
  std::array<std::size_t, kEnds.size()> ends_{};  // where each of kEnds was last found in text_, or its size
  std::string joined_;                            // a line that spans several reads
  std::size_t line_number_ = 0;
  bool started_ = false;
  bool after_cr_ = false;  // the last line ended in CR, so an LF that follows belongs to it
};

}  // namespace yoke::formats
