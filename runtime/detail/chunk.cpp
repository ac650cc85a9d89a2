#include "yoke/runtime/detail/chunk.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "yoke/runtime/detail/driver.hpp"

namespace yoke::detail {
namespace {

std::shared_ptr<Storage> identity_of(const Argument& reduction) {
  std::shared_ptr<Storage> storage = Storage::allocate(reduction.storage->bytes());
  reduction.fill_identity(storage->host(), storage->bytes());
  return storage;
}

// StarPU frees a task's arrays with free().
template <class T>
T* allocate_array(std::size_t count) {
  return static_cast<T*>(std::calloc(count + 1, sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace

starpu_codelet* Chunk::codelet() {
  static starpu_codelet shared = [] {
    const auto run = [](void** interfaces, void* chunk) { static_cast<Chunk*>(chunk)->execute(interfaces); };
    starpu_codelet made{};
    made.cpu_funcs[0] = run;
    made.opencl_funcs[0] = run;
    made.cuda_funcs[0] = run;
    // Asynchronous, so that StarPU copies the next chunk in and the last one out while a kernel runs.
    made.opencl_flags[0] = STARPU_OPENCL_ASYNC;
    made.cuda_flags[0] = STARPU_CUDA_ASYNC;
    made.nbuffers = STARPU_VARIABLE_NBUFFERS;
    made.name = "yoke";
    return made;
  }();
  return &shared;
}

Chunk::Chunk(std::shared_ptr<JobState> owner, Range items, Driver& driver, double now)
    : job(std::move(owner)), range(items), submitted_at(now), driver_(driver) {
  for (const Argument& argument : job->launch.arguments) {
    uses_.push_back({argument.access == Access::reduce ? identity_of(argument) : argument.storage, nullptr});
  }
}

std::function<void()> Chunk::expect() {
  ++waiting_;
  return [this, wakeup = driver_.wakeup()] {
    --waiting_;  // the chunk may be gone from here on
    wakeup->ring();
  };
}

std::uint64_t Chunk::submit() {
  const unsigned node = driver_.starpu().memory_node;
  starpu_task* task = starpu_task_create();
  task->cl = codelet();
  task->cl_arg = this;
  task->execute_on_a_specific_worker = 1;
  task->workerid = static_cast<unsigned>(driver_.starpu().id);
  task->callback_arg = this;
  task->callback_func = [](void* data) {
    auto* chunk = static_cast<Chunk*>(data);
    chunk->computed = true;
    --chunk->waiting_;
    chunk->driver_.wakeup()->ring();  // this runs on the driver's thread, which alone destroys the chunk
  };
  task->dyn_handles = allocate_array<starpu_data_handle_t>(uses_.size());
  task->dyn_modes = allocate_array<starpu_data_access_mode>(uses_.size());

  std::uint64_t senders = 0;
  std::vector<starpu_data_handle_t> returning;
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    const Argument& argument = job->launch.arguments[i];
    Use& use = uses_[i];
    const bool sliced = argument.item_bytes != 0;
    const Range bytes = sliced ? Range{range.begin * argument.item_bytes, range.end * argument.item_bytes}
                               : Range{0, use.storage->bytes()};
    if (bytes.empty()) continue;
    use.segment = use.storage->acquire(bytes, node, argument.access != Access::read, senders,
                                       [wakeup = driver_.wakeup()] { wakeup->ring(); });
    task->dyn_handles[task->nbuffers] = use.segment->handle;
    task->dyn_modes[task->nbuffers++] = starpu_mode(argument.access);

    const bool reduces = argument.access == Access::reduce;
    use.stays = use.segment->device_nodes != 0 && !reduces && !use.storage->crowded();
    if (node != STARPU_MAIN_RAM && (argument.copy_back || !use.stays)) returning.push_back(use.segment->handle);
    if (reduces && job->totals.try_emplace(i).second) {
      // The first chunk fetches what the buffer holds, which the totals join when the job ends.
      argument.storage->bring_home(STARPU_RW, expect());
      senders = ~std::uint64_t{0};
    }
  }
  // Cannot fail: the worker exists, and the codelet has a function for every kind.
  if (starpu_task_submit(task) != 0) std::abort();
  if (!returning.empty()) gather_on_host(std::move(returning), STARPU_R, expect());
  return senders;
}

void Chunk::execute(void** interfaces) noexcept {
  launched = true;
  Backend* device = driver_.backend();
  const auto attempt = [&](const auto& step) {
    const auto fail = [&](std::string_view why) {
      error =
          error.value_or(fmt::format("codelet '{}' failed on {}: {}", job->launch.label, driver_.worker().name, why));
    };
    try {
      step();
    } catch (const std::exception& failure) {
      fail(failure.what());
    } catch (...) {
      fail("it threw something that is not a std::exception");
    }
  };
  attempt([&] {
    std::vector<Memory> memory;
    memory.reserve(uses_.size());
    for (const Use& use : uses_) memory.push_back(use.segment ? slice_memory(*interfaces++) : Memory{});
    if (device == nullptr) return job->launch.cpu(range, memory);
    device->clear_error();
    device->compile_seconds = 0;
    (driver_.worker().kind == WorkerKind::cuda ? job->launch.cuda : job->launch.opencl)(*device, range, memory);
    compile_seconds = device->compile_seconds;
  });
  if (device != nullptr) attempt([&] { device->when_drained([wakeup = driver_.wakeup()] { wakeup->ring(); }); });
}

void Chunk::release() {
  for (const Use& use : uses_) {
    if (use.segment) use.storage->release(*use.segment, !use.stays);
  }
  for (std::size_t i = 0; i < uses_.size() && !job->error; ++i) {
    const Argument& argument = job->launch.arguments[i];
    Storage& part = *uses_[i].storage;
    if (argument.access != Access::reduce || part.bytes() == 0) continue;
    const unsigned node = driver_.starpu().memory_node;
    argument.storage->traffic.in[node] += part.traffic.in[node];
    argument.storage->traffic.out[node] += part.traffic.out[node];
    std::shared_ptr<Storage>& total = job->totals[i];
    if (total) {
      argument.combine(total->host(), part.host(), part.bytes());
    } else {
      total = uses_[i].storage;
    }
  }
}

}  // namespace yoke::detail
