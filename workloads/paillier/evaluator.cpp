// The Evaluator's encryption, decryption, import and export. Its other operations are in arithmetic.cpp, matmul.cpp,
// sums.cpp and rearrange.cpp.

#include "yoke/workloads/paillier/evaluator.hpp"

#include <fmt/format.h>

#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/paillier/detail/residue_coding.hpp"
#include "yoke/workloads/paillier/detail/scheme.hpp"

namespace yoke::paillier {
namespace {

using modular::Natural;
using modular::Word;

[[noreturn]] void refuse_ciphertext(std::size_t index, int sign) {
  throw std::invalid_argument(fmt::format("ciphertext {} is {}", index,
                                          sign == 0  ? "0"
                                          : sign < 0 ? "negative"
                                                     : "not below n^2"));
}

/// Throws std::invalid_argument if mantissas within the limit could overflow.
void require_fit(const char* operation, const PublicKey& key, const TensorDescription& description) {
  const Encoding& encoding = description.encoding;
  const bool packed = description.packing.axes != 0;
  if (!encoding.is_raw &&
      (packed ? bits_in(encoding.limit) >= description.packing.slot_bits : encoding.limit > key.max_mantissa())) {
    throw std::invalid_argument(
        fmt::format("{} could overflow: values up to {} at exponent {} need {} bits, and {} holds {}; declare tighter "
                    "bounds or higher exponents{}",
                    operation, to_string(encoding.bound()), encoding.exponent, bits_in(encoding.limit),
                    packed ? "a packed slot" : "this key",
                    packed ? description.packing.slot_bits - 1 : bits_in(key.max_mantissa()) - 1,
                    packed ? ", or pack with more headroom" : ""));
  }
  count_of(description.shape);
  modular::require_room(description.ciphertexts(), 2 * key.words());
}

}  // namespace

Evaluator::Evaluator(Runtime& runtime, const PublicKey& key, RunOptions options, const modexp::Variant& variant)
    : scheme_(std::make_shared<Scheme>(runtime, key, std::nullopt, variant)),
      runner_(std::make_shared<modular::Runner>(runtime, std::move(options))) {}

Evaluator::Evaluator(Runtime& runtime, const PrivateKey& key, RunOptions options, const modexp::Variant& variant)
    : scheme_(std::make_shared<Scheme>(runtime, key.public_key(), key, variant)),
      runner_(std::make_shared<modular::Runner>(runtime, std::move(options))) {}

Evaluator Evaluator::with(RunOptions options) const {
  Evaluator other = *this;
  other.runner_ = std::make_shared<modular::Runner>(runner_->runtime(), std::move(options));
  return other;
}

const PublicKey& Evaluator::key() const { return scheme_->key(); }

bool Evaluator::has_private_key() const { return scheme_->has_private_key(); }

Report Evaluator::take_report() const { return runner_->take_report(); }

const modular::BatchArithmetic& Evaluator::arithmetic() const { return scheme_->arithmetic(); }

void Evaluator::check_key(const Tensor& tensor) const {
  if (tensor.key != key()) {
    throw std::invalid_argument(fmt::format("the tensor was encrypted with key {}, and this is key {}",
                                            tensor.key.short_name(), key().short_name()));
  }
}

void Evaluator::check_key(const Plain& plain) const {
  if (plain.encoding().is_raw && plain.encoding() != Encoding::raw(key()))
    throw std::invalid_argument("the raw integers are modulo another key's n");
}

TensorDescription Evaluator::result_of(const char* operation, const Tensor& from, Shape shape, const mpz_class& limit,
                                       int exponent) const {
  check_key(from);
  TensorDescription result{std::move(shape), from.encoding(), from.description.packing};
  if (!result.encoding.is_raw) result.encoding = {checked_exponent(exponent), limit};
  require_fit(operation, key(), result);
  return result;
}

Tensor Evaluator::encrypt_as(TensorDescription description, const Plain& plain, Obfuscation obfuscation) const {
  const modular::Rows residues = runner_->rows(description.ciphertexts(), key().words());
  const std::span<Word> words = residues.buffer->write();
  runner_->runtime().parallel_for(residues.count(), [&](Range part) {
    for (std::size_t i = part.begin; i < part.end; ++i) {
      encode_residue(scheme_->n(), description, plain, i, words.subspan(i * residues.words, residues.words));
    }
  });
  return {key(), std::move(description), scheme_->encrypt(*runner_, residues, obfuscation),
          obfuscation != Obfuscation::none};
}

Tensor Evaluator::encrypt(const Plain& plain, const EncryptOptions& options) const {
  check_key(plain);
  TensorDescription description{plain.shape(), plain.common_encoding()};
  require_fit("encrypting", key(), description);
  if (options.pack_headroom) {
    if (plain.shape().empty() || plain.encoding().is_raw || *options.pack_headroom < 1) {
      throw std::invalid_argument("packing needs an axis, values that are not raw, and a headroom of 1 or more");
    }
    const std::size_t slot_bits = bits_in(description.encoding.limit * *options.pack_headroom) + 1;
    if (slot_bits > packed_bits(key())) {
      throw std::invalid_argument(
          fmt::format("a slot would need {} bits, and this key holds {}", slot_bits, packed_bits(key())));
    }
    description.packing = {1, std::clamp<std::size_t>(plain.shape().back(), 1, packed_bits(key()) / slot_bits),
                           slot_bits};
  }
  if (plain.exponents().empty()) return encrypt_as(std::move(description), plain, options.obfuscation);
  return encrypt_as(description, plain.lowered(description.encoding.exponent), options.obfuscation);
}

Plain Evaluator::decrypt(const Tensor& tensor) const {
  check_key(tensor);
  const modular::Rows residues = scheme_->decrypt(*runner_, tensor.rows);
  const std::span<const Word> words = residues.read();
  Plain plain = plain_for(key(), tensor.description);
  constexpr std::size_t kResiduesInPiece = 16;
  for_each_piece(runner_->runtime(), residues.count(), kResiduesInPiece, [&](Range part) {
    for (std::size_t i = part.begin; i < part.end; ++i) {
      decode_residue(scheme_->n(), tensor.description, words.subspan(i * residues.words, residues.words), i, plain);
    }
  });
  return plain;
}

Tensor Evaluator::rerandomise(const Tensor& tensor, Obfuscation obfuscation) const {
  check_key(tensor);
  return {key(), tensor.description, scheme_->rerandomise(*runner_, tensor.rows, obfuscation),
          tensor.is_fresh || obfuscation != Obfuscation::none};
}

Tensor Evaluator::for_export(const Tensor& tensor, Obfuscation obfuscation) const {
  return rerandomise(tensor, tensor.is_fresh ? Obfuscation::none : obfuscation);
}

std::vector<Ciphertext> Evaluator::export_ciphertexts(const Tensor& tensor, Obfuscation obfuscation) const {
  if (tensor.description.packing.axes != 0) {
    throw std::invalid_argument(
        "a packed tensor has no ciphertext for each element; export it as raw integers, or in yoke's format");
  }
  const modular::Rows rows = arithmetic().convert(*runner_, for_export(tensor, obfuscation).rows,
                                                  modular::Form::montgomery, modular::Form::plain);
  const std::span<const Word> words = rows.read();
  std::vector<Ciphertext> ciphertexts(rows.count());
  for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
    ciphertexts[i] = {Natural(words.subspan(i * rows.words, rows.words)).to_mpz(), tensor.description.exponent_of(i)};
  }
  return ciphertexts;
}

