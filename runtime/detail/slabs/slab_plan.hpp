// Decides which ranks and sides take part in a grid, and how deep the halos are.
#pragma once

#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

/// Returns each rank's rows: those that the layout gives it, or else an even share among as many ranks as can have a
/// halo's worth each. Throws std::invalid_argument if the layout's shares are not valid.
std::vector<Range> rows_of_ranks(const GridLayout& layout, std::size_t halo, std::size_t ranks);

/// Throws std::invalid_argument if the layout or the codelet is not valid, or if this rank's `rows` exceed its memory.
void check_grid(const SlabContext& context, std::size_t rows);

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

/// Sets the context's depth and its halos' shapes, for so many steps between exchanges. Throws std::invalid_argument if
/// the codelet's `rows_read` answers for another number of fields.
void shape_halos(SlabContext& context, std::size_t steps_per_exchange);

}  // namespace yoke::detail
