// Keeps page-locked host memory from one buffer to the next, since locking and unlocking it stall a GPU.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "yoke/partitioners/range.hpp"
#include "yoke/runtime/detail/memory/arena.hpp"

namespace yoke::detail {

class PinnedPool;

/// A buffer's part of a pool. It holds zeros at first, and what was touched is zeroed again by its destructor. A large
/// block with no secret leaves that to its next user, since it is slow and there may be none.
class PinnedBlock {
 public:
  PinnedBlock(PinnedPool& pool, std::uintptr_t address) : pool_(pool), address_(address) {}
  PinnedBlock(const PinnedBlock&) = delete;
  PinnedBlock& operator=(const PinnedBlock&) = delete;
  ~PinnedBlock();

  PinnedPool& pool() const { return pool_; }
  std::byte* address() const { return reinterpret_cast<std::byte*>(address_); }  // NOLINT(performance-no-int-to-ptr)

  /// Any thread must call this before it lets some bytes be written. A result that stays on a device is never touched,
  /// and zeroing it on the host could take longer than computing it did.
  void touch(Range bytes);

 private:
  friend PinnedPool;

  PinnedPool& pool_;
  std::uintptr_t address_;
  bool zeroes_itself_ = true;
  std::mutex mutex_;
  Range touched_;  // the least range that holds all the touched bytes
};

/// The page-locked memory of one runtime. Any thread may call it, and it must
/// outlive its blocks.
class PinnedPool {
 public:
  /// Returns page-locked zeros, or null if there are none to be had.
  using Allocate = std::function<std::shared_ptr<void>(std::size_t bytes)>;

  /// Call this before the first take(). The pool then holds at most `limit_bytes`, lent out or not.
  void start(Allocate allocate, std::size_t limit_bytes);

  /// Returns null if the block is over 1 GiB, if it would pass the limit, or if the driver refuses. It may wait for a
  /// device's kernels.
  std::shared_ptr<PinnedBlock> take(std::size_t bytes, bool is_secret = true);
  /// Returns null unless the pool has the room already, and so never calls the driver.
  std::shared_ptr<PinnedBlock> take_spare(std::size_t bytes);

  /// Frees the allocations that no block uses. It may wait for a device's kernels.
  void free_unused();

 private:
  friend PinnedBlock;

  std::shared_ptr<PinnedBlock> grow_for(std::size_t bytes);

  Allocate allocate_;
  std::size_t limit_bytes_ = 0;

  std::mutex mutex_;  // never held during a call to the driver
  Arena arena_;
  std::map<std::uintptr_t, std::shared_ptr<void>> allocations_;
  std::map<std::uintptr_t, Range> left_dirty_;  // the bytes of free whole allocations that are still to be zeroed
  std::size_t coming_bytes_ = 0;                // what other threads are allocating now
};

}  // namespace yoke::detail
