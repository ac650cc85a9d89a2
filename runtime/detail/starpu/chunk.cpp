#include "yoke/runtime/detail/starpu/chunk.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>
#include <cstdlib>

#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {

starpu_codelet* Chunk::codelet(bool assigned) {
  static starpu_codelet plain = [] {
    const auto run = [](void** interfaces, void* chunk) { static_cast<Chunk*>(chunk)->execute(interfaces); };
    starpu_codelet made{};
    made.cpu_funcs[0] = run;
    made.opencl_funcs[0] = run;
    made.cuda_funcs[0] = run;
    // The functions are asynchronous, so that StarPU copies the next chunk in and the last one out while a kernel runs.
    made.opencl_flags[0] = STARPU_OPENCL_ASYNC;
    made.cuda_flags[0] = STARPU_CUDA_ASYNC;
    made.nbuffers = STARPU_VARIABLE_NBUFFERS;
    made.name = "yoke";
    return made;
  }();
  static const auto state_on = [](const starpu_task* task, unsigned id) -> const WorkerState* {
    const auto& chunk = *static_cast<const Chunk*>(task->cl_arg);
    const auto found = std::ranges::find(chunk.candidates_, static_cast<int>(id),
                                         [](WorkerThread* each) { return each->starpu().id; });
    return found == chunk.candidates_.end() ? nullptr : &chunk.job->worker_states.at((*found)->worker().index);
  };
  static starpu_perfmodel model = [] {
    starpu_perfmodel made{};
    made.type = STARPU_PER_WORKER;
    made.worker_cost_function = [](starpu_task* task, unsigned id, unsigned /*implementation*/) {
      const auto items = static_cast<double>(static_cast<const Chunk*>(task->cl_arg)->plan_.range.size());
      return std::max(1.0, 1e6 * items * state_on(task, id)->mean->item_seconds());  // in microseconds; 0 means unknown
    };
    return made;
  }();
  static starpu_codelet modelled = [] {
    starpu_codelet made = plain;
    made.can_execute = [](unsigned id, starpu_task* task, unsigned implementation) {
      return implementation == 0 && state_on(task, id) != nullptr ? 1 : 0;
    };
    made.model = &model;
    return made;
  }();
  return assigned ? &plain : &modelled;
}

Chunk::Chunk(std::shared_ptr<JobState> owner, const ChunkPlan& plan, std::vector<WorkerThread*> threads)
    : job(std::move(owner)),
      plan_(plan),
      candidates_(std::move(threads)),
      data_(make_chunk_data(*job, plan, plan.assigned && !candidates_.front()->worker().is_device(),
                            [this] { return add_pending(); })) {}

// Returns a function that wakes the candidate workers. It may outlive the chunk and the worker threads.
std::function<void()> Chunk::notifier() const {
  std::vector<std::shared_ptr<Wakeup>> wakeups;
  wakeups.reserve(candidates_.size());
  for (const WorkerThread* each : candidates_) wakeups.push_back(each->wakeup());
  return [wakeups = std::move(wakeups)] {
    for (const auto& wakeup : wakeups) wakeup->notify();
  };
}

std::function<void()> Chunk::add_pending() {
  ++pending_;
  return [this, notify = notifier()] {
    --pending_;  // the chunk may be gone from here on
    notify();
  };
}

std::uint64_t Chunk::submit(const WorkerThreads& threads) {
  has_task_ = !plan_.assigned || candidates_.front()->worker().is_device() || !data_->is_in_place();
  if (!has_task_) return 0;
  starpu_task* task = starpu_task_create();
  task->cl = codelet(plan_.assigned);
  task->cl_arg = this;
  task->execute_on_a_specific_worker = plan_.assigned ? 1 : 0;
  task->workerid = static_cast<unsigned>(candidates_.front()->starpu().id);
  task->callback_arg = this;
  task->callback_func = [](void* data) {
    auto* chunk = static_cast<Chunk*>(data);
    chunk->task_ended_ = true;
    --chunk->pending_;
    chunk->thread()->wakeup()->notify();  // this runs on the worker's thread, which alone destroys the chunk
  };

  std::uint64_t nodes = 0;
  for (const WorkerThread* each : candidates_) {
    if (each->worker().is_device()) nodes |= std::uint64_t{1} << each->starpu().memory_node;
  }
  const WorkerThread* device = candidates_.size() == 1 && nodes != 0 ? candidates_.front() : nullptr;
  const std::uint64_t senders = data_->attach(*task, {nodes, device, notifier(), threads});
  // Submitting cannot fail, since the worker exists, and the codelet has a function for every kind.
  if (starpu_task_submit(task) != 0) std::abort();
  data_->submitted();
  return senders;
}

bool Chunk::run_in_place() {
  if (has_task_ || task_ended_) return false;
  execute(nullptr);
  task_ended_ = true;
  --pending_;
  return true;
}

