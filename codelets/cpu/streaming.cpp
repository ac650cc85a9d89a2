#include "yoke/codelets/cpu/streaming.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace yoke::simd {

#ifdef __x86_64__

void stream_bytes(const void* from, std::size_t bytes, void* to) {
  const auto* source = static_cast<const char*>(from);
  auto* target = static_cast<char*>(to);
  const std::size_t head = std::min<std::size_t>((0 - reinterpret_cast<std::uintptr_t>(to)) % 64, bytes);
  const std::size_t end = bytes - (bytes - head) % 64;
  if (head != 0) std::memcpy(target, source, head);
#pragma GCC unroll 4
  for (std::size_t i = head; i < end; i += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(target + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + i)));
  }
  if (end != bytes) std::memcpy(target + end, source + end, bytes - end);
}

void end_streaming() { _mm_sfence(); }

#else

void stream_bytes(const void* from, std::size_t bytes, void* to) { std::memcpy(to, from, bytes); }

void end_streaming() {}

#endif

}  // namespace yoke::simd
