#include "yoke/workloads/pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/accelerators.hpp"
#include "yoke/workloads/common/cpu_forecast.hpp"
#include "yoke/workloads/common/result_channels.hpp"
#include "yoke/workloads/common/step_sizer.hpp"

namespace yoke {

// A block, and where it is on its way. While it is being computed, the caller's thread reads only the atomic members.
struct PipelineSlot {
  std::unique_ptr<Block> block;
  std::vector<formats::SecretText> results;
  std::optional<Block::Extent> extent;  // empty past the end of the input
  std::size_t size = 0;                 // that read() was asked for
  std::exception_ptr error;
  double seconds = 0;                  // that compute() took
  std::atomic<double> share_done = 0;  // of the block's running job
  std::atomic<bool> is_computed = false;

  std::size_t work() const { return extent ? extent->work.value_or(extent->units) : 0; }
};

namespace {

// The slot that this thread is computing, which lets one progress callback serve all blocks.
thread_local PipelineSlot* current_slot = nullptr;

void compute(PipelineSlot& slot) {
  const auto start = std::chrono::steady_clock::now();
  PipelineSlot* const outer = std::exchange(current_slot, &slot);
  try {
    slot.block->compute(slot.results);
  } catch (...) {
    slot.error = std::current_exception();
  }
  current_slot = outer;
  slot.seconds = seconds_since(start);
}

// Threads that compute slots in the order given. They wait for jobs, which oneTBB's threads must not do.
class ComputeThreads {
 public:
  // The destructor sets `is_abandoned` if a slot is unfinished, which makes that slot's jobs give up.
  ComputeThreads(std::size_t most, std::atomic<bool>& is_abandoned) : most_(most), is_abandoned_(is_abandoned) {}
  ComputeThreads(const ComputeThreads&) = delete;
  ComputeThreads& operator=(const ComputeThreads&) = delete;

  ~ComputeThreads() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    is_abandoned_ = unfinished_ != 0;
    lock.unlock();
    has_work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
    is_abandoned_ = false;
  }

  void start(PipelineSlot& slot) {
    const std::scoped_lock lock(mutex_);
    if (threads_.size() < std::min(most_, unfinished_ + 1)) threads_.emplace_back([this] { serve(); });
    queue_.push_back(&slot);
    ++unfinished_;
    has_work_.notify_one();
  }

  bool wait_for(const PipelineSlot& slot, std::chrono::milliseconds limit) {
    std::unique_lock lock(mutex_);
    return has_finished_.wait_for(lock, limit, [&] { return slot.is_computed.load(); });
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      has_work_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
      if (is_closing_) return;
      PipelineSlot& slot = *queue_.front();
      queue_.pop_front();
      lock.unlock();
      compute(slot);
      lock.lock();
      slot.is_computed = true;
      --unfinished_;
      has_finished_.notify_one();
    }
  }

  std::size_t most_;
  std::atomic<bool>& is_abandoned_;
  std::mutex mutex_;
  std::condition_variable has_work_, has_finished_;
  std::deque<PipelineSlot*> queue_;
  std::size_t unfinished_ = 0;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

// A cycle is one block for each rank. Every rank reads cycle c and then delivers an earlier one, in the same order, so
// their collective calls and their messages cannot cross.
class Pipeline::State {
 public:
  State(Runtime& used, RunOptions given, Checkpoint* saved_in)
      : runtime(used),
        options(std::move(given)),
        block_options(options),
        checkpoint(saved_in),
        report(runtime.empty_report()),
        timer(runtime, report) {
    report.partitioner = options.partitioner()->name();
    block_options.ranks = {};
    block_options.progress = [this](std::size_t done, std::size_t total) { hear_of_job(done, total); };
  }

