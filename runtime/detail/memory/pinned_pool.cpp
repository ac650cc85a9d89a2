#include "yoke/runtime/detail/memory/pinned_pool.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "yoke/runtime/detail/machine/process.hpp"

namespace yoke::detail {
namespace {

// Shared allocations start small, so that a small job locks little, and then double.
constexpr std::size_t kSmallestSharedPinned = std::size_t{2} << 20;
constexpr std::size_t kLargestSharedPinned = std::size_t{64} << 20;
// A larger block has an allocation to itself, so that no small block that lives long keeps much memory locked.
constexpr std::size_t kLargestPinnedPiece = std::size_t{8} << 20;
constexpr std::size_t kLargestPinnedBlock = std::size_t{1} << 30;

}  // namespace

void PinnedBlock::touch(Range bytes) {
  if (bytes.empty()) return;
  const std::scoped_lock lock(mutex_);
  touched_ = touched_.empty() ? bytes : Range{std::min(touched_.begin, bytes.begin), std::max(touched_.end, bytes.end)};
}

PinnedBlock::~PinnedBlock() {
  if (is_forked_child()) return;  // a child lacks these pages, or shares them with its parent
  if (zeroes_itself_) explicit_bzero(address() + touched_.begin, touched_.size());
  const std::scoped_lock lock(pool_.mutex_);
  if (!zeroes_itself_) pool_.left_dirty_[address_] = touched_;
  pool_.arena_.take_back(address_);
}

void PinnedPool::start(Allocate allocate, std::size_t limit_bytes) {
  allocate_ = std::move(allocate);
  limit_bytes_ = limit_bytes;
}

std::shared_ptr<PinnedBlock> PinnedPool::take_spare(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const std::uintptr_t address = bytes <= kLargestPinnedPiece ? arena_.cut(bytes) : arena_.lend_whole(bytes, 2 * bytes);
  if (address == 0) return nullptr;
  const auto dirty = left_dirty_.extract(address);
  lock.unlock();
  auto block = std::make_shared<PinnedBlock>(*this, address);
  if (!dirty.empty()) std::memset(block->address() + dirty.mapped().begin, 0, dirty.mapped().size());
  return block;
}

std::shared_ptr<PinnedBlock> PinnedPool::take(std::size_t bytes, bool is_secret) {
  if (bytes > std::min(kLargestPinnedBlock, limit_bytes_)) return nullptr;
  std::shared_ptr<PinnedBlock> block = take_spare(bytes);
  if (!block) block = grow_for(bytes);
  if (!block) {
    free_unused();
    block = grow_for(bytes);
  }
  if (block) block->zeroes_itself_ = is_secret || bytes <= kLargestPinnedPiece;
  return block;
}

// Returns null, as it does past the limit, while the pool is hoarding.
std::shared_ptr<PinnedBlock> PinnedPool::grow_for(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const bool is_piece = bytes <= kLargestPinnedPiece;
  // A whole allocation is rounded up by an eighth at most, so that it also serves a slightly larger block.
  const std::size_t size =
      is_piece ? round_up(std::max(bytes, std::min(arena_.held_bytes(), kLargestSharedPinned)), kSmallestSharedPinned)
               : round_up(bytes, std::bit_floor(bytes) / 8);
  if (arena_.is_hoarding() || arena_.held_bytes() + coming_bytes_ + size > limit_bytes_) return nullptr;
  coming_bytes_ += size;
  lock.unlock();
  std::shared_ptr<void> memory = allocate_(size);
  lock.lock();
  coming_bytes_ -= size;
  if (!memory) return nullptr;

  const auto address = reinterpret_cast<std::uintptr_t>(memory.get());
  allocations_.emplace(address, std::move(memory));
  if (is_piece) {
    arena_.add_shared({address, size});
  } else {
    arena_.add_lent({address, size});
  }
  return std::make_shared<PinnedBlock>(*this, is_piece ? arena_.cut(bytes) : address);
}

void PinnedPool::free_unused() {
  std::vector<std::shared_ptr<void>> unused;  // destroyed after the lock
  const std::scoped_lock lock(mutex_);
  for (const Arena::Allocation each : arena_.remove_unused()) {
    unused.push_back(std::move(allocations_.extract(each.address).mapped()));
    left_dirty_.erase(each.address);
  }
}

}  // namespace yoke::detail
