// JobChooser decides which of several running jobs a free worker serves, and for how long.
#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <unordered_map>

#include "yoke/partitioners/chunk_pace.hpp"
#include "yoke/partitioners/partitioner.hpp"

namespace yoke {

/// Shares the workers among jobs, as a partitioner shares one job among the workers. It reads no clock: `now` is in
/// seconds, and never falls. A `worker` is an index into the list that it was made with.
///
/// A higher priority goes first. Within a priority the rule is proportional fairness: a worker serves the run whose
/// recent work, wherever it was done, would have taken the worker's own side (see sides_of) the least time. Runs that
/// are alike so get equal time, and runs that differ each get the side at which they have the advantage. A run that
/// gets nothing rises to the front. Within a run, the oldest job goes first.
class JobChooser {
 public:
  using Id = std::uint64_t;

  struct Job {
    std::string run;   ///< the jobs of one run share a turn
    std::string kind;  ///< jobs of one kind cost about the same per item
    int priority = 0;
    std::vector<std::size_t> min_chunks;  ///< by worker; 0 for one that takes no part
    bool is_queue = false;  ///< its items are tasks that come and go, so its age does not show that its chunks are long
  };

  enum class Outcome : std::uint8_t {
    dealt,
    no_work,
    /// The worker must ask again soon. It is kept free for a chain of short jobs, or so many jobs of a run have refused
    /// it that the newer ones were not asked.
    held,
  };

  /// Gives the worker a chunk of this job if it can, and returns its items, or 0. It may call only const functions.
  using Deal = std::function<std::size_t(Id)>;

  explicit JobChooser(std::span<const Worker> workers);
  JobChooser(const JobChooser&) = delete;
  JobChooser& operator=(const JobChooser&) = delete;

  /// These are called when a job starts and ends.
  Id add(const Job& job, double now);
  void remove(Id id, double now);
  void set_priority(Id id, int priority);

  /// Calls `deal` for the worker's jobs, in order of preference, until one gives it a chunk.
  Outcome offer(std::size_t worker, double now, const Deal& deal);

  /// Reports the end of a chunk, and the worker's time that it took. `items` is 0 if it was not run.
  void finished(Id id, std::size_t worker, std::size_t items, double seconds, double now);

  /// Returns the most items that the worker's next chunk may have, if other runs are not to wait long for the worker.
  std::size_t most_items(Id id, std::size_t worker, double now) const;

  /// Returns about how many seconds of other jobs' chunks the worker holds.
  double busy_elsewhere(Id id, std::size_t worker, double now) const;
  /// Returns about how many seconds of all chunks it holds.
  double busy_seconds(std::size_t worker, double now) const { return busy_elsewhere(next_id_, worker, now); }

 private:
  static constexpr double kNever = -std::numeric_limits<double>::infinity();

  struct Run {
    std::vector<double> served;     // by side, the seconds of that whole side that it had lately, as of `served_at`
    std::vector<std::size_t> jobs;  // by side, its running jobs that may use the side
    std::uint64_t serial = 0;       // runs count from 1 as they first appear
    double served_at = 0;
    double used_at = 0;
  };

  struct Kind {
    std::vector<ChunkPace> paces;  // by side
    std::size_t jobs = 0;
    double used_at = 0;
  };

  /// What a job's place in the order depends on.
  struct Standing {
    Run* run;
    Kind* kind;
    int priority;
  };

  struct Running {
    Standing standing;
    std::vector<std::size_t> min_chunks;
    double started_at;
    bool is_link;  // it started just after a short job had ended, so it is likely part of a chain
    bool is_queue;
  };

  struct Side {
    double workers = 0;
    std::size_t runs = 0;          // the runs that have a job which may use it
    double contested_at = kNever;  // when there last were several
  };

  struct HeldChunk {
    Id job;
    double seconds;  // an estimate, or 0
  };

  struct WorkerState {
    std::size_t side;
    std::deque<HeldChunk> chunks{};  // oldest first
    double busy_since = 0;           // when it began the oldest
    std::optional<Standing> link{};  // its last chunk's job, if that was a link
    double dealt_at = 0;
    std::optional<double> held_since{};
  };

  /// Lower goes first: the priority, negated, and then the recent work.
  using Rank = std::pair<std::int64_t, double>;
  /// The jobs of one run and priority.
  struct Queue {
    using Jobs = std::map<Id, const Running*>;

    /// Returns the oldest job in which the worker takes part. It passes over each of the others only once.
    Jobs::const_iterator first_for(std::size_t worker);
    void add(Id id, const Running& job);

    Jobs jobs;
    std::vector<Id> from;  // by worker, if there is an entry: it takes part in no older job
  };

  /// The priority, negated, and the run's serial number.
  using QueueKey = std::pair<std::int64_t, std::uint64_t>;
  using Queues = std::map<QueueKey, Queue>;

  struct Ranked {
    Rank rank;
    std::uint64_t order;  // among equal ranks
    Queue* queue;
  };

  static QueueKey key_of(const Standing& standing) { return {-std::int64_t{standing.priority}, standing.run->serial}; }
  Rank rank(const Standing& standing, std::size_t side, double now) const;
  /// Calls `visit` for the queues in which the worker has a job, in order of preference, until that returns true.
  template <class Visit>
  void visit_ranked(std::size_t worker, double now, const Visit& visit);
  std::optional<Rank> rank_of_awaited_chain(const WorkerState& state, double now) const;
  void charge(Run& run, std::size_t side, double seconds, double now) const;
  void record_deal(Id id, std::size_t worker, std::size_t items, double now);
  void leave_queue(Id id);
  template <class Visit>
  void for_each_side(const Running& job, const Visit& visit) const;
  void forget_unused(double now);

  std::vector<WorkerState> workers_;
  std::vector<Side> sides_;
  std::map<std::string, Run> runs_;
  std::map<std::string, Kind> kinds_;
  std::unordered_map<Id, Running> jobs_;
  Queues queues_;               // none is empty
  std::vector<Ranked> ranked_;  // kept only for its memory
  std::uint64_t last_serial_ = 0;
  std::uint64_t served_serial_ = 0;  // of the run that had the last chunk
  Id next_id_ = 0;
  double short_job_ended_at_ = kNever;
  double link_started_at_ = kNever;
  std::size_t running_links_ = 0;
  double forgotten_at_ = 0;
};

}  // namespace yoke
