// Rows that have been cut from a file in order, and that any thread may then read and split.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "yoke/formats/io/line_reader.hpp"

namespace yoke::formats {

/// The text of one row of data, which may span several lines.
struct RawRow {
  std::size_t line = 0;   ///< where it starts, from 1
  bool is_first = false;  ///< no row of data comes before it
  std::string_view text{};
  std::optional<std::size_t> offset{};  ///< from which LineReader::read_again gives this text, if it can
};

/// Keeps a block's rows for other threads. Of a row with an offset it keeps only the place, so that the one thread
/// which finds rows copies nothing, and no block holds a file's text. Any other row is copied, to memory that is wiped.
class RawRows {
 public:
  /// `reader` must outlive this object. It may be null if no row has an offset.
  explicit RawRows(const LineReader* reader) : reader_(reader) {}

  /// Rows must be added in the order of the file.
  void add(const RawRow& row);
  /// Drops all rows after the first `count`, and keeps the memory.
  void truncate(std::size_t count);

  std::size_t size() const { return places_.size(); }
  std::size_t line(std::size_t index) const { return places_[index].line; }
  /// Returns about how many rows one read of the file fetches, from 1 to 1024. That many are worth a thread's while.
  std::size_t rows_in_piece() const;

  /// Passes the rows from `first` up to `end` to `visitor` in order, each with its index. A row's text is valid only
  /// during that call. Several threads may do this at once. Throws std::invalid_argument if the file cannot be read,
  /// or if a row has changed.
  void visit(std::size_t first, std::size_t end, const std::function<void(std::size_t, const RawRow&)>& visitor) const;

 private:
  struct Place {
    std::size_t line;
    std::size_t begin, end;  // in the file, or else in copies_
    bool is_in_file;
    std::uint64_t checksum;  // of a row in the file, which another program may rewrite
  };

  const LineReader* reader_;
  SecretVector<Place> places_;  // A short row can be guessed from its checksum.
  SecretText copies_;
  std::size_t bytes_ = 0;  // of all the rows' text
  bool starts_table_ = false;
};

}  // namespace yoke::formats
