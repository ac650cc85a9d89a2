// The part of the dialect that item kernels need on the host, and the loop over a chunk's items. It is also compiled at
// run time, so it includes nothing of yoke's, and only headers that are quick to compile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// NOLINTBEGIN(readability-identifier-naming)
using yoke_u8 = std::uint8_t;
using yoke_u16 = std::uint16_t;
using yoke_u32 = std::uint32_t;
using yoke_i32 = std::int32_t;
using yoke_u64 = std::uint64_t;
using yoke_i64 = std::int64_t;
// NOLINTEND(readability-identifier-naming)
#define YOKE_GLOBAL
#define YOKE_FUNCTION static

/// Adds, and returns the value before. A CPU chunk runs on one thread and owns what it writes, so it needs no atomic.
template <class Integer, class Value>
Integer yoke_atomic_add(Integer* address, Value value) {
  static_assert(std::is_integral_v<Integer> && sizeof(Integer) == 4 && !std::is_floating_point_v<Value>,
                "atomics add 32-bit integers; for other numbers, pass the buffer as yoke::sum() and write s[0] += x");
  const Integer before = *address;
  *address = static_cast<Integer>(static_cast<yoke_u32>(before) + static_cast<yoke_u32>(value));
  return before;
}
inline yoke_u64 yoke_mul_wide(yoke_u32 a, yoke_u32 b) { return yoke_u64{a} * b; }
inline yoke_u64 yoke_mul_hi64(yoke_u64 a, yoke_u64 b) { return static_cast<yoke_u64>((__uint128_t{a} * b) >> 64); }

namespace yoke {

/// How many values become one.
enum class Fold : std::uint8_t { sum, minimum, maximum };

/// The most elements in the buffer of a sum(), minimum() or maximum().
inline constexpr std::size_t kMostFoldElements = 32;

// NOLINTBEGIN(modernize-avoid-c-arrays): <array> is slow to compile
namespace host {

/// The items in a leaf of a sum's tree. Leaves start at its multiples. runtime/folds.cl has the same number.
inline constexpr std::size_t kLeaf = 64;

/// Only a floating-point sum depends on the order of its values.
template <Fold Kind, class T>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes an enum template argument for a cast
inline constexpr bool kIsOrdered = Kind == Fold::sum && std::is_floating_point_v<T>;

/// Returns the value that changes no other. For a floating-point sum that is -0, since -0 + 0 is 0.
template <Fold Kind, class T>
constexpr T identity() {
  if constexpr (Kind == Fold::sum) {
    return -T{0};
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(Kind == Fold::minimum ? __builtin_inf() : -__builtin_inf());
  } else {
    constexpr T kHighest = static_cast<T>(~std::make_unsigned_t<T>{0} >> (std::is_signed_v<T> ? 1 : 0));
    return Kind == Fold::minimum ? kHighest : ~kHighest;
  }
}

/// Integer sums wrap. In a minimum or a maximum a NaN wins, and -0 is less than 0.
template <Fold Kind, class T>
[[gnu::always_inline]] inline T combined(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    if constexpr (Kind == Fold::sum) return static_cast<T>(static_cast<Unsigned>(a) + static_cast<Unsigned>(b));
    return (Kind == Fold::minimum ? a < b : a > b) ? a : b;
  } else if constexpr (Kind == Fold::sum) {
    return a + b;
  } else if constexpr (Kind == Fold::maximum) {
    return -combined<Fold::minimum>(-a, -b);
  } else {
    // The two choices differ only for two zeros or a NaN, and their union keeps a sign and a NaN's bits.
    using Bits = std::conditional_t<sizeof(T) == 4, yoke_u32, yoke_u64>;
    return __builtin_bit_cast(T, __builtin_bit_cast(Bits, a < b ? a : b) | __builtin_bit_cast(Bits, b < a ? b : a));
  }
}

/// Folds a power of two of values: the upper half into the lower, until one is left.
template <Fold Kind, std::size_t Count, class T>
[[gnu::always_inline]] inline T halved(const T* values) {
  if constexpr (Count == 1) {
    return values[0];
  } else if constexpr (kIsOrdered<Kind, T> && Count * sizeof(T) > 32) {
    // GCC would take the vectors apart after the first two halvings.
    using Vector [[gnu::vector_size(32)]] = T;
    constexpr std::size_t kWidth = 32 / sizeof(T);
    Vector vectors[Count / kWidth];
#pragma GCC unroll 32
    for (std::size_t k = 0; k < Count / kWidth; ++k) __builtin_memcpy(&vectors[k], values + k * kWidth, 32);
#pragma GCC unroll 8
    for (std::size_t half = Count / kWidth / 2; half > 0; half /= 2) {
#pragma GCC unroll 16
      for (std::size_t k = 0; k < half; ++k) vectors[k] += vectors[k + half];
    }
    T last[kWidth];
    __builtin_memcpy(last, vectors, 32);
    return halved<Kind, kWidth>(last);
  } else {
    T half[Count / 2];
    for (std::size_t k = 0; k < Count / 2; ++k) half[k] = combined<Kind>(values[k], values[k + Count / 2]);
    return halved<Kind, Count / 2>(half);
  }
}

/// What a run of items adds to one element of a floating-point sum. The sum is a fixed tree over the batch: each leaf
/// is halved(), and then neighbours are added in pairs, level by level. A run holds the largest nodes that lie within
/// it, and the values of its two incomplete leaves. runtime/folds.cl writes the same layout.
template <class T>
struct SumPart {
  static constexpr std::size_t kLevels = 58;  // a batch has fewer than 2^64 items

