// Works out from the top of a table of any width how it is split, and what its decimal mark is.
#pragma once

#include <functional>

#include "yoke/formats/table_layout.hpp"

namespace yoke::formats {

struct ArrayOptions {
  char decimal_mark = '\0';  ///< '.' or ',' if the user has said which
  /// Hears of each choice that was made for a file that could be read in two ways.
  std::function<void(const std::string&)> warn{};
};

struct ArrayLayout {
  char delimiter = ',';                   ///< '\n' for one column
  char decimal_mark = '\0';               ///< unless the top does not tell
  std::size_t width = 0;                  ///< cells in a row, with an index
  std::size_t width_line = 0;             ///< the line that set it
  bool has_index = false;                 ///< the first column is no part of the array
  std::vector<std::string> header{};      ///< in lower case; empty if there is none
  std::deque<NumberedLine> first_rows{};  ///< read while looking, with the blank lines among them
};

/// Reads past the titles and the header. Throws std::invalid_argument.
ArrayLayout find_array_layout(LineReader& lines, const ArrayOptions& options);

/// The decimal mark that a cell shows, as "0,5" and "1,234.5" do, or '\0'.
char mark_shown_by(std::string_view cell);

}  // namespace yoke::formats
