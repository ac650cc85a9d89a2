// Orders jobs by the bytes that they read and write, and by their partitioners.
#pragma once

#include <map>
#include <unordered_map>

#include "yoke/runtime/detail/memory/footprint.hpp"

namespace yoke {
class Partitioner;
}

namespace yoke::detail {

struct JobState;

/// Makes jobs that conflict run in the order of their submission. StarPU orders tasks that way, but a job's tasks do
/// not exist until its partitioner has dealt them.
///
/// Each distinct footprint in a buffer is a region, which knows its last writer, its readers since, and the regions
/// that it overlaps. So a job costs time for those regions and for the jobs that it must follow, and for no other job.
class JobDependencies {
  struct Region;
  struct BufferRegions;

 public:
  /// One job's use of one region. The job keeps these from add() to remove().
  struct Use {
    JobState* job;
    BufferRegions* buffer;
    Region* region;
    bool is_listed = false;  ///< it is among the region's readers
    Use* older = nullptr;    ///< the neighbours in that list
    Use* newer = nullptr;
  };

  /// Numbers the job, and makes it a dependent of those it must follow.
  void add(const std::shared_ptr<JobState>& job);
  /// Forgets a job that has ended.
  void remove(JobState& job);
  /// Call this before a removed job can be destroyed. It does nothing to any other. It is apart so that it can be left
  /// to the threads that submit, in whose cache these records then stay.
  void forget_partitioner(const JobState& job);

  /// Returns the number of jobs that were added and not removed.
  std::size_t outstanding() const { return outstanding_; }

 private:
  // An unused region is kept for the next job on its tile, until a buffer has this many or twice those in use.
  static constexpr std::size_t kLeastRegionsSwept = 4096;

  struct Region {
    Footprint bytes;
    std::vector<Region*> overlapped{};  // itself too, unless it is empty
    JobState* writer = nullptr;         // the last, until it ends
    std::uint64_t written_by = 0;       // the last writer's number, even once it has ended
    Use* newest_reader = nullptr;
    std::size_t uses = 0;
  };

  struct BufferRegions {
    /// By the bit width of their extent's length, and then by their first byte. The first bounds how far before a
    /// footprint a region can begin and still reach it.
    std::map<int, std::multimap<std::size_t, Region>> by_length;
    std::size_t regions = 0;
    std::size_t swept_at = kLeastRegionsSwept;
    std::size_t uses = 0;

    Region& region_for(const Footprint& bytes);
    void sweep();
  };

  static void follow(const std::shared_ptr<JobState>& job, JobState* earlier);
  static void add_use(const std::shared_ptr<JobState>& job, Use& use, bool writes);

  std::unordered_map<const Storage*, BufferRegions> buffers_;
  std::unordered_map<const Partitioner*, JobState*> last_jobs_;
  std::uint64_t last_number_ = 0;
  std::size_t outstanding_ = 0;
};

}  // namespace yoke::detail
