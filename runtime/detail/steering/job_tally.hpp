// JobTally adds up the reports of jobs that nobody may ever wait for.
#pragma once

#include <deque>
#include <mutex>

#include "yoke/runtime/detail/schedule/engine.hpp"

namespace yoke::detail {

/// Any thread may call it. It collects the jobs that have ended as new ones are added, so the workers do nothing for
/// it, and it holds few more jobs than are unfinished.
class JobTally {
 public:
  /// `empty` is a report of no work. The total's timeline has the first kMostTracedChunks chunks, or none.
  JobTally(Engine& engine, Report empty, bool keeps_timeline);

  bool keeps_timeline() const { return keeps_timeline_; }
  void add(std::shared_ptr<JobState> job, Origin origin);

  /// Waits for the jobs, and returns their total. Its time and its phase "compute" are the wall time in which a job was
  /// running. Call it once.
  Report finish();
  /// After finish(), returns the error of a job that failed, if one did.
  const std::optional<std::string>& error() const { return error_; }

 private:
  bool count_if_ended(const JobState& job);
  void count(const JobState& job);

  Engine& engine_;
  bool keeps_timeline_;
  double busy_before_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<JobState>> pending_;
  std::size_t next_search_at_ = 0;  // the number of pending jobs at which all of them are looked at
  std::vector<std::string> partitioners_;
  Report total_;
  std::optional<std::string> error_;
};

}  // namespace yoke::detail
