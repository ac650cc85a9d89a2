#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace yoke::formats {

/// Removes spaces, tabs, no-break spaces and stray byte order marks from both ends.
std::string_view trim(std::string_view text);

/// Splits a record at `delimiter`, where a space means any run of spaces and tabs. Cells are trimmed and unquoted, and
/// empty ones at the end are dropped. Returns false if a quote is still open at the end.
bool split_cells(std::string_view record, char delimiter, std::vector<std::string>& cells);

}  // namespace yoke::formats
