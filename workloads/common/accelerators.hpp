// What a job that sizes its own batches needs to know of the accelerators among its workers.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "yoke/runtime/runtime.hpp"

namespace yoke {

/// Returns the workers that RunOptions::workers names, or all if it names none.
inline std::vector<const Worker*> allowed_workers(const Runtime& runtime, const RunOptions& options) {
  std::vector<const Worker*> allowed;
  for (const Worker& worker : runtime.workers()) {
    if (options.workers.empty() || std::ranges::count(options.workers, worker.name) != 0) allowed.push_back(&worker);
  }
  return allowed;
}

/// Returns true while a run has accelerators, none of them is open, and other workers compute meanwhile.
inline bool accelerators_are_closed(const Runtime& runtime, const RunOptions& options) {
  const std::vector<const Worker*> allowed = allowed_workers(runtime, options);
  const auto is_open = [&](const Worker* worker) { return worker->is_accelerator() && runtime.is_open(*worker); };
  return std::ranges::any_of(allowed, &Worker::is_accelerator) &&
         !std::ranges::all_of(allowed, &Worker::is_accelerator) && std::ranges::none_of(allowed, is_open);
}

/// The items that fill a run's workers once. A wave that is partly empty takes an accelerator as long as a full one, so
/// a batch should be whole waves of the accelerators alone: the few items more that would fill the cores as well cost
/// another wave whenever the cores do not take them.
struct Waves {
  /// `min_chunk(worker)` is the items that fill one worker. Accelerators count whether they are open or not.
  template <class MinChunk>
  Waves(const Runtime& runtime, const RunOptions& options, const MinChunk& min_chunk) {
    for (const Worker* worker : allowed_workers(runtime, options))
      (worker->is_accelerator() ? of_accelerators : of_cores) += min_chunk(*worker);
  }

  /// Returns the accelerators' wave, or if there are none, the other workers'. It is 1 or more.
  std::size_t size() const { return std::max<std::size_t>(1, of_accelerators != 0 ? of_accelerators : of_cores); }
  /// Rounds up to whole waves of the accelerators, if there are any.
  std::size_t whole(std::size_t items) const { return round_up(items, std::max<std::size_t>(1, of_accelerators)); }

  std::size_t of_accelerators = 0;
  std::size_t of_cores = 0;  ///< of the CPU workers, and of devices that run on the same cores
};

}  // namespace yoke
