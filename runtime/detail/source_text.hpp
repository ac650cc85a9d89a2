// Reads the lines and the identifiers of a kernel's source.
#pragma once

#include <set>
#include <string_view>
#include <vector>

namespace yoke::detail {

/// Returns the lines, without their line feeds.
std::vector<std::string_view> source_lines(std::string_view text);

bool is_identifier(std::string_view word);

/// Returns the identifiers that are outside comments and quotes.
std::set<std::string_view> identifiers_in(std::string_view source);

}  // namespace yoke::detail
