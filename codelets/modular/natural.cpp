#include "yoke/codelets/modular/natural.hpp"

#include <openssl/rand.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace yoke::modular {
namespace {

mp_size_t limbs_of(const Natural& x) { return static_cast<mp_size_t>(x.size()); }

Natural zeros(std::size_t words) { return Natural().resized(words); }

/// a - b in the words of the longer, and the borrow.
std::pair<Natural, Word> difference_of(const Natural& a, const Natural& b) {
  Natural result = a.resized(std::max(a.size(), b.size()));
  Word* const words = result.words().data();
  const Word borrow = mpn_sub_n(words, words, b.resized(result.size()).words().data(), limbs_of(result));
  return {std::move(result), borrow};
}

}  // namespace

Natural::Natural(std::span<const Word> words) : words_(words.begin(), words.end()) {
  if (words_.empty()) words_.push_back(0);
}

Natural Natural::from_mpz(const mpz_class& value) {
  return Natural(std::span(mpz_limbs_read(value.get_mpz_t()), mpz_size(value.get_mpz_t())));
}

Natural Natural::from_big_endian(std::span<const std::uint8_t> bytes) {
  Natural result = zeros((bytes.size() + 7) / 8);
  for (std::size_t i = 0; i < bytes.size(); ++i) result.words_[i / 8] |= Word{bytes[bytes.size() - 1 - i]} << i % 8 * 8;
  return result;
}

std::size_t Natural::bits() const {
  std::size_t top = size() - 1;
  while (top != 0 && words_[top] == 0) --top;
  return 64 * top + std::bit_width(words_[top]);
}

Natural Natural::trimmed() const { return resized((bits() + 63) / 64); }

mpz_class Natural::to_mpz() const {
  mpz_class value;
  mpz_import(value.get_mpz_t(), size(), -1, sizeof(Word), 0, 0, words_.data());
  return value;
}

Natural Natural::resized(std::size_t words) const {
  Natural result;
  result.words_.resize(std::max<std::size_t>(words, 1));
  to_words(result.words_);
  return result;
}

void Natural::to_words(std::span<Word> row) const {
  std::fill(std::copy_n(words_.begin(), std::min(size(), row.size()), row.begin()), row.end(), 0);
}

void Natural::to_big_endian(std::span<std::uint8_t> bytes) const {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[bytes.size() - 1 - i] = static_cast<std::uint8_t>(i / 8 < size() ? words_[i / 8] >> i % 8 * 8 : 0);
  }
}

bool operator==(const Natural& a, const Natural& b) {
  const Natural difference = difference_of(a, b).first;
  Word any = 0;
  for (const Word word : difference.words()) any |= word;
  return any == 0;
}

bool operator<(const Natural& a, const Natural& b) { return difference_of(a, b).second != 0; }

Natural operator+(const Natural& a, const Natural& b) {
  Natural sum = a.resized(std::max(a.size(), b.size()) + 1);
  mpn_add_n(sum.words().data(), sum.words().data(), b.resized(sum.size()).words().data(), limbs_of(sum));
  return sum;
}

Natural operator-(const Natural& a, const Natural& b) { return difference_of(a, b).first.resized(a.size()); }

Natural operator*(const Natural& a, const Natural& b) {
  const Natural& longer = a.size() < b.size() ? b : a;
  const Natural& shorter = a.size() < b.size() ? a : b;
  Natural product = zeros(a.size() + b.size());
  formats::SecretVector<Word> scratch(mpn_sec_mul_itch(limbs_of(longer), limbs_of(shorter)));
  mpn_sec_mul(product.words().data(), longer.words().data(), limbs_of(longer), shorter.words().data(),
              limbs_of(shorter), scratch.data());
  return product;
}

Natural operator%(const Natural& a, const Natural& m) {
  const Natural divisor = m.trimmed();
  Natural rest = a.resized(std::max(a.size(), divisor.size()));
  formats::SecretVector<Word> scratch(mpn_sec_div_r_itch(limbs_of(rest), limbs_of(divisor)));
  mpn_sec_div_r(rest.words().data(), limbs_of(rest), divisor.words().data(), limbs_of(divisor), scratch.data());
  return rest.resized(divisor.size());
}

Natural power_mod(const Natural& base, const Natural& exponent, const Natural& m) {
  const Natural modulus = m.trimmed();
  const Natural positive = base % modulus + modulus;  // GMP does not take a base of zero
  Natural power = zeros(modulus.size());
  formats::SecretVector<Word> scratch(mpn_sec_powm_itch(limbs_of(positive), 64 * exponent.size(), limbs_of(modulus)));
  mpn_sec_powm(power.words().data(), positive.words().data(), limbs_of(positive), exponent.words().data(),
               64 * exponent.size(), modulus.words().data(), limbs_of(modulus), scratch.data());
  return power;
}

std::optional<Natural> inverse_mod(const Natural& a, const Natural& m) {
  const Natural modulus = m.trimmed();
  Natural reduced = a % modulus;
  Natural inverse = zeros(modulus.size());
  formats::SecretVector<Word> scratch(mpn_sec_invert_itch(limbs_of(modulus)));
  const int found = mpn_sec_invert(inverse.words().data(), reduced.words().data(), modulus.words().data(),
                                   limbs_of(modulus), 128 * modulus.size(), scratch.data());
  if (found == 0) return std::nullopt;
  return inverse;
}

void random_bytes(std::span<std::byte> bytes) {
  if (RAND_priv_bytes_ex(nullptr, reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), 0) != 1) {
    throw std::runtime_error("OpenSSL could not make random bytes");
  }
}

void random_below(std::span<Word> rows, std::size_t words, const Natural& m) {
  const Natural limit = m.trimmed();
  const Word top_mask = ~Word{0} >> (64 * limit.size() - limit.bits());
  // A call of the generator costs more than a number's bytes do, so it draws for several rows at once.
  constexpr std::size_t kMostDraws = 64;
  formats::SecretVector<Word> pool(limit.size() * std::min(kMostDraws, rows.size() / words));
  formats::SecretVector<Word> difference(limit.size());
  std::span<Word> unused;
  for (std::size_t first = 0; first < rows.size();) {
    if (unused.empty()) random_bytes(std::as_writable_bytes(unused = pool));
    const std::span<Word> drawn = unused.first(limit.size());
    unused = unused.subspan(limit.size());
    drawn.back() &= top_mask;
    Word any_bit = 0;
    for (const Word word : drawn) any_bit |= word;
    const Word is_below = mpn_sub_n(difference.data(), drawn.data(), limit.words().data(), limbs_of(limit));
    if (is_below == 0 || any_bit == 0) continue;  // a rejected draw says nothing about one that is kept
    std::fill_n(std::ranges::copy(drawn, &rows[first]).out, words - limit.size(), 0);
    first += words;
  }
}

}  // namespace yoke::modular
