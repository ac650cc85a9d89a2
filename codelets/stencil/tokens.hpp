// Splits a program's text into names, numbers, symbols and the ends of statements.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::stencil {

struct Token {
  /// A statement ends at a semicolon, at the text's end, and at a line's end outside parentheses and brackets.
  enum class Kind : std::uint8_t { name, number, symbol, end };

  Kind kind;
  std::string_view text;
  std::size_t line, column;  ///< Both count from 1.
};

/// Returns the tokens, whose last is an end. They point into `text`. Throws std::invalid_argument, as
/// "ORIGIN:LINE:COLUMN: cause", for a character that the language lacks.
std::vector<Token> tokens_of(std::string_view text, const std::string& origin);

}  // namespace yoke::stencil
