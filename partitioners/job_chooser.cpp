#include "yoke/partitioners/job_chooser.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace yoke {
namespace {

// Work counts half as much after this long. A new run may have the workers to itself for as long, before it is level.
constexpr double kServiceHalfLifeSeconds = 0.25;
// Runs that have had less work than this are level, and go oldest first, so no stream of new runs starves an old one.
constexpr double kLevelServiceSeconds = 1e-3;

// A job that arrives waits for the chunks that a worker holds. These are their lengths while a run has a side to
// itself, and while it has a rival or lately had one. A chunk costs some microseconds, and tens on a device.
constexpr double kLoneChunkSeconds = 0.025;
constexpr double kContestedChunkSeconds = 0.005;
constexpr double kContestLastsSeconds = 1;

// A chain is a series of jobs that are no longer than the first of these, with gaps of no more than the second.
constexpr double kShortJobSeconds = 0.05;
constexpr double kChainGapSeconds = 1e-3;

// The records of runs and kinds are dropped after this long without a job, since a program may make up names for ever.
constexpr double kUnusedRecordSeconds = 60;

double faded_service(double seconds, double age) { return seconds * std::exp2(-age / kServiceHalfLifeSeconds); }

}  // namespace

JobChooser::JobChooser(std::span<const Worker> workers) : sides_(count_sides(workers)) {
  for (const std::size_t side : sides_of(workers)) {
    workers_.push_back({side});
    ++sides_[side].workers;
  }
}

JobChooser::Queue::Jobs::const_iterator JobChooser::Queue::first_for(std::size_t worker) {
  auto first = worker < from.size() ? jobs.lower_bound(from[worker]) : jobs.begin();
  for (; first != jobs.end() && first->second->min_chunks[worker] == 0; ++first) {
    from.resize(first->second->min_chunks.size());
    from[worker] = first->first + 1;
  }
  return first;
}

void JobChooser::Queue::add(Id id, const Running& job) {
  jobs.emplace_hint(jobs.end(), id, &job);
  for (Id& each : from) each = std::min(each, id);  // an old job comes when its priority is raised
}

// Only side 0 can have several workers.
template <class Visit>
void JobChooser::for_each_side(const Running& job, const Visit& visit) const {
  bool has_first = false;
  for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
    const std::size_t side = workers_[worker].side;
    if (job.min_chunks[worker] != 0 && (side != 0 || !std::exchange(has_first, true))) visit(side);
  }
}

void JobChooser::forget_unused(double now) {
  if (now - forgotten_at_ < kUnusedRecordSeconds) return;
  forgotten_at_ = now;
  std::erase_if(runs_, [&](const auto& entry) {
    return std::ranges::max(entry.second.jobs) == 0 && now - entry.second.used_at > kUnusedRecordSeconds;
  });
  std::erase_if(kinds_, [&](const auto& entry) {
    return entry.second.jobs == 0 && now - entry.second.used_at > kUnusedRecordSeconds;
  });
  for (WorkerState& state : workers_) {
    state.link.reset();
    state.held_since.reset();
  }
}

JobChooser::Id JobChooser::add(const Job& job, double now) {
  forget_unused(now);
  Run& run = runs_[job.run];
  if (run.serial == 0) run.serial = ++last_serial_;
  run.served.resize(sides_.size());
  run.jobs.resize(sides_.size());
  Kind& kind = kinds_[job.kind];
  kind.paces.resize(sides_.size());
  ++kind.jobs;

  const bool is_link = now - short_job_ended_at_ <= kChainGapSeconds;
  if (is_link) {
    ++running_links_;
    link_started_at_ = now;
  }
  const Id id = next_id_++;
  const Running& added =
      jobs_.emplace(id, Running{{&run, &kind, job.priority}, job.min_chunks, now, is_link, job.is_queue}).first->second;
  queues_[key_of(added.standing)].add(id, added);
  for_each_side(added, [&](std::size_t side) {
    if (run.jobs[side]++ == 0) ++sides_[side].runs;
  });
  return id;
}

