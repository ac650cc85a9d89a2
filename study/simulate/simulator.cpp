#include "yoke/study/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <stdexcept>
#include <tuple>

#include "yoke/partitioners/dealer.hpp"
#include "yoke/partitioners/shared_pages.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/study/simulate/grid_simulator.hpp"
#include "yoke/study/simulate/simulated_worker.hpp"

namespace yoke::study {
namespace {

// Follows the runtime's scheduler, with a queue of events in place of the drivers' threads.
class Simulator {
 public:
  explicit Simulator(const Simulation& simulation);

  void run_iteration(Partitioner& partitioner);
  Report take_report();

 private:
  struct WorkerState {
    SimulatedWorker clock;
    double ready_at;
    std::size_t computing = 0;  // the chunks that it has taken and not finished
    bool declined = false;      // the partitioner gave it nothing when it last asked
  };

  struct Event {
    double at;
    std::size_t chunk;  // the position in the report's timeline
    bool returned;      // true when the chunk's results reach the host, and false when it is computed
    std::size_t worker;

    bool operator>(const Event& other) const {
      return std::tie(at, chunk, returned) > std::tie(other.at, other.chunk, other.returned);
    }
  };

  // The items whose data one device holds.
  struct Segment {
    Range items;
    std::size_t worker;
  };

  void offer(Dealer& dealer, std::size_t worker);
  double fetch(std::size_t worker, Range items);
  void computed(Dealer& dealer, const Event& event);
  void offer_all(Dealer& dealer);
  double next_ready_at() const;
  void run_batch(Partitioner& partitioner);

