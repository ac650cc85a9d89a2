// This file decides who takes a chunk, and whether data moves. CostModel learns the costs, Roster says which sides take
// part, and chunk_size() gives the size.
#include "yoke/partitioners/adaptive.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "yoke/partitioners/detail/chunk_size.hpp"
#include "yoke/partitioners/detail/roster.hpp"

namespace yoke {
namespace {

using detail::CostsBySide;
using detail::Forecast;
using detail::Roster;
using detail::SideCosts;
using detail::Tracker;

// Data moves only to shorten an iteration by this part. Jitter of 10% a chunk seldom adds up to as much.
constexpr double kWorthMoving = 0.05;
// A device whose first chunk ran this many times slower than the others together was more likely compiling.
constexpr double kImplausiblySlow = 1000;
// Of two workers that would end at one moment, neither stands aside for the other.
constexpr double kJustBefore = 0.999;

// A side with under this part of the joint rate gains little by its last chunk, and makes the others wait if that is
// late. So the chunk must fit even if it takes this many times as long as foreseen.
constexpr double kMinorSide = 0.2;
constexpr double kMinorSideCaution = 1.5;
// When items turn this many times cheaper on a side that works, they are other work, and an idle side's costs are void.
constexpr double kOtherWork = 4;

std::string side_name(const Worker& worker) { return worker.is_device() ? worker.name : "cpus"; }

}  // namespace

class Adaptive::State {
 public:
  void start(const Batch& batch);
  std::size_t next(const Worker& worker, const Progress& progress);
  void dealt(const Worker& worker, Range chunk);
  void taken_back(const Worker& worker, Range chunk);
  void measured(const Worker& worker, const Timing& timing);
  Tracker& tracker(const Worker& worker) { return trackers_[worker.index]; }
  /// Returns the costs from earlier batches, with what this one has shown so far.
  CostsBySide learnt() const;

 private:
  /// A worker's state in this batch.
  struct WorkerState {
    std::size_t empty_homes = 0;  // the home regions that were empty when it last asked
    bool has_declined = false;    // it was given nothing, and no chunk has ended since
  };

  bool finds_data(const Worker& worker, const Progress& progress) const;
  bool keeps_cuts() const { return follows_data_ && !cut_moves_; }
  void notice_jump(const Worker& worker, const Progress& progress);
  void make_forecasts(const Worker& asking, const Progress& progress);
  std::size_t probe(const Worker& worker, const Progress& progress) const;
  bool worth_moving(const Progress& progress) const;
  bool should_move_cut(const Worker& worker, const Progress& progress) const;
  bool others_finish_within(double seconds, double grace, const Worker& worker, const Progress& progress) const;
  bool was_compiling(const Worker& worker, const Progress& progress) const;
  double caution_for(const Worker& worker) const;
  std::size_t size_within_home(const Worker& worker, const Progress& progress) const;
  std::size_t size_across_batch(const Worker& worker, const Progress& progress) const;
  std::size_t choose(const Worker& worker, const Progress& progress);
  bool is_stalled(const Progress& progress) const;

