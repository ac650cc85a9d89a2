#include "yoke/partitioners/detail/grid_costs.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::detail {
namespace {

// What is assumed of a grid until it has been timed.
namespace grid_guess {
constexpr double kCoreBytesPerSecond = 10e9;  // a core's rate through memory; blocking in time doubles it
constexpr double kCoresPerUnit = 2;           // so an H100, with 132 units, is 17 times 15 cores
constexpr double kCoresPerHostUnit = 0.1;     // a kernel that was written for GPUs is slow on PoCL
constexpr double kIntegratedCores = 4;        // an integrated GPU has the CPU's memory, and no more of its bandwidth
constexpr double kLaunchSeconds = 5e-6;
constexpr double kExchangeSeconds = 150e-6;  // an exchange's three jobs, and the threads that they wake
constexpr double kLinkBytesPerSecond = 15e9;
constexpr double kFillBytesPerSecond = 4e9;  // new slabs on the host, with their page faults
constexpr double kMoveSeconds = 0.5e-3;
}  // namespace grid_guess

}  // namespace

std::vector<bool> GridCosts::members_of(const CutRows& cut) {
  std::vector<bool> members(cut.size());
  for (std::size_t side = 0; side < cut.size(); ++side) members[side] = cut[side] != 0;
  return members;
}

// Short intervals are timed several at once, since the host sees their ends with a delay that varies.
void GridCosts::measured(const IntervalTiming& timing) {
  constexpr double kShortestTiming = 1e-3;
  constexpr double kLongInterval = 20e-3;
  if (!std::ranges::equal(timing.rows, cut_)) {
    cut_.assign(timing.rows.begin(), timing.rows.end());
    cut_at_ = now_;
    recent_.clear();
    summed_intervals_ = 0;
  }
  if (timing.is_first) {
    for (std::size_t side = 0; side < cut_.size(); ++side) {
      if (cut_[side] != 0) ceilings_[side] = timing.seconds / static_cast<double>(timing.steps * cut_[side]);
    }
    return;
  }
  if (summed_intervals_++ == 0) {
    sum_ = {0, std::vector<double>(cut_.size())};
    summed_steps_ = 0;
  }
  now_ += timing.seconds;
  sum_.seconds += timing.seconds;
  summed_steps_ += timing.steps;
  for (std::size_t side = 0; side < cut_.size(); ++side) sum_.busy_seconds[side] += timing.busy_seconds[side];
  if (sum_.seconds >= (summed_intervals_ == 1 ? kLongInterval : kShortestTiming)) end_timing();
}

// The best of the last three timings counts, since a compiler or another process can only make one slower.
void GridCosts::end_timing() {
  const auto steps = static_cast<double>(summed_steps_);
  for (double& seconds : sum_.busy_seconds) seconds /= steps;
  sum_.seconds = std::max(sum_.seconds / steps, std::ranges::max(sum_.busy_seconds));
  if (recent_.size() == 3) recent_.erase(recent_.begin());
  recent_.push_back(sum_);
  summed_intervals_ = 0;

  const Times& best = *std::ranges::min_element(recent_, {}, &Times::seconds);
  trials_[members_of(cut_)] = {cut_, best};
  for (std::size_t side = 0; side < cut_.size(); ++side) {
    if (cut_[side] == 0) continue;
    const double seconds = cut_[side] == grid_.rows ? best.seconds : best.busy_seconds[side];
    const double computing = std::max(seconds - streaming_seconds(side, cut_[side]), seconds / 4);
    if (computing > 0) speeds_[side] = Speed{computing / static_cast<double>(cut_[side]), now_};
  }
}

std::optional<double> GridCosts::timed_at(std::size_t side) const {
  const std::optional<Speed>& speed = speeds_[side];
  return speed ? std::optional(speed->timed_at) : std::nullopt;
}

double GridCosts::guessed_cores(std::size_t side) const {
  const Worker& worker = grid_.sides[side].workers.front();
  if (!worker.is_device()) return static_cast<double>(grid_.sides[side].workers.size());
  const auto units = static_cast<double>(std::max<std::size_t>(worker.compute_units, 1));
  if (worker.is_host_cpu) return units * grid_guess::kCoresPerHostUnit;
  return worker.shares_host_memory ? grid_guess::kIntegratedCores : units * grid_guess::kCoresPerUnit;
}

