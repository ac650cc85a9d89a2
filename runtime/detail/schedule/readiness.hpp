// Knows which devices a job should go on without, since they are closed, compiling, or stuck in an old chunk.
#pragma once

#include <algorithm>
#include <vector>

#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {

/// A `worker` is an index into the runtime's workers. Every call is made under the engine's mutex.
class Readiness {
 public:
  explicit Readiness(const std::vector<std::unique_ptr<WorkerThread>>& threads) : threads_(threads) {}

  /// Records that the device is loading a kernel of this job's label.
  void add_load(std::size_t worker, const JobState& job, LoadEnded ended) {
    std::erase_if(loads_, [](const KernelLoad& each) { return each.ended->load(); });
    loads_.push_back({worker, job.batch.label, std::move(ended)});
  }

  /// Returns true if the job's partitioner allows that, and some other worker is ready to finish the job.
  bool can_do_without(std::size_t worker, const JobState& job) const {
    return job.is_flexible && std::ranges::any_of(job.worker_states, [&](const auto& entry) {
             const auto& [other, state] = entry;
             return other != worker && !state.exclusion_reason && threads_[other]->is_open() && !is_held_up(other, job);
           });
  }

  /// Returns Load::is_preparing.
  bool is_preparing(std::size_t worker, const JobState& job) const {
    return !threads_[worker]->is_open() || (is_held_up(worker, job) && can_do_without(worker, job));
  }

 private:
  struct KernelLoad {
    std::size_t worker;
    std::string label;
    LoadEnded ended;
  };

  bool is_held_up(std::size_t worker, const JobState& job) const {
    return is_loading(worker, job) || std::ranges::any_of(threads_[worker]->chunks, &Chunk::is_overtaken);
  }

  // PoCL compiles on the threads that run its kernels, so there a load holds up every label.
  bool is_loading(std::size_t worker, const JobState& job) const {
    return std::ranges::any_of(loads_, [&](const KernelLoad& each) {
      return each.worker == worker && !*each.ended &&
             (each.label == job.batch.label || threads_[worker]->worker().is_host_cpu);
    });
  }

  const std::vector<std::unique_ptr<WorkerThread>>& threads_;
  std::vector<KernelLoad> loads_;
};

}  // namespace yoke::detail
