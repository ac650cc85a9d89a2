#include "yoke/formats/graph_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "yoke/formats/cells.hpp"
#include "yoke/formats/number.hpp"

namespace yoke::formats {
namespace {

std::optional<double> real_in(std::string_view text, char delimiter) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size()) return value;
  const std::optional<Number> number = parse_number(text, delimiter == ';' ? ',' : '.');
  if (!number) return std::nullopt;
  return std::visit(
      []<class Kind>(const Kind& each) {
        if constexpr (std::is_same_v<Kind, mpz_class>) {
          return each.get_d();
        } else {
          return static_cast<double>(each);
        }
      },
      *number);
}

}  // namespace

bool GraphLines::next() {
  while (reader_.next(line_)) {
    const std::string_view text = trim(line_);
    if (text.starts_with('%') && banner_line_ == 0) {
      split_cells(text.substr(std::min(text.size(), text.find_first_not_of("% "))), ' ', fields_);
      fields_ = in_lower_case(std::move(fields_));
      if (!fields_.empty() && fields_[0] == "matrixmarket") {
        banner_ = fields_;
        banner_line_ = line_number();
      }
    }
    if (text.starts_with('%') || text.starts_with('#')) continue;
    if (skips_c_ && text.starts_with('c')) continue;
    split(text);
    if (!fields_.empty()) return true;
  }
  fields_.clear();
  return false;
}

void GraphLines::split(std::string_view text) {
  // NetworkX ends an edge with its attributes, as in {'weight': 3}.
  const std::size_t brace = text.ends_with('}') ? text.find('{') : std::string_view::npos;
  const std::string_view plain = text.substr(0, brace);
  const bool is_dimacs_comment = plain.starts_with("c ") || plain.starts_with("c\t");
  delimiter_ = ' ';
  for (const char each : {',', '|', ';'}) {
    if (!is_dimacs_comment && plain.find(each) != std::string_view::npos) delimiter_ = each;
  }
  if (!split_cells(plain, delimiter_, fields_) && !is_dimacs_comment) fail("a quote is not closed");
  if (is_dimacs_comment) fields_ = {"c"};
  if (delimiter_ == ';') refuse_thousands_points();
  if (brace == std::string_view::npos || is_dimacs_comment) return;
  constexpr std::string_view kKey = "'weight':";
  const std::size_t key = text.find(kKey, brace);
  const std::string_view value = key == std::string_view::npos ? "1" : text.substr(key + kKey.size());
  fields_.emplace_back(trim(value.substr(0, value.find_first_of(",}"))));
}

// Beside decimal commas, 1.200 is more likely twelve hundred than what it would be read as.
void GraphLines::refuse_thousands_points() {
  for (const std::string& field : fields_) {
    if (field.find_first_not_of("0123456789.,") != std::string::npos) continue;
    has_decimal_comma_ = has_decimal_comma_ || field.find(',') != std::string::npos;
    if (like_thousands_.empty() && field.size() > 4 && field.find('.') == field.size() - 4) {
      like_thousands_ = field;
      like_thousands_line_ = line_number();
    }
  }
  if (has_decimal_comma_ && !like_thousands_.empty()) {
    fail_at(like_thousands_line_, fmt::format("{} has a point, and other numbers have a decimal comma; save the file "
                                              "without separators of thousands",
                                              quote(like_thousands_)));
  }
}

void GraphLines::fail_at(std::size_t line, const std::string& cause) const {
  throw input_error(reader_.name(), std::max<std::size_t>(1, line), cause);
}

void GraphLines::expect(std::string_view form) const {
  if (fields_.size() == 1 + static_cast<std::size_t>(std::ranges::count(form, ' '))) return;
  fail(fmt::format("expected '{}', and found {}", form, fields_.empty() ? "the end of the file" : quote(trim(line_))));
}

std::size_t GraphLines::whole(std::size_t field, std::string_view what, std::size_t least, std::size_t most) const {
  const std::optional<double> value = real_in(fields_.at(field), delimiter_);
  if (value && *value == std::floor(*value) && *value >= static_cast<double>(least) &&
      *value <= static_cast<double>(most)) {
    return static_cast<std::size_t>(*value);
  }
  fail(fmt::format("{} must be a whole number from {} to {}, not {}", what, least, most, quote(fields_[field])));
}

double GraphLines::real(std::size_t field) const {
  const std::optional<double> value = real_in(fields_.at(field), delimiter_);
  if (!value) fail(fmt::format("the weight {} is not a number", quote(fields_[field])));
  return *value;
}

double GraphLines::checked_weight(double value, std::size_t line) const {
  if (!weighted_) return 1;
  if (value < 0) fail_at(line, fmt::format("the weight {} is negative, and shortest paths need 0 or more", value));
  if (!std::isfinite(value)) fail_at(line, fmt::format("the weight {} is not finite", value));
  return std::abs(value);  // of -0
}

void GraphLines::next_of(std::size_t index, std::size_t count, std::string_view items, std::size_t declared_at) {
  if (next()) return;
  fail_at(declared_at, fmt::format("this declares {} {}, and the file ends after {}, at line {}", count, items, index,
                                   line_number()));
}

void GraphLines::end_after(std::size_t count, std::string_view items, std::size_t declared_at) {
  if (next()) fail(fmt::format("there are more {} than the {} that line {} declares", items, count, declared_at));
}

}  // namespace yoke::formats
