// The call that a CPU's tile makes for each stretch of cells along x.
#pragma once

#include <cstddef>

namespace yoke::stencil {

/// The cells in a cache line, which is also the widest vector.
template <class T>
inline constexpr std::size_t kCacheLineCells = 64 / sizeof(T);

/// The arguments of a loop over one line of cells. No result overlaps a source. line_source.cpp repeats this layout for
/// the code that it generates.
template <class T>
struct Line {
  T* const* results;        ///< There is one for each field.
  const T* const* sources;  ///< These follow CpuPlan::sources.
  const T* numbers;         ///< These are the weights, or a program's numbers and then its `step`.
  /// CpuPlan::prefetches stretches of memory that will be needed soon, of `count >> ahead_shift` cells each.
  const T* const* ahead;
  std::size_t ahead_shift;
  std::size_t count;  ///< It is at least kCacheLineCells.
  std::size_t head;   ///< Most sources reach a cache line's start after so many cells.
  std::size_t taps;
  /// If this is set, a program writes every field here past the caches, in place of `results`. These places then start
  /// cache lines, and `head` is 0.
  T* const* streamed;
};

/// Computes a line. Returns false only if it knows that every result is finite.
template <class T>
using LineFunction = bool (*)(const Line<T>&);

}  // namespace yoke::stencil