  yoke_u64 begin, end;
  T head[kLeaf];        ///< the leaf that starts before `begin`
  T tail[kLeaf];        ///< the leaf that ends after `end`, unless it is the same
  T nodes[kLevels][2];  ///< by level, and by the parity of the node's index there

  /// Appends the value of item `end`.
  void add_item(T value) {
    const yoke_u64 leaf = end - end % kLeaf;
    (leaf < begin ? head : tail)[end++ - leaf] = value;
    if (leaf < begin || end != leaf + kLeaf) return;
    end = leaf;
    add_node(0, halved<Fold::sum, kLeaf>(tail));
  }

  /// Appends the node of kLeaf << level items that starts at `end`.
  [[gnu::always_inline]] void add_node(std::size_t level, T value) {
    yoke_u64 index = end / kLeaf >> level;
    end += kLeaf << level;
    for (; index % 2 == 1 && ((index - 1) << level) * kLeaf >= begin; index /= 2) value = nodes[level++][0] + value;
    nodes[level][index % 2] = value;
  }
};

/// A sum(), minimum() or maximum() among the arguments of each_item(). `part` is the chunk's, and `size` the buffer's.
/// Items may use only the first `Used` elements, where 0 stands for all. The loop vectorises only if it is not 0.
template <Fold Kind, class T, std::size_t Used = 0>
struct FoldPart {
  void* part;
  std::size_t size;
};

/// One argument, as the loop over a leaf holds it. Any but a FoldPart is passed on as it is.
template <class Argument>
class Column {
 public:
  static constexpr bool kFolds = false;
  struct Own {};

  Column(Argument argument, yoke_u64 /*first*/) : argument_(argument) {}
  Argument start(Own& /*own*/) const { return argument_; }
  void keep_in_leaf(const Own& /*own*/, std::size_t /*place*/) {}
  void keep_alone(const Own& /*own*/) {}
  void end_leaf() {}
  void finish(yoke_u64 /*end*/) {}

 private:
  Argument argument_;
};

template <Fold Kind, class T, std::size_t Used>
class Column<FoldPart<Kind, T, Used>> {
  static constexpr std::size_t kRows = Used != 0 ? Used : kMostFoldElements;
  using Part = std::conditional_t<kIsOrdered<Kind, T>, SumPart<T>, T>;

 public:
  static constexpr bool kFolds = true;
  /// An item's private array.
  struct Own {
    Own() {}  // NOLINT(modernize-use-equals-default): that would zero it for every item
    T elements[kRows];
  };