  Batch batch_;  // without its resident ranges and its record
  CostsBySide earlier_;
  Roster roster_;
  std::vector<Tracker> trackers_;    // by Worker::index
  std::vector<WorkerState> states_;  // by Worker::index
  std::vector<Forecast> forecasts_;  // by Worker::index, for the current call of next()
  std::vector<std::size_t> homes_;   // by side, the items in its home region when the batch began
  bool follows_data_ = false;        // the home regions are where earlier jobs left the data
  bool cut_moves_ = false;           // this batch shares the items out anew, although data must move
  double now_ = 0;
  bool in_place_ = false;      // the chunk that was last asked for needs no copy in
  double busy_elsewhere_ = 0;  // of the worker that last asked
};

CostsBySide Adaptive::State::learnt() const {
  CostsBySide sides = earlier_;
  std::vector<SideCosts*> idle;
  bool is_other_work = false;
  for (std::size_t side = 0; side < roster_.size(); ++side) {
    // The CPU worker that did the most stands for all, since it had the largest chunks and the fewest stalls.
    const std::size_t busiest =
        std::ranges::max(roster_.members(side), {}, [&](std::size_t worker) { return trackers_[worker].items_done(); });
    SideCosts& costs = sides[side_name(batch_.workers[busiest])];
    if (trackers_[busiest].items_done() == 0) {
      costs.idle_seconds += now_;
      idle.push_back(&costs);
      continue;
    }
    const SideCosts before = std::exchange(costs, trackers_[busiest].costs().summary());
    is_other_work = is_other_work || (before.is_rate_known && kOtherWork * costs.per_item < before.per_item);
  }
  for (SideCosts* costs : idle) {
    if (is_other_work) *costs = {};
  }
  return sides;
}

void Adaptive::State::start(const Batch& batch) {
  // One label may serve items of several sizes, and the runtime keeps a record for each.
  const bool has_same_items = batch.bytes_in == batch_.bytes_in && batch.bytes_out == batch_.bytes_out;
  const bool continues =
      roster_.size() != 0 && batch.label == batch_.label && (has_same_items || batch.remembered.empty());
  CostsBySide earlier = continues ? learnt() : detail::from_record(batch.remembered);
  *this = {};
  for (const Worker& worker : batch.workers) earlier_[side_name(worker)] = earlier[side_name(worker)];
  batch_ = {batch.label, batch.items, batch.workers, batch.placement, batch.bytes_in, batch.bytes_out};
  batch_.is_cut_fixed = batch.is_cut_fixed;
  follows_data_ = batch.placement == Placement::home &&
                  std::ranges::any_of(batch.resident, [](const auto& pieces) { return !pieces.empty(); });
  trackers_.reserve(batch.workers.size());
  for (const Worker& worker : batch.workers) trackers_.emplace_back(batch, worker, earlier_[side_name(worker)]);
  states_.resize(trackers_.size());
  forecasts_.resize(trackers_.size());
  roster_ = Roster(batch);
}

bool Adaptive::State::finds_data(const Worker& worker, const Progress& progress) const {
  return follows_data_ && progress.at_home[roster_.side_of(worker)] != 0;
}

// A worker whose home region is empty jumps to another region whenever one empties. With two sides, that region adjoins
// its own, so there is no jump.
void Adaptive::State::notice_jump(const Worker& worker, const Progress& progress) {
  if (progress.at_home.size() <= 2) return;
  const auto empty = static_cast<std::size_t>(std::ranges::count(progress.at_home, 0));
  const bool has_changed = std::exchange(states_[worker.index].empty_homes, empty) != empty;
  if (has_changed && progress.at_home[roster_.side_of(worker)] == 0) tracker(worker).jumped(now_);
}

void Adaptive::State::make_forecasts(const Worker& asking, const Progress& progress) {
  for (const Worker& worker : batch_.workers) {
    forecasts_[worker.index] = trackers_[worker.index].forecast(progress, finds_data(worker, progress));
  }
  if (!batch_.is_cut_fixed) roster_.review(asking, {batch_, progress, trackers_, forecasts_, follows_data_});
  for (const Worker& worker : batch_.workers) {
    Forecast& forecast = forecasts_[worker.index];
    const std::size_t side = roster_.side_of(worker);
    const bool has_no_share = follows_data_ ? homes_[side] == 0 : worker.is_device();
    const bool is_beyond_cut = batch_.is_cut_fixed && !cut_moves_ && has_no_share;
    if (is_beyond_cut || roster_.role(side) == Roster::Role::left_out) forecast = {.is_absent = true};
    // The others must fetch the data of a side that takes no part.
    if (forecast.is_absent && finds_data(worker, progress)) cut_moves_ = true;
  }
}

std::size_t Adaptive::State::probe(const Worker& worker, const Progress& progress) const {
  if (progress.in_place != 0) return progress.in_place;
  if (progress.loads[worker.index].pending != 0) return 0;
  // Only a side that has no data at all takes another's in order to be measured.
  if (keeps_cuts() && !finds_data(worker, progress) && homes_[roster_.side_of(worker)] != 0) return 0;
  return worker.min_chunk;
}

// Later iterations gain from a move without paying for it, so the forecasts here count no copies in.
bool Adaptive::State::worth_moving(const Progress& progress) const {
  std::vector<Forecast> all;
  std::vector<std::vector<Forecast>> sides(progress.at_home.size());
  for (const Worker& worker : batch_.workers) {
    if (forecasts_[worker.index].is_absent) continue;
    all.push_back(trackers_[worker.index].forecast(progress, true));
    sides[roster_.side_of(worker)].push_back(all.back());
  }
  double apart = 0;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const auto items = static_cast<double>(progress.at_home[side]);
    if (items != 0) apart = std::max(apart, detail::finish_if_even(sides[side], items));
  }
  const double gain = apart - detail::finish_if_even(all, static_cast<double>(progress.remaining));
  return std::isfinite(apart) && gain > kWorthMoving * (now_ + apart) + detail::kShortestChunkSeconds;
}