  const JobModel& job_;
  ItemCosts costs_;
  Batch batch_;
  std::vector<std::size_t> sides_;
  std::vector<WorkerState> states_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::map<std::size_t, Segment> segments_;  // the data on devices, by the end of its items
  Writers writers_;
  double now_ = 0;
  double started_at_ = 0;  // the time at which this iteration started
  Report report_;
};

Simulator::Simulator(const Simulation& simulation)
    : job_(simulation.job),
      costs_(job_),
      batch_{job_.label, job_.items, {}, simulation.placement, job_.bytes_in, job_.bytes_out} {
  if (simulation.workers.empty()) throw std::invalid_argument("a simulation needs at least one worker");
  if (job_.iterations == 0 || job_.iterations > kMostSimulatedChunks) {
    throw std::invalid_argument("a simulation has from 1 to " + std::to_string(kMostSimulatedChunks) + " iterations");
  }
  const double item_bytes = 1 + static_cast<double>(job_.bytes_in) + static_cast<double>(job_.bytes_out);
  if (static_cast<double>(job_.items) * static_cast<double>(job_.iterations) * item_bytes >= 0x1p62) {
    throw std::invalid_argument("job '" + job_.label + "' is too large to simulate: its bytes must stay under 2^62");
  }
  std::mt19937_64 seeds(simulation.seed);
  for (const WorkerModel& model : simulation.workers) {
    Worker& worker = batch_.workers.emplace_back(model.worker);
    worker.index = states_.size();
    states_.push_back({SimulatedWorker(model, seeds()), model.worker.is_device() ? model.ready_at : 0});
    report_.workers.push_back({worker});
  }
  sides_ = sides_of(batch_.workers);
  batch_.remembered = simulation.remembered;
  report_.workload = job_.label;
}

// Returns the time at which the worker has the items' data. A segment that overlaps them first goes to the host, whole,
// unless it matches them exactly and is on this worker.
double Simulator::fetch(std::size_t worker, Range items) {
  double ready = now_;
  for (auto next = segments_.upper_bound(items.begin); next != segments_.end(); next = segments_.erase(next)) {
    const Segment& segment = next->second;
    if (segment.items.begin >= items.end) break;
    if (segment.items == items && segment.worker == worker) return now_;
    const std::size_t bytes = segment.items.size() * job_.bytes_in;
    ready = std::max(ready, states_[segment.worker].clock.copy_out(now_, bytes));
    report_.workers[segment.worker].bytes_out += bytes;
  }
  if (!batch_.workers[worker].is_device() || job_.bytes_in == 0) return ready;
  if (job_.iterations > 1) segments_[items.end] = {items, worker};
  report_.workers[worker].bytes_in += items.size() * job_.bytes_in;
  return states_[worker].clock.copy_in(ready, items.size() * job_.bytes_in);
}

void Simulator::offer(Dealer& dealer, std::size_t worker) {
  WorkerState& state = states_[worker];
  if (now_ < state.ready_at) return;
  const std::size_t room = batch_.workers[worker].is_device() ? 2 : 1;
  for (state.declined = false; state.computing < room; ++state.computing) {
    const Range items = dealer.take(worker, now_ - started_at_);
    state.declined = items.empty();
    if (state.declined) return;
    if (report_.timeline.size() == kMostSimulatedChunks) {
      throw std::runtime_error("partitioner '" + report_.partitioner + "' deals more than " +
                               std::to_string(kMostSimulatedChunks) + " chunks; use larger chunks or a smaller job");
    }
    const double start = std::max(now_, state.clock.free_at());
    const double ready = std::max(start, fetch(worker, items));
    const double end = state.clock.compute(ready, items.size(), costs_.mean(items));
    events_.push({end, report_.timeline.size(), false, worker});
    report_.timeline.push_back({batch_.workers[worker].name, items, start, end, ready - start});
  }
}

void Simulator::computed(Dealer& dealer, const Event& event) {
  const ChunkReport& chunk = report_.timeline[event.chunk];
  WorkerState& state = states_[event.worker];
  --state.computing;
  WorkerReport& share = report_.workers[event.worker];
  share.items += chunk.range.size();
  share.chunks += 1;
  share.busy_seconds += chunk.end - chunk.start;
  writers_.add(chunk.range, sides_[event.worker]);
  if (share.worker.is_device() && job_.bytes_out != 0) {
    const std::size_t bytes = chunk.range.size() * job_.bytes_out;
    share.bytes_out += bytes;
    events_.push({state.clock.copy_out(now_, bytes), event.chunk, true, event.worker});
  }
  dealer.finish(event.worker, now_ - started_at_, {chunk.range, chunk.end - chunk.start, chunk.wait_seconds});

  offer(dealer, event.worker);
  for (std::size_t other = 0; other < states_.size() && dealer.remaining() != 0; ++other) {
    if (other != event.worker && states_[other].declined) offer(dealer, other);
  }
}

void Simulator::offer_all(Dealer& dealer) {
  for (std::size_t worker = 0; worker < states_.size(); ++worker) {
    dealer.set_hindrances(worker, now_ < states_[worker].ready_at, 0);
  }
  for (std::size_t worker = 0; worker < states_.size(); ++worker) offer(dealer, worker);
}

// Returns the time at which the next device becomes ready, which is infinite if all are.
double Simulator::next_ready_at() const {
  double next = std::numeric_limits<double>::infinity();
  for (const WorkerState& state : states_) {
    if (state.ready_at > now_) next = std::min(next, state.ready_at);
  }
  return next;
}

void Simulator::run_batch(Partitioner& partitioner) {
  while (partitioner.waits_for_devices() && std::isfinite(next_ready_at())) now_ = next_ready_at();
  Dealer dealer(partitioner, batch_);
  offer_all(dealer);
  for (double ready_at = next_ready_at();;) {
    if (dealer.remaining() != 0 && std::isfinite(ready_at) && (events_.empty() || ready_at <= events_.top().at)) {
      now_ = ready_at;
      ready_at = next_ready_at();
      offer_all(dealer);
      continue;
    }
    if (events_.empty()) break;
    const Event event = events_.top();
    events_.pop();
    now_ = event.at;
    if (!std::isfinite(now_)) throw std::runtime_error("a worker is so slow that the time overflows");
    if (event.returned) {
      const ChunkReport& chunk = report_.timeline[event.chunk];
      dealer.returned(event.worker, chunk.range.size(), now_ - chunk.end);
    } else {
      computed(dealer, event);
    }
  }
  if (dealer.remaining() != 0) {
    throw std::runtime_error("partitioner '" + report_.partitioner + "' left " + std::to_string(dealer.remaining()) +
                             " of " + std::to_string(job_.items) + " items to no worker");
  }
}

void Simulator::run_iteration(Partitioner& partitioner) {
  report_.partitioner = partitioner.name();
  if (partitioner.dispatch() != Dispatch::dealt) {
    throw std::invalid_argument("partitioner '" + report_.partitioner +
                                "' is for real runs only, and cannot be simulated");
  }
  batch_.resident.assign(states_.size(), {});
  for (const auto& [end, segment] : segments_) batch_.resident[segment.worker].push_back(segment.items);
  writers_ = {};
  started_at_ = now_;
  if (const auto why = failure_of([&] { run_batch(partitioner); })) {
    throw std::runtime_error("simulated job '" + job_.label + "' failed: " + *why);
  }
  report_.items += job_.items;
  report_.shared_pages += writers_.shared_pages(job_.bytes_out);
}

Report Simulator::take_report() {
  report_.seconds = report_.phases["compute"] = now_;
  return std::move(report_);
}

}  // namespace

Report simulate(const Simulation& simulation, Partitioner& partitioner) {
  Simulator simulator(simulation);
  if (simulation.job.grid) return simulate_grid(simulation, *simulation.job.grid, partitioner);
  for (std::size_t i = 0; i < simulation.job.iterations; ++i) simulator.run_iteration(partitioner);
  return simulator.take_report();
}

Report simulate_fresh(const Simulation& simulation, const std::function<std::unique_ptr<Partitioner>()>& make) {
  if (simulation.job.grid) return simulate(simulation, *make());
  Simulator simulator(simulation);
  for (std::size_t i = 0; i < simulation.job.iterations; ++i) simulator.run_iteration(*make());
  return simulator.take_report();
}

}  // namespace yoke::study