Tensor Evaluator::import_ciphertexts(std::span<const Ciphertext> ciphertexts, Shape shape,
                                     const std::optional<mpq_class>& bound) const {
  if (ciphertexts.size() != count_of(shape)) {
    throw std::invalid_argument(
        fmt::format("{} ciphertexts do not make shape {}", ciphertexts.size(), to_string(shape)));
  }
  const modular::Rows rows = runner_->rows(ciphertexts.size(), arithmetic().words());
  const std::span<Word> words = rows.buffer->write();
  std::vector<int> exponents(ciphertexts.size());
  for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
    const mpz_class& value = ciphertexts[i].value;
    if (value <= 0 || value >= key().n_squared()) refuse_ciphertext(i, sgn(value));
    Natural::from_mpz(value).to_words(words.subspan(i * rows.words, rows.words));
    exponents[i] = checked_exponent(ciphertexts[i].exponent);
  }
  const int lowest = exponents.empty() ? 0 : std::ranges::min(exponents);
  if (std::ranges::count(exponents, lowest) == std::ssize(exponents)) exponents.clear();
  TensorDescription description{std::move(shape), Encoding::imported(lowest, bound), {}, std::move(exponents), !bound};
  description.check(key());
  return {key(), std::move(description),
          arithmetic().convert(*runner_, rows, modular::Form::plain, modular::Form::montgomery), true};
}

Tensor Evaluator::import_rows(TensorDescription description, std::span<const Word> rows) const {
  description.check(key());
  const std::size_t words = arithmetic().words();
  if (rows.size() != description.ciphertexts() * words) {
    throw std::invalid_argument(
        fmt::format("{} words are not the {} ciphertexts of this tensor", rows.size(), description.ciphertexts()));
  }
  const auto length = static_cast<mp_size_t>(words);
  for (std::size_t first = 0; first < rows.size(); first += words) {
    if (mpn_zero_p(&rows[first], length) != 0) refuse_ciphertext(first / words, 0);
    if (mpn_cmp(&rows[first], arithmetic().modulus().value.words().data(), length) >= 0)
      refuse_ciphertext(first / words, 1);
  }
  const modular::Rows kept = runner_->rows(description.ciphertexts(), words);
  std::ranges::copy(rows, kept.buffer->write().begin());
  return {key(), std::move(description), kept, true};
}

}  // namespace yoke::paillier
