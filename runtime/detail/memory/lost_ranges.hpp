// Remembers the parts of a buffer whose only current copy was on a device that failed.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "yoke/partitioners/range.hpp"

namespace yoke::detail {

/// The bytes of one buffer that a device could not copy to the host. StarPU takes the host's stale copy of them for
/// current. Any thread may call it, and it takes no lock while nothing is lost.
class LostRanges {
 public:
  void add(Range bytes, const std::string& cause);

  /// Forgets the loss of bytes that are about to be overwritten.
  void forget(Range bytes);

  bool empty() const { return !any_; }

  /// Returns why some of these bytes are lost, or nothing if none is.
  std::optional<std::string> cause(Range bytes) const;

 private:
  struct Loss {
    Range bytes;
    std::string cause;
  };

  mutable std::mutex mutex_;
  std::vector<Loss> losses_;
  std::atomic<bool> any_ = false;
};

}  // namespace yoke::detail