  [[gnu::always_inline]] Column(FoldPart<Kind, T, Used> argument, yoke_u64 first)
      : parts_(static_cast<Part*>(argument.part)), size_(argument.size) {
    if constexpr (kIsOrdered<Kind, T>) {
      for (std::size_t row = 0; row < size_; ++row) {
        if (parts_[row].begin == parts_[row].end) parts_[row].begin = parts_[row].end = first;
      }
    } else {
      for (std::size_t row = 0; row < rows(); ++row) {
        for (T& value : values_[row]) value = identity<Kind, T>();
      }
    }
  }

  [[gnu::always_inline]] T* start(Own& own) const {
    for (std::size_t row = 0; row < rows(); ++row) own.elements[row] = identity<Kind, T>();
    return own.elements;
  }

  [[gnu::always_inline]] void keep_in_leaf(const Own& own, std::size_t place) {
    for (std::size_t row = 0; row < rows(); ++row) {
      T& value = values_[row][place];
      value = kIsOrdered<Kind, T> ? own.elements[row] : combined<Kind>(value, own.elements[row]);
    }
  }

  [[gnu::always_inline]] void keep_alone(const Own& own) {
    if constexpr (kIsOrdered<Kind, T>) {
      for (std::size_t row = 0; row < rows(); ++row) parts_[row].add_item(own.elements[row]);
    } else {
      keep_in_leaf(own, 0);
    }
  }

  [[gnu::always_inline]] void end_leaf() {
    if constexpr (kIsOrdered<Kind, T>) {
      for (std::size_t row = 0; row < rows(); ++row) parts_[row].add_node(0, halved<Kind, kLeaf>(values_[row]));
    }
  }

  [[gnu::always_inline]] void finish(yoke_u64 end) {
    if constexpr (kIsOrdered<Kind, T>) {
      // A part starts full of identities, which is right for the elements that no item uses.
      for (std::size_t row = rows(); row < size_; ++row) parts_[row].end = end;
    } else {
      for (std::size_t row = 0; row < rows(); ++row)
        parts_[row] = combined<Kind>(parts_[row], halved<Kind, kLeaf>(values_[row]));
    }
  }

 private:
  [[gnu::always_inline]] std::size_t rows() const { return Used != 0 ? Used : size_; }

  Part* parts_;
  std::size_t size_;
  alignas(64) T values_[kRows][kLeaf];
};

template <class Item, class... Columns>
[[gnu::always_inline]] inline void each_leaf(const Item& item, yoke_u64 first, yoke_u64 count, Columns&&... columns) {
  const auto run = [&](yoke_u64 i, auto keep) __attribute__((always_inline)) {
    [&](auto&&... own) __attribute__((always_inline)) {
      item(i, columns.start(own)...);
      (keep(columns, own), ...);
    }(typename Columns::Own()...);
  };
  for (yoke_u64 i = 0; i < count;) {
    if ((first + i) % kLeaf != 0 || count - i < kLeaf) {
      run(i++, [](auto& column, const auto& own) __attribute__((always_inline)) { column.keep_alone(own); });
      continue;
    }
    for (std::size_t k = 0; k < kLeaf; ++k)
      run(i + k, [k](auto& column, const auto& own) __attribute__((always_inline)) { column.keep_in_leaf(own, k); });
    (columns.end_leaf(), ...);
    i += kLeaf;
  }
  (columns.finish(first + count), ...);
}

/// Calls item(i, arguments...) for each i below `count`, where `first` is the place of item 0 in the batch. In place of
/// a FoldPart, each item gets a pointer to its private array of identities.
template <class Item, class... Arguments>
[[gnu::always_inline]] inline void each_item(const Item& item, [[maybe_unused]] yoke_u64 first, yoke_u64 count,
                                             Arguments... arguments) {
  if constexpr ((Column<Arguments>::kFolds || ...)) {
    each_leaf(item, first, count, Column<Arguments>(arguments, first)...);
  } else {
    for (yoke_u64 i = 0; i < count; ++i) item(i, arguments...);
  }
}

}  // namespace host
// NOLINTEND(modernize-avoid-c-arrays)
}  // namespace yoke
