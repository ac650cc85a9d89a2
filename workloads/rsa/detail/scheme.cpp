#include "yoke/workloads/rsa/detail/scheme.hpp"

#include <fmt/format.h>

#include <numeric>

#include "yoke/workloads/rsa/detail/big_endian.hpp"
#include "yoke/workloads/rsa/detail/each_item.hpp"
#include "yoke/workloads/rsa/detail/padding.hpp"

namespace yoke::rsa {

using modular::Form;
using modular::Natural;
using modular::Rows;
using modular::Runner;

Scheme::Scheme(Runtime& runtime, PublicKey key, const Factors* factors, const modexp::Variant& variant)
    : key_(std::move(key)),
      exponent_(Natural::from_mpz(key_.e())),
      arithmetic_(runtime, fmt::format("rsa-{}", key_.bits()), modular::Modulus(Natural::from_mpz(key_.n())), variant) {
  if (factors == nullptr) return;
  crt_.emplace(runtime, fmt::format("rsa-{}", key_.bits()), arithmetic_,
               std::array{modular::Modulus(factors->primes[0]), modular::Modulus(factors->primes[1])}, variant);
  private_exponents_ = factors->exponents;
}

bool Scheme::is_number(Bytes bytes) const {
  if (bytes.size() != key_.bytes()) return false;
  std::array<modular::Word, kMostKeyBits / 64> room;
  const std::span<modular::Word> words = std::span(room).first(modulus().size());
  read_big_endian(bytes, words);
  const modular::Word borrow = mpn_sub_n(words.data(), words.data(), modulus().words().data(), std::ssize(words));
  explicit_bzero(words.data(), words.size_bytes());
  return borrow != 0;
}

// A call of the generator costs more than a number's bytes do, so each pass draws for all places that are left, and
// moves what it keeps to the front. A rejected draw says nothing about one that is kept.
void Scheme::draw_numbers(std::span<std::uint8_t> bytes) const {
  const std::size_t length = key_.bytes();
  const auto top_mask = static_cast<std::uint8_t>(0xff >> (8 * length - key_.bits()));
  while (!bytes.empty()) {
    modular::random_bytes(std::as_writable_bytes(bytes));
    std::size_t kept = 0;
    for (std::size_t start = 0; start < bytes.size(); start += length) {
      const std::span<std::uint8_t> drawn = bytes.subspan(start, length);
      drawn.front() &= top_mask;
      std::uint8_t any_bit = 0;
      for (const std::uint8_t byte : drawn) any_bit |= byte;
      if (any_bit == 0 || !is_number(drawn)) continue;
      std::memmove(&bytes[kept], drawn.data(), length);
      kept += length;
    }
    bytes = bytes.subspan(kept);
  }
}

Rows Scheme::rows_of(Runner& runner, const Strings& numbers) const {
  Rows rows = runner.rows(numbers.size(), arithmetic_.words());
  const std::span<modular::Word> words = rows.buffer->write();
  for_each_item(runner.runtime(), numbers.size(),
                [&](std::size_t i) { read_big_endian(numbers[i], words.subspan(i * rows.words, rows.words)); });
  return rows;
}

Strings Scheme::strings_of(Runner& runner, const Rows& rows) const {
  Strings numbers = Strings::zeros(rows.count(), key_.bytes());
  const std::span<const modular::Word> words = rows.read();
  for_each_item(runner.runtime(), numbers.size(),
                [&](std::size_t i) { write_big_endian(words.subspan(i * rows.words, rows.words), numbers[i]); });
  return numbers;
}

// A routine's name keys the costs that are remembered, so it holds the exponent's length.
Rows Scheme::raise_to_public(Runner& runner, const Rows& rows, Form form) const {
  return arithmetic_.raise(runner, rows, form, form, exponent_, fmt::format("public-{}", exponent_.bits()));
}

Strings Scheme::public_power(Runner& runner, const Strings& numbers) const {
  if (numbers.empty()) return {};
  return strings_of(runner, raise_to_public(runner, rows_of(runner, numbers), Form::plain));
}

Strings Scheme::private_power(Runner& runner, const Strings& numbers) const {
  if (!crt_) throw std::invalid_argument("this needs the private key, and only the public one was given");
  if (numbers.empty()) return {};
  const Rows bases = rows_of(runner, numbers);
  Strings results =
      strings_of(runner, crt_->raise(runner, {bases, bases}, Form::plain, private_exponents_, Form::plain));
  // A result that is right modulo only one prime would give that prime away. The check starts from the very bytes that
  // are released, so that it covers their way back from a device too.
  const Rows again = raise_to_public(runner, rows_of(runner, results), Form::plain);
  const std::span<const modular::Word> words = again.read();
  const auto agrees = [&](std::size_t i) {
    std::array<modular::Word, kMostKeyBits / 64> room;
    const std::span<modular::Word> number = std::span(room).first(again.words);
    read_big_endian(numbers[i], number);
    modular::Word difference = 0;
    for (std::size_t j = 0; j < number.size(); ++j) difference |= number[j] ^ words[i * number.size() + j];
    explicit_bzero(number.data(), number.size_bytes());
    return difference == 0;
  };
  if (first_unset(test_each(runner.runtime(), numbers.size(), agrees)) != numbers.size()) {
    throw std::runtime_error(
        "an RSA result failed its check with the public exponent, so its whole batch is withheld; a device or the "
        "memory may be faulty");
  }
  return results;
}

Strings Scheme::blind(Runner& runner, const Blinding& state, const Strings& salts) const {
  if (state.messages.empty()) return {};
  const bool is_raw = state.variant == BlindVariant::raw;
  Strings padded = Strings::zeros(is_raw ? 0 : state.messages.size(), key_.bytes());
  if (!is_raw) {
    const PssPadding padding(key_, state.variant);
    pad_each_item(runner.runtime(), padded.size(),
                  [&](std::size_t i) { padding.encode(state.messages[i], salts[i], padded[i]); });
  }

  Rows factors;
  try {
    factors = arithmetic_.invert(
        runner, arithmetic_.convert(runner, rows_of(runner, state.inverses), Form::plain, Form::montgomery));
  } catch (const modular::NoInverse&) {
    throw std::invalid_argument("a random blinding factor has no inverse, so the key's modulus has a small factor");
  }
  const Rows masks = raise_to_public(runner, factors, Form::montgomery);
  // With one operand in Montgomery form, the product is plain.
  const Rows blinded = arithmetic_.multiply(runner, masks, rows_of(runner, is_raw ? state.messages : padded));
  check_coprime(runner, blinded);
  return strings_of(runner, blinded);
}

// Blinding does not hide a factor that a message shares with n. The rows are public, so GMP may see them.
void Scheme::check_coprime(Runner& runner, const Rows& rows) const {
  const auto is_coprime = [this](const Rows& from, std::size_t row) {
    return gcd(Natural(from.read().subspan(row * from.words, from.words)).to_mpz(), key_.n()) == 1;
  };
  modular::IndexSets all;
  all.indices.resize(rows.count());
  std::iota(all.indices.begin(), all.indices.end(), 0);
  all.end_set();
  const modular::IndexedRows product = arithmetic_.products(runner, rows, rows, all);
  if (is_coprime(arithmetic_.take(runner, product), 0)) return;
  std::size_t row = 0;
  while (row + 1 < rows.count() && is_coprime(rows, row)) ++row;
  throw BadItem(row, "the message is 0 or shares a factor with the modulus, so blinding would not hide it");
}

Strings Scheme::multiply(Runner& runner, const Strings& a, const Strings& b) const {
  if (a.empty()) return {};
  const Rows scaled = arithmetic_.convert(runner, rows_of(runner, a), Form::plain, Form::montgomery);
  return strings_of(runner, arithmetic_.multiply(runner, scaled, rows_of(runner, b)));
}

}  // namespace yoke::rsa
