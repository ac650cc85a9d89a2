#include "yoke/workloads/stencil/stepper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/workloads/stencil/detail/box_reference.hpp"
#include "yoke/workloads/stencil/detail/window_check.hpp"

namespace yoke::stencil {

NotFinite::NotFinite(std::uint64_t at_step)
    : std::runtime_error(fmt::format("step {} left a cell infinite or NaN, so the run cannot converge", at_step)),
      step(at_step) {}

template <class T>
Stepper<T>::Stepper(Runtime& runtime, Operator step, Source<T> coefficients, RunOptions options, LoadOptions start)
    : runtime_(runtime),
      step_(std::move(step)),
      coefficients_(std::move(coefficients)),
      options_(std::move(options)),
      start_(std::move(start)) {}

template <class T>
RunOptions Stepper<T>::slab_options() const {
  RunOptions options = options_;
  if (options.progress) {
    options.progress = [tell = options_.progress, left = steps_left_](std::size_t done, std::size_t total) {
      tell(left->begin + done, left->empty() ? total : left->end);
    };
  }
  return options;
}

template <class T>
Slabs<T> Stepper<T>::load(const Source<T>& grid, std::size_t planned_steps) const {
  return stencil::load<T>(runtime_, step_, grid, coefficients_, slab_options(), planned_steps, start_);
}

template <class T>
void Stepper<T>::set_options(Slabs<T>& slabs, RunOptions options) {
  options_ = std::move(options);
  slabs.set_options(slab_options());
}

// A window has as many steps as a GPU makes in one launch by default, so that it checks the kernel which does the work.
// A wider stencil gets fewer, since the cells that a box depends on grow with the radius.
template <class T>
std::size_t Stepper<T>::window() const {
  const auto axes = std::ranges::count_if(step_.shape, [](std::size_t extent) { return extent > 1; });
  const std::size_t at_radius_one = std::size_t{32} >> std::max<std::ptrdiff_t>(axes, 1);
  return std::max<std::size_t>(at_radius_one / std::max<std::size_t>(std::ranges::max(step_.radius), 1), 1);
}

template <class T>
Outcome Stepper<T>::advance(GridRun& run, Slabs<T>& slabs, std::size_t steps, bool is_last,
                            std::optional<double> until) {
  // A window brings a GPU's slab to the host twice, which takes about as long as a few hundred steps.
  constexpr std::size_t kStepsBetweenSamples = 8192;
  const bool has_marks = step_.program || start_.with_marks;
  if (until && !(*until >= 0)) throw std::invalid_argument(fmt::format("until must be 0 or more, not {}", *until));
  if (until && !has_marks) throw std::invalid_argument("weights need LoadOptions::with_marks to run with until");
  if (steps != 0) has_converged_ = false;
  if (step_.layout().rows == 0) {
    const std::size_t made = until ? std::min<std::size_t>(steps, 1) : steps;
    slabs.set_steps_made(slabs.steps_made() + made);
    has_converged_ = until && made != 0;
    return {made, has_converged_};
  }

  const Verify extent = runtime_.options().verify;
  Range& left = *steps_left_;
  left = {0, steps};
  while (!left.empty() && !has_converged_ && !(until && broke_at_)) {
    const Watch watch{has_marks && !broke_at_, until};
    slabs.set_parameters(parameters_for(step_, watch));
    const std::size_t closing = is_last ? std::min(left.size(), window()) : 0;
    if (extent == Verify::none) {
      left.begin += make_steps(run, slabs, left.size(), watch);
    } else if (const std::size_t unchecked = std::min(steps_to_window_, left.size() - closing); unchecked != 0) {
      const std::size_t made = make_steps(run, slabs, unchecked, watch);
      left.begin += made;
      steps_to_window_ -= made;
    } else {
      left.begin += make_checked_steps(run, slabs, std::min(left.size(), window()), watch);
      steps_to_window_ = extent == Verify::all ? 0 : kStepsBetweenSamples;
    }
  }
  const std::size_t made = std::exchange(left, {}).begin;
  if (broke_at_) run.note("not_finite_at_step", static_cast<double>(*broke_at_));
  if (broke_at_ && until) throw NotFinite(*broke_at_);
  return {made, made != 0 && has_converged_, broke_at_};
}

template <class T>
std::size_t Stepper<T>::advance_to_save(GridRun& run, Slabs<T>& slabs, std::size_t most, std::optional<double> until) {
  if (runtime_.options().verify != Verify::sample) return 0;
  return advance(run, slabs, std::min(most, window()), true, until).steps;
}

template <class T>
std::size_t Stepper<T>::make_steps(GridRun& run, Slabs<T>& slabs, std::size_t steps, const Watch& watch,
                                   std::vector<std::uint32_t>* marks) {
  if (!watch.is_on) return run.advance(slabs, steps);
  const auto sees = [&](std::uint64_t steps_made, std::uint32_t set) {
    if (marks != nullptr) marks->push_back(set);
    if ((set & kBrokeBit) != 0 && !broke_at_) {
      broke_at_ = steps_made;
      if (!watch.until) warn_of_break();
    }
    has_converged_ = ends_run(watch, set) && !broke_at_;
    return ends_run(watch, set);
  };
  return run.advance(slabs, steps, {sees, watch.until.has_value()});
}

template <class T>
std::size_t Stepper<T>::make_checked_steps(GridRun& run, Slabs<T>& slabs, std::size_t steps, const Watch& watch) {
  const WindowCheck<T> check(runtime_, step_, options_.ranks, watch, slabs, steps, [&] {
    options_.ranks.check();
    if (options_.progress) options_.progress(steps_left_->begin, steps_left_->end);
  });
  run.end("verify");
  std::vector<std::uint32_t> marks;
  const std::size_t made = make_steps(run, slabs, steps, watch, &marks);
  marks.resize(made);  // Steps that are not watched have none.
  check.compare(slabs, marks);
  run.mark_verified();
  run.end("verify");
  return made;
}

template <class T>
void Stepper<T>::warn_of_break() const {
  if (options_.ranks.rank() != 0) return;
  const std::string text =
      fmt::format("step {} turned a cell of the stencil to infinity or NaN", broke_at_.value_or(0));
  if (runtime_.options().warn) {
    failure_of([&] { runtime_.options().warn(text); });
  } else {
    std::fputs(("yoke: warning: " + text + "\n").c_str(), stderr);
  }
}

template class Stepper<float>;
template class Stepper<double>;

}  // namespace yoke::stencil
