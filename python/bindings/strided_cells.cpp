#include "yoke/python/bindings/strided_cells.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <stdexcept>
#include <type_traits>

namespace yoke::python {
namespace {

template <class Stored, class T>
void convert_line(const std::byte* from, std::ptrdiff_t stride, bool is_swapped, std::span<T> values) {
  if (std::is_same_v<Stored, T> && stride == std::ptrdiff_t{sizeof(T)} && !is_swapped) {
    std::memcpy(values.data(), from, values.size_bytes());
    return;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<std::byte, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), from + static_cast<std::ptrdiff_t>(i) * stride, bytes.size());
    if (is_swapped) std::ranges::reverse(bytes);
    if constexpr (std::is_same_v<Stored, bool>) {
      values[i] = bytes[0] != std::byte{0} ? 1 : 0;
    } else {
      values[i] = static_cast<T>(std::bit_cast<Stored>(bytes));
    }
  }
}

template <class T>
auto line_converter(const std::string& type) {
  static const std::map<std::string, void (*)(const std::byte*, std::ptrdiff_t, bool, std::span<T>)> kConverters{
      {"b1", convert_line<bool, T>},         {"f4", convert_line<float, T>},
      {"f8", convert_line<double, T>},       {"i1", convert_line<std::int8_t, T>},
      {"u1", convert_line<std::uint8_t, T>}, {"u2", convert_line<std::uint16_t, T>},
      {"i2", convert_line<std::int16_t, T>}, {"u4", convert_line<std::uint32_t, T>},
      {"i4", convert_line<std::int32_t, T>}, {"u8", convert_line<std::uint64_t, T>},
      {"i8", convert_line<std::int64_t, T>}};
  const auto found = kConverters.find(type);
  if (found == kConverters.end()) throw std::invalid_argument("a grid cannot be read from the type " + type);
  return found->second;
}

}  // namespace

StridedCells::StridedCells(std::uintptr_t address, const std::string& type, const std::vector<std::size_t>& shape,
                           const std::vector<std::ptrdiff_t>& strides)
    : data_(std::bit_cast<const std::byte*>(address)),
      type_(type.substr(1)),
      is_swapped_(type[0] == (std::endian::native == std::endian::little ? '>' : '<')) {
  line_converter<double>(type_);
  if (shape.size() > shape_.size())
    throw std::invalid_argument("a grid must have 1 to 3 axes, and this one has " + std::to_string(shape.size()));
  // Axes of length 1 are left out, so that a thin grid has long lines too.
  for (std::size_t axis = shape.size(), kept = shape_.size(); axis-- != 0;) {
    if (shape[axis] == 1) continue;
    shape_[--kept] = shape[axis];
    strides_[kept] = strides.at(axis);
  }
}

template <class T>
void StridedCells::read(std::size_t first, std::span<T> values) const {
  const std::size_t size = shape_[0] * shape_[1] * shape_[2];
  if (first > size || values.size() > size - first) throw std::out_of_range("a cell outside an array was asked for");
  const auto convert = line_converter<T>(type_);
  while (!values.empty()) {
    const std::size_t line = first / shape_[2];
    const std::array index{line / shape_[1], line % shape_[1], first % shape_[2]};
    std::ptrdiff_t offset = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) offset += static_cast<std::ptrdiff_t>(index[axis]) * strides_[axis];
    const std::size_t count = std::min(values.size(), shape_[2] - index[2]);
    convert(data_ + offset, strides_[2], is_swapped_, values.first(count));
    values = values.subspan(count);
    first += count;
  }
}

template void StridedCells::read(std::size_t, std::span<float>) const;
template void StridedCells::read(std::size_t, std::span<double>) const;

}  // namespace yoke::python
