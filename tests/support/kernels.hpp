// Small codelets for the runtime's tests.
#pragma once

#include <numeric>

#include "yoke/yoke.hpp"

namespace yoke::test {

YOKE_ITEM_KERNEL(Mix, (yoke_u32 a, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y),
                 { y[i] = a * y[i] + x[i]; });
YOKE_ITEM_KERNEL(Number, (yoke_u32 a, YOKE_GLOBAL yoke_u32* y), { y[i] = a + (yoke_u32)(first + i); });
YOKE_ITEM_KERNEL(Mirror, (yoke_u64 n, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y),
                 { y[i] = x[n - 1 - first - i]; });
YOKE_ITEM_KERNEL(Histogram, (YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* bins),
                 { yoke_atomic_add(&bins[x[i] % 4], 1); });

using U32 = std::uint32_t;

inline Launch mix(U32 a, const Buffer<U32>& x, Buffer<U32>& y) {
  return item_codelet<Mix, U32, In<U32>, InOut<U32>>()(a, in(x), inout(y));
}
inline Launch number(U32 a, const Out<U32>& y) { return item_codelet<Number, U32, Out<U32>>()(a, y); }
inline Launch mirror(const Buffer<U32>& x, Buffer<U32>& y) {
  return item_codelet<Mirror, std::uint64_t, In<U32>, Out<U32>>()(x.size(), whole(x), out(y));
}
inline Launch histogram(const Buffer<U32>& x, Buffer<U32>& bins) {
  return item_codelet<Histogram, In<U32>, Reduce<U32>>()(in(x), reduce(bins));
}

inline std::vector<U32> contents(const Buffer<U32>& buffer) {
  const std::span<const U32> values = buffer.read();
  return {values.begin(), values.end()};
}

inline std::vector<U32> counting(std::size_t size, U32 from) {
  std::vector<U32> values(size);
  std::iota(values.begin(), values.end(), from);
  return values;
}

}  // namespace yoke::test
