// Reads a NumPy array of any strides and byte order as a grid's cells, with no copy of the whole.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace yoke::python {

/// An array of up to three axes, as __array_interface__ describes it. It does not own the memory.
class StridedCells {
 public:
  /// `type` is a dtype's `str`, such as "<f8", of bool, an integer, float32 or float64. Strides count bytes. Throws
  /// std::invalid_argument for any other type, or more axes.
  StridedCells(std::uintptr_t address, const std::string& type, const std::vector<std::size_t>& shape,
               const std::vector<std::ptrdiff_t>& strides);

  /// Fills `values`, of float or double, with the cells from `first` on in row-major order. Several threads may read at
  /// once. Throws std::out_of_range if the array ends sooner.
  template <class T>
  void read(std::size_t first, std::span<T> values) const;

 private:
  const std::byte* data_;
  std::string type_;  // without its byte order
  bool is_swapped_;
  std::array<std::size_t, 3> shape_{1, 1, 1};
  std::array<std::ptrdiff_t, 3> strides_{};
};

}  // namespace yoke::python