  void run(const PipelineJob& job) {
    const Ranks& ranks = options.ranks;
    in_flight_ = of_first_rank(ranks, job.in_flight);
    // One cycle more than can be computed at once is read ahead, so that a thread that ends a block finds the next.
    const std::size_t window = in_flight_ == 1 ? 1 : in_flight_ + 1;
    job_ = &job;
    slots_ = std::vector<PipelineSlot>(window * ranks.size());
    has_read_all_ = false;
    read_error_ = nullptr;
    work_done_ = job.resumed_work.value_or(units_done);
    forecast_ = CpuForecast(static_cast<std::size_t>(
        std::ranges::count_if(allowed_workers(runtime, options), std::not_fn(&Worker::is_device))));
    // The slots' blocks belong to the job, so they must not outlive this call.
    const std::unique_ptr<State, void (*)(State*)> forget(this, [](State* state) {
      state->slots_.clear();
      state->job_ = nullptr;
    });

    ResultChannels channels(ranks);
    ComputeThreads threads(in_flight_, is_abandoned_);
    StepSizer sizer(job.least_size, of_first_rank(ranks, job.most_size),
                    of_first_rank(ranks, checkpoint != nullptr ? checkpoint->step_seconds() : 0.0));
    const auto cycle_at = [&](std::size_t cycle) {
      return std::span(slots_).subspan(cycle % window * ranks.size(), ranks.size());
    };
    timer.end("read");
    for (std::size_t cycle = 0;; ++cycle) {
      const bool is_on_cpus = job.size_on_cpus != 0 && ranks.size() == 1 && accelerators_are_closed(runtime, options);
      // The first blocks are samples for the forecast, which is exact once they have all ended and no other has begun.
      const bool is_sample = is_on_cpus && cycle < window && in_flight_ > 1 && job.take_report && job.total_work;
      std::size_t size = sizer.is_adaptive() ? of_first_rank(ranks, sizer.size()) : sizer.size();
      if (is_on_cpus) size = std::min(size, divide_up(job.size_on_cpus, is_sample ? kSamplesInBlock : 1));
      read(cycle_at(cycle), size, threads);
      if (cycle + 1 < window) continue;
      if (is_sample && !has_read_all_) wait_for_samples(threads);
      const std::span<PipelineSlot> oldest = cycle_at(cycle + 1 - window);
      if (!deliver(oldest, threads, channels)) break;
      // Blocks that were read at an earlier size say nothing about this one.
      if (oldest.front().size == sizer.size()) sizer.adjust(oldest.front().seconds);
    }
    if (ranks.rank() == 0 && job.commit) job.commit();
    if (job.take_report) report.add_work(job.take_report());
    timer.end("write");
  }

  Runtime& runtime;
  RunOptions options;
  RunOptions block_options;
  Checkpoint* checkpoint;
  Report report;
  PhaseTimer timer;
  std::size_t units_done = 0;

 private:
  // A sample is this much smaller than a block on CPUs. For modexp it has 8 rows for each core, and takes about 5 ms.
  static constexpr std::size_t kSamplesInBlock = 32;

  void read(std::span<PipelineSlot> cycle, std::size_t size, ComputeThreads& threads) {
    const double start = thread_cpu_seconds();
    for (std::size_t rank = 0; rank < cycle.size(); ++rank) {
      PipelineSlot& slot = cycle[rank];
      const bool is_mine = rank == options.ranks.rank();
      slot.extent.reset();
      slot.size = size;
      slot.share_done = 0;
      slot.is_computed = false;
      slot.error = read_error_;
      if (has_read_all_) continue;
      try {
        if (!slot.block) slot.block = job_->make_block();
        slot.results.resize(job_->results);
        slot.extent = slot.block->read(size, is_mine);
      } catch (...) {
        slot.error = read_error_ = std::current_exception();
      }
      has_read_all_ = !slot.extent;
      if (is_mine) forecast_.add_begun(slot.work());
      if (slot.extent && is_mine && in_flight_ > 1) threads.start(slot);
    }
    report.result["read_cpu_seconds"] += thread_cpu_seconds() - start;
    timer.end("read");
  }

  // Returns false at the end of the input.
  bool deliver(std::span<PipelineSlot> cycle, ComputeThreads& threads, ResultChannels& channels) {
    const std::size_t own_rank = options.ranks.rank();
    for (std::size_t rank = 0; rank < cycle.size(); ++rank) {
      PipelineSlot& slot = cycle[rank];
      if (slot.extent && rank == own_rank) finish_computing(slot, threads);
      // Only rank 0 knows whether all earlier blocks were good, so the others throw in their own turns.
      if (slot.error && own_rank != 0 && rank != own_rank) continue;
      if (slot.error && own_rank != 0) channels.send_failure();
      if (slot.error) std::rethrow_exception(slot.error);
      if (!slot.extent) return false;
      const std::size_t units = slot.extent->units;

      std::vector<std::string_view> results;
      if (rank == own_rank) std::ranges::transform(slot.results, std::back_inserter(results), formats::view);
      if (rank == own_rank && own_rank != 0) channels.send(results);
      if (rank != own_rank && own_rank == 0) results = channels.receive(rank, job_->results);
      const double start = thread_cpu_seconds();
      const bool can_resume = own_rank == 0 && slot.block->write(results);
      report.result["write_cpu_seconds"] += thread_cpu_seconds() - start;

      units_done += units;
      work_done_ += slot.work();
      slot.share_done = 0;
      slot.extent.reset();
      report.items += rank == own_rank ? units : 0;
      if (can_resume && checkpoint != nullptr) checkpoint->mark(units_done, job_->state);
      hear_of_ended_jobs();
      tell_progress();
      timer.end("write");
    }
    return true;
  }

