// Remembers the program's own kernels that did not compile, so that each failure reaches the user.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

namespace yoke::detail {

/// A kernel may fail in the background, after the CPUs have finished its job. There is one record for the process,
/// which has one runtime at a time, since a compiler may outlast its device. A `worker` is an index into the runtime's
/// workers. Any thread may call it.
class CompileErrors {
 public:
  static CompileErrors& of_process();

  /// Notes that a kernel is being compiled in the background, so that finish() waits for it.
  void expect() { is_expecting_ = true; }

  /// Records a failure. It `is_reported` if it is about to fail a job.
  void add(std::size_t worker, const std::string& label, const std::string& message, bool is_reported);

  /// Records that the device has a working kernel for this label, as when the user has corrected the source.
  void note_success(std::size_t worker, const std::string& label);

  /// Returns the devices on which the last kernel of this label failed.
  std::vector<std::size_t> failing_workers(const std::string& label) const;

  /// Waits for the compilers, forgets everything, and returns the messages that no job has reported.
  std::vector<std::string> finish();

 private:
  struct Entry {
    std::size_t worker;
    std::string label;
    std::string message;
    bool is_reported = false;
    bool is_current = true;  // no kernel of the label has worked on the device since
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<bool> has_entries_ = false;  // keeps the mutex out of every launch
  std::atomic<bool> is_expecting_ = false;
};

}  // namespace yoke::detail
