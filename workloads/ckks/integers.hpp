// The host's ends of encryption: from reals and randomness to signed integers, and from digits back to reals.
#pragma once

#include "yoke/codelets/ckks/ring.hpp"
#include "yoke/formats/secret.hpp"

namespace yoke::ckks {

/// One polynomial, on its way to Program::forward_signed. Nothing here branches on a value.
class Integers {
 public:
  explicit Integers(const Ring& ring) : ring_(ring), values_(ring.degree()), random_(ring.degree()) {}

  /// False if a scaled value is NaN, or not below `limit`, which is at most 2^62.
  bool round(std::span<const double> reals, double scale, double limit);
  void clear() { std::ranges::fill(values_, 0); }
  /// Uniform on -1, 0 and 1.
  void draw_ternary();
  /// Centred binomial from -21 to 21, whose standard deviation is 3.24.
  void add_noise();

  std::size_t bytes() const { return 8 * values_.size(); }
  void write(std::byte* rows) const;

 private:
  const Ring& ring_;
  formats::SecretVector<std::int64_t> values_;
  formats::SecretVector<std::uint64_t> random_;
};

/// The coefficients whose digits ckks::decrypt left in `rows`, taken between -Q/2 and Q/2, over the scale.
void join_digits(const Ring& ring, std::span<const std::byte> rows, double scale, std::span<double> reals);

}  // namespace yoke::ckks
