#include "yoke/runtime/detail/slabs/cutter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "yoke/partitioners/cuts.hpp"
#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke::detail {

Cutter::Cutter(SlabContext& context, const std::vector<Side>& sides, std::size_t rows, std::size_t steps_per_exchange)
    : context_(context),
      sides_(sides),
      rows_(rows),
      steps_per_exchange_(steps_per_exchange),
      states_(sides.size(), SideState::ready),
      trials_(sides.size()) {
  const GridLayout& layout = context.layout;
  GridShare grid{context.codelet->name,
                 rows,
                 layout.row_size * sizeof(SlabWord),
                 (layout.constants_per_row + layout.notes_per_row) * sizeof(SlabWord),
                 context.depth,
                 steps_per_exchange,
                 {}};
  // The batch is large, so that fixed shares of a few rows are not rounded twice.
  Batch batch{grid.label, std::max<std::size_t>(rows, 1 << 20), {}};
  for (std::size_t i = 0; i < sides.size(); ++i) {
    grid.sides.push_back({sides[i].workers, sides[i].most_steps});
    batch.workers.insert(batch.workers.end(), sides[i].workers.begin(), sides[i].workers.end());
    // Without CPU workers, nobody could make the steps while a device is prepared.
    if (sides[i].is_device() && !sides.front().is_device()) states_[i] = SideState::unprepared;
  }
  for (std::size_t i = 0; i < batch.workers.size(); ++i) {
    batch.workers[i].index = i;
    batch.workers[i].min_chunk = 1;
  }
  balancer_ = balancer_for(*context.cpu_partitioner, batch);
  // Shares that were fixed for all the sides do not suit the CPU workers alone.
  if (!context.cpu_partitioner->fixed_shares().empty()) context.cpu_partitioner = std::make_shared<Static>(1.0);
  if (rows != 0 && sides.size() > 1) balancer_->start(grid);
}

std::vector<std::size_t> Cutter::present_shares() const {
  std::vector<std::size_t> shares(sides_.size());
  std::ranges::transform(sides_, shares.begin(), &Side::rows);
  return shares;
}

std::vector<std::size_t> Cutter::shares(std::size_t steps_left, bool may_wait) {
  // A kernel from the cache loads in about a millisecond, and the CPUs' first interval may take a hundred times that.
  constexpr double kWaitingShare = 0.05;
  constexpr double kLongestWait = 0.02;
  if (sides_.size() == 1 || rows_ == 0) {
    std::vector<std::size_t> all(sides_.size());
    all.front() = rows_;
    return all;
  }
  Cut cut = ask(steps_left);
  if (may_wait && wait_for_trials(std::min(kWaitingShare * cut.saving_seconds, kLongestWait))) cut = ask(steps_left);

  const std::vector<std::size_t> present = present_shares();
  const std::vector<double> unchanged(present.begin(), present.end());
  const std::vector<double> weights = usable_weights(cut.weights.empty() ? unchanged : cut.weights);
  return weights == unchanged ? present : share_rows(rows_, weights, std::max<std::size_t>(context_.depth, 1));
}

void Cutter::measured(std::size_t steps, double seconds, std::span<const double> busy_seconds, bool is_first) {
  if (sides_.size() > 1) balancer_->measured({steps, seconds, present_shares(), busy_seconds, is_first});
}

Cut Cutter::ask(std::size_t steps_left) {
  for (std::size_t side = 0; side < sides_.size(); ++side) update_state(side);
  Cut cut = balancer_->cut({steps_left, present_shares(), states_});
  prepare(cut);
  return cut;
}

void Cutter::update_state(std::size_t side) {
  if (trials_[side]) states_[side] = trials_[side]->poll();
  if (states_[side] != SideState::unprepared) trials_[side].reset();
  if (states_[side] == SideState::unprepared && sides_[side].rows != 0) states_[side] = SideState::ready;
  if (*sides_[side].replaced) {
    states_[side] = SideState::unusable;
    trials_[side].reset();
  }
}

void Cutter::prepare(const Cut& cut) {
  double expected = 0;
  for (const std::size_t side : cut.to_prepare) {
    if (side >= sides_.size() || states_[side] != SideState::unprepared || trials_[side]) continue;
    if (context_.runtime.is_open(sides_[side].workers.front())) {
      const std::size_t steps = std::min(sides_[side].most_steps, steps_per_exchange_);
      trials_[side] = std::make_unique<KernelTrial>(context_, sides_[side], sides_.front(), steps);
    } else if (std::isfinite(cut.saving_seconds)) {
      expected = std::max(cut.saving_seconds, 0.0);
    }
  }
  if (expected != std::exchange(expected_seconds_, expected)) context_.runtime.expect_work(expected);
}

// Returns true if there were trials, and all have ended within the time.
bool Cutter::wait_for_trials(double seconds) {
  const auto are_over = [&] { return std::ranges::all_of(trials_, [](const auto& trial) { return !trial; }); };
  if (are_over()) return false;
  for (const auto start = std::chrono::steady_clock::now(); !are_over() && seconds_since(start) < seconds;) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    for (std::size_t side = 0; side < sides_.size(); ++side) update_state(side);
  }
  return are_over();
}

// Opens the devices that have a weight. The weights of those that have failed go to the first side.
std::vector<double> Cutter::usable_weights(std::vector<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (weights.size() != sides_.size() || !std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    throw std::invalid_argument(
        fmt::format("balancer '{}' must give {} weights, one for each side, that are finite, 0 or more, and not all 0",
                    balancer_->name(), sides_.size()));
  }
  for (std::size_t side = 1; side < sides_.size(); ++side) {
    const Worker& device = sides_[side].workers.front();
    if (weights[side] != 0 && states_[side] != SideState::unusable && !context_.runtime.is_open(device)) {
      context_.runtime.wait_for_devices();
      if (!context_.runtime.is_open(device)) states_[side] = SideState::unusable;
    }
    if (states_[side] == SideState::unusable) weights.front() += std::exchange(weights[side], 0);
  }
  return weights;
}

}  // namespace yoke::detail
