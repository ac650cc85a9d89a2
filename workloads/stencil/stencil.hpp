// Stencils on grids of float or double. See docs/stencils.md.
#pragma once

#include "yoke/codelets/stencil/operator.hpp"

namespace yoke::stencil {

/// Reads "zero", "periodic" or "fixed". Throws std::invalid_argument for other text.
Boundary parse_boundary(std::string_view text);

/// Returns named weights for a grid of 1 to 3 axes, or nothing for an unknown name. In "heat" or "heat:ALPHA", each
/// neighbour along an axis has weight ALPHA, by default 0.1, and the centre the rest of 1. "jacobi" is the mean of
/// those neighbours. Throws std::invalid_argument unless ALPHA is a finite number.
std::optional<Weights> preset(std::string_view text, std::size_t axes);

/// Returns the kind of coefficients that an array of this shape is, beside such a grid and weights. Throws
/// std::invalid_argument if it fits neither kind.
Coefficients coefficients_of(const Shape& shape, const Shape& grid, const Shape& weights);

/// Fills `values` with an array's elements in row-major order from `first`. It is called on several threads at once.
template <class T>
using Source = std::function<void(std::size_t first, std::span<T> values)>;

/// Returns this rank's rows, ready to advance. It is collective. `coefficients` is kept, and is called again when a cut
/// moves. RunOptions::steps_per_exchange also caps the blocking in time. `planned_steps` is as for Slabs.
///
/// Throws std::invalid_argument if needed coefficients are missing, a weight is too large for T, or the rows do not fit
/// in memory. Throws std::runtime_error if T is double and a device that was chosen by name has no doubles.
template <class T>
Slabs<T> load(Runtime& runtime, const Operator& step, const Source<T>& grid, const Source<T>& coefficients = {},
              const RunOptions& options = {}, std::size_t planned_steps = 0);

/// Advances a grid in memory by `steps` steps. `in` and `out` must each have all of the grid's cells, and may be the
/// same. With several ranks, each reads and writes only its own rows of them. It verifies as RuntimeOptions::verify
/// asks.
///
/// Throws as load() does, std::invalid_argument for an array of the wrong size, and std::runtime_error if a job fails
/// or a cell is wrong.
template <class T>
Report apply(Runtime& runtime, const Operator& step, std::size_t steps, std::span<const T> in, std::span<T> out,
             std::span<const T> coefficients = {}, const RunOptions& options = {});

/// Returns `rows`, which must lie in the grid, as they are after `steps` steps. It uses plain loops, and only checks
/// the codelets.
template <class T>
std::vector<T> reference(Runtime& runtime, const Operator& step, std::size_t steps, Range rows, const Source<T>& grid,
                         const Source<T>& coefficients = {});

}  // namespace yoke::stencil
