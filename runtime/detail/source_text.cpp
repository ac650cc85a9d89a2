#include "yoke/runtime/detail/source_text.hpp"

#include <algorithm>

namespace yoke::detail {
namespace {

bool can_start_identifier(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
}

std::size_t leading_word_size(std::string_view text) {
  const auto is_in_word = [](char letter) { return can_start_identifier(letter) || (letter >= '0' && letter <= '9'); };
  return std::ranges::find_if_not(text, is_in_word) - text.begin();
}

// Returns the size of the comment, quotation or other character that a text starts with. A quote that its line does not
// close stands alone.
std::size_t leading_other_size(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (text.front() != '"' && text.front() != '\'') return 1;
  for (std::size_t i = 1; i < text.size() && text[i] != '\n'; i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text.front()) return i + 1;
  }
  return 1;
}

}  // namespace

std::vector<std::string_view> source_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

bool is_identifier(std::string_view word) {
  return !word.empty() && can_start_identifier(word.front()) && leading_word_size(word) == word.size();
}

std::set<std::string_view> identifiers_in(std::string_view source) {
  std::set<std::string_view> identifiers;
  while (!source.empty()) {
    const std::string_view word = source.substr(0, leading_word_size(source));
    if (is_identifier(word)) identifiers.insert(word);
    source.remove_prefix(word.empty() ? leading_other_size(source) : word.size());
  }
  return identifiers;
}

}  // namespace yoke::detail
