// Several runs on one machine, on a virtual clock. The rates are those of platforms/.
#include "yoke/partitioners/job_chooser.hpp"

#include <algorithm>
#include <cmath>

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/partitioners/dealer.hpp"
#include "yoke/partitioners/static.hpp"
#include "yoke/tests/support/catch.hpp"

namespace yoke::test::choosing {
namespace {

/// What a job costs one worker of a side. With no rate, the side takes no part.
struct Cost {
  double per_second = 0;
  std::size_t min_chunk = 1;
  double fixed_seconds = 3e-5;
};

/// A series of jobs, each of which starts a little after the one before has ended.
struct Series {
  std::string name;
  std::size_t items;
  Cost cpu;
  Cost gpu{};
  double starts_at = 0;
  std::size_t jobs = 1;
  int priority = 0;
  bool is_static = false;
};

struct Result {
  double ended_at = 0;
  double cpu_seconds = 0;
  double gpu_seconds = 0;
};

/// Some CPU workers and a GPU, which are served as the runtime's scheduler serves them.
class VirtualMachine {
 public:
  VirtualMachine(std::size_t cpus, const std::vector<Series>& all) : free_at_(cpus + 1), held_(cpus + 1) {
    for (std::size_t i = 0; i <= cpus; ++i) {
      workers_.push_back({i, std::to_string(i), i < cpus ? WorkerKind::cpu : WorkerKind::cuda});
    }
    chooser_ = std::make_unique<JobChooser>(workers_);
    for (const Series& series : all) {
      State& state = states_.emplace_back(State{series});
      at(series.starts_at, [this, &state] { start(state); });
    }
  }

  std::vector<Result> run() {
    while (!events_.empty()) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
      for (const Worker& worker : workers_) fill(worker);
    }
    std::vector<Result> results;
    for (const State& state : states_) {
      REQUIRE(state.series.jobs == 0);
      results.push_back(state.result);
    }
    return results;
  }

 private:
  struct State {
    Series series;
    Result result{};
    std::shared_ptr<Partitioner> partitioner{};
    std::unique_ptr<Dealer> dealer{};
    std::vector<bool> declined{};
    JobChooser::Id id = 0;
    double started_at = 0;
    std::size_t done = 0;

    const Cost& cost(const Worker& worker) const { return worker.is_device() ? series.gpu : series.cpu; }
  };

  void at(double time, std::function<void()> action) { events_.emplace(time, std::move(action)); }

  void start(State& state) {
    const Series& series = state.series;
    Batch batch{series.name, series.items, {}};
    JobChooser::Job job{series.name, series.name, series.priority, {}};
    for (Worker worker : workers_) {
      worker.min_chunk = state.cost(worker).per_second == 0 ? 0 : state.cost(worker).min_chunk;
      job.min_chunks.push_back(worker.min_chunk);
      if (worker.min_chunk != 0) batch.workers.push_back(worker);
    }
    if (series.is_static) {
      state.partitioner = std::make_shared<Static>();
    } else {
      state.partitioner = std::make_shared<Adaptive>();
    }
    state.dealer = std::make_unique<Dealer>(*state.partitioner, batch);
    state.declined.assign(workers_.size(), false);
    state.id = chooser_->add(job, now_);
    state.started_at = now_;
    state.done = 0;
    by_id_[state.id] = &state;
  }

  void fill(const Worker& worker) {
    while (held_[worker.index] < (worker.is_device() ? 2U : 1U)) {
      const auto outcome =
          chooser_->offer(worker.index, now_, [&](JobChooser::Id id) { return deal(*by_id_.at(id), worker); });
      if (outcome == JobChooser::Outcome::dealt) continue;
      if (outcome == JobChooser::Outcome::held && poll_at_ <= now_) at(poll_at_ = now_ + 1e-4, [] {});
      return;
    }
  }

  std::size_t deal(State& state, const Worker& worker) {
    if (state.declined[worker.index]) return 0;
    for (const Worker& each : state.dealer->batch().workers) {
      state.dealer->set_hindrances(each.index, false, chooser_->busy_elsewhere(state.id, each.index, now_));
    }
    const std::size_t all = state.series.items;
    const std::size_t fair = state.series.is_static ? all : chooser_->most_items(state.id, worker.index, now_);
    const Range range = state.dealer->take(worker.index, now_ - state.started_at, all, fair);
    state.declined[worker.index] = range.empty();
    if (range.empty()) return 0;
    const Cost& cost = state.cost(worker);
    const double seconds =
        cost.fixed_seconds + static_cast<double>(round_up(range.size(), cost.min_chunk)) / cost.per_second;
    free_at_[worker.index] = std::max(free_at_[worker.index], now_) + seconds;
    ++held_[worker.index];
    at(free_at_[worker.index], [this, &state, &worker, range, seconds] { finish(state, worker, range, seconds); });
    return range.size();
  }

