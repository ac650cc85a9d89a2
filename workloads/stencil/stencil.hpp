// Stencils on grids of float or double. See docs/stencils.md.
#pragma once

#include "yoke/codelets/stencil/operator.hpp"

namespace yoke::stencil {

/// Reads "zero", "periodic", "fixed", "nearest", "reflect" or "mirror". Throws std::invalid_argument for other text.
Boundary parse_boundary(std::string_view text);
/// Reads one boundary, or one for each axis, as in "nearest, periodic". Throws as parse_boundary() does.
Boundaries parse_boundaries(std::string_view text);
/// Returns the name that parse_boundary() reads.
std::string_view to_string(Boundary boundary);

/// Returns named weights for a grid of 1 to 3 axes, or nothing for an unknown name. In "heat" or "heat:ALPHA", each
/// neighbour along an axis has weight ALPHA, by default 0.1, and the centre the rest of 1. "jacobi" is the mean of
/// those neighbours. Throws std::invalid_argument unless ALPHA is a finite number.
std::optional<Weights> preset(std::string_view text, std::size_t axes);

/// Returns the kind of coefficients that an array of this shape is, beside such a grid and weights. Throws
/// std::invalid_argument if it fits neither kind.
Coefficients coefficients_of(const Shape& shape, const Shape& grid, const Shape& weights);

/// Throws std::invalid_argument if T would round the number that a program's name is given to infinity or to 0.
template <class T>
void check_number(const std::string& name, double number);

/// Fills `values` with an array's elements in row-major order from `first`. It is called on several threads at once.
///
/// A program's fields follow one another in one source, in the order of Operator::names, and so do its constant arrays.
/// No call spans two of them.
template <class T>
using Source = std::function<void(std::size_t first, std::span<T> values)>;

/// How a grid begins.
struct LoadOptions {
  bool with_marks = false;                  ///< Weights need this to run with `until`.
  std::uint64_t first_step = 0;             ///< A grid that was saved has made so many steps.
  std::vector<std::size_t> rows_by_rank{};  ///< This is as in GridLayout.
};

/// Returns this rank's rows, ready to advance. It is collective. `grid` has the fields, and `coefficients` a program's
/// constant arrays; neither is kept. RunOptions::steps_per_exchange also caps the blocking in time, and its progress
/// callback is also called while a program compiles. `planned_steps` is as for Slabs.
///
/// Throws as codelet_for() does, and std::invalid_argument if needed coefficients are missing or the rows do not fit in
/// memory. Throws std::runtime_error if T is double and a device that was chosen by name has no doubles.
template <class T>
Slabs<T> load(Runtime& runtime, const Operator& step, const Source<T>& grid, const Source<T>& coefficients = {},
              const RunOptions& options = {}, std::size_t planned_steps = 0, const LoadOptions& start = {});

/// Advances a grid in memory by `steps` steps. `in` and `out` must each have all of the grid's cells, for each field in
/// turn, and may be the same. With several ranks, each reads and writes only its own rows of them. It verifies as
/// RuntimeOptions::verify asks.
///
/// Throws as load() does, std::invalid_argument for an array of the wrong size, and std::runtime_error if a job fails
/// or a cell is wrong.
template <class T>
Report apply(Runtime& runtime, const Operator& step, std::size_t steps, std::span<const T> in, std::span<T> out,
             std::span<const T> coefficients = {}, const RunOptions& options = {});

/// Returns `rows`, which must lie in the grid, of each field in turn, as they are after `steps` steps. A program's
/// `step` counts from `first_step`. It interprets the formula with plain loops, and only checks the codelets.
template <class T>
std::vector<T> reference(Runtime& runtime, const Operator& step, std::size_t steps, Range rows, const Source<T>& grid,
                         const Source<T>& coefficients = {}, std::uint64_t first_step = 0);

}  // namespace yoke::stencil