// A codelet that is slower on the CPUs than its bytes suggest is taken to be as much slower on a device. When a device
// is the slow one, that may as well be its own doing, so the guess for the CPUs goes only half way.
double GridCosts::row_seconds(std::size_t side) const {
  if (const std::optional<Speed>& speed = speeds_[side]) return speed->row_seconds;
  const double by_bytes = static_cast<double>(2 * grid_.cell_bytes + grid_.constant_bytes) /
                          (grid_guess::kCoreBytesPerSecond * (grid_.sides.front().most_steps > 1 ? 2 : 1));
  double on_core = by_bytes;
  for (std::size_t known = speeds_.size(); known-- != 0;) {
    if (const std::optional<Speed>& speed = speeds_[known]) on_core = speed->row_seconds * guessed_cores(known);
  }
  if (!grid_.sides[side].is_device()) on_core = std::sqrt(on_core * by_bytes);
  const double launches = grid_.sides[side].is_device() ? 1 / static_cast<double>(grid_.sides[side].most_steps) : 0;
  const double least = launches * grid_guess::kLaunchSeconds / static_cast<double>(grid_.rows);
  return std::max(std::min(on_core / guessed_cores(side), ceilings_[side]), least);
}

// Returns the time in each step for which rows that do not fit a device cross to it and back.
double GridCosts::streaming_seconds(std::size_t side, std::size_t rows) const {
  const Worker& worker = grid_.sides[side].workers.front();
  const std::size_t bytes = rows * (2 * grid_.cell_bytes + grid_.constant_bytes);
  if (!worker.is_device() || bytes <= worker.memory_bytes) return 0;
  return static_cast<double>(bytes) / grid_guess::kLinkBytesPerSecond / static_cast<double>(grid_.steps_per_exchange);
}

double GridCosts::step_seconds(const CutRows& cut) const {
  const auto found = trials_.find(members_of(cut));
  if (found != trials_.end() && found->second.rows == cut) return found->second.step.seconds;
  const bool is_shared = std::ranges::max(cut) != grid_.rows;
  double slowest = 0;
  for (std::size_t side = 0; side < cut.size(); ++side) {
    if (cut[side] == 0) continue;
    slowest =
        std::max(slowest, static_cast<double>(cut[side]) * row_seconds(side) + streaming_seconds(side, cut[side]));
  }
  if (!is_shared) return slowest;
  if (found != trials_.end()) {
    const Trial& trial = found->second;
    double busy = 0;
    for (std::size_t side = 0; side < cut.size(); ++side) {
      if (cut[side] == 0) continue;
      const double growth = static_cast<double>(cut[side]) / static_cast<double>(trial.rows[side]);
      busy = std::max(busy, growth * trial.step.busy_seconds[side]);
    }
    return busy + trial.step.seconds - std::ranges::max(trial.step.busy_seconds);
  }
  const double halos = static_cast<double>(2 * grid_.halo_rows * grid_.cell_bytes) / grid_guess::kFillBytesPerSecond;
  return slowest + (grid_guess::kExchangeSeconds + halos) / static_cast<double>(grid_.steps_per_exchange);
}

double GridCosts::copy_seconds(const CutRows& cut, std::size_t row_bytes) const {
  const std::size_t rows = grid_.sides.front().is_device() ? grid_.rows : grid_.rows - cut.front();
  return static_cast<double>(rows * row_bytes) / grid_guess::kLinkBytesPerSecond;
}

double GridCosts::download_seconds(const CutRows& cut) const { return copy_seconds(cut, grid_.cell_bytes); }

// A slab that passes whole from one side to another keeps its memory on the host. Any other cut makes new slabs.
double GridCosts::move_seconds(const CutRows& from, const CutRows& to) const {
  if (from == to) return 0;
  const std::size_t row_bytes = grid_.cell_bytes + grid_.constant_bytes;
  const double upload = copy_seconds(to, row_bytes);
  const std::size_t largest = std::ranges::max(from);
  if (largest == 0) return upload == 0 ? 0 : grid_guess::kMoveSeconds + upload;
  const bool is_whole = largest == grid_.rows && std::ranges::max(to) == grid_.rows;
  const double fill = is_whole ? 0 : static_cast<double>(grid_.rows * row_bytes) / grid_guess::kFillBytesPerSecond;
  return grid_guess::kMoveSeconds + download_seconds(from) + fill + upload;
}

}  // namespace yoke::detail
