#include "yoke/formats/number.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "yoke/formats/cells.hpp"
#include "yoke/formats/integer.hpp"

namespace yoke::formats {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

bool holds_only(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

Number exact_integer(const std::string& digits, int base, bool negative) {
  std::int64_t small = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), small, base).ec == std::errc()) {
    return negative ? -small : small;
  }
  const mpz_class large(digits, base);
  return negative ? mpz_class(-large) : large;
}

std::optional<Number> nearest_double(const std::string& text, bool negative) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    const bool is_tiny = text.find('e') == std::string::npos ? text[0] == '0' : text.find("e-") != std::string::npos;
    value = is_tiny ? 0 : HUGE_VAL;
  }
  return negative ? -value : value;
}

}  // namespace

std::optional<Number> parse_number(std::string_view text, char mark) {
  text = without_text_guard(text);
  const bool negative = consume(text, "-") || consume(text, "\u2212");
  if (!negative) consume(text, "+");
  if (text.empty()) return std::nullopt;
  if (consume(text, "0x") || consume(text, "0X")) {
    if (text.empty() || !holds_only(text, "0123456789abcdefABCDEF")) return std::nullopt;
    return exact_integer(std::string(text), 16, negative);
  }
  if (text == "\u221E") return HUGE_VAL;
  if (std::string_view("nNiI").find(text[0]) != std::string_view::npos)
    return nearest_double(std::string(text), negative);

  const std::size_t power_at = std::min(text.find_first_of("eEdD"), text.size());  // Fortran writes D
  const std::size_t mark_at = std::min(text.find(mark), power_at);
  std::string digits(text.substr(0, mark_at));
  if (!holds_only(digits, kDecimalDigits)) {
    const std::optional<std::string> whole = ungrouped(digits);
    if (!whole) return std::nullopt;
    digits = *whole;
  }
  if (mark_at == text.size()) return exact_integer(digits, 10, negative);

  if (mark_at != power_at) digits.append(".").append(text.substr(mark_at + 1, power_at - mark_at - 1));
  if (power_at != text.size()) {
    std::string_view power = text.substr(power_at + 1);
    digits.append(consume(power, "\u2212") ? "e-" : "e").append(power);
  }
  return nearest_double(digits, negative);
}

std::string_view non_finite_name(const Number& number) {
  const double* real = std::get_if<double>(&number);
  if (real == nullptr || std::isfinite(*real)) return {};
  return std::isnan(*real) ? "NaN" : "infinity";
}

}  // namespace yoke::formats
