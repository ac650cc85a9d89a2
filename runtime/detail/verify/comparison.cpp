#include "yoke/runtime/detail/verify/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace yoke::detail {
namespace {

template <class Number>
Number number_at(const std::byte* bytes) {
  Number value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// x86 gives a NaN with its sign set, Arm one with it clear, and CUDA a float with every other bit set. For a double the
// word is its upper half.
bool are_default_nans(std::uint32_t a, std::uint32_t b) {
  const auto of_float = [](std::uint32_t word) { return (word & 0x7fffffff) == 0x7fc00000 || word == 0x7fffffff; };
  const auto of_double = [](std::uint32_t word) { return (word & 0x7fffffff) == 0x7ff80000; };
  return (of_float(a) && of_float(b)) || (of_double(a) && of_double(b));
}

// `values` has a bit set for each bit of the record that is not padding.
bool are_same_record(const std::byte* a, const std::byte* b, const std::vector<std::byte>& values) {
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (((a[at] ^ b[at]) & values[at]) == std::byte{0}) continue;
    const std::size_t word = at - at % kWord;
    if (word + kWord > values.size()) return false;
    if (!are_default_nans(number_at<std::uint32_t>(a + word), number_at<std::uint32_t>(b + word))) return false;
  }
  return true;
}

}  // namespace

std::optional<std::size_t> first_difference(const ElementType& type, std::span<const std::byte> a,
                                            std::span<const std::byte> b) {
  if (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0) return std::nullopt;
  std::vector<std::byte> values(type.bytes, std::byte{0xff});
  if (type.clear_padding != nullptr) type.clear_padding(values.data());
  const auto are_same = [&](const std::byte* x, const std::byte* y) {
    if (std::memcmp(x, y, type.bytes) == 0) return true;
    if (type.kind == ElementType::Kind::loose_record) return are_same_record(x, y, values);
    if (type.kind != ElementType::Kind::floating) return false;
    if (type.bytes == sizeof(float)) return std::isnan(number_at<float>(x)) && std::isnan(number_at<float>(y));
    return std::isnan(number_at<double>(x)) && std::isnan(number_at<double>(y));
  };
  for (std::size_t at = 0; at + type.bytes <= a.size(); at += type.bytes) {
    if (!are_same(&a[at], &b[at])) return at;
  }
  return std::nullopt;
}

}  // namespace yoke::detail
