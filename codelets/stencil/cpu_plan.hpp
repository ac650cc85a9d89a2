// How a CPU walks a stencil's grid: which axis fills vectors, what a line reads, what stays in cache, and the tiles.
#pragma once

#include "yoke/codelets/stencil/formula.hpp"

namespace yoke::stencil {

/// Its Triples are on the kernel's axes: a tile spans part of y and x, moves along z, and has its vectors along x.
/// Those are the grid's axes in order, without those of length 1. If the last is too short for vectors, it becomes y,
/// and a long one becomes x.
struct CpuPlan {
  static constexpr std::size_t kMostPrefetches = 4;

  /// A field or a constant array. The fields come first.
  struct Array {
    std::size_t planes = 1;       ///< A level keeps so many of its planes.
    bool has_side_reads = false;  ///< It is read at an offset along y or x, so it needs cells past the grid's ends.
    std::optional<std::size_t> copies;  ///< Its next value is that field's, so it needs no planes of its own.
  };
  /// One of a line's sources, which points to an array at an offset, or else to zeros.
  struct Source {
    std::optional<std::size_t> array;
    Triple offset{};

    bool operator==(const Source&) const = default;
  };

  /// `most_steps` caps the steps that are made on a tile at once, and 0 leaves that to the plan.
  CpuPlan(const Operator& step, std::size_t bytes_in_cell, std::size_t most_steps);

  std::size_t array_of(const Node& read) const { return read.index + (read.kind == Node::Kind::field ? 0 : fields); }
  /// Returns the source through which a program makes a read. Its offsets along y and x are compiled in.
  Source source_of(const Node& read) const { return {array_of(read), {read.offset[0], 0, 0}}; }
  /// Returns true if a line's cells lie side by side within one row of a slab.
  bool has_long_rows() const { return slab_axis == 0 && stride[2] == 1; }
  /// Returns the tiles along y or x within one row of a slab.
  std::int64_t tiles_along(std::size_t axis) const;

  std::size_t cell_bytes, fields;
  AxisMap axes;
  std::size_t slab_axis;  ///< This is z or x.
  Triple size, radius;
  Triple stride;  ///< This is the cells between neighbours in a slab of one array; along the slab's axis, a row's.
  std::array<Boundary, 3> boundaries;
  Triple rim{};  ///< So many cells at each end keep their values.
  Formula formula;

  std::vector<Array> arrays;
  /// For weights these are the taps in order, and then the constants.
  std::vector<Source> sources;

  std::size_t steps = 1;
  Triple tile{};            ///< Only the lengths along y and x are used.
  std::int64_t margin = 0;  ///< A kept row has so many cells before its tile's first, in whole cache lines.
  std::int64_t pitch = 0;   ///< This is the cells in a kept row.
  std::size_t prefetches = 1;
  /// The grid is too large for the cache, so results go straight to memory, which is not read first.
  bool streams = false;

 private:
  void list_reads(const Operator& step);
  std::int64_t planes_in_cache() const;
  /// Sets the tile for the present steps. Returns false if even the smallest that pays for its border is too large.
  bool fit_tile(std::int64_t kept_bytes);
  void choose_tiles(std::size_t most_steps);
};

}  // namespace yoke::stencil
