// Finds the items of a file, and leaves decoding them to the caller, which may do that on other threads.
#pragma once

#include <utility>

#include "yoke/formats/io/bytes.hpp"
#include "yoke/formats/tables/ids.hpp"
#include "yoke/workloads/rsa/item_file.hpp"

namespace yoke::rsa {

/// How an ItemCutter reads its file.
struct ItemFormat {
  Coding coding = Coding::whole;
  bool may_be_empty = false;      ///< makes a blank line an empty item, which is otherwise passed over
  formats::TableOptions table{};  ///< for Coding::id
};

/// Streams the text of each item. Its constructor and next() throw std::invalid_argument naming the file, the line and
/// the cause, and never quote an item.
class ItemCutter {
 public:
  /// "-" is standard input. If it `needs_checksum`, a pipe is first copied, as by formats::open_input.
  ItemCutter(const std::string& path, const ItemFormat& format, bool needs_checksum = false);

  /// Goes to the next item. Returns false at the end of the file.
  bool next();
  /// Makes the next call of next() stay at the present item.
  void put_back() { is_put_back_ = true; }
  /// Returns the present item as the file has it, less the blanks and quotes around digits. It is valid until next().
  std::string_view text() const { return text_; }
  /// Returns the present item's line, from 1, or 0 if the file is one item.
  std::size_t line() const { return line_number_; }

  /// Returns the present item for a RawRows that was made with reader().
  formats::RawRow row() const;
  /// Returns null unless each line is an item.
  const formats::LineReader* reader() const { return lines_ ? &*lines_ : nullptr; }

  /// Returns the comments that have been passed since the last call, without their "# ". At most 64 are kept.
  std::vector<std::string> take_comments() { return std::exchange(comments_, {}); }

  /// Any thread may call these three. A place is "FILE:LINE", or "FILE" alone for line 0.
  const std::string& name() const { return name_; }
  Coding coding() const { return coding_; }
  std::string place_of(std::size_t line) const;

  /// Estimates how much of the file has been read, from 0 to 1. It stays 0 for a pipe.
  double fraction_read() const;
  /// Returns a checksum of the whole file. The constructor must have been told that one is needed.
  std::string checksum() const;

 private:
  bool next_line();

  std::string name_;
  Coding coding_;
  bool may_be_empty_;
  std::unique_ptr<formats::ByteSource> source_;  // null for lines, unless a checksum is needed
  // The coding chooses one of these three.
  formats::SecretText whole_;
  std::optional<formats::LineReader> lines_;
  std::optional<formats::IdReader> ids_;

  std::string_view line_;
  std::string_view text_;
  std::size_t line_number_ = 0;
  bool is_put_back_ = false;
  bool has_given_whole_ = false;
  std::vector<std::string> comments_;
};

}  // namespace yoke::rsa