// The other sides have `grace` seconds more. A worker that has declined is not counted on, so that no two leave the
// items to each other.
bool Adaptive::State::others_finish_within(double seconds, double grace, const Worker& worker,
                                           const Progress& progress) const {
  double items = 0;
  for (const Worker& other : batch_.workers) {
    if (other.index == worker.index || states_[other.index].has_declined) continue;
    items +=
        forecasts_[other.index].items_within(seconds + (roster_.side_of(other) == roster_.side_of(worker) ? 0 : grace));
  }
  return items >= static_cast<double>(progress.remaining);
}

// Rates from distant parts of a batch do not compare, so the decision waits until the worker has reached the cut.
bool Adaptive::State::should_move_cut(const Worker& worker, const Progress& progress) const {
  if (progress.at_home[roster_.side_of(worker)] <= progress.in_place) return worth_moving(progress);
  // Before then, the cut moves only if one minimum chunk on this worker would double the iteration.
  const Forecast& own = forecasts_[worker.index];
  return others_finish_within((own.seconds_for(own.min_chunk) - now_) / 2, 0, worker, progress);
}

std::size_t Adaptive::State::size_within_home(const Worker& worker, const Progress& progress) const {
  if (progress.in_place != 0) return progress.in_place;
  const std::size_t left = progress.at_home[roster_.side_of(worker)];
  if (left == 0) return 0;
  // The side runs its home region as a batch of its own, whose chunks shrink toward the cut.
  std::vector<Forecast> side;
  for (const std::size_t member : roster_.members(roster_.side_of(worker))) side.push_back(forecasts_[member]);
  Progress home = progress;
  home.remaining = left;
  return detail::chunk_size({trackers_[worker.index], forecasts_[worker.index], side, home});
}

bool Adaptive::State::was_compiling(const Worker& worker, const Progress& progress) const {
  const Tracker& own = trackers_[worker.index];
  const bool first_is_done =
      own.costs().measurements() == 1 && own.items_done() != 0 && progress.loads[worker.index].pending == 0;
  if (!worker.is_device() || !first_is_done) return false;
  double all = 0;
  for (const Forecast& each : forecasts_) all += each.top_rate;
  return all > kImplausiblySlow * forecasts_[worker.index].top_rate;
}

double Adaptive::State::caution_for(const Worker& worker) const {
  double all = 0;
  double own = 0;
  for (const Worker& each : batch_.workers) {
    const Forecast& forecast = forecasts_[each.index];
    const bool is_own = roster_.side_of(each) == roster_.side_of(worker);
    // A CPU worker that is still in its first chunk is like the one that asks.
    const double rate = is_own && forecast.rate == 0 ? forecasts_[worker.index].top_rate : forecast.top_rate;
    all += rate;
    own += is_own ? rate : 0;
  }
  return own < kMinorSide * all ? kMinorSideCaution : 1;
}

