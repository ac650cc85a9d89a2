// Between mantissas and the residues modulo n that are encrypted.
#pragma once

#include "yoke/workloads/paillier/plain.hpp"

namespace yoke::paillier {

/// Writes the residue of ciphertext `index` of a tensor with this description, whose values `plain` holds.
void encode_residue(const Natural& n, const Description& description, const Plain& plain, std::size_t index,
                    std::span<Word> residue);

/// The other way. Throws std::invalid_argument for a value past the bound, or one that shows the key to be wrong.
void decode_residue(const Natural& n, const Description& description, std::span<const Word> residue, std::size_t index,
                    Plain& plain);

/// Zeros, with room for all that decode_residue() accepts.
Plain plain_for(const PublicKey& key, const Description& description);

/// The shape of a tensor's ciphertexts: its own, or for a packed one the outer axes and one more.
Shape raw_shape(const Description& description);

/// Raw integers drawn evenly modulo n. Added to a tensor, they hide it from the key's owner.
Plain random_mask(const PublicKey& key, Shape shape);

/// The values of a tensor with this description, from what its sum with `mask` decrypted to.
Plain unmask(const PublicKey& key, const Description& description, const Plain& masked, const Plain& mask);

}  // namespace yoke::paillier
