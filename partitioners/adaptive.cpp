// This file decides who takes a chunk, and whether data moves. CostModel learns the costs, and chunk_size() gives the
// size.
#include "yoke/partitioners/adaptive.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "yoke/partitioners/detail/chunk_size.hpp"

namespace yoke {
namespace {

using detail::CostModel;
using detail::Forecast;
using detail::Tracker;

// Data moves only to shorten an iteration by this part. Jitter of 10% a chunk seldom adds up to as much.
constexpr double kWorthMoving = 0.05;
// A worker that was left out is tried again after this many times the length of its minimum chunk, which costs 2% at
// most.
constexpr double kRetryAfterMinChunks = 50;
// A device whose first chunk ran this many times slower than the others together was more likely compiling.
constexpr double kImplausiblySlow = 1000;
// Of two workers that would end at one moment, neither stands aside for the other.
constexpr double kJustBefore = 0.999;

}  // namespace

class Adaptive::State {
 public:
  void start(const Batch& batch);
  std::size_t next(const Worker& worker, const Progress& progress);
  void dealt(const Worker& worker, Range chunk);
  void measured(const Worker& worker, const Timing& timing);
  Tracker& tracker(const Worker& worker) { return states_[worker.index].tracker; }

 private:
  /// A worker's state in this batch.
  struct WorkerState {
    Tracker tracker;
    std::size_t side;
    bool probes;          // its costs are unknown or stale, so it runs a minimum chunk first
    double idle_seconds;  // the length of earlier batches since its last chunk
    bool worked = false;
    std::size_t empty_homes = 0;  // the home regions that were empty when it last asked
  };

  /// What is remembered of a worker between batches.
  struct History {
    CostModel costs;
    double idle_seconds = 0;
  };

  bool finds_data(const Worker& worker, const Progress& progress) const;
  bool keeps_cuts() const { return follows_data_ && !cut_moves_; }
  void notice_jump(WorkerState& state, const Progress& progress) const;
  std::size_t probe(const Worker& worker, const Progress& progress) const;
  bool worth_moving(const Progress& progress) const;
  bool should_move_cut(const Worker& worker, const Progress& progress) const;
  bool others_finish_within(double seconds, const Worker& worker, const Progress& progress) const;
  bool was_compiling(const Worker& worker, const Progress& progress) const;
  std::size_t size_within_home(const Worker& worker, const Progress& progress) const;
  std::size_t size_across_batch(const Worker& worker, const Progress& progress) const;
  std::size_t choose(const Worker& worker, const Progress& progress);