  void finish(State& state, const Worker& worker, Range range, double seconds) {
    --held_[worker.index];
    chooser_->finished(state.id, worker.index, range.size(), seconds, now_);
    state.dealer->finish(worker.index, now_ - state.started_at, {range, seconds});
    (worker.is_device() ? state.result.gpu_seconds : state.result.cpu_seconds) += seconds;
    for (State& each : states_) each.declined.assign(workers_.size(), false);
    state.done += range.size();
    if (state.done != state.series.items) return;
    chooser_->remove(state.id, now_);
    state.result.ended_at = now_;
    if (--state.series.jobs != 0) at(now_ + 1e-4, [this, &state] { start(state); });
  }

  std::vector<Worker> workers_;
  std::unique_ptr<JobChooser> chooser_;
  std::deque<State> states_;
  std::map<JobChooser::Id, State*> by_id_;
  std::multimap<double, std::function<void()>> events_;
  std::vector<double> free_at_;
  std::vector<std::size_t> held_;
  double now_ = 0;
  double poll_at_ = 0;
};

std::vector<Result> together(std::size_t cpus, const std::vector<Series>& all) {
  return VirtualMachine(cpus, all).run();
}

double alone(std::size_t cpus, const Series& series) {
  return together(cpus, {series}).front().ended_at - series.starts_at;
}

// Returns the length of the best schedule for work that can be cut anywhere. Each run starts on its own side, and the
// side that is free first helps the other.
double best_seconds(double cpus, const Series& for_gpu, const Series& for_cpus) {
  const double on_gpu = static_cast<double>(for_gpu.items) / for_gpu.gpu.per_second;
  const double on_cpus = static_cast<double>(for_cpus.items) / (cpus * for_cpus.cpu.per_second);
  const Series& last = on_gpu > on_cpus ? for_gpu : for_cpus;
  const double rate = cpus * last.cpu.per_second + last.gpu.per_second;
  const double own_rate = on_gpu > on_cpus ? last.gpu.per_second : cpus * last.cpu.per_second;
  return std::min(on_gpu, on_cpus) + std::abs(on_gpu - on_cpus) * own_rate / rate;
}

constexpr Cost kModexpOnCore{1315, 8};
constexpr Cost kModexpOnH200{453700, 16896, 6e-5};

}  // namespace

TEST_CASE("job chooser: a run that suits the GPU and one that suits the CPUs each get their own side") {
  struct Platform {
    std::size_t cpus;
    Cost cpu;
    Cost gpu;
  };
  for (const auto& [cpus, cpu, gpu] :
       {Platform{4, {839, 8}, {4400, 384, 1.5e-4}}, Platform{16, kModexpOnCore, kModexpOnH200},
        Platform{64, kModexpOnCore, kModexpOnH200}}) {
    for (const double cpu_run_seconds : {4.0, 5.0}) {
      INFO(cpus << " CPU workers, and " << cpu_run_seconds << " s of work for them");
      const auto count = static_cast<double>(cpus);
      const Series for_gpu{"modexp", static_cast<std::size_t>(4.5 * gpu.per_second), cpu, gpu};
      // Its copies leave the GPU a tenth of the CPUs' rate.
      const Series for_cpus{
          "copies", static_cast<std::size_t>(cpu_run_seconds * count * 1e6), {1e6, 64}, {count * 1e5, 1024, 1e-4}};
      const std::vector<Result> results = together(cpus, {for_cpus, for_gpu});
      const double seconds = std::max(results[0].ended_at, results[1].ended_at);
      CHECK(seconds <= 1.1 * best_seconds(count, for_gpu, for_cpus));
      CHECK(1.3 * seconds <= alone(cpus, for_gpu) + alone(cpus, for_cpus));
      CHECK(results[0].cpu_seconds > 4 * results[1].cpu_seconds);
      CHECK(results[1].gpu_seconds > 4 * results[0].gpu_seconds);
    }
  }
}

TEST_CASE("job chooser: like runs get equal time, whatever the length of their chunks") {
  const std::vector<Result> results = together(4, {{"coarse", 800, {200, 8}}, {"fine", 4'000'000, {1e6}}});
  CHECK(results[0].ended_at > 1.85);
  CHECK(results[1].ended_at > 1.85);
  CHECK(std::max(results[0].ended_at, results[1].ended_at) < 2.1);
}

