// Which cell each lane of each ciphertext holds.
//
// The grid is cut into slices of the core's size, in row-major order. A slice's inputs are the cells at positions()
// from its corner. A tile is the ciphertexts of as many slices as share them: one for each position, with a slice in
// each lane; or, when packed, a single one with all the positions of one slice.
#pragma once

#include "yoke/workloads/fhe/design.hpp"

namespace yoke::fhe {

class Layout {
 public:
  Layout(const Equation& equation, const Design& design);

  /// The values that a ciphertext holds.
  std::size_t lanes() const { return lanes_; }
  std::size_t slices() const { return volume(slice_counts_); }
  std::size_t slices_in_tile() const { return is_packed_ ? 1 : lanes_; }
  std::size_t tiles() const { return divide_up(slices(), slices_in_tile()); }

  Triple corner_of(std::size_t slice) const;
  /// From the corner, which is that of the halo in a packed tile. A round of so many steps needs the first
  /// positions().read_by(steps).
  const Offsets& positions() const { return positions_; }
  /// A packed tile's sides.
  const Triple& box() const { return box_; }

  /// The ciphertexts of a tile.
  std::size_t inputs(const Recipe& recipe) const { return is_packed_ ? 1 : positions_.read_by(recipe.steps); }
  std::size_t outputs() const { return is_packed_ ? 1 : volume(core_); }
  /// The positions that a repeat computes. Each has a field for each group.
  std::size_t computed(const Recipe& recipe, std::size_t repeat) const {
    return is_packed_ ? 1 : positions_.read_by(recipe.repeats - 1 - repeat);
  }

  /// Where the result of a core's cell lies among a tile's outputs, lane after lane, for the tile's first slice.
  std::size_t place_of_result(std::size_t cell) const;
  /// Where a grid's cell lies when the slices' cores are laid end to end, and how many cells follow it there.
  std::pair<std::size_t, std::size_t> run_in_cores(std::size_t cell) const;

 private:
  bool is_packed_;
  std::size_t lanes_;
  Triple size_;
  Triple core_;
  Triple halo_;
  Triple box_;
  Triple slice_counts_{};
  Offsets positions_;
};

Triple slice_counts(const Triple& size, const Triple& core);
inline std::size_t lanes_of(const Equation& equation, std::size_t degree) {
  return uses_slots(equation) ? degree / 2 : degree;
}

}  // namespace yoke::fhe