  std::string label_;
  std::vector<Worker> workers_;
  std::vector<WorkerState> states_;           // by Worker::index
  std::vector<Forecast> forecasts_;           // by Worker::index, for the current call of next()
  std::map<std::string, History> histories_;  // by Worker::name
  std::vector<std::size_t> homes_;            // by side, the items in its home region when the batch began
  std::size_t cpu_min_chunks_ = 0;            // the sum of the CPU workers' minimum chunks
  bool follows_data_ = false;                 // the home regions are where earlier jobs left the data
  bool cut_moves_ = false;                    // this batch shares the items out anew, although data must move
  double now_ = 0;
  bool in_place_ = false;     // the chunk that was last asked for needs no copy in
  std::size_t refusals_ = 0;  // answers of 0 since a chunk last finished
};

void Adaptive::State::start(const Batch& batch) {
  for (const Worker& worker : workers_) {
    const WorkerState& state = states_[worker.index];
    histories_.insert_or_assign(worker.name,
                                History{state.tracker.costs(), state.worked ? 0 : state.idle_seconds + now_});
  }
  auto histories = batch.label == label_ ? std::move(histories_) : decltype(histories_){};
  *this = {};
  histories_ = std::move(histories);
  label_ = batch.label;
  workers_ = batch.workers;
  forecasts_.resize(workers_.size());
  follows_data_ = batch.placement == Placement::home &&
                  std::ranges::any_of(batch.resident, [](const auto& pieces) { return !pieces.empty(); });

  const std::vector<std::size_t> sides = sides_of(workers_);
  for (const Worker& worker : workers_) {
    const auto& [costs, idle_seconds] = histories_.try_emplace(worker.name, History{CostModel(worker)}).first->second;
    const double min_chunk_seconds = costs.fixed() + costs.per_item() * static_cast<double>(worker.min_chunk);
    // One chunk's time is not trusted, since it may include compiling.
    const bool probes = costs.measurements() < 2 || idle_seconds > kRetryAfterMinChunks * min_chunk_seconds;
    states_.push_back({Tracker(batch, worker, costs), sides[worker.index], probes, idle_seconds});
    cpu_min_chunks_ += worker.is_device() ? 0 : worker.min_chunk;
  }
}

bool Adaptive::State::finds_data(const Worker& worker, const Progress& progress) const {
  return follows_data_ && progress.at_home[states_[worker.index].side] != 0;
}

// A worker whose home region is empty jumps to another region whenever one empties. With two sides, that region adjoins
// its own, so there is no jump.
void Adaptive::State::notice_jump(WorkerState& state, const Progress& progress) const {
  if (progress.at_home.size() <= 2) return;
  const auto empty = static_cast<std::size_t>(std::ranges::count(progress.at_home, 0));
  if (std::exchange(state.empty_homes, empty) != empty && progress.at_home[state.side] == 0) state.tracker.jumped(now_);
}

std::size_t Adaptive::State::probe(const Worker& worker, const Progress& progress) const {
  if (progress.in_place != 0) return progress.in_place;
  if (progress.loads[worker.index].pending != 0) return 0;
  // Only a side that has no data at all takes another's in order to be measured.
  if (keeps_cuts() && !finds_data(worker, progress) && homes_[states_[worker.index].side] != 0) return 0;
  // A batch that the CPUs take in one minimum chunk each is not worth compiling a device's kernel for.
  return worker.is_device() && progress.total <= cpu_min_chunks_ ? 0 : worker.min_chunk;
}

// Later iterations gain from a move without paying for it, so the forecasts here count no copies in.
bool Adaptive::State::worth_moving(const Progress& progress) const {
  std::vector<Forecast> all;
  std::vector<std::vector<Forecast>> sides(progress.at_home.size());
  for (const Worker& worker : workers_) {
    const WorkerState& state = states_[worker.index];
    all.push_back(state.tracker.forecast(now_, progress.loads[worker.index], true));
    sides[state.side].push_back(all.back());
  }
  double apart = 0;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const auto items = static_cast<double>(progress.at_home[side]);
    if (items != 0) apart = std::max(apart, detail::finish_if_even(sides[side], items));
  }
  const double gain = apart - detail::finish_if_even(all, static_cast<double>(progress.remaining));
  return std::isfinite(apart) && gain > kWorthMoving * (now_ + apart) + detail::kShortestChunkSeconds;
}

bool Adaptive::State::others_finish_within(double seconds, const Worker& worker, const Progress& progress) const {
  return detail::items_of_others(forecasts_, forecasts_[worker.index], seconds) >=
         static_cast<double>(progress.remaining);
}

// Rates from distant parts of a batch do not compare, so the decision waits until the worker has reached the cut.
bool Adaptive::State::should_move_cut(const Worker& worker, const Progress& progress) const {
  if (progress.at_home[states_[worker.index].side] <= progress.in_place) return worth_moving(progress);
  // Before then, the cut moves only if one minimum chunk on this worker would double the iteration.
  const Forecast& own = forecasts_[worker.index];
  return others_finish_within((own.seconds_for(own.min_chunk) - now_) / 2, worker, progress);
}

std::size_t Adaptive::State::size_within_home(const Worker& worker, const Progress& progress) const {
  if (progress.in_place != 0) return progress.in_place;
  const WorkerState& state = states_[worker.index];
  const std::size_t left = progress.at_home[state.side];
  if (left == 0) return 0;
  // The side runs its home region as a batch of its own, whose chunks shrink toward the cut.
  std::vector<Forecast> side;
  for (const Worker& each : workers_) {
    if (states_[each.index].side == state.side) side.push_back(forecasts_[each.index]);
  }
  Progress home = progress;
  home.remaining = left;
  return detail::chunk_size({state.tracker, forecasts_[worker.index], side, home});
}

