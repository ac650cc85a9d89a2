#include "yoke/codelets/stencil/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "yoke/formats/io/strings.hpp"

namespace yoke::stencil {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00a0";  // Text that is copied from a web page has these.

bool is_name_character(char c) {
  return c == '_' || formats::is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Letters that follow a number are part of its token, so that "2u" and "0.1f" are refused whole.
std::size_t word_length(std::string_view text, bool is_number) {
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool is_exponent_sign =
        length != 0 && (c == '+' || c == '-') && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_name_character(c) && !(is_number && (c == '.' || is_exponent_sign))) break;
  }
  return length;
}

std::size_t symbol_length(std::string_view text) {
  for (const std::string_view pair : {"<=", ">=", "==", "!="}) {
    if (text.starts_with(pair)) return 2;
  }
  return std::string_view("+-*/()[],<>=").find(text[0]) != std::string_view::npos ? 1 : 0;
}

/// Returns why the language lacks what the text starts with, or empty text if it has it.
std::string objection_to(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kHints{
      {{"**", "there are no powers; multiply, as in u*u"},
       {"^", "there are no powers; multiply, as in u*u"},
       {"//", "there is no '//'; a comment starts with #"},
       {"&", "there is no '&'; a comparison is 1 or 0, so multiply two to ask for both"},
       {"|", "there is no '|'; a comparison is 1 or 0, so take the max of two to ask for either"},
       {":", "there are no slices; u[-1,0] is the neighbour at that offset"},
       {"\u2212", "this is a typographic minus sign; type - in its place"},
       {"\u2013", "this is a dash; type - in its place"},
       {"\u00d7", "this is a multiplication sign; type * in its place"}}};
  for (const auto& [start, hint] : kHints) {
    if (text.starts_with(start)) return std::string(hint);
  }
  if (symbol_length(text) != 0) return {};
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte >= 0x80) return "outside comments, a program has only ASCII characters";
  if (byte < ' ' || byte == 0x7f) return fmt::format("a program cannot have the control character {:#04x}", byte);
  return fmt::format("a program cannot have '{}'", text[0]);
}

std::size_t line_end_length(std::string_view text) {
  if (text.starts_with("\r\n")) return 2;
  return text.starts_with('\n') || text.starts_with('\r') ? 1 : 0;
}

}  // namespace

std::vector<Token> tokens_of(std::string_view text, const std::string& origin) {
  formats::consume(text, "\ufeff");
  std::vector<Token> tokens;
  std::size_t line = 1;
  std::size_t column = 1;
  std::size_t open_brackets = 0;
  const auto take = [&](Token::Kind kind, std::size_t length) {
    tokens.push_back({kind, text.substr(0, length), line, column});
    text.remove_prefix(length);
    column += length;
  };
  while (!text.empty()) {
    const bool continues = text[0] == '\\' && line_end_length(text.substr(1)) != 0;
    if (continues) text.remove_prefix(1);
    if (const std::size_t length = line_end_length(text); length != 0) {
      if (!continues && open_brackets == 0) take(Token::Kind::end, 0);
      text.remove_prefix(length);
      ++line;
      column = 1;
    } else if (formats::consume(text, " ") || formats::consume(text, "\t") || formats::consume(text, kNoBreakSpace)) {
      ++column;
    } else if (text[0] == '#') {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    } else if (text[0] == ';') {
      take(Token::Kind::end, 1);
    } else if (formats::is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && formats::is_digit(text[1]))) {
      take(Token::Kind::number, word_length(text, true));
    } else if (is_name_character(text[0])) {
      take(Token::Kind::name, word_length(text, false));
    } else if (const std::string cause = objection_to(text); !cause.empty()) {
      throw std::invalid_argument(fmt::format("{}:{}:{}: {}", origin, line, column, cause));
    } else {
      if (text[0] == '(' || text[0] == '[') ++open_brackets;
      if ((text[0] == ')' || text[0] == ']') && open_brackets != 0) --open_brackets;
      take(Token::Kind::symbol, symbol_length(text));
    }
  }
  take(Token::Kind::end, 0);
  return tokens;
}

}  // namespace yoke::stencil
