#include "yoke/runtime/detail/slabs/halo_shape.hpp"

#include <algorithm>

namespace yoke::detail {

void copy_strided(std::span<SlabWord> to, std::span<const SlabWord> from, const StridedCopies& copies) {
  for (const StridedCopy& copy : copies) {
    for (std::size_t row = 0; row < copy.rows; ++row)
      std::copy_n(&from[copy.from + row * copy.from_stride], copy.width, &to[copy.to + row * copy.to_stride]);
  }
}

HaloShape::HaloShape(std::size_t row_words, const std::vector<std::array<std::size_t, 2>>& rows_by_field)
    : row_words_(row_words) {
  const std::size_t width = row_words / rows_by_field.size();
  for (const std::size_t end : {0U, 1U}) {
    std::vector<Strip>& strips = strips_[end];
    for (std::size_t field = 0; field < rows_by_field.size(); ++field) {
      const std::size_t rows = rows_by_field[field][end];
      if (strips.empty() || strips.back().rows != rows) strips.push_back({{field * width, field * width}, rows});
      strips.back().words.end += width;
    }
    std::erase_if(strips, [](const Strip& strip) { return strip.rows == 0 || strip.words.empty(); });
  }
}

std::size_t HaloShape::words(std::size_t end) const {
  std::size_t total = 0;
  for (const Strip& strip : strips_[end]) total += strip.rows * strip.words.size();
  return total;
}

std::vector<HaloShape::Piece> HaloShape::pieces(std::size_t end, Range own) const {
  std::vector<Piece> all;
  std::size_t packed = 0;
  for (const Strip& strip : strips_[end]) {
    const auto word_of = [&](std::size_t row) { return row * row_words_ + strip.words.begin; };
    const std::size_t halo = end == 0 ? own.begin - std::min(own.begin, strip.rows) : own.end;
    std::size_t source = end == 0 ? round_up(strip.rows, own.size()) - strip.rows : 0;
    for (std::size_t done = 0; done < strip.rows; source = 0) {
      const std::size_t rows = std::min(strip.rows - done, own.size() - source);
      all.push_back({word_of(own.begin + source), word_of(halo + done), packed, strip.words.size(), rows});
      packed += rows * strip.words.size();
      done += rows;
    }
  }
  return all;
}

StridedCopies HaloShape::packing(std::size_t end, Range own, std::size_t first) const {
  StridedCopies copies;
  for (const Piece& piece : pieces(end, own))
    copies.push_back({first + piece.packed, piece.width, piece.edge, row_words_, piece.width, piece.rows});
  return copies;
}

StridedCopies HaloShape::unpacking(std::size_t end, Range own, std::size_t first) const {
  StridedCopies copies;
  for (const Piece& piece : pieces(end, own))
    copies.push_back({piece.halo, row_words_, first + piece.packed, piece.width, piece.width, piece.rows});
  return copies;
}

StridedCopies HaloShape::wrapping(Range own) const {
  StridedCopies copies;
  for (const std::size_t end : {0U, 1U}) {
    for (const Piece& piece : pieces(end, own))
      copies.push_back({piece.halo, row_words_, piece.edge, row_words_, piece.width, piece.rows});
  }
  return copies;
}

}  // namespace yoke::detail
