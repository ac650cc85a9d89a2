#include "yoke/partitioners/detail/roster.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::detail {
namespace {

// A device with none of the data must beat the CPUs by this much. Its thread wakes late, which no chunk's time shows.
constexpr double kDeviceHandicapSeconds = 200e-6;
// CPUs that were never measured take data from a device only in a batch of this length or more.
constexpr double kWorthTakingDataSeconds = 0.02;

// A side that was left out is tried again after so many times the length of a try, which counts as 5 ms or more for
// the data that it moves.
constexpr double kLeastTrySeconds = 5e-3;
constexpr double kRetryIfItFits = 100;
constexpr double kRetryAnyway = 500;        // or a cost that is far too high would never be corrected
constexpr double kSecondTryAnyway = 5;      // one chunk's time is not trusted, since it is cold
constexpr double kFirstTryAnyway = 20;      // the priors may be wrong about a GPU
constexpr double kMostIdleSeconds = 600;    // bounds all of these
constexpr double kRoomForRetry = 2;         // the others' time over a try's, for it to fit
constexpr double kLeastRoomSeconds = 2e-3;  // no try fits into a shorter batch

// A side that is needless gives up its data if that is under this part of the batch, or if the move pays within so many
// iterations.
constexpr double kCrumbs = 0.1;
constexpr double kPaybackIterations = 4;
constexpr double kMovedBytesPerSecond = 10e9;

bool has_waited(const CostModel& costs, const Progress& progress, double tries, double try_seconds) {
  return costs.idle_seconds() + progress.now >
         std::min(kMostIdleSeconds, tries * std::max(try_seconds, kLeastTrySeconds));
}

bool holds_data(std::size_t side, const Roster::Evidence& evidence) {
  return evidence.follows_data && evidence.progress.at_home[side] != 0;
}

}  // namespace

Roster::Roster(const Batch& batch) : side_of_(sides_of(batch.workers)), sides_(count_sides(batch.workers)) {
  for (const Worker& worker : batch.workers) sides_[side_of(worker)].members.push_back(worker.index);
}

bool Roster::has_begun(std::size_t side, const Progress& progress) const {
  return std::ranges::any_of(members(side), [&](std::size_t worker) { return progress.loads[worker].given != 0; });
}

// Returns the time in which the other sides would finish, which is infinite if none has been measured.
double Roster::seconds_without(std::size_t side, const Evidence& evidence, std::span<const Forecast> forecasts) const {
  std::vector<Forecast> others;
  for (std::size_t worker = 0; worker < forecasts.size(); ++worker) {
    if (side_of_[worker] != side) others.push_back(forecasts[worker]);
  }
  return finish_in_min_chunks(others, static_cast<double>(evidence.progress.remaining));
}

bool Roster::can_probe_cpus(std::size_t side, const Evidence& evidence) const {
  if (!evidence.follows_data || holds_data(side, evidence)) return true;
  if (std::ranges::any_of(evidence.progress.loads, &Load::is_preparing)) return true;
  const CostModel& costs = evidence.trackers[members(side).front()].costs();
  const double others = seconds_without(side, evidence, evidence.forecasts);
  return (std::isfinite(others) && others >= kWorthTakingDataSeconds) ||
         has_waited(costs, evidence.progress, kRetryIfItFits, 0);
}

