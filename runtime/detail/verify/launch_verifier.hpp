// Checks the devices' part of a program's own jobs against their CPU functions. See docs/verification.md.
#pragma once

#include <set>
#include <shared_mutex>

#include "yoke/runtime/common/sampler.hpp"
#include "yoke/runtime/detail/verify/replay.hpp"

namespace yoke::detail {

/// A runtime that verifies submits every launch through this, from any thread.
class LaunchVerifier {
 public:
  struct Submitted {
    std::shared_ptr<JobState> job;  ///< if it was checked, it has ended, and its report has the verdict
    /// Set after a wrong result. It writes the same buffers and fails, so that their readers fail too.
    std::shared_ptr<JobState> failure{};
  };

  LaunchVerifier(Runtime& runtime, Engine& engine) : runtime_(runtime), engine_(engine) {}

  /// Submits a launch. If a device may run it and it can be checked, waits for the job and checks it. Throws as
  /// Runtime::submit does.
  Submitted submit(Launch launch, std::shared_ptr<Partitioner> partitioner);

 private:
  bool can_check(const Launch& launch);
  /// Returns false if nothing can be said of the job. Throws std::runtime_error for a wrong result.
  bool check(Replay& replay, const Report& job);
  bool check_whole(Replay& replay, const Report& job);
  void check_sample(Replay& replay, const Report& job);
  std::vector<Range> pieces_of(const std::vector<Range>& ranges) const;
  std::shared_ptr<JobState> submit_failure(Launch launch, const std::string& reason);
  void warn_once(const std::string& label, const std::string& why);

  Runtime& runtime_;
  Engine& engine_;
  Sampler sampler_;
  // A checked job holds this alone, so that no other comes between the copying of its inputs and the comparison.
  std::shared_mutex order_;
  std::mutex warned_mutex_;
  std::set<std::string> warned_;  // labels
};

}  // namespace yoke::detail
