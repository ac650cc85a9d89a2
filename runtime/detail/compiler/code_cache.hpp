// The part of the cache that holds machine code for the host, and so trusts only what this user alone can write.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "yoke/runtime/detail/compiler/descriptor.hpp"

namespace yoke::detail {

/// Returns the code under `key` from the first cache that has it, even one that cannot be written. An entry reads as
/// absent if it is damaged, or if it or its folder belongs to another user or can be written by one.
std::optional<std::string> find_host_code(const std::string& key);

/// One process's turn to make an entry. Others that want the same entry wait meanwhile, where the file system has
/// locks.
class HostCodeWriter {
 public:
  /// Waits for the turn, for 30 s at most, and calls `poll` meanwhile. Throws what `poll` throws.
  HostCodeWriter(std::string key, const std::function<void()>& poll);
  HostCodeWriter(const HostCodeWriter&) = delete;
  HostCodeWriter& operator=(const HostCodeWriter&) = delete;
  ~HostCodeWriter();

  /// Replaces the entry atomically. It does nothing if the cache is full or cannot be trusted.
  void store(std::string_view code) const;

 private:
  std::string key_;
  Descriptor folder_;
  Descriptor lock_;
};

}  // namespace yoke::detail
