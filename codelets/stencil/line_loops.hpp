// The loops over one line of cells that need no compiler: those for weights, and those that watch for marks.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "yoke/codelets/cpu/simd.hpp"
#include "yoke/codelets/stencil/line.hpp"

namespace yoke::stencil {

/// Sums the taps with fixed weights. With `Taps` known, the weights and the addresses stay in registers. With 0, they
/// are fetched once for many vectors.
template <class T, std::size_t Taps>
struct WeightedSum {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(const Line<T>& given) {
    constexpr std::size_t kLanes = Bytes / sizeof(T);
    constexpr std::size_t kVectors = Taps == 0 ? 8 : 2;
    Line<T> line = given;
    T* const out = given.results[0];
    const T* const ahead = given.ahead[0];
    [[maybe_unused]] std::array<const T*, Taps> sources;
    [[maybe_unused]] std::array<T, Taps> weights;
    if constexpr (Taps != 0) {
      for (std::size_t k = 0; k < Taps; ++k) {
        sources[k] = given.sources[k];
        weights[k] = given.numbers[k];
      }
      line.sources = sources.data();
      line.numbers = weights.data();
    }
    // The first and the last vector overlap their neighbours, so that the others are aligned.
    std::size_t x = line.head % kLanes;
    if (x != 0) vectors<Bytes, 1>(line, out, 0);
    for (; x + kVectors * kLanes <= line.count; x += kVectors * kLanes) {
      simd::prefetch<kVectors * Bytes>(ahead, x >> line.ahead_shift);
      vectors<Bytes, kVectors>(line, out, x);
    }
    for (; x < line.count; x += kLanes) vectors<Bytes, 1>(line, out, std::min(x, line.count - kLanes));
  }

  template <std::size_t Bytes, std::size_t Count>
  [[gnu::always_inline]] static void vectors(const Line<T>& line, T* out, std::size_t x) {
    using V = simd::Vector<T, Bytes>;
    typename V::Lanes sums[Count];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attributes
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) sums[i] = line.numbers[0] * V::at(line.sources[0] + x + i * V::kCount);
#pragma GCC unroll 1
    for (std::size_t k = 1; Taps == 0 && k < line.taps; ++k) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) sums[i] += line.numbers[k] * V::at(line.sources[k] + x + i * V::kCount);
    }
#pragma GCC unroll 9
    for (std::size_t k = 1; k < Taps; ++k) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) sums[i] += line.numbers[k] * V::at(line.sources[k] + x + i * V::kCount);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) V::at(out + x + i * V::kCount) = sums[i];
  }
};

/// The sum of no taps.
template <class T>
struct EmptySum {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(const Line<T>& line) {
    std::fill_n(line.results[0], line.count, T{});
  }
};

/// Multiplies what the result holds by the constant.
template <class T>
struct Scaling {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(const Line<T>& line) {
    T* __restrict const out = line.results[0];
    const T* const factors = line.sources[line.taps];
    for (std::size_t x = 0, count = line.count; x < count; ++x) out[x] *= factors[x];
  }
};

/// Takes each weight from its own constant.
template <class T>
struct VaryingSum {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(const Line<T>& line) {
    using V = simd::Vector<T, Bytes>;
    const T* const* const weights = line.sources + line.taps;
    for (std::size_t next = 0; next < line.count; next += V::kCount) {
      const std::size_t x = std::min(next, line.count - V::kCount);
      typename V::Lanes sum = V::at(weights[0] + x) * V::at(line.sources[0] + x);
      for (std::size_t k = 1; k < line.taps; ++k) sum += V::at(weights[k] + x) * V::at(line.sources[k] + x);
      V::at(line.results[0] + x) = sum;
    }
  }
};

/// Some cells before and after a step, and the marks that they call for.
template <class T>
struct Comparison {
  const T* before;
  const T* after;
  std::size_t count;
  T until;
  bool counts_every_nan;
  bool broke = false, moved = false;
};

template <class T>
struct Compare {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(Comparison<T>& cells) {
    // Flags as wide as a cell, joined without branches, let the compiler use vectors.
    using Flag = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    constexpr T kLargest = std::numeric_limits<T>::max();
    const T until = cells.until;
    Flag turned = 0;
    Flag is_nan = 0;
    Flag moved = 0;
    for (std::size_t x = 0, count = cells.count; x < count; ++x) {
      const T before = cells.before[x];
      const T after = cells.after[x];
      turned |= Flag{std::abs(before) <= kLargest} & Flag{!(std::abs(after) <= kLargest)};
      is_nan |= Flag{std::isnan(after)};
      moved |= Flag{after != before} & Flag{!(std::abs(after - before) <= until)};
    }
    cells.broke = turned != 0 || (cells.counts_every_nan && is_nan != 0);
    cells.moved = moved != 0;
  }
};

}  // namespace yoke::stencil
