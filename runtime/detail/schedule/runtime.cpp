#include "yoke/runtime/runtime.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <cerrno>

#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/common/report_files.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/schedule/engine.hpp"
#include "yoke/runtime/detail/steering/defaults.hpp"
#include "yoke/runtime/detail/steering/job_tally.hpp"
#include "yoke/runtime/detail/verify/launch_verifier.hpp"
#include "yoke/runtime/detail/warning.hpp"
#include "yoke/runtime/plugins.hpp"

namespace yoke {
namespace {

// Host threads use OpenSSL and live until the process ends. Its clean-up at exit requires that they have all stopped,
// so it is turned off, which only works before OpenSSL's first use.
[[maybe_unused]] const int openssl_started = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

// Runs a step that checks an option. If the option's value is its variable's, the error names the variable.
template <class Step>
void check_option(const char* variable, const std::string& value, const Step& step) {
  try {
    step();
  } catch (const std::invalid_argument& error) {
    if (value.empty() || value != detail::environment(variable)) throw;
    throw std::invalid_argument(fmt::format("{}: {}", variable, error.what()));
  }
}

}  // namespace

Report Job::wait() const {
  engine_->wait(*state_, std::nullopt);
  if (const auto& error = state_->error) throw std::runtime_error(*error);
  Report report = state_->report;
  if (hides_timeline_) report.timeline.clear();
  return report;
}

bool Job::wait_for(std::chrono::milliseconds limit) const { return engine_->wait(*state_, limit); }

std::size_t Job::items_done() const { return state_->items_done; }

void Job::cancel() const { engine_->cancel(state_); }

struct Runtime::State {
  using Tallies = std::vector<std::shared_ptr<detail::JobTally>>;

  /// Adds the jobs that are submitted while it lives to a tally.
  class Counting {
   public:
    Counting(Runtime& runtime, bool keeps_timeline)
        : state_(*runtime.state_),
          tally_(std::make_shared<detail::JobTally>(*runtime.engine_, runtime.empty_report(), keeps_timeline)) {
      const std::scoped_lock lock(state_.mutex);
      state_.tallies.push_back(tally_);
      state_.has_tallies = true;
    }
    Counting(const Counting&) = delete;
    Counting& operator=(const Counting&) = delete;
    ~Counting() {
      if (detail::is_forked_child()) return;
      const std::scoped_lock lock(state_.mutex);
      std::erase(state_.tallies, tally_);
      state_.has_tallies = !state_.tallies.empty();
    }

    detail::JobTally& tally() const { return *tally_; }

   private:
    State& state_;
    std::shared_ptr<detail::JobTally> tally_;
  };

