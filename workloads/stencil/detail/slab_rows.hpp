// Converts between whole arrays and the rows of slabs, each of which holds that row of every array in turn.
#pragma once

#include <algorithm>

#include "yoke/codelets/cpu/simd.hpp"
#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// Returns a source that reads this memory, which has the elements from `origin` on.
template <class T>
Source<T> source_over(std::span<const T> array, std::size_t origin = 0) {
  return [array, origin](std::size_t first, std::span<T> values) {
    std::copy_n(array.data() + (first - origin), values.size(), values.data());
  };
}

/// Returns the constant arrays that the step's formula reads. Both arguments must outlive the result.
template <class T>
Source<T> constants_from(const Operator& step, const Source<T>& coefficients) {
  if (step.coefficients != Coefficients::per_weight)
    return [&coefficients](std::size_t first, std::span<T> values) { coefficients(first, values); };
  return [&step, &coefficients](std::size_t first, std::span<T> values) {
    const std::size_t cells = step.shape[0] * step.row_size();
    const Tap& tap = step.taps[first / cells];
    coefficients(tap.index * cells + first % cells, values);
    const simd::StandardArithmetic standard;
    for (T& value : values) value *= static_cast<T>(tap.weight);
  };
}

/// Copies `rows` rows of `row_size` elements, which start the given strides apart.
template <class T>
void copy_rows(const T* from, std::size_t from_stride, T* to, std::size_t to_stride, std::size_t rows,
               std::size_t row_size) {
  if (from_stride == row_size && to_stride == row_size) {
    std::copy_n(from, rows * row_size, to);
  } else if (row_size == 1) {
    for (std::size_t row = 0; row < rows; ++row) to[row * to_stride] = from[row * from_stride];
  } else {
    for (std::size_t row = 0; row < rows; ++row) std::copy_n(from + row * from_stride, row_size, to + row * to_stride);
  }
}

/// Sets one array within `rows` of slabs that have so many. `source` has that array's cells from `origin` on.
template <class T>
void put_array(const Source<T>& source, std::size_t origin, std::size_t arrays, std::size_t array, std::size_t row_size,
               Range rows, std::span<T> held) {
  constexpr std::size_t kBlockCells = 1 << 15;
  if (arrays == 1) return source(origin + rows.begin * row_size, held);
  if (row_size >= kBlockCells) {
    for (std::size_t row = 0; row < rows.size(); ++row)
      source(origin + (rows.begin + row) * row_size, held.subspan((row * arrays + array) * row_size, row_size));
    return;
  }
  const std::size_t block_rows = std::min(rows.size(), kBlockCells / row_size);
  std::vector<T> block(block_rows * row_size);
  for (std::size_t row = 0; row < rows.size(); row += block_rows) {
    const std::size_t count = std::min(block_rows, rows.size() - row);
    source(origin + (rows.begin + row) * row_size, std::span(block).first(count * row_size));
    copy_rows(block.data(), row_size, &held[(row * arrays + array) * row_size], arrays * row_size, count, row_size);
  }
}

/// Sets `rows` of slabs from a source that has so many arrays, one after another.
template <class T>
void fill_rows(const Operator& step, const Source<T>& source, std::size_t arrays, Range rows, std::span<T> held) {
  for (std::size_t array = 0; array < arrays; ++array)
    put_array(source, array * step.shape[0] * step.row_size(), arrays, array, step.row_size(), rows, held);
}

/// Copies one array out of the rows of slabs that have so many. `cells` has room for just that.
template <class T>
void take_array(std::span<const T> held, std::size_t arrays, std::size_t array, std::size_t row_size,
                std::span<T> cells) {
  if (cells.empty()) return;
  copy_rows(&held[array * row_size], arrays * row_size, cells.data(), row_size, cells.size() / row_size, row_size);
}

/// Does the same on all cores.
template <class T>
void take_array(Runtime& runtime, std::span<const T> held, std::size_t arrays, std::size_t array, std::size_t row_size,
                std::span<T> cells) {
  constexpr std::size_t kPieceCells = 1 << 18;
  if (cells.empty()) return;
  for_each_piece(runtime, cells.size() / row_size, divide_up(kPieceCells, row_size), [&](Range rows) {
    take_array(held.subspan(rows.begin * arrays * row_size), arrays, array, row_size,
               cells.subspan(rows.begin * row_size, rows.size() * row_size));
  });
}

/// Returns so many arrays, one after another, from a source that has the whole grid's rows as slabs hold them.
template <class T>
Source<T> arrays_in(Source<T> held, const Operator& step, std::size_t arrays) {
  if (arrays == 1) return held;
  return [held = std::move(held), arrays, row_size = step.row_size(), cells = step.shape[0] * step.row_size()](
             std::size_t first, std::span<T> values) {
    constexpr std::size_t kShortRow = 64;  // Shorter rows are not worth a call each.
    constexpr std::size_t kBlockRows = 1024;
    const std::size_t array = first / cells;
    std::vector<T> block;
    for (std::size_t done = 0, count = 0; done < values.size(); done += count) {
      const std::size_t row = (first % cells + done) / row_size;
      const std::size_t column = (first + done) % row_size;
      const std::size_t rows = std::min(kBlockRows, (values.size() - done) / row_size);
      if (row_size < kShortRow && column == 0 && rows != 0) {
        count = rows * row_size;
        block.resize(count * arrays);
        held(row * arrays * row_size, block);
        take_array<T>(block, arrays, array, row_size, values.subspan(done, count));
      } else {
        count = std::min(row_size - column, values.size() - done);
        held((row * arrays + array) * row_size + column, values.subspan(done, count));
      }
    }
  };
}

}  // namespace yoke::stencil
