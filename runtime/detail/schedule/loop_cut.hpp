// LoopCut keeps the different jobs of a program's loop, such as a solver's, to one cut of their buffers.
#pragma once

#include "yoke/runtime/detail/schedule/job.hpp"

namespace yoke::detail {

/// Each kernel of a loop has its own best cut, and if each had its way, the data between the cuts would move at every
/// job. So the kernel that takes longest chooses, at intervals that double, and the others follow. The buffers that the
/// jobs split share one LoopCut. The engine's mutex guards it.
class LoopCut {
 public:
  /// Call it when a job starts, once Batch::resident is set. If the job is to follow a cut, this puts that in its
  /// place, and sets Batch::is_cut_fixed.
  static void apply(JobState& job);
  /// Call it when a job has ended well.
  static void record(const JobState& job);

 private:
  struct Step {
    double seconds;     // that the workers were busy in its last job
    std::size_t index;  // of that job, among those recorded
  };

  /// Returns the job's loop, or null if the job can belong to none.
  static LoopCut* of(const JobState& job);
  bool is_led_by(const std::string& label) const;

  std::size_t items_ = 0;
  std::size_t jobs_ = 0;
  std::map<std::string, Step> steps_;                 // by label
  std::map<std::size_t, std::vector<Range>> pieces_;  // each device's items, by the runtime's worker index
  std::size_t choices_ = 0;                           // the times that the leading kernel has chosen the cut
  std::size_t turns_to_choice_ = 0;                   // its jobs until it may choose again
};

}  // namespace yoke::detail
