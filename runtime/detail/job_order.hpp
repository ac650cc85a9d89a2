#pragma once

#include <unordered_map>

#include "yoke/runtime/detail/job.hpp"

namespace yoke::detail {

/// Makes jobs that conflict run in the order of their submission. StarPU orders tasks that way, but a job's tasks do
/// not exist until its partitioner has dealt them.
class JobOrder {
 public:
  /// Makes the job a dependent of those it must follow.
  void add(const std::shared_ptr<JobState>& job) {
    for_each_use(*job, [&](const void* resource, bool writes) {
      Users& users = users_[resource];
      const auto follow = [&](JobState* earlier) {
        if (earlier == nullptr) return;
        earlier->dependents.push_back(job);
        ++job->blockers;
      };
      follow(users.writer);
      if (!writes) return users.readers.push_back(job.get());
      for (JobState* reader : users.readers) follow(reader);
      users = {job.get(), {}};
    });
  }

  /// Forgets a job that has ended.
  void remove(const JobState& job) {
    for_each_use(job, [&](const void* resource, bool /*writes*/) {
      Users& users = users_[resource];
      if (users.writer == &job) users.writer = nullptr;
      std::erase(users.readers, &job);
      if (users.writer == nullptr && users.readers.empty()) users_.erase(resource);
    });
  }

 private:
  struct Users {
    JobState* writer = nullptr;
    std::vector<JobState*> readers;  // since that writer
  };

  static void for_each_use(const JobState& job, const std::function<void(const void*, bool)>& visit) {
    for (const Argument& argument : job.launch.arguments)
      visit(argument.storage.get(), argument.access != Access::read);
    if (job.partitioner) visit(job.partitioner.get(), true);
  }

  std::unordered_map<const void*, Users> users_;
};

}  // namespace yoke::detail
