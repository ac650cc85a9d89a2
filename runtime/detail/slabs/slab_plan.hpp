// Decides which ranks and sides take part in a grid, and how deep the halos are.
#pragma once

#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

/// Returns the number of ranks that get rows: as many as can have a halo's worth each.
std::size_t ranks_with_rows(std::size_t rows, std::size_t halo, std::size_t ranks);

/// Returns the bytes of a row in both arrays, with its constants and notes.
std::size_t bytes_per_row(const GridLayout& layout);

/// Returns the sides of the chosen workers for which the codelet has a function. Throws std::invalid_argument if there
/// are none, and std::runtime_error for a device that cannot hold the thinnest slab.
std::vector<Side> sides_for(const SlabContext& context, const std::vector<std::string>& names);

/// The steps between exchanges that this rank would like, and the most that its `rows` allow.
struct StepLimits {
  std::size_t wanted = 1;
  std::size_t most = 1;
};
StepLimits step_limits(const SlabContext& context, const std::vector<Side>& sides, std::size_t rows, std::size_t asked);

}  // namespace yoke::detail