bool Roster::can_probe_device(std::size_t side, const Evidence& evidence) const {
  const Batch& batch = evidence.batch;
  const Worker& device = batch.workers[members(side).front()];
  if (holds_data(side, evidence) || batch.workers[members(0).front()].is_device()) return true;

  // The CPUs' first chunks are mostly the cost of a task, so the forecast here counts only what their items surely
  // cost.
  const auto largest_chunk = [&](std::size_t worker) { return evidence.trackers[worker].costs().largest_chunk(); };
  const CostModel& cpu = evidence.trackers[std::ranges::max(members(0), {}, largest_chunk)].costs();
  if (cpu.measurements() == 0) return can_probe_at_once(batch, device);
  const double per_item = cpu.least_per_item();
  const double probe = guess_probe_seconds(batch, device, per_item);
  const CostModel& own = evidence.trackers[device.index].costs();
  if (device.is_accelerator() && has_waited(own, evidence.progress, kFirstTryAnyway, probe)) return true;
  if (per_item == 0) return false;
  std::vector<Forecast> forecasts(evidence.forecasts.begin(), evidence.forecasts.end());
  for (const std::size_t worker : members(0)) {
    forecasts[worker] = {evidence.progress.loads[worker].busy_elsewhere, 1 / per_item, forecasts[worker].min_chunk};
  }
  return evidence.progress.loads[device.index].busy_elsewhere + probe <= seconds_without(side, evidence, forecasts);
}

bool Roster::should_retry(std::size_t side, const Evidence& evidence) const {
  const std::size_t worker = members(side).front();
  const CostModel& costs = evidence.trackers[worker].costs();
  const Forecast& own = evidence.forecasts[worker];
  const Progress& progress = evidence.progress;
  const double busy = progress.loads[worker].busy_elsewhere;
  const double seconds = costs.is_rate_known() ? own.seconds_for(own.min_chunk) - busy : costs.shortest();
  if (has_waited(costs, progress, costs.measurements() < 2 ? kSecondTryAnyway : kRetryAnyway, seconds)) return true;
  // A forecast from short chunks is far too slow, so such a side is tried in each batch that has room.
  const bool is_due =
      (!costs.is_rate_known() && !evidence.follows_data) || has_waited(costs, progress, kRetryIfItFits, seconds);
  return is_due && seconds_without(side, evidence, evidence.forecasts) >=
                       busy + std::max(kRoomForRetry * seconds, kLeastRoomSeconds);
}

// `others` is the time in which the faster sides would do the whole batch.
bool Roster::keeps_its_data(std::size_t side, const Evidence& evidence, const SideForecast& own, double others) const {
  const auto items = static_cast<double>(holds_data(side, evidence) ? evidence.progress.at_home[side] : 0);
  if (items < kCrumbs * static_cast<double>(evidence.progress.total)) return false;
  const double moving = items * static_cast<double>(evidence.batch.bytes_in) / kMovedBytesPerSecond;
  return finish_in_min_chunks(own.workers, items) <= others + moving / kPaybackIterations;
}

void Roster::review(const Worker& asking, const Evidence& evidence) {
  const Progress& progress = evidence.progress;
  if (size() == 1 || has_begun(side_of(asking), progress)) return;
  std::vector<SideForecast> sides(size());
  for (const Worker& worker : evidence.batch.workers) {
    SideForecast& side = sides[side_of(worker)];
    side.workers.push_back(evidence.forecasts[worker.index]);
    side.has_begun = side.has_begun || progress.loads[worker.index].given != 0;
    if (worker.is_device() && !holds_data(side_of(worker), evidence)) side.handicap = kDeviceHandicapSeconds;
  }
  const auto needless = needless_sides(sides, evidence.batch, progress);

  for (std::size_t side = 0; side < size(); ++side) {
    const Worker& first = evidence.batch.workers[members(side).front()];
    Role& role = sides_[side].role;
    role = Role::works;
    if (has_begun(side, progress) || progress.loads[first.index].is_preparing) continue;
    if (evidence.trackers[first.index].costs().measurements() == 0) {
      if (!(first.is_device() ? can_probe_device(side, evidence) : can_probe_cpus(side, evidence)))
        role = Role::left_out;
    } else if (const std::optional<double> others = needless[side];
               others && !keeps_its_data(side, evidence, sides[side], *others)) {
      role = should_retry(side, evidence) ? Role::retries : Role::left_out;
    } else if (evidence.follows_data && !holds_data(side, evidence) && should_retry(side, evidence)) {
      role = Role::retries;  // the cut may never move its way by itself
    }
  }
}

}  // namespace yoke::detail
