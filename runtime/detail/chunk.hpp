#pragma once

#include "yoke/runtime/detail/job.hpp"

namespace yoke::detail {

class Driver;

/// A range of a job's items as one StarPU task on one worker. It is computed when the task ends, and settled when the
/// copies that it asked for have arrived too. Its driver's thread makes it, and calls it under the engine's mutex.
class Chunk {
 public:
  Chunk(std::shared_ptr<JobState> owner, Range items, Driver& driver, double now);
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

  /// Returns the device memories that may have to send data, one bit each.
  std::uint64_t submit();

  bool settled() const { return waiting_ == 0; }

  /// Gives up the buffers, and adds this chunk's part to the job's reductions.
  void release();

  const std::shared_ptr<JobState> job;
  const Range range;
  const double submitted_at;
  bool launched = false;
  bool computed = false;
  bool reported = false;  ///< to the partitioner
  double compile_seconds = 0;
  std::optional<std::string> error;

 private:
  struct Use {
    std::shared_ptr<Storage> storage;  // the argument's, or this chunk's part of a reduction
    std::shared_ptr<Segment> segment;  // null for an empty buffer
    bool stays = true;                 // on the device, after the chunk
  };

  static starpu_codelet* codelet();
  void execute(void** interfaces) noexcept;
  std::function<void()> expect();

  Driver& driver_;
  std::vector<Use> uses_;
  std::atomic<std::size_t> waiting_ = 1;  // for the task, and for each call of expect()
};

}  // namespace yoke::detail