bool Adaptive::State::was_compiling(const Worker& worker, const Progress& progress) const {
  const bool first_is_done =
      states_[worker.index].tracker.costs().measurements() == 1 && progress.loads[worker.index].pending == 0;
  if (!worker.is_device() || !first_is_done) return false;
  double all = 0;
  for (const Forecast& each : forecasts_) all += each.rate;
  return all > kImplausiblySlow * forecasts_[worker.index].rate;
}

std::size_t Adaptive::State::size_across_batch(const Worker& worker, const Progress& progress) const {
  if (was_compiling(worker, progress)) return worker.min_chunk;
  const Forecast& own = forecasts_[worker.index];
  if (others_finish_within(kJustBefore * own.seconds_for(own.min_chunk), worker, progress)) return 0;
  if (progress.in_place != 0) {
    const double finish = detail::finish_together(forecasts_, static_cast<double>(progress.remaining));
    if (own.seconds_for(static_cast<double>(progress.in_place)) <= finish) return progress.in_place;
  }
  return detail::chunk_size(
      {states_[worker.index].tracker, own, forecasts_, progress, follows_data_ && worker.is_device()});
}

std::size_t Adaptive::State::choose(const Worker& worker, const Progress& progress) {
  if (states_[worker.index].probes) return probe(worker, progress);
  for (const Worker& each : workers_) {
    forecasts_[each.index] =
        states_[each.index].tracker.forecast(now_, progress.loads[each.index], finds_data(each, progress));
  }
  if (keeps_cuts()) cut_moves_ = should_move_cut(worker, progress);
  return keeps_cuts() ? size_within_home(worker, progress) : size_across_batch(worker, progress);
}

std::size_t Adaptive::State::next(const Worker& worker, const Progress& progress) {
  if (homes_.empty()) homes_.assign(progress.at_home.begin(), progress.at_home.end());
  WorkerState& state = states_[worker.index];
  now_ = progress.now;
  in_place_ = progress.in_place != 0 || finds_data(worker, progress);
  notice_jump(state, progress);
  std::size_t size = choose(worker, progress);
  // Each worker may leave the items to another, but the last to be asked must keep the batch going.
  if (size == 0 && ++refusals_ >= workers_.size() &&
      std::ranges::all_of(progress.loads, [](const Load& load) { return load.pending == 0; })) {
    size = std::max(progress.in_place, worker.min_chunk);
  }
  return keeps_cuts() && finds_data(worker, progress) ? std::min(size, progress.at_home[state.side]) : size;
}

void Adaptive::State::dealt(const Worker& worker, Range chunk) {
  tracker(worker).dealt(chunk.size(), now_, in_place_);
  states_[worker.index].worked = true;
}

void Adaptive::State::measured(const Worker& worker, const Timing& timing) {
  tracker(worker).measured(timing);
  states_[worker.index].probes = false;
  now_ = timing.ended_at;
  refusals_ = 0;
}

Adaptive::Adaptive() : state_(std::make_unique<State>()) {}
Adaptive::Adaptive(const Adaptive& other) : Partitioner(other), state_(std::make_unique<State>(*other.state_)) {}
Adaptive::~Adaptive() = default;

Adaptive& Adaptive::operator=(const Adaptive& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

void Adaptive::start(const Batch& batch) { state_->start(batch); }
std::size_t Adaptive::next(const Worker& worker, const Progress& progress) { return state_->next(worker, progress); }
void Adaptive::dealt(const Worker& worker, Range chunk) { state_->dealt(worker, chunk); }
void Adaptive::measured(const Worker& worker, const Timing& timing) { state_->measured(worker, timing); }
void Adaptive::returned(const Worker& worker, std::size_t items, double seconds) {
  state_->tracker(worker).returned(items, seconds);
}
void Adaptive::taken_back(const Worker& /*worker*/, Range /*chunk*/) {}
std::string Adaptive::record() const { return {}; }

}  // namespace yoke
