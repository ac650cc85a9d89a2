// Works out from the top of a table how it is split, and where the wanted columns are.
#pragma once

#include <deque>
#include <vector>

#include "yoke/formats/line_reader.hpp"

namespace yoke::formats {

struct NumberedLine {
  std::size_t number = 0;
  std::string text;
};

struct TableLayout {
  char delimiter = ',';
  std::vector<std::string> header;      ///< in lower case; empty if there is none
  std::vector<std::size_t> positions;   ///< of the wanted columns
  std::deque<NumberedLine> first_rows;  ///< read while looking
};

/// Reads past the titles and the header. Throws std::invalid_argument.
TableLayout find_layout(LineReader& lines, const std::vector<std::string>& columns);

}  // namespace yoke::formats
