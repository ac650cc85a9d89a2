// Advances a stencil's slabs, with a test of convergence and with verification. See docs/verification.md.
#pragma once

#include "yoke/workloads/grid_run.hpp"
#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// How some steps ended.
struct Outcome {
  std::size_t steps = 0;   ///< These were made.
  bool converged = false;  ///< The last of them moved no cell by more than `until`.
  /// This is the first step, of these or earlier ones, that turned a finite cell to infinity or NaN. It is counted from
  /// 1 at the grid's start. Weights are watched for that only with LoadOptions::with_marks.
  std::optional<std::uint64_t> broke_at{};
};

/// A run with `until` has turned to infinity or NaN. The fields are as that step left them, and may still be read.
struct NotFinite : std::runtime_error {
  explicit NotFinite(std::uint64_t at_step);

  std::uint64_t step;  ///< It is counted as Outcome::broke_at is.
};

/// Advances a stencil's slabs, watches their steps, and verifies them as RuntimeOptions::verify asks.
///
/// The reference checks a window of a few steps at a time, from the grid as it was just before. Under `all`, every step
/// is in a window and every cell is compared. Under `sample`, windows open and end the run, and come once in 8192
/// steps, and small boxes of every slab are compared.
template <class T>
class Stepper {
 public:
  /// T is float or double. `coefficients` may be empty if the operator has none, and only load() calls it. The runtime
  /// must outlive the stepper.
  Stepper(Runtime& runtime, Operator step, Source<T> coefficients, RunOptions options, LoadOptions start = {});

  /// Calls stencil::load, and throws as that does. The slabs' progress counts the steps of a whole call of advance().
  Slabs<T> load(const Source<T>& grid, std::size_t planned_steps = 0) const;

  /// Advances the slabs by `steps` steps. With `until`, it stops after the first step in which no cell moves by more
  /// than that. Unless `is_last`, a sample need not end with a window, so call advance_to_save() before the grid is
  /// saved or used. It is collective.
  ///
  /// Without `until`, the first step that turns a cell to infinity or NaN leads to a warning on rank 0, and to the
  /// figure "not_finite_at_step" in the report. With `until`, every rank throws NotFinite, also if an earlier call had
  /// such a step. On a wrong cell every rank throws std::runtime_error. Throws std::invalid_argument if `until` is not
  /// 0 or more, or is given for weights without LoadOptions::with_marks.
  Outcome advance(GridRun& run, Slabs<T>& slabs, std::size_t steps, bool is_last = true,
                  std::optional<double> until = {});

  /// Under `sample`, advances by one checked window of at most `most` steps, so that the grid may be saved, and returns
  /// its steps. Otherwise it does nothing and returns 0. It is collective, and throws as advance() does.
  std::size_t advance_to_save(GridRun& run, Slabs<T>& slabs, std::size_t most, std::optional<double> until = {});

  /// Returns true if the last step that was made moved no cell by more than its `until`.
  bool has_converged() const { return has_converged_; }
  /// Returns Outcome::broke_at for all calls together.
  std::optional<std::uint64_t> broke_at() const { return broke_at_; }
  /// Restores that for a grid that was saved, or clears it for one that has new values.
  void set_broke_at(std::optional<std::uint64_t> step) { broke_at_ = step; }

  /// Gives the coming steps another value for one of Operator::numbers, which T must hold.
  void set_number(std::size_t index, double value) { step_.numbers.at(index) = value; }
  /// Calls Slabs::set_options.
  void set_options(Slabs<T>& slabs, RunOptions options);

 private:
  RunOptions slab_options() const;
  std::size_t window() const;
  std::size_t make_steps(GridRun& run, Slabs<T>& slabs, std::size_t steps, const Watch& watch,
                         std::vector<std::uint32_t>* marks = nullptr);
  std::size_t make_checked_steps(GridRun& run, Slabs<T>& slabs, std::size_t steps, const Watch& watch);
  void warn_of_break() const;

  Runtime& runtime_;
  Operator step_;
  Source<T> coefficients_;
  RunOptions options_;
  LoadOptions start_;
  bool has_converged_ = false;
  std::optional<std::uint64_t> broke_at_;
  /// So many steps go unchecked before the next window.
  std::size_t steps_to_window_ = 0;
  /// The steps that the running advance() has left, or an empty range outside it. The slabs' progress callback shares
  /// it.
  std::shared_ptr<Range> steps_left_ = std::make_shared<Range>();
};

}  // namespace yoke::stencil