TEST_CASE("job chooser: a run that both sides suit less than another is not starved") {
  const Series greedy{"long", 5'000'000, kModexpOnCore, kModexpOnH200};
  const Series lesser{"lesser", 200'000, kModexpOnCore, {200000, 4224, 6e-5}, 1};
  CHECK(together(16, {greedy, lesser})[1].ended_at - 1 < 2.2 * alone(16, lesser));
}

TEST_CASE("job chooser: a higher priority goes first") {
  const Series low{"low", 5000, kModexpOnCore};
  Series high{"high", 5000, kModexpOnCore, {}, 0.1};
  high.priority = 1;
  CHECK(together(4, {low, high})[1].ended_at - 0.1 < alone(4, high) + 0.05);
}

TEST_CASE("job chooser: a chain of short jobs hardly waits for a long one, and hardly delays it") {
  const Series modexp{"modexp", 2'400'000, kModexpOnCore, kModexpOnH200};
  for (const double starts_at : {0.0, 1.003, 2.51}) {
    INFO("the chain starts at " << starts_at);
    Series stencil{"stencil", 16, {3300}, {}, starts_at, 40};
    stencil.is_static = true;
    const double short_seconds = alone(16, stencil);
    const std::vector<Result> results = together(16, {modexp, stencil});
    CHECK(results[1].ended_at - starts_at <= 3 * short_seconds + 0.05);
    CHECK(results[0].ended_at <= 1.05 * alone(16, modexp) + short_seconds);
  }
}

TEST_CASE("job chooser: an endless chain pays for the time that it keeps the workers idle") {
  const Series modexp{"modexp", 5000, kModexpOnCore};
  Series ticks{"ticks", 4, {1e6}, {}, 0, 30'000};
  ticks.is_static = true;
  CHECK(together(4, {modexp, ticks})[0].ended_at < 2.5 * alone(4, modexp));
}

TEST_CASE("job chooser: short chunks do not multiply a large fixed cost") {
  // One chunk in the first few is late, which makes the fixed cost look smaller or larger than it is.
  for (const double fixed_seconds : {3e-5, 0.04}) {
    for (const std::size_t late : {0U, 1U, 2U}) {
      INFO("a fixed cost of " << fixed_seconds << " s, and chunk " << late << " is late");
      ChunkPace pace;
      double now = 0;
      double work = 0;
      double longest = 0;
      for (std::size_t chunk = 0; chunk < 500; ++chunk) {
        const std::size_t items = pace.items_within(0.025, 1);
        const double seconds = fixed_seconds + 1e-6 * static_cast<double>(items) + (chunk == late ? 0.05 : 0);
        pace.measured(items, seconds, now += seconds);
        work += 1e-6 * static_cast<double>(items);
        if (chunk > 50) longest = std::max(longest, seconds);
      }
      CHECK(work > 0.85 * now);
      CHECK(longest < 1.1 * std::max(0.025, 10 * fixed_seconds));
    }
  }
}

TEST_CASE("job chooser: a run's jobs go oldest first, and a worker's other chunks are known") {
  JobChooser chooser(std::vector<Worker>(2));
  const JobChooser::Id older = chooser.add({"run", "kind", 0, {10, 10}}, 0);
  const JobChooser::Id newer = chooser.add({"run", "kind", 0, {10, 10}}, 0);
  std::vector<JobChooser::Id> asked;
  const auto refuse = [&](JobChooser::Id id) {
    asked.push_back(id);
    return std::size_t{0};
  };
  CHECK(chooser.offer(0, 0, refuse) == JobChooser::Outcome::no_work);
  chooser.set_priority(newer, 1);
  chooser.offer(0, 0, refuse);
  CHECK(asked == std::vector{older, newer, newer, older});

  CHECK(chooser.most_items(newer, 0, 0) == 10);
  chooser.offer(0, 0, [](JobChooser::Id) { return std::size_t{10}; });
  chooser.finished(newer, 0, 10, 1, 1);
  chooser.offer(0, 1, [](JobChooser::Id) { return std::size_t{20}; });
  CHECK(std::abs(chooser.busy_elsewhere(older, 0, 1.5) - 1.5) < 1e-9);
  CHECK(chooser.busy_elsewhere(newer, 0, 1.5) == 0);
  CHECK(chooser.busy_elsewhere(older, 1, 1.5) == 0);
}

TEST_CASE("dealer: chunks that are taken back are dealt again, once each") {
  struct Sevens : Partitioner {
    std::size_t next(const Worker& /*worker*/, const Progress& /*progress*/) override { return 7; }
  };
  for (const Placement placement : {Placement::home, Placement::interleaved}) {
    Sevens sevens;
    Dealer dealer(sevens, {"test", 100, {{0}, {1, "", WorkerKind::cuda}, {2, "", WorkerKind::cuda}}, placement});
    std::vector<int> visits(100);
    const auto visit = [&](std::size_t worker) {
      const Range range = dealer.take(worker, 0);
      for (std::size_t i = range.begin; i < range.end; ++i) ++visits[i];
    };
    while (dealer.remaining() != 0) {
      const Range first = dealer.take(1, 0);
      const Range second = dealer.take(1, 0);
      visit(2);
      dealer.take_back(1, first);
      if (!second.empty()) dealer.take_back(1, second);
      visit(0);
    }
    CHECK(visits == std::vector<int>(100, 1));
  }
}

}  // namespace yoke::test::choosing