void JobChooser::leave_queue(Id id) {
  const auto queue = queues_.find(key_of(jobs_.at(id).standing));
  queue->second.jobs.erase(id);
  if (queue->second.jobs.empty()) queues_.erase(queue);
}

void JobChooser::remove(Id id, double now) {
  const Running& job = jobs_.at(id);
  Run& run = *job.standing.run;
  for_each_side(job, [&](std::size_t side) {
    if (sides_[side].runs > 1) sides_[side].contested_at = now;
    if (--run.jobs[side] == 0) --sides_[side].runs;
  });
  --job.standing.kind->jobs;
  run.used_at = job.standing.kind->used_at = now;
  if (now - job.started_at <= kShortJobSeconds) short_job_ended_at_ = now;
  if (job.is_link) --running_links_;
  leave_queue(id);
  jobs_.erase(id);
}

void JobChooser::set_priority(Id id, int priority) {
  leave_queue(id);
  Running& job = jobs_.at(id);
  job.standing.priority = priority;
  queues_[key_of(job.standing)].add(id, job);
}

// Without a rate that it trusts, a side counts only its own time. The run then soon gets a chunk there, and a new rate.
JobChooser::Rank JobChooser::rank(const Standing& standing, std::size_t side, double now) const {
  const Run& run = *standing.run;
  const std::vector<ChunkPace>& paces = standing.kind->paces;
  const auto side_rate = [&](std::size_t each) { return paces[each].rate() * sides_[each].workers; };
  double seconds = run.served[side];
  if (paces[side].is_trusted(now) && side_rate(side) > 0) {
    for (std::size_t other = 0; other < sides_.size(); ++other) {
      if (other != side) seconds += run.served[other] * side_rate(other) / side_rate(side);
    }
  }
  return {-std::int64_t{standing.priority},
          std::max(faded_service(seconds, now - run.served_at), kLevelServiceSeconds)};
}

// Ranking every run would make n tasks with n labels cost n squared. So a priority's runs are ranked a group at a time,
// starting after the one that was last served.
template <class Visit>
void JobChooser::visit_ranked(std::size_t worker, double now, const Visit& visit) {
  constexpr std::size_t kMostRanked = 32;
  for (auto level = queues_.begin(); level != queues_.end();) {
    const auto level_end = queues_.lower_bound({level->first.first + 1, 0});
    auto start = queues_.upper_bound({level->first.first, served_serial_});
    if (start == level_end) start = level;
    auto next = start;
    do {
      ranked_.clear();
      const bool is_first_group = next == start;
      do {
        Queue& queue = next->second;
        if (const auto first = queue.first_for(worker); first != queue.jobs.end())
          ranked_.push_back({rank(first->second->standing, workers_[worker].side, now), ranked_.size(), &queue});
        if (++next == level_end) next = level;
      } while (next != start && ranked_.size() < kMostRanked);
      // Among several groups the oldest cannot go first, or the turns would never reach the last group.
      if (is_first_group && next == start) {
        for (Ranked& each : ranked_) each.order = each.queue->jobs.begin()->first;
      }
      std::ranges::sort(ranked_, {}, [](const Ranked& each) { return std::pair(each.rank, each.order); });
      for (const Ranked& each : ranked_) {
        if (visit(each.rank, *each.queue)) return;
      }
    } while (next != start);
    level = level_end;
  }
}

// Returns the rank of the chain that the worker has just served, if that is likely to need the worker again. Were the
// worker to take a long job's chunk in each gap, every link would wait for one.
std::optional<JobChooser::Rank> JobChooser::rank_of_awaited_chain(const WorkerState& state, double now) const {
  if (!state.link || now - state.dealt_at > kShortJobSeconds) return std::nullopt;
  const bool link_runs = running_links_ != 0 && now - link_started_at_ <= kShortJobSeconds;
  if (!link_runs && now - short_job_ended_at_ > kChainGapSeconds) return std::nullopt;
  return rank(*state.link, state.side, now);
}

