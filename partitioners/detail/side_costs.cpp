#include "yoke/partitioners/detail/side_costs.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "yoke/partitioners/parse_number.hpp"

namespace yoke::detail {
namespace {

constexpr std::string_view kRecordHeading = "adaptive-1\n";  // the number changes with the meaning of any field
constexpr std::size_t kMostRecordBytes = 4096;
constexpr double kMostRecordedSeconds = 1e9;
constexpr double kLeastRecordedPerItem = 1e-24;  // keeps rates finite

// Returns the members that are times, in the order of the text.
std::array<double*, 10> times_of(SideCosts& side) {
  return {&side.fixed,       &side.possible_fixed, &side.per_item,     &side.entry,        &side.shortest,
          &side.in.per_item, &side.in.shortest,    &side.out.per_item, &side.out.shortest, &side.idle_seconds};
}

// Removes the text up to the next separator, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::optional<SideCosts> parse_side(std::string_view fields) {
  const auto measurements = parse_number<std::size_t>(take_until(fields, ' '));
  const auto largest_chunk = parse_number<std::size_t>(take_until(fields, ' '));
  const auto is_rate_known = parse_number<int>(take_until(fields, ' '));
  if (!measurements || !largest_chunk || !is_rate_known) return std::nullopt;
  SideCosts side{*measurements, *largest_chunk, *is_rate_known != 0};
  for (double* time : times_of(side)) {
    *time = parse_number<double>(take_until(fields, ' ')).value_or(-1);
    const bool is_in_range = *time >= 0 && *time <= kMostRecordedSeconds;  // false for a NaN
    if (!is_in_range) return std::nullopt;
  }
  if (!fields.empty()) return std::nullopt;
  if (side.measurements == 0) return SideCosts{.idle_seconds = side.idle_seconds};
  return side.largest_chunk != 0 && side.per_item >= kLeastRecordedPerItem ? std::optional(side) : std::nullopt;
}

}  // namespace

std::string to_record(const CostsBySide& sides) {
  if (sides.empty()) return {};
  std::string record(kRecordHeading);
  for (const auto& [name, costs] : sides) {
    SideCosts side = costs;
    std::string line = name;
    for (const std::size_t count :
         {side.measurements, side.largest_chunk, static_cast<std::size_t>(side.is_rate_known)}) {
      line.append(1, ' ').append(std::to_string(count));
    }
    for (const double* time : times_of(side)) {
      std::array<char, 32> digits{};
      line.append(1, ' ').append(digits.data(), std::to_chars(digits.begin(), digits.end(), *time).ptr);
    }
    if (record.size() + line.size() < kMostRecordBytes) record.append(line).append(1, '\n');
  }
  return record;
}

CostsBySide from_record(std::string_view record) {
  if (!record.starts_with(kRecordHeading) || !record.ends_with('\n')) return {};
  record.remove_prefix(kRecordHeading.size());
  CostsBySide sides;
  while (!record.empty()) {
    std::string_view line = take_until(record, '\n');
    const std::string_view name = take_until(line, ' ');
    const std::optional<SideCosts> side = parse_side(line);
    if (!side) return {};
    sides.emplace(name, *side);
  }
  return sides;
}

}  // namespace yoke::detail
