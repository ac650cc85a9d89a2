#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace yoke::formats {

/// The cells of a header, in lower case.
using Names = std::vector<std::string>;

/// What a table is expected to hold, which is all that a command tells the reader.
struct Schema {
  enum class Content : std::uint8_t {
    array,   ///< any number of columns, all of them numbers
    fields,  ///< the columns below, which hold numbers, among any others
    edges,   ///< the same, and every line that starts with # or % is a comment
    text,    ///< the column below, which holds any text. A file of one column has no comments
  };

  Content content = Content::array;
  /// For each column that is needed, whether a name is one of its names.
  std::vector<std::function<bool(std::string_view)>> columns{};

  /// Where the names have each column first, or nothing if they lack one.
  std::optional<std::vector<std::size_t>> positions_in(const Names& names) const;
  bool is_wanted(std::string_view name) const;
  bool is_comment(std::string_view line) const;
};

}  // namespace yoke::formats
