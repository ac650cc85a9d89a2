#include "yoke/workloads/grid_run.hpp"

#include <algorithm>

#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke {

GridRun::GridRun(Runtime& runtime) : timer_(std::make_unique<PhaseTimer>(runtime, phases_)) {}

GridRun::~GridRun() = default;

void GridRun::end(const std::string& phase) { timer_->end(phase); }

std::size_t GridRun::time_steps(const std::function<std::size_t()>& make_steps) {
  const auto start = std::chrono::steady_clock::now();
  const std::size_t steps = make_steps();
  seconds_ += seconds_since(start);
  steps_ += steps;
  end("exchange");
  return steps;
}

double GridRun::per_second(std::size_t count, const Ranks& ranks) const {
  const double seconds = std::ranges::max(ranks.gather_values(seconds_));
  return seconds == 0 ? 0 : static_cast<double>(count) * static_cast<double>(steps_) / seconds;
}

}  // namespace yoke
