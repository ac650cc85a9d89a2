#include "yoke/formats/io/checksum.hpp"

#define XXH_INLINE_ALL
#ifndef NDEBUG
#define XXH_NO_INLINE_HINTS 1  // its forced inlining does not compile at -Og
#endif
#include <xxhash.h>

#include "yoke/formats/io/container.hpp"

namespace yoke::formats {

struct Checksum::State {
  XXH3_state_t hash;
};

Checksum::Checksum() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }

Checksum::~Checksum() = default;

void Checksum::add(std::string_view bytes) { XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size()); }

std::string Checksum::value() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  std::string bytes;
  put_field(bytes, hash.low64, 8);
  put_field(bytes, hash.high64, 8);
  return bytes;
}

std::uint64_t short_checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string checksum_of(const ByteSource& source) {
  Checksum checksum;
  source.copy_to([&](std::string_view bytes) { checksum.add(bytes); }, source.size());
  return checksum.value();
}

}  // namespace yoke::formats
