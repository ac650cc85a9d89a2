#pragma once

#include <cstddef>

namespace yoke::modexp {

inline constexpr std::size_t kMaxModulusBits = 16384;

/// The sizes of a batch of exponentiations with odd moduli: all that its running time may depend on. Numbers are rows
/// of little-endian 64-bit words.
struct Shape {
  std::size_t words = 1;           ///< in each base, modulus and result; a base need not be reduced
  std::size_t shortest_words = 1;  ///< every modulus has a word set at this position or above
  std::size_t exponent_bits = 1;   ///< every exponent is below 2^exponent_bits
  bool shared_exponent = false;    ///< one row serves all
  bool shared_modulus = false;
  bool public_exponent = false;   ///< branches and addresses may depend on exponents
  std::size_t exponent_ones = 0;  ///< the set bits of a shared public exponent, or 0 if not counted

  std::size_t exponent_words() const { return (exponent_bits + 63) / 64; }

  /// True when all rows have the same digits and they are no secret, so zeros are skipped and the table is indexed.
  bool known_digits() const { return shared_exponent && public_exponent; }
};

/// The window width that costs least, up to `widest`. `entry_cost` is that of scanning one table entry, in products.
inline unsigned best_window(const Shape& shape, double entry_cost, unsigned widest) {
  const auto cost = [&](unsigned window) {
    const auto entries = static_cast<double>(1U << window);
    std::size_t digits = (shape.exponent_bits + window - 1) / window;
    if (!shape.known_digits()) return entries + static_cast<double>(digits) * (1 + entries * entry_cost);
    if (shape.exponent_ones != 0 && shape.exponent_ones < digits) digits = shape.exponent_ones;
    return entries + static_cast<double>(digits);
  };
  unsigned best = 1;
  for (unsigned window = 2; window <= widest; ++window) {
    if (cost(window) < cost(best)) best = window;
  }
  return best;
}

}  // namespace yoke::modexp
