// Says which words of a halo are exchanged, and how they are packed for the trip.
#pragma once

#include <array>

#include "yoke/runtime/slabs.hpp"

namespace yoke::detail {

using SlabWords = std::vector<SlabWord>;

/// A copy of `rows` runs of `width` words. The places and the strides count words.
struct StridedCopy {
  std::size_t to = 0, to_stride = 0;
  std::size_t from = 0, from_stride = 0;
  std::size_t width = 0, rows = 1;
};
using StridedCopies = std::vector<StridedCopy>;

/// Makes the copies on the host. The two arrays may be one, if the places do not overlap.
void copy_strided(std::span<SlabWord> to, std::span<const SlabWord> from, const StridedCopies& copies);

/// The rows of each field that a slab needs from its neighbours. An `end` is that of a halo: 0 before the slab, and 1
/// after it. `own` is a slab's own rows, counted from its array's start.
class HaloShape {
 public:
  HaloShape() = default;
  /// A row's words are shared equally among the fields, each of which has its rows at either end.
  HaloShape(std::size_t row_words, const std::vector<std::array<std::size_t, 2>>& rows_by_field);

  /// Returns the length of a packed halo, which may be 0.
  std::size_t words(std::size_t end) const;

  /// Returns the copies that pack the halo at a neighbour's `end` from this slab's rows, from word `first` on. The
  /// rows of a periodic grid that is thinner than its halo repeat.
  StridedCopies packing(std::size_t end, Range own, std::size_t first = 0) const;
  /// Returns the copies that put a halo, which is packed from word `first` on, in its place.
  StridedCopies unpacking(std::size_t end, Range own, std::size_t first = 0) const;
  /// Returns the copies that fill both halos of a slab that is its own neighbour.
  StridedCopies wrapping(Range own) const;

 private:
  // Adjacent fields that need the same number of rows, and so share a copy.
  struct Strip {
    Range words;
    std::size_t rows = 0;
  };
  // Rows of a strip that are adjacent at their source too, with their first word in each of their three places.
  struct Piece {
    std::size_t edge, halo, packed;
    std::size_t width, rows;
  };

  std::vector<Piece> pieces(std::size_t end, Range own) const;

  std::size_t row_words_ = 0;
  std::array<std::vector<Strip>, 2> strips_;
};

}  // namespace yoke::detail
