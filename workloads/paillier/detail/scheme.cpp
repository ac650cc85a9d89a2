#include "yoke/workloads/paillier/detail/scheme.hpp"

#include <fmt/format.h>

#include "yoke/workloads/common/each_piece.hpp"

namespace yoke::paillier {
namespace {

using modular::Form;
using modular::Modulus;
using modular::Natural;
using modular::Program;
using modular::Rows;
using modular::Runner;
using modular::Word;

// On a CPU, reading 64 shared entries costs a sixth of a product. Twice as many would gain nothing.
constexpr unsigned kShortWindow = 6;
constexpr std::size_t kShortEntries = std::size_t{1} << kShortWindow;

std::string label_of(const PublicKey& key) { return fmt::format("paillier-{}", key.bits()); }

Natural inverse_for_division(const PublicKey& key) {
  mpz_class inverse = mpz_class(1) << 64 * key.words();
  mpz_invert(inverse.get_mpz_t(), key.n().get_mpz_t(), inverse.get_mpz_t());
  return Natural::from_mpz(inverse);
}

mpz_class random_residue(const Natural& n) {
  Natural drawn = n;
  modular::random_below(drawn.words(), drawn.size(), n);
  return drawn.to_mpz();
}

}  // namespace

Scheme::Secret::Secret(Runtime& runtime, const PrivateKey& key, const modular::BatchArithmetic& whole,
                       const modexp::Variant& variant)
    : p(key.p()),
      q(key.q()),
      crt(runtime, label_of(key.public_key()), whole, {Modulus::square_of(p), Modulus::square_of(q)}, variant) {}

Scheme::Scheme(Runtime& runtime, const PublicKey& key, std::optional<PrivateKey> private_key,
               const modexp::Variant& variant)
    : key_(key),
      n_(Natural::from_mpz(key.n())),
      n_inverse_(inverse_for_division(key)),
      arithmetic_(runtime, label_of(key), Modulus::square_of(n_), variant) {
  if (private_key) secret_.emplace(runtime, *private_key, arithmetic_, variant);
}

// Programs x = (1 + m * n) * R, the ciphertext with no obfuscation. The result is a sum, which limits what may multiply
// it.
void Scheme::load_trivial(Program& program) const {
  program.load(Program::own_row(0));
  program.multiply(program.constant({n_, 2}));
  program.add(program.one());
}

// Counts the digits of the short exponent a, and one more for b; see load_short_power().
std::size_t Scheme::short_digits() const { return divide_up(divide_up(key_.bits(), 2), kShortWindow) + 1; }

// Programs x = (h^a * t^b)^n * R, where h = -y^2 for a random y, and t is random with Jacobi symbol -1. Anyone can
// compute a ciphertext's symbol, which follows the parity of its multipliers. h may have symbol 1, so t^b is what hides
// that. Each digit has a table of its own, so there is no squaring. The bases need not be secret.
void Scheme::load_short_power(Program& program) const {
  const auto nth_power = [&](mpz_class value) {
    mpz_powm(value.get_mpz_t(), value.get_mpz_t(), key_.n().get_mpz_t(), key_.n_squared().get_mpz_t());
    return value;
  };
  const mpz_class y = random_residue(n_);
  mpz_class base = nth_power(key_.n() - y * y % key_.n());
  mpz_class t = 1;
  while (mpz_jacobi(t.get_mpz_t(), key_.n().get_mpz_t()) != -1) t = random_residue(n_);  // n is no square

  const std::size_t words = arithmetic_.words();
  program.table.resize(short_digits() * kShortEntries * words);
  for (std::size_t digit = 0; digit < short_digits(); ++digit) {
    if (digit + 1 == short_digits()) base = nth_power(t);
    const std::size_t first = digit * kShortEntries;
    mpz_class power = 1;
    for (std::size_t entry = first; entry < first + kShortEntries; ++entry) {
      Natural::from_mpz(power).to_words(std::span(program.table).subspan(entry * words, words));
      power = power * base % key_.n_squared();
    }
    base = power;
    const modular::Operand picked{modular::Source::picked_entry, first, kShortEntries};
    digit == 0 ? program.load(picked) : program.multiply(picked);
  }
  program.multiply(program.constant({1, static_cast<std::int64_t>(short_digits()) + 1}));
}

Rows Scheme::obfuscate(Runner& runner, const Rows& rows, bool are_residues, Obfuscation obfuscation) const {
  const std::size_t count = rows.count();
  const bool is_short = obfuscation == Obfuscation::short_exponent;
  if (secret_ && !is_short) {
    // Modulo p^2, the n-th powers are the p-th powers of numbers below p: half the exponent, and half the modulus.
    const Rows powers =
        secret_->crt.raise(runner, {runner.random_rows(count, secret_->p), runner.random_rows(count, secret_->q)},
                           Form::plain, {secret_->p, secret_->q}, Form::montgomery);
    return arithmetic_.multiply(runner, powers, are_residues ? encrypt(runner, rows, Obfuscation::none) : rows);
  }

  const std::string name = fmt::format("{}{}", are_residues ? "encrypt" : "rerandomise", is_short ? "-short" : "");
  const auto routine = arithmetic_.routine(name, [&](Program& program) {
    const std::size_t message = program.new_slots(1);
    if (are_residues) {
      load_trivial(program);
      program.multiply(program.one());
    } else {
      program.enter(Program::own_row(0), Form::montgomery);
    }
    program.put(message);
    if (is_short) {
      load_short_power(program);
    } else {
      program.enter(Program::own_row(1), Form::plain);
      program.raise(n_);
    }
    program.multiply(Program::slot(message));
    program.leave(Form::montgomery);
  });
  if (!is_short) {
    const Rows bases = runner.random_rows(count, n_);
    return runner.run(*routine, count,
                      {rows.buffer.get(), bases.buffer.get(), nullptr, nullptr, {rows.words, bases.words}});
  }
  auto digits = runner.runtime().secret_buffer<std::uint8_t>(count * short_digits());
  const std::span<std::uint8_t> all = digits.write();
  runner.runtime().parallel_for(count, [&](Range part) {
    const std::span<std::uint8_t> own = all.subspan(part.begin * short_digits(), part.size() * short_digits());
    modular::random_bytes(std::as_writable_bytes(own));
    for (std::uint8_t& digit : own) digit %= kShortEntries;
  });
  return runner.run(*routine, count,
                    {rows.buffer.get(), nullptr, nullptr, &digits, {.first = rows.words, .digits = short_digits()}});
}

Rows Scheme::encrypt(Runner& runner, const Rows& residues, Obfuscation obfuscation) const {
  if (obfuscation != Obfuscation::none) return obfuscate(runner, residues, true, obfuscation);
  const auto routine = arithmetic_.routine("encrypt-trivially", [&](Program& program) {
    load_trivial(program);
    program.leave(Form::montgomery);
  });
  return runner.run(*routine, residues.count(), {.first = residues.buffer.get(), .strides = {.first = residues.words}});
}

Rows Scheme::rerandomise(Runner& runner, const Rows& ciphertexts, Obfuscation obfuscation) const {
  return obfuscation == Obfuscation::none ? ciphertexts : obfuscate(runner, ciphertexts, false, obfuscation);
}

// c^(p - 1) is 1 - m * n modulo p^2, and likewise for q. A result of any other form is never released.
Rows Scheme::decrypt(Runner& runner, const Rows& ciphertexts) const {
  if (!secret_) throw std::invalid_argument("decrypting needs the private key");
  const Rows powers = secret_->crt.raise(runner, {ciphertexts, ciphertexts}, Form::montgomery,
                                         {secret_->p - 1, secret_->q - 1}, Form::plain);
  Rows residues = runner.rows(ciphertexts.count(), n_.size());
  const std::span<const Word> from = powers.read();
  const std::span<Word> to = residues.buffer->write();
  constexpr std::size_t kPowersInPiece = 16;
  for_each_piece(runner.runtime(), residues.count(), kPowersInPiece, [&](Range part) {
    for (std::size_t i = part.begin; i < part.end; ++i) {
      const Natural power(from.subspan(i * powers.words, powers.words));
      const Natural opposite = ((power - 1).resized(n_.size()) * n_inverse_).resized(n_.size());
      if (opposite * n_ + 1 != power) {
        throw std::invalid_argument(
            fmt::format("ciphertext {} does not decrypt: it shares a factor with n, or a worker erred", i));
      }
      ((n_ - opposite) % n_).to_words(to.subspan(i * n_.size(), n_.size()));
    }
  });
  return residues;
}

}  // namespace yoke::paillier