std::size_t Adaptive::State::size_across_batch(const Worker& worker, const Progress& progress) const {
  if (was_compiling(worker, progress)) return worker.min_chunk;
  const Forecast& own = forecasts_[worker.index];
  const double caution = caution_for(worker);
  const double grace = (caution - 1) * own.min_chunk / own.rate;
  if (others_finish_within(kJustBefore * own.seconds_for(own.min_chunk), grace, worker, progress)) return 0;
  if (progress.in_place != 0) {
    const double finish = detail::finish_together(forecasts_, static_cast<double>(progress.remaining));
    if (own.seconds_for(static_cast<double>(progress.in_place)) <= finish) return progress.in_place;
  }
  return detail::chunk_size({.tracker = trackers_[worker.index],
                             .own = own,
                             .workers = forecasts_,
                             .progress = progress,
                             .becomes_resident = follows_data_ && worker.is_device(),
                             .may_become_resident = worker.is_accelerator() && batch_.bytes_out == 0,
                             .caution = caution});
}

std::size_t Adaptive::State::choose(const Worker& worker, const Progress& progress) {
  make_forecasts(worker, progress);
  const Forecast& own = forecasts_[worker.index];
  if (own.is_absent) return 0;
  if (own.rate == 0) return probe(worker, progress);
  if (roster_.role(roster_.side_of(worker)) == Roster::Role::retries) {
    return detail::chunk_size({trackers_[worker.index], own, forecasts_, progress});
  }
  if (keeps_cuts() && !batch_.is_cut_fixed) cut_moves_ = should_move_cut(worker, progress);
  return keeps_cuts() ? size_within_home(worker, progress) : size_across_batch(worker, progress);
}

bool Adaptive::State::is_stalled(const Progress& progress) const {
  return std::ranges::all_of(batch_.workers, [&](const Worker& worker) {
    const Load& load = progress.loads[worker.index];
    return load.pending == 0 && (load.is_preparing || states_[worker.index].has_declined);
  });
}

std::size_t Adaptive::State::next(const Worker& worker, const Progress& progress) {
  if (homes_.empty()) homes_.assign(progress.at_home.begin(), progress.at_home.end());
  now_ = progress.now;
  busy_elsewhere_ = progress.loads[worker.index].busy_elsewhere;
  in_place_ = progress.in_place != 0 || finds_data(worker, progress);
  notice_jump(worker, progress);
  std::size_t size = choose(worker, progress);
  states_[worker.index].has_declined = size == 0;
  // Each worker may leave the items to another, but the last to be asked must keep the batch going.
  if (size == 0 && is_stalled(progress)) size = std::max(progress.in_place, worker.min_chunk);
  return keeps_cuts() && finds_data(worker, progress) ? std::min(size, progress.at_home[roster_.side_of(worker)])
                                                      : size;
}

void Adaptive::State::dealt(const Worker& worker, Range chunk) {
  tracker(worker).dealt(chunk, now_, in_place_, busy_elsewhere_);
  roster_.begin(roster_.side_of(worker));
}

void Adaptive::State::taken_back(const Worker& worker, Range chunk) {
  tracker(worker).taken_back(chunk);
  for (WorkerState& state : states_) state.has_declined = false;
}

void Adaptive::State::measured(const Worker& worker, const Timing& timing) {
  tracker(worker).measured(timing);
  now_ = timing.ended_at;
  for (WorkerState& state : states_) state.has_declined = false;
}

Adaptive::Adaptive() = default;
Adaptive::Adaptive(const Adaptive& other) : Partitioner(other) { *this = other; }
Adaptive::~Adaptive() = default;

Adaptive& Adaptive::operator=(const Adaptive& other) {
  if (this != &other) state_ = other.state_ ? std::make_unique<State>(*other.state_) : nullptr;
  return *this;
}

void Adaptive::start(const Batch& batch) {
  if (!state_) state_ = std::make_unique<State>();
  state_->start(batch);
}

std::size_t Adaptive::next(const Worker& worker, const Progress& progress) { return state_->next(worker, progress); }
void Adaptive::dealt(const Worker& worker, Range chunk) { state_->dealt(worker, chunk); }
void Adaptive::measured(const Worker& worker, const Timing& timing) { state_->measured(worker, timing); }
void Adaptive::returned(const Worker& worker, std::size_t items, double seconds) {
  state_->tracker(worker).returned(items, seconds);
}
void Adaptive::taken_back(const Worker& worker, Range chunk) { state_->taken_back(worker, chunk); }
std::string Adaptive::record() const { return state_ ? detail::to_record(state_->learnt()) : std::string(); }

}  // namespace yoke