  Tallies current_tallies() {
    if (!has_tallies) return {};
    detail::require_original_process();
    const std::scoped_lock lock(mutex);
    return tallies;
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::unique_ptr<tbb::task_arena> all_threads;
  std::unique_ptr<tbb::task_arena> threads_beside_gpus;  // an arena starts at its first use
  std::optional<detail::ScopedDefaults> defaults;
  std::optional<detail::LaunchVerifier> verifier;
  std::mutex mutex;  // guards the tallies
  Tallies tallies;
  std::atomic<bool> has_tallies = false;
  std::unique_ptr<ReportFiles> files;
  std::optional<Counting> all_jobs;  // set if there is a file to write
};

Runtime::Runtime(const RuntimeOptions& options) : state_(std::make_unique<State>()) {
  for (const std::string& path : options.plugins) check_option("YOKE_PLUGIN", path, [&] { load_plugins({path}); });
  check_option("YOKE_PARTITIONER", options.partitioner, [&] { make_partitioner(options.partitioner); });
  if (!options.report.empty() || !options.trace.empty()) {
    const std::string report = path_for_this_task(options.report);
    const std::string trace = path_for_this_task(options.trace);
    try {
      state_->files = std::make_unique<ReportFiles>(report, trace);
    } catch (const std::invalid_argument& error) {
      const bool is_report = !report.empty() && std::string_view(error.what()).starts_with(report + ':');
      check_option(is_report ? "YOKE_REPORT" : "YOKE_TRACE", is_report ? options.report : options.trace, [] { throw; });
    }
  }

  engine_ = detail::Engine::start(options);
  state_->all_threads = std::make_unique<tbb::task_arena>(static_cast<int>(engine_->host_threads()));
  state_->threads_beside_gpus =
      std::make_unique<tbb::task_arena>(static_cast<int>(engine_->host_threads_beside_gpus()));
  if (options.partitioner != "adaptive") {
    const auto make = [name = options.partitioner] { return std::shared_ptr(make_partitioner(name)); };
    state_->defaults.emplace(detail::ScopedDefaults::Defaults{make, {}});
  }
  if (options.verify != Verify::none) state_->verifier.emplace(*this, *engine_);
  if (state_->files) state_->all_jobs.emplace(*this, state_->files->has_trace());
}

Runtime::~Runtime() {
  engine_->wait_for_all();
  if (!state_->all_jobs) return;
  // The files are the parent's, and destroying them would remove its temporary ones.
  if (detail::is_forked_child()) {
    [[maybe_unused]] static const ReportFiles* const kept = state_->files.release();
    return;
  }
  const std::optional<std::string> error = failure_of([&] {
    Report total = state_->all_jobs->tally().finish();
    total.workload = program_invocation_short_name;
    if (total.partitioner.empty()) total.partitioner = options().partitioner;
    total.phases["other"] = seconds_since(state_->start) - total.seconds;
    total.seconds += total.phases["other"];
    state_->files->write(total);
    if (!total.result.contains("untraced_chunks")) return;
    detail::give_warning(options(), fmt::format("the trace has only the first {} chunks", kMostTracedChunks));
  });
  if (error) detail::give_warning(options(), *error);
}

const std::vector<Worker>& Runtime::workers() const { return engine_->workers(); }

const Machine& Runtime::machine() const { return engine_->machine(); }

const RuntimeOptions& Runtime::options() const { return engine_->options(); }

std::size_t Runtime::host_threads() const { return engine_->host_threads(); }

bool Runtime::is_open(const Worker& worker) const { return engine_->is_open(worker); }

void Runtime::expect_work(double seconds) { engine_->expect_work(seconds); }

void Runtime::wait_for_devices() { engine_->wait_for_devices(); }

Job Runtime::submit(Launch launch, std::shared_ptr<Partitioner> partitioner) {
  return start_job(std::move(launch), std::move(partitioner), true);
}

Job Runtime::start_job(Launch launch, std::shared_ptr<Partitioner> partitioner, bool may_verify) {
  detail::keep_to_default_workers(launch, workers());
  const State::Tallies tallies = state_->current_tallies();
  const bool hides_timeline = !launch.timeline && !options().timeline;
  for (const auto& tally : tallies) launch.timeline = launch.timeline || tally->keeps_timeline();
  const Origin origin = launch.origin;
  detail::LaunchVerifier::Submitted made =
      state_->verifier && may_verify
          ? state_->verifier->submit(std::move(launch), std::move(partitioner))
          : detail::LaunchVerifier::Submitted{engine_->submit(std::move(launch), std::move(partitioner))};
  for (const auto& tally : tallies) tally->add(made.job, origin);
  return {engine_, std::move(made.failure ? made.failure : made.job), hides_timeline};
}

Report Runtime::measure(const RunOptions& options, const std::function<void()>& work) {
  busy_seconds();  // this refuses a codelet, which would wait for its own job
  engine_->wait_for_all();
  const detail::ScopedDefaults defaults({options.partitioner, options.workers});
  const State::Counting counting(*this, options.timeline || engine_->options().timeline);
  work();
  Report total = counting.tally().finish();
  if (const std::optional<std::string>& error = counting.tally().error()) throw std::runtime_error(*error);
  return total;
}

void Runtime::parallel_for(std::size_t items, const std::function<void(Range)>& body) {
  detail::require_original_process();
  (engine_->has_open_gpu() ? state_->threads_beside_gpus : state_->all_threads)->execute([&] {
    // A thread that waits in a nested loop must not start more of an outer one, as it may hold the verifier's lock.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(tbb::blocked_range<std::size_t>(0, items),
                        [&](const tbb::blocked_range<std::size_t>& part) { body({part.begin(), part.end()}); });
    });
  });
}

double Runtime::busy_seconds() const { return engine_->busy_seconds(); }

Report Runtime::empty_report() const { return detail::report_for(workers(), options()); }

}  // namespace yoke
