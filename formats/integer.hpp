#pragma once

#include <gmpxx.h>

#include <string>
#include <string_view>

namespace yoke::formats {

/// Reads a decimal or 0x integer, in the spellings that docs/tables.md lists. Throws std::invalid_argument with a
/// cause that begins with `what`, such as "the modulus". An oversized number is refused before it is converted.
mpz_class parse_integer(std::string_view text, std::string_view what, std::size_t most_bits);

}  // namespace yoke::formats
