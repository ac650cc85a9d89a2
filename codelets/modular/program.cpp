#include "yoke/codelets/modular/program.hpp"

#include <bit>
#include <stdexcept>

#include "yoke/codelets/montgomery/words.hpp"
#include "yoke/partitioners/range.hpp"

namespace yoke::modular {
namespace {

// Reading 32 entries costs a CPU a quarter of a product, and a wider window would save less than it adds.
constexpr unsigned kSecretWindow = 5;

/// 2^exponent mod m, for a public exponent of either sign.
Natural two_to_the(std::int64_t exponent, const Natural& m) {
  Natural base = 2;
  if (exponent < 0) {
    base = m + 1;
    mpn_rshift(base.words().data(), base.words().data(), static_cast<mp_size_t>(base.size()), 1);
  }
  const auto magnitude = static_cast<Word>(std::abs(exponent));
  auto bit = static_cast<unsigned>(std::bit_width(magnitude));
  Natural power = 1;
  if (exponent > 0) {
    // One division takes the place of the squares for the exponent's leading bits, which are usually all of them.
    constexpr std::size_t kLongestDividend = 4;  // times the modulus
    while (bit != 0 && magnitude >> (bit - 1) <= kLongestDividend * 64 * m.size()) --bit;
    const Word leading = magnitude >> bit;
    power = Natural().resized(leading / 64 + 1);
    power.words().back() = Word{1} << leading % 64;
    power = power % m;
  }
  while (bit-- != 0) {
    power = power * power;
    if ((magnitude >> bit & 1) != 0) power = power * base;
    power = (power % m).resized(std::min(power.size(), m.size()));
  }
  return power;
}

}  // namespace

Modulus::Modulus(const Natural& odd) : value(odd.trimmed()) {
  if (!value.is_odd() || value.bits() < 64 || value.bits() > 8192) {
    throw std::invalid_argument("a program's modulus must be odd, and have 64 to 8192 bits");
  }
}

Modulus Modulus::square_of(const Natural& root) {
  Modulus square(root * root);
  square.root = root.trimmed();
  square.value = square.value.resized(2 * square.root->size());
  return square;
}

Program Program::product_of_pair(const Modulus& m, Operand first, Operand second) {
  Program program(m);
  program.modulus.root.reset();  // going to two digits and back would cost more than they save
  program.is_pair_product = true;
  for (Operand* row : {&first, &second}) {
    if (row->source == Source::listed_row) *row = program.listed_row();
  }
  program.load(first);
  program.multiply(second);
  program.multiply(program.constant({1, 2, -program.scale_of(Form::montgomery), true}));
  program.store();
  return program;
}

Operand Program::constant(Constant value) {
  for (std::size_t i = 0; i < constants.size(); ++i) {
    const Constant& known = constants[i];
    // Only for the value 1, since others may be secret.
    if (known.radix_power == value.radix_power && known.two_power == value.two_power &&
        known.before_store == value.before_store && known.value.size() == 1 && value.value.size() == 1 &&
        known.value == value.value) {
      return {Source::constant, i};
    }
  }
  constants.push_back(std::move(value));
  return {Source::constant, constants.size() - 1};
}

std::size_t Program::new_slots(std::size_t count) {
  slots += count;
  return slots - count;
}

Operand Program::listed_row() { return {Source::listed_row, constant({1, 0, scale_of(Form::montgomery)}).a}; }

void Program::square(std::size_t times) {
  if (times != 0) steps.push_back({Action::square, {Source::none, times}});
}

void Program::store(std::size_t row) {
  steps.push_back({Action::store, {Source::none, row}});
  results = std::max(results, row + 1);
}

Operand Program::one() { return constant({1, 1}); }

void Program::enter(Operand row, Form form) {
  load(row);
  multiply(constant({1, 2, -scale_of(form)}));
}

void Program::enter_wide(std::size_t input, std::size_t words, std::int64_t two_power) {
  const std::size_t sum = new_slots(1);
  for (std::size_t first = 0; first < words; first += modulus.words()) {
    if (first != 0) put(sum);
    load(own_row(input, first));
    multiply(constant({1, 2, two_power + 64 * static_cast<std::int64_t>(first)}));
    if (first == 0) continue;
    add(slot(sum));
    multiply(one());
  }
}

void Program::leave(Form form, std::size_t row) {
  multiply(constant({1, 0, scale_of(form), true}));
  store(row);
}

void Program::raise(const Natural& exponent) {
  const std::size_t bits = exponent.bits();
  const unsigned window = bits <= 24 ? 1 : bits <= 256 ? 4 : 6;
  const std::size_t odd_powers = new_slots(std::size_t{1} << (window - 1));
  put(odd_powers);
  if (window > 1) {
    const std::size_t squared = new_slots(1);
    square(1);
    put(squared);
    for (std::size_t i = 1; i < std::size_t{1} << (window - 1); ++i) {
      multiply(slot(i == 1 ? odd_powers : squared));
      put(odd_powers + i);
    }
  }
  std::size_t done = bits;  // x is the power of the exponent's bits from here up
  for (std::size_t top = bits; top != 0;) {
    if (montgomery::bits_at(exponent.words(), --top, 1) == 0) continue;
    const std::size_t lowest = top + 1 - std::min<std::size_t>(window, top + 1);
    const Word digit = montgomery::bits_at(exponent.words(), lowest, static_cast<unsigned>(top + 1 - lowest));
    top = lowest + std::countr_zero(digit);
    const Operand power = slot(odd_powers + (digit >> std::countr_zero(digit)) / 2);
    if (done == bits) {
      load(power);
    } else {
      square(done - top);
      multiply(power);
    }
    done = top;
  }
  square(done);
}

void Program::raise_to_secret(std::size_t bits) {
  const std::size_t entries = std::size_t{1} << kSecretWindow;
  const std::size_t powers = new_slots(entries);
  put(powers + 1);
  load(one());
  put(powers);
  for (std::size_t i = 2; i < entries; i += 2) {
    load(slot(powers + i / 2));
    square(1);
    put(powers + i);
    multiply(slot(powers + 1));
    put(powers + i + 1);
  }
  const Operand picked{Source::picked_slot, powers, entries};
  load(picked);
  for (std::size_t digit = 1; digit < divide_up(bits, kSecretWindow); ++digit) {
    square(kSecretWindow);
    multiply(picked);
  }
}

std::int64_t Program::scale_of(Form form) const {
  return form == Form::montgomery ? 64 * static_cast<std::int64_t>(modulus.words()) : 0;
}

Natural Program::constant_for(std::size_t index, Radix radix) const {
  const Constant& wanted = constants.at(index);
  const std::int64_t two_power = wanted.two_power + wanted.radix_power * static_cast<std::int64_t>(radix.product_bits) +
                                 (wanted.before_store ? static_cast<std::int64_t>(radix.store_bits) : 0);
  return (wanted.value * two_to_the(two_power, modulus.value) % modulus.value).resized(modulus.words());
}

formats::SecretVector<std::uint8_t> secret_digits(const Natural& exponent, std::size_t bits) {
  formats::SecretVector<std::uint8_t> digits;
  for (std::size_t digit = divide_up(bits, kSecretWindow); digit-- != 0;) {
    digits.push_back(
        static_cast<std::uint8_t>(montgomery::bits_at(exponent.words(), digit * kSecretWindow, kSecretWindow)));
  }
  return digits;
}

}  // namespace yoke::modular