// The first error decides whether the device or the codelet is to blame.
template <class Step>
void Chunk::attempt(const Step& step) {
  const std::optional<std::string> why = failure_of([&] {
    try {
      step();
    } catch (const DeviceError& failure) {
      if (Backend* device = thread()->backend(); device != nullptr && !error) {
        const bool own = failure.scope() == DeviceError::Scope::codelet;
        device->record_failure({failure.what(), own ? std::optional(job->launch.label) : std::nullopt});
        job->failed_nodes |= std::uint64_t{1} << thread()->starpu().memory_node;
        unfinished = true;
      }
      throw;
    }
  });
  if (why && !error)
    error = fmt::format("codelet '{}' failed on {}: {}", job->launch.label, thread()->worker().name, *why);
}

void Chunk::execute(void** interfaces) noexcept {
  launched_at = Clock::now();
  WorkerThread& thread = *(thread_ = WorkerThread::current());
  Backend* device = thread.backend();
  unfinished = device != nullptr && (job->failed_nodes >> thread.starpu().memory_node & 1) != 0;
  attempt([&] {
    if (job->failed || unfinished || is_overtaken_) return;
    if (device != nullptr) device->clear_error();
    const std::vector<Memory> memory = data_->open(thread, interfaces);
    if (has_task_ || job->unified != nullptr) launched_at = Clock::now();  // it may have waited there for its data
    if (device != nullptr) {
      run_on_device(*device, memory);
    } else if (plan_.claim != 0) {
      claim_on_cpu(memory);
    } else {
      job->launch.cpu(plan_.range, memory);
    }
    if (!unfinished) data_->written(interfaces);
  });
  if (device != nullptr) {
    attempt([&] { device->wipe_scratch(); });
    attempt([&] { watch(*device); });
  } else {
    end_work();
  }
  attempt([&] { data_->close(thread, interfaces); });
  if (error && job->counter && !(unfinished && inputs_intact())) job->counter->stop();
}

void Chunk::overtake() {
  is_overtaken_ = true;
  data_->detach();
}

bool Chunk::works_in_place() const {
  return std::ranges::count(job->launch.arguments, Access::read_write, &Argument::access) != 0;
}

bool Chunk::inputs_intact() const { return !launched_ || (plan_.claim == 0 && !works_in_place()); }

void Chunk::end_work() {
  computed_at = Clock::now();
  work_ended_ = true;
}

// StarPU does not see the queue of unified memory, and the worker's thread may wake too late to time a kernel.
void Chunk::watch(Backend& device) {
  const std::function<void()> ended = [this, done = add_pending()] {
    end_work();
    done();
  };
  try {
    device.when_drained(ended);
  } catch (...) {
    // Kernels that were queued may still use the buffers.
    failure_of([&] { device.seconds_of([] {}); });
    ended();
    throw;
  }
}

void Chunk::run_on_device(Backend& device, std::span<const Memory> memory) {
  device.compile_seconds = 0;
  const Launch& launch = job->launch;
  device.running_launch = &launch;
  device.sees_secrets =
      std::ranges::any_of(launch.arguments, [](const Argument& each) { return each.storage->secret(); });
  device.launched = false;
  device.awaited_load = nullptr;
  device.deferring = Backend::Deferring::never;
  if (plan_.may_take_back) {
    device.deferring = works_in_place() ? Backend::Deferring::until_launched : Backend::Deferring::always;
  }
  std::exception_ptr thrown;
  try {
    if (plan_.claim != 0) {
      launch.claiming(device, worklist_.emplace(*job->counter, plan_.claim, plan_.most_claimed), memory);
    } else {
      (device.worker().kind == WorkerKind::cuda ? launch.cuda : launch.opencl)(device, plan_.range, memory);
    }
  } catch (...) {
    thrown = std::current_exception();
  }
  launched_ = device.launched;
  compile_seconds = device.compile_seconds;
  // This does not go by what was thrown, since the codelet may have caught KernelNotReady, or thrown its own error.
  if (device.awaited_load && inputs_intact()) {
    awaited_load = device.awaited_load;
    unfinished = true;
  } else if (thrown) {
    std::rethrow_exception(thrown);
  }
}

// To the codelet, each claim is a chunk like any other.
void Chunk::claim_on_cpu(std::span<const Memory> memory) {
  const std::vector<Argument>& arguments = job->launch.arguments;
  std::vector<Memory> own(memory.begin(), memory.end());
  std::vector<std::shared_ptr<Storage>> parts;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].access == Access::reduce)
      own[i].address = parts.emplace_back(Storage::allocate(own[i].bytes, arguments[i].storage->secret()))->host();
  }
  for (Range range; !(range = job->counter->claim(plan_.claim)).empty();) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].item_bytes != 0) {
        const Range bytes = footprint_of(arguments[i], range).extent();
        own[i] = {static_cast<std::byte*>(memory[i].address) + (bytes.begin - footprint_of(arguments[i]).begin),
                  bytes.size()};
      }
      if (arguments[i].access == Access::reduce) arguments[i].reduction->start(own[i].address);
    }
    job->launch.cpu(range, own);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].access == Access::reduce) arguments[i].reduction->combine(memory[i].address, own[i].address);
    }
    claimed_.push_back(range);
    job->items_done += range.size();
  }
}

std::vector<Range> Chunk::ranges() const {
  if (plan_.claim == 0) return {plan_.range};
  return worklist_ ? worklist_->claimed() : claimed_;
}

}  // namespace yoke::detail
