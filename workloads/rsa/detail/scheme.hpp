// RSA's powers and products on batches of numbers, below the Evaluator's checks of its arguments.
#pragma once

#include "yoke/workloads/modular/crt.hpp"
#include "yoke/workloads/rsa/evaluator.hpp"

namespace yoke::rsa {

/// The arithmetic under an Evaluator. Only draw_numbers() is random. Any thread may use it.
///
/// All its strings are numbers, and it trusts callers to have checked that.
class Scheme {
 public:
  /// `factors` is null for a public key, and is trusted to belong to it.
  Scheme(Runtime& runtime, PublicKey key, const Factors* factors, const modexp::Variant& variant = {});

  const PublicKey& key() const { return key_; }
  const modular::Natural& modulus() const { return arithmetic_.modulus().value; }
  bool has_private_key() const { return crt_.has_value(); }
  /// Whether the bytes are as long as n, and below it. Only the answer shows in timing.
  bool is_number(Bytes bytes) const;
  /// Fills the bytes with numbers end to end, each drawn evenly from 1 to n - 1. Throws as modular::random_bytes does.
  void draw_numbers(std::span<std::uint8_t> bytes) const;

  Strings public_power(modular::Runner& runner, const Strings& numbers) const;
  /// Throws std::runtime_error unless the public power of every result is its number.
  Strings private_power(modular::Runner& runner, const Strings& numbers) const;

  /// Encodes each of state.messages with its salt, and multiplies it by r^e, where 1 / r is its entry in
  /// state.inverses.
  Strings blind(modular::Runner& runner, const Blinding& state, const Strings& salts) const;
  Strings multiply(modular::Runner& runner, const Strings& a, const Strings& b) const;

 private:
  modular::Rows rows_of(modular::Runner& runner, const Strings& numbers) const;
  Strings strings_of(modular::Runner& runner, const modular::Rows& rows) const;
  modular::Rows raise_to_public(modular::Runner& runner, const modular::Rows& rows, modular::Form form) const;
  void check_coprime(modular::Runner& runner, const modular::Rows& rows) const;

  PublicKey key_;
  modular::Natural exponent_;
  modular::BatchArithmetic arithmetic_;
  std::optional<modular::Crt> crt_;
  std::array<modular::Natural, 2> private_exponents_;
};

}  // namespace yoke::rsa
