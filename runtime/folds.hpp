// Arguments into which the items of an item or group kernel put a sum, a minimum or a maximum.
//
//   YOKE_ITEM_KERNEL(Dot, (YOKE_GLOBAL const double* x, YOKE_GLOBAL const double* y, double* s),
//                    { s[0] += x[i] * y[i]; });
//   runtime.run(yoke::item_launch<Dot>(yoke::in(x), yoke::in(y), yoke::sum(s)), yoke::Adaptive{});
#pragma once

#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/host_dialect.hpp"

namespace yoke {

/// The types that can be folded.
enum class FoldType : std::uint8_t { f32, f64, i32, u32, i64, u64 };

/// A buffer that sum(), minimum() or maximum() has marked.
template <Fold Kind, class T>
struct FoldArgument {
  detail::Argument argument;
};

template <class T>
using Sum = FoldArgument<Fold::sum, T>;
template <class T>
using Minimum = FoldArgument<Fold::minimum, T>;
template <class T>
using Maximum = FoldArgument<Fold::maximum, T>;

namespace detail {

template <class T>
constexpr FoldType fold_type() {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "sums, minima and maxima are of floats, doubles, and integers of 32 or 64 bits");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? FoldType::f32 : FoldType::f64;
  if (std::is_signed_v<T>) return sizeof(T) == 4 ? FoldType::i32 : FoldType::i64;
  return sizeof(T) == 4 ? FoldType::u32 : FoldType::u64;
}

/// Returns the argument for a buffer of `size` elements, and throws as sum() does.
Argument fold_argument(std::shared_ptr<Storage> storage, Fold fold, FoldType type, std::size_t size);

/// Returns the elements of the buffer behind a chunk's part of this many bytes.
template <Fold Kind, class T>
constexpr std::size_t folded_elements(std::size_t part_bytes) {
  return part_bytes / (host::kIsOrdered<Kind, T> ? sizeof(host::SumPart<T>) : sizeof(T));
}

struct DeviceFoldPart {
  DeviceSpan<std::byte> part;
  std::size_t size;  ///< of the buffer
};

/// A folded buffer becomes the chunk's part, whose layout only item and group kernels know.
template <Fold Kind, class T>
struct Parameter<FoldArgument<Kind, T>> {
  using OnHost = host::FoldPart<Kind, T>;
  using OnDevice = DeviceFoldPart;

  Parameter(const FoldArgument<Kind, T>& given, Launch& launch) : slot(launch.arguments.size()) {
    launch.arguments.push_back(given.argument);
    launch.arguments.back().element = kElementType<T>;
  }
  OnHost on_host(std::span<const Memory> memory) const {
    return {memory[slot].address, folded_elements<Kind, T>(memory[slot].bytes)};
  }
  OnDevice on_device(std::span<const Memory> memory) const {
    return {{memory[slot].address, memory[slot].bytes, memory[slot].unified}, on_host(memory).size};
  }

  std::size_t slot;
};

}  // namespace detail

/// Each item gets a private array of zeros, of the buffer's size, and the items' arrays are added to what the buffer
/// held. Integers wrap. Floating-point numbers are added in one fixed tree over the items, so the result has the same
/// bits under every split, and the `shared` partitioner refuses the job. Throws std::invalid_argument unless the buffer
/// has from 1 to kMostFoldElements elements, as the next two do.
template <class T>
Sum<T> sum(Buffer<T>& buffer) {
  return {detail::fold_argument(buffer.raw().storage(), Fold::sum, detail::fold_type<T>(), buffer.size())};
}

/// Each item gets a private array of the highest value, which is infinity if the type has one. Each element of the
/// buffer becomes the least of the items' and of what it held. A NaN among them wins, and -0 is less than 0.
template <class T>
Minimum<T> minimum(Buffer<T>& buffer) {
  return {detail::fold_argument(buffer.raw().storage(), Fold::minimum, detail::fold_type<T>(), buffer.size())};
}

/// This is minimum() for the greatest, with private arrays of the lowest value.
template <class T>
Maximum<T> maximum(Buffer<T>& buffer) {
  return {detail::fold_argument(buffer.raw().storage(), Fold::maximum, detail::fold_type<T>(), buffer.size())};
}

}  // namespace yoke