JobChooser::Outcome JobChooser::offer(std::size_t worker, double now, const Deal& deal) {
  WorkerState& state = workers_[worker];
  // A chain pays for the time that it keeps a worker idle, so it cannot take more than its share.
  if (const auto since = std::exchange(state.held_since, std::nullopt); since && state.link) {
    charge(*state.link->run, state.side, now - *since, now);
  }
  const std::optional<Rank> chain = rank_of_awaited_chain(state, now);
  const Run* chain_run = state.link ? state.link->run : nullptr;
  Outcome outcome = Outcome::no_work;
  // Asking thousands of jobs at every turn would cost their number squared. Each worker may hold the ends of two.
  const std::size_t most_asked = 64 + 2 * workers_.size();
  bool has_unasked = false;
  visit_ranked(worker, now, [&](const Rank& queue_rank, Queue& queue) {
    std::size_t asked = 0;
    for (auto next = queue.first_for(worker); next != queue.jobs.end(); ++next) {
      const auto [id, job] = *next;
      if (job->min_chunks[worker] == 0) continue;
      if (asked++ == most_asked) {
        has_unasked = true;
        break;
      }
      const bool is_long = !job->is_queue && now - job->started_at > kShortJobSeconds;
      if (is_long && chain && *chain < queue_rank && job->standing.run != chain_run) {
        outcome = Outcome::held;
        break;
      }
      if (const std::size_t items = deal(id); items != 0) {
        record_deal(id, worker, items, now);
        outcome = Outcome::dealt;
        return true;
      }
    }
    return false;
  });
  if (outcome == Outcome::held && state.chunks.empty()) state.held_since = now;
  return outcome == Outcome::no_work && has_unasked ? Outcome::held : outcome;
}

void JobChooser::record_deal(Id id, std::size_t worker, std::size_t items, double now) {
  WorkerState& state = workers_[worker];
  const Running& job = jobs_.at(id);
  const double rate = job.standing.kind->paces[state.side].rate();
  if (state.chunks.empty()) state.busy_since = now;
  state.chunks.push_back({id, rate > 0 ? static_cast<double>(std::max(items, job.min_chunks[worker])) / rate : 0});
  state.link = job.is_link ? std::optional(job.standing) : std::nullopt;
  state.dealt_at = now;
  served_serial_ = job.standing.run->serial;
}

void JobChooser::charge(Run& run, std::size_t side, double seconds, double now) const {
  for (double& served : run.served) served = faded_service(served, now - run.served_at);
  run.served_at = now;
  run.served[side] += seconds / sides_[side].workers;
}

void JobChooser::finished(Id id, std::size_t worker, std::size_t items, double seconds, double now) {
  WorkerState& state = workers_[worker];
  // A chunk that StarPU's dmda placed was never dealt here.
  const auto chunk = std::ranges::find(state.chunks, id, &HeldChunk::job);
  if (chunk != state.chunks.end()) state.chunks.erase(chunk);
  state.busy_since = now;
  if (items == 0) return;
  const Running& job = jobs_.at(id);
  job.standing.kind->paces[state.side].measured(std::max(items, job.min_chunks[worker]), seconds, now);
  charge(*job.standing.run, state.side, seconds, now);
}

std::size_t JobChooser::most_items(Id id, std::size_t worker, double now) const {
  const Running& job = jobs_.at(id);
  const std::size_t side = workers_[worker].side;
  const bool is_contested = sides_[side].runs > 1 || now - sides_[side].contested_at <= kContestLastsSeconds;
  return job.standing.kind->paces[side].items_within(is_contested ? kContestedChunkSeconds : kLoneChunkSeconds,
                                                     job.min_chunks[worker]);
}

double JobChooser::busy_elsewhere(Id id, std::size_t worker, double now) const {
  const WorkerState& state = workers_[worker];
  double seconds = 0;
  double elapsed = now - state.busy_since;
  for (const HeldChunk& chunk : state.chunks) {
    // A chunk that is late is expected to be as late again.
    if (chunk.job != id) seconds += std::abs(chunk.seconds - elapsed);
    elapsed = 0;
  }
  return seconds;
}

}  // namespace yoke
