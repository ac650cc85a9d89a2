// Arguments for items that read more than their own elements. A chunk indexes such a buffer from its first element, as
// it does with whole(), but only the elements that its items name are current, and only those are copied.
#pragma once

#include <concepts>
#include <span>

#include "yoke/runtime/arguments.hpp"

namespace yoke {

/// Which elements each row of a sparse matrix names, in compressed sparse row form. It keeps a summary, and not the
/// arrays, so make a new one if they change. Copies are cheap.
class SparseRows {
 public:
  /// Row i has the entries from starts[i] up to starts[i + 1], and entry k lies in column columns[k]. Throws
  /// std::invalid_argument if `starts` is empty, out of order or passes the entries, or if an index is negative.
  template <std::ranges::contiguous_range Starts, std::ranges::contiguous_range Columns>
    requires std::integral<std::ranges::range_value_t<Starts>> && std::integral<std::ranges::range_value_t<Columns>>
  SparseRows(const Starts& starts, const Columns& columns) : SparseRows(indices_of(starts), indices_of(columns)) {}

  std::size_t rows() const;

  /// These return the neighbours behind columns() and entries().
  std::shared_ptr<const detail::Neighbours> columns() const;
  std::shared_ptr<const detail::Neighbours> entries() const;

 private:
  struct Indices {
    std::size_t size;
    std::function<std::int64_t(std::size_t)> at;
  };
  struct Summary;

  template <class Array>
  static Indices indices_of(const Array& array) {
    return {std::ranges::size(array),
            [data = std::ranges::data(array)](std::size_t i) { return static_cast<std::int64_t>(data[i]); }};
  }
  SparseRows(const Indices& starts, const Indices& columns);

  std::shared_ptr<const Summary> summary_;
};

namespace detail {
std::shared_ptr<const Neighbours> items_around(std::size_t reach);

template <class T>
In<T> neighbouring(const Buffer<T>& buffer, std::shared_ptr<const Neighbours> neighbours, std::size_t width) {
  if (width == 0) throw std::invalid_argument("an item must be at least one element wide");
  In<T> made = whole(buffer);
  made.argument.neighbours = std::move(neighbours);
  made.argument.element_bytes = width * sizeof(T);
  return made;
}
}  // namespace detail

/// Each item reads its own `width` elements, and those of `reach` items on either side, as far as the buffer goes.
/// Throws std::invalid_argument if `width` is 0, as the next two do.
template <class T>
In<T> around(const Buffer<T>& buffer, std::size_t reach, std::size_t width = 1) {
  return detail::neighbouring(buffer, detail::items_around(reach), width);
}

/// Item i reads the `width` elements of each column that row i names. The job has an item for each row.
template <class T>
In<T> columns(const Buffer<T>& buffer, const SparseRows& rows, std::size_t width = 1) {
  return detail::neighbouring(buffer, rows.columns(), width);
}

/// Item i reads the `width` elements of each entry of row i, such as its values. The job has an item for each row.
template <class T>
In<T> entries(const Buffer<T>& buffer, const SparseRows& rows, std::size_t width = 1) {
  return detail::neighbouring(buffer, rows.entries(), width);
}

}  // namespace yoke
