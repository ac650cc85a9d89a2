// Orders jobs by the bytes that they read and write, and by their partitioners.
#pragma once

#include <limits>
#include <unordered_map>

#include "yoke/runtime/detail/schedule/job.hpp"

namespace yoke::detail {

/// Makes jobs that conflict run in the order of their submission. StarPU orders tasks that way, but a job's tasks do
/// not exist until its partitioner has dealt them.
class JobDependencies {
 public:
  /// Makes the job a dependent of those it must follow.
  void add(const std::shared_ptr<JobState>& job) {
    for_each_use(*job, [&](const void* resource, const Use& use) {
      std::vector<Use>& uses = uses_[resource];
      for (const Use& earlier : uses) {
        if (!(use.writes || earlier.writes) || !earlier.bytes.overlaps(use.bytes) || earlier.job == job.get()) continue;
        earlier.job->dependents.push_back(job);
        job->predecessors.push_back(earlier.job->weak_from_this());
        ++job->blockers;
      }
      // A use that this one overwrites can be forgotten, since any later job that conflicts with it must follow this
      // job.
      std::erase_if(uses, [&](const Use& earlier) { return use.writes && use.bytes.covers(earlier.bytes); });
      uses.push_back(use);
    });
  }

  /// Forgets a job that has ended.
  void remove(JobState& job) {
    for_each_use(job, [&](const void* resource, const Use& /*use*/) {
      std::vector<Use>& uses = uses_[resource];
      std::erase_if(uses, [&](const Use& use) { return use.job == &job; });
      if (uses.empty()) uses_.erase(resource);
    });
  }

 private:
  struct Use {
    JobState* job;
    Footprint bytes;
    bool writes;
  };

  static void for_each_use(JobState& job, const std::function<void(const void*, const Use&)>& visit) {
    const Footprint all = Range{0, std::numeric_limits<std::size_t>::max()};
    for (const Argument& argument : job.launch.arguments) {
      visit(argument.storage.get(),
            {&job, argument.tiling || argument.box ? footprint_of(argument) : all, argument.access != Access::read});
    }
    if (job.partitioner) visit(job.partitioner.get(), {&job, all, true});
  }

  std::unordered_map<const void*, std::vector<Use>> uses_;
};

}  // namespace yoke::detail
