// Advances a stencil's slabs with verification. See docs/verification.md.
#pragma once

#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// How some steps ended.
struct Outcome {
  std::size_t steps = 0;   ///< These were made.
  bool converged = false;  ///< The last of them moved no cell by more than `until`.
  /// This is the first step that turned a finite cell to infinity or NaN, counted from 1 at the grid's start. Weights
  /// are watched for that only under `until`.
  std::optional<std::uint64_t> broke_at{};
};

/// A run with `until` has turned to infinity or NaN. The fields are as that step left them, and may still be read.
struct NotFinite : std::runtime_error {
  explicit NotFinite(std::uint64_t at_step);

  std::uint64_t step;  ///< It is counted as Outcome::broke_at is.
};

/// Advances a stencil's slabs, and verifies them as RuntimeOptions::verify asks.
///
/// The reference checks a window of up to four steps at a time, from the grid as it was just before. Under `all`, every
/// step is in a window and every cell is compared. Under `sample`, windows open and end the run, and come once in 8192
/// steps, and small boxes of every slab are compared.
template <class T>
class Stepper {
 public:
  /// T is float or double. `coefficients` may be empty if the operator has none. The runtime must outlive the stepper.
  Stepper(Runtime& runtime, Operator step, Source<T> coefficients, RunOptions options);

  /// Calls stencil::load, and throws as that does. The slabs' progress counts the steps of a whole call of advance().
  Slabs<T> load(const Source<T>& grid, std::size_t planned_steps = 0) const;

  /// Advances the slabs by `steps` steps. It is collective, and on a wrong cell every rank throws std::runtime_error.
  /// Unless `is_last`, a sample need not end with a window, so call advance_to_save() before the grid is saved or used.
  void advance(GridRun& run, Slabs<T>& slabs, std::size_t steps, bool is_last = true);

  /// Under `sample`, advances by one checked window of at most `most` steps, so that the grid may be saved, and returns
  /// its steps. Otherwise it does nothing and returns 0. It is collective, and throws as advance() does.
  std::size_t advance_to_save(GridRun& run, Slabs<T>& slabs, std::size_t most);

 private:
  std::size_t window() const;
  void advance_window(GridRun& run, Slabs<T>& slabs, std::size_t steps) const;

  Runtime& runtime_;
  Operator step_;
  Source<T> coefficients_;
  RunOptions options_;
  /// So many steps go unchecked before the next window.
  std::size_t steps_to_window_ = 0;
  /// The steps that the running advance() has left, or an empty range outside it. The slabs' progress callback shares
  /// it.
  std::shared_ptr<Range> steps_left_ = std::make_shared<Range>();
};

}  // namespace yoke::stencil