  void finish_computing(PipelineSlot& slot, ComputeThreads& threads) {
    if (in_flight_ == 1) compute(slot);
    while (in_flight_ > 1 && !threads.wait_for(slot, std::chrono::milliseconds(100))) {
      options.ranks.check();
      tell_progress();
    }
    timer.end("host");
  }

  void wait_for_samples(ComputeThreads& threads) {
    for (PipelineSlot& slot : slots_) {
      finish_computing(slot, threads);
      if (slot.error) return;
      hear_of_ended_jobs();
    }
  }

  void hear_of_ended_jobs() {
    if (!job_->take_report) return;
    const Report jobs = job_->take_report();
    report.add_work(jobs);
    if (!job_->total_work || !accelerators_are_closed(runtime, options)) return;
    forecast_.add_ended(jobs);
    // The runtime forecasts the jobs that are running by itself.
    std::size_t begun = work_done_;
    for (const PipelineSlot& slot : slots_) begun += slot.work();
    const std::size_t to_come = std::max(job_->total_work(), begun) - begun;
    if (const std::optional<double> seconds = forecast_.seconds_for(to_come / options.ranks.size()))
      runtime.expect_work(*seconds);
  }

  void hear_of_job(std::size_t done, std::size_t total) {
    if (is_abandoned_) throw std::runtime_error("the pipeline has stopped");
    if (current_slot != nullptr && total != 0)
      current_slot->share_done = static_cast<double>(done) / static_cast<double>(total);
    if (std::this_thread::get_id() == caller_) tell_progress();
  }

  // A block may take several jobs, each of which goes through its share again, so the count is kept from falling.
  void tell_progress() {
    if (!options.progress) return;
    std::size_t done = work_done_;
    for (const PipelineSlot& slot : slots_)
      done += static_cast<std::size_t>(slot.share_done * static_cast<double>(slot.work()));
    work_told_ = std::max(work_told_, done);
    const std::size_t total = job_ != nullptr && job_->total_work ? job_->total_work() : 0;
    options.progress(work_told_, total == 0 ? 0 : std::max(total, work_told_));
  }

  const std::thread::id caller_ = std::this_thread::get_id();
  const PipelineJob* job_ = nullptr;
  std::size_t in_flight_ = 1;
  std::vector<PipelineSlot> slots_;
  std::atomic<bool> is_abandoned_ = false;
  bool has_read_all_ = false;
  std::exception_ptr read_error_;  // stands for every block from the one that could not be read
  std::size_t work_done_ = 0, work_told_ = 0;
  CpuForecast forecast_{1};
};

Pipeline::Pipeline(Runtime& runtime, RunOptions options, Checkpoint* checkpoint)
    : state_(std::make_unique<State>(runtime, std::move(options), checkpoint)) {}

Pipeline::~Pipeline() = default;

const RunOptions& Pipeline::block_options() const { return state_->block_options; }

const Ranks& Pipeline::ranks() const { return state_->options.ranks; }

std::size_t Pipeline::cores() const { return state_->runtime.host_threads(); }

Pipeline::Resumed Pipeline::resume() {
  Resumed resumed;
  if (state_->checkpoint != nullptr) {
    if (const auto saved = state_->checkpoint->resume()) resumed = {saved->progress().done, saved->state()};
  }
  state_->units_done = resumed.units = of_first_rank(ranks(), resumed.units);
  if (ranks().size() > 1) resumed.state = ranks().gather_all(std::move(resumed.state)).front();
  return resumed;
}

void Pipeline::run(const PipelineJob& job) {
  if (!job.make_block || job.most_size == 0 || job.in_flight == 0 || job.in_flight > 1024)
    throw std::invalid_argument(
        "a pipeline needs make_block, a most_size of 1 or more, and 1 to 1024 blocks in flight");
  state_->run(job);
}

void Pipeline::end_phase(const std::string& phase) { state_->timer.end(phase); }

Report& Pipeline::report() { return state_->report; }

}  // namespace yoke
