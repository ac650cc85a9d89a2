// NumPy's .npy files, read in any part and written straight through.
#pragma once

#include "yoke/formats/bytes.hpp"
#include "yoke/formats/number.hpp"

namespace yoke::formats {

bool is_npy(const ByteSource& source);

/// Reads versions 1 to 3, in either byte order and either order of axes, of float16 to float64, all integers and bool.
/// Throws std::invalid_argument naming the source, which must outlive it.
class NpyReader {
 public:
  explicit NpyReader(const ByteSource& source);

  const std::vector<std::size_t>& shape() const { return shape_; }
  std::size_t size() const { return size_; }
  bool is_integer() const { return kind_ != 'f'; }

  /// Visits each of `count` elements from `first` once. Their indices are row-major, and come in the file's order.
  void read(std::size_t first, std::size_t count,
            const std::function<void(std::size_t index, const Number& value)>& visit) const;

 private:
  void parse_header(std::string_view header);
  void parse_type(std::string_view type);
  std::size_t place_of(std::size_t index) const;
  Number decode(const char* bytes) const;

  const ByteSource& source_;
  std::vector<std::size_t> shape_;
  std::size_t size_ = 1;
  char kind_ = 'f';  // or i, u, b
  std::size_t item_bytes_ = 8;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  std::size_t data_at_ = 0;
};

enum class NpyType : std::uint8_t { float32, float64, int64 };

/// What comes before the elements, which follow in row-major order as they lie in this machine's memory.
std::string npy_header(NpyType type, std::span<const std::size_t> shape);

}  // namespace yoke::formats
