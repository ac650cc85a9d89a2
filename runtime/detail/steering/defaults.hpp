// What jobs and runs get where they choose no partitioner or workers.
#pragma once

#include <list>

#include "yoke/runtime/launch.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::detail {

/// Sets what default_partitioner() and default_workers() return. The latest that lives counts. They belong to the
/// process, since RunOptions knows no runtime, and a process has one at a time.
class ScopedDefaults {
 public:
  struct Defaults {
    PartitionerFactory partitioner;
    std::vector<std::string> workers;
  };

  explicit ScopedDefaults(Defaults defaults);
  ScopedDefaults(const ScopedDefaults&) = delete;
  ScopedDefaults& operator=(const ScopedDefaults&) = delete;
  ~ScopedDefaults();

 private:
  std::list<Defaults>::iterator entry_;
};

/// Returns true if the launch allows the worker, and has a function for it.
bool can_run_on(const Launch& launch, const Worker& worker);

/// Keeps a launch to default_workers(), unless none of those can run it.
void keep_to_default_workers(Launch& launch, const std::vector<Worker>& workers);

}  // namespace yoke::detail
