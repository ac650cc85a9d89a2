#include "yoke/workloads/paillier/residues.hpp"

#include <fmt/format.h>

#include "yoke/codelets/montgomery/words.hpp"
#include "yoke/partitioners/range.hpp"

namespace yoke::paillier {
namespace {

/// The elements that a ciphertext holds.
Range elements_in(const Description& description, std::size_t index) {
  if (description.packing.axes == 0) return {index, index + 1};
  const std::size_t run_start = index / description.run_ciphertexts() * description.run_length();
  const std::size_t first = index % description.run_ciphertexts() * description.packing.slots;
  return {run_start + first, run_start + std::min(first + description.packing.slots, description.run_length())};
}

/// `count` bits of a number from bit `first` up, as a signed number in `out`.
void signed_field(std::span<const Word> number, std::size_t first, std::size_t count, std::span<Word> out) {
  const Word sign = 0 - montgomery::bits_at(number, first + count - 1, 1);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const Word bits =
        montgomery::bits_at(number, first + 64 * i, 32) | montgomery::bits_at(number, first + 64 * i + 32, 32) << 32;
    const Word above = count <= 64 * i ? ~Word{0} : count < 64 * (i + 1) ? ~Word{0} << count % 64 : 0;
    out[i] = (bits & ~above) | (sign & above);
  }
}

[[noreturn]] void refuse_decoding(const Description& description, std::size_t element) {
  if (description.bound_is_assumed) {
    throw std::invalid_argument(fmt::format("element {} has overflowed, or was not encrypted with this key", element));
  }
  throw std::invalid_argument(
      fmt::format("element {} is past the tensor's bound {}: an imported ciphertext needs a larger one declared, or is "
                  "not this key's",
                  element, to_string(description.encoding.bound())));
}

}  // namespace

void encode_residue(const Natural& n, const Description& description, const Plain& plain, std::size_t index,
                    std::span<Word> residue) {
  const Range elements = elements_in(description, index);
  std::ranges::fill(residue, 0);
  Natural term = n;
  for (std::size_t i = elements.begin; i < elements.end; ++i) {
    const std::size_t shift = (i - elements.begin) * description.packing.slot_bits;
    const auto length = static_cast<mp_size_t>(n.size() - shift / 64);
    signed_field(plain.words(i), 0, 64 * plain.width(), term.words());
    if (shift % 64 != 0) mpn_lshift(term.words().data(), term.words().data(), length, shift % 64);
    mpn_add_n(&residue[shift / 64], &residue[shift / 64], term.words().data(), length);
  }
  const Word negative = description.encoding.is_raw ? 0 : residue.back() >> 63;
  mpn_cnd_add_n(negative, residue.data(), residue.data(), n.words().data(), static_cast<mp_size_t>(n.size()));
}

void decode_residue(const Natural& n, const Description& description, std::span<const Word> residue, std::size_t index,
                    Plain& plain) {
  Natural total(residue);
  if (description.encoding.is_raw) return plain.set_mantissa(index, total, 0);
  mpn_cnd_sub_n(static_cast<Word>(n < total + total), total.words().data(), total.words().data(), n.words().data(),
                static_cast<mp_size_t>(n.size()));

  const Range elements = elements_in(description, index);
  const std::size_t slot_bits = description.packing.axes == 0 ? 64 * n.size() : description.packing.slot_bits;
  Natural field = total;
  signed_field(total.words(), 0, elements.size() * slot_bits, field.words());
  if (field != total) refuse_decoding(description, elements.end - 1);
  for (std::size_t i = elements.begin; i < elements.end; ++i) {
    const std::size_t first = (i - elements.begin) * slot_bits;
    signed_field(total.words(), first, slot_bits, field.words());
    // Lower slots that add up to less than zero have borrowed from this one.
    if (first != 0) field = (field + montgomery::bits_at(total.words(), first - 1, 1)).resized(n.size());
    const Word negative = field.words().back() >> 63;
    negate_if(negative, field.words());

    mpz_class limit = plain.encoding().limit;
    if (!description.bound_is_assumed) {
      const auto above = static_cast<mp_bitcnt_t>(description.exponent_of(i) - description.encoding.exponent);
      limit = std::min(limit, mpz_class(description.encoding.limit >> 4 * above));
    }
    if (Natural::from_mpz(limit) < field) refuse_decoding(description, i);
    plain.set_mantissa(i, field, negative);
  }
}

Plain plain_for(const PublicKey& key, const Description& description) {
  Encoding encoding = description.encoding;
  if (!encoding.is_raw && (description.bound_is_assumed || encoding.limit > key.max_mantissa()))
    encoding.limit = key.max_mantissa();
  return {description.shape, std::move(encoding), description.exponents};
}

Shape raw_shape(const Description& description) {
  Shape shape = description.outer_shape();
  if (description.packing.axes != 0) shape.push_back(description.run_ciphertexts());
  return shape;
}

Plain random_mask(const PublicKey& key, Shape shape) {
  Plain mask(std::move(shape), Encoding::raw(key));
  const Natural n = Natural::from_mpz(key.n());
  for (std::size_t i = 0; i < mask.size(); ++i) modular::random_below(mask.words(i), mask.width(), n);
  return mask;
}

Plain unmask(const PublicKey& key, const Description& description, const Plain& masked, const Plain& mask) {
  description.check(key);
  for (const Plain* each : {&masked, &mask}) {
    if (each->encoding() != Encoding::raw(key) || each->shape() != raw_shape(description)) {
      throw std::invalid_argument(fmt::format("a mask and what it hid must be this key's raw integers, of shape {}",
                                              to_string(raw_shape(description))));
    }
  }
  const Natural n = Natural::from_mpz(key.n());
  Plain values = plain_for(key, description);
  for (std::size_t i = 0; i < mask.size(); ++i) {
    decode_residue(n, description, ((masked.magnitude(i) + n - mask.magnitude(i)) % n).words(), i, values);
  }
  return values;
}

}  // namespace yoke::paillier
