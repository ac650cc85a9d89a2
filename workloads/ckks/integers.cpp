#include "yoke/workloads/ckks/integers.hpp"

#include <bit>
#include <cmath>

#include "yoke/codelets/modular/natural.hpp"
#include "yoke/codelets/simd.hpp"

namespace yoke::ckks {
namespace {

// The difference of two sums of 21 coins is distributed as one sum of 42, less 21.
struct CoinSums {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(std::int64_t* __restrict values, const std::uint64_t* random,
                                         std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t sums = random[i] >> 22;
      sums -= sums >> 1 & 0x5555555555555555;
      sums = (sums & 0x3333333333333333) + (sums >> 2 & 0x3333333333333333);
      sums = (sums + (sums >> 4)) & 0x0F0F0F0F0F0F0F0F;
      sums += sums >> 32;
      sums += sums >> 16;
      values[i] += static_cast<std::int64_t>((sums + (sums >> 8)) & 0xFF) - 21;
    }
  }
};

}  // namespace

bool Integers::round(std::span<const double> reals, double scale, double limit) {
  // The bits of doubles that are not negative are in the order of their values, with NaN last.
  const auto most = std::bit_cast<std::int64_t>(limit);
  std::int64_t all_fit = -1;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const auto bits = std::bit_cast<std::int64_t>(reals[i] * scale);
    const std::int64_t fits = ((bits & INT64_MAX) - most) >> 63;
    const auto scaled = std::bit_cast<double>(bits & fits);
    values_[i] = static_cast<std::int64_t>(scaled + std::copysign(0.49999999999999994, scaled));
    all_fit &= fits;
  }
  return all_fit != 0;
}

void Integers::draw_ternary() {
  modular::random_bytes(std::as_writable_bytes(std::span(random_)));
  for (std::size_t i = 0; i < values_.size(); ++i)
    values_[i] = static_cast<std::int64_t>((random_[i] >> 2) * 3 >> 62) - 1;
}

void Integers::add_noise() {
  modular::random_bytes(std::as_writable_bytes(std::span(random_)));
  simd::Widths<CoinSums, std::int64_t*, const std::uint64_t*, std::size_t>::chosen()(values_.data(), random_.data(),
                                                                                     values_.size());
}

void Integers::write(std::byte* rows) const {
  if (ring_.word_bytes() == 8) {
    std::memcpy(rows, values_.data(), bytes());
    return;
  }
  auto* const words = reinterpret_cast<std::uint32_t*>(rows);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    words[i] = static_cast<std::uint32_t>(values_[i]);
    words[values_.size() + i] = static_cast<std::uint32_t>(values_[i] >> 32);
  }
}

// Each digit is first brought between -q/2 and q/2, so that a small value has no large terms that cancel.
void join_digits(const Ring& ring, std::span<const std::byte> rows, double scale, std::span<double> reals) {
  formats::SecretVector<std::int64_t> carries(reals.size());
  std::ranges::fill(reals, 0);
  double place = 1;
  for (std::size_t prime = 0; prime < rows.size() / ring.row_bytes(); ++prime) {
    const auto q = static_cast<std::int64_t>(ring.primes()[prime]);
    const std::byte* const digits = &rows[prime * ring.row_bytes()];
    for (std::size_t i = 0; i < reals.size(); ++i) {
      const std::int64_t digit = static_cast<std::int64_t>(ring.word(digits, i)) - carries[i];
      carries[i] = (q / 2 - digit) >> 63;
      reals[i] += static_cast<double>(digit - (q & carries[i])) * place;
    }
    place *= static_cast<double>(q);
  }
  for (double& real : reals) real /= scale;
}

}  // namespace yoke::ckks
