#include "yoke/runtime/detail/starpu/device_pool.hpp"

#include <starpu.h>

#include <algorithm>
#include <array>
#include <utility>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/backend.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t kSmallestSharedOnDevice = std::size_t{32} << 20;

}  // namespace

DevicePool& DevicePool::on(unsigned node) {
  // The array is never destroyed, since a static Buffer may end later.
  static auto* const all = [] {
    auto* made = new std::array<DevicePool, STARPU_MAXNODES>;
    for (unsigned each = 0; each < STARPU_MAXNODES; ++each) (*made)[each].node_ = each;
    return made;
  }();
  return (*all)[node];
}

void DevicePool::start(Backend& device, std::shared_ptr<Wakeup> wakeup, bool reuses) {
  const std::scoped_lock lock(mutex_);
  device_ = &device;
  wakeup_ = std::move(wakeup);
  reuses_ = reuses;
  cuts_ = reuses && device.worker().kind == WorkerKind::cuda;
  // A block that is in use keeps its whole allocation from being freed. This bounds what that can cost a job which
  // needs all of the device.
  largest_piece_ = device.worker().memory_bytes / 64 / Arena::kAlignment * Arena::kAlignment;
  expected_bytes_ = whole_bytes_ = 0;
  arena_ = {};
  device.free_unused_memory = [this] { free_unused(); };
}

std::uintptr_t DevicePool::take(std::size_t bytes, bool is_idle) {
  is_tight_ = whole_bytes_ > device_->worker().memory_bytes / 4 * 3;
  if (is_piece(bytes)) reserve(expected_bytes_.exchange(0), is_idle);
  if (const std::uintptr_t address = reuse(bytes)) return address;
  if (is_idle && reuses_) {
    await_wipes();
    if (const std::uintptr_t address = reuse(bytes)) return address;
  }

  std::unique_lock lock(mutex_);
  const bool is_hoarding = arena_.is_hoarding();
  lock.unlock();
  if (is_hoarding) free_unused();
  if (const std::uintptr_t address = allocate(bytes, next_shared_bytes(bytes))) return address;

  await_wipes();
  if (const std::uintptr_t address = reuse(bytes)) return address;
  free_unused();
  return allocate(bytes, round_up(bytes, Arena::kAlignment));
}

std::uintptr_t DevicePool::reuse(std::size_t bytes) {
  collect_wiped();
  if (!reuses_) return 0;
  const std::scoped_lock lock(mutex_);
  if (is_piece(bytes)) return arena_.cut(bytes);
  return arena_.lend_whole(bytes, is_tight_ ? bytes : bytes + std::min(bytes, largest_piece_));
}

// Takes a block from a new allocation, which has `shared_bytes` if the block is a piece of it.
std::uintptr_t DevicePool::allocate(std::size_t bytes, std::size_t shared_bytes) {
  if (is_piece(bytes)) return add_shared(shared_bytes) ? reuse(bytes) : 0;
  const std::uintptr_t address = device_->allocate(node_, bytes);
  const std::scoped_lock lock(mutex_);
  if (address != 0) arena_.add_lent({address, bytes});
  return address;
}

bool DevicePool::add_shared(std::size_t bytes) {
  const std::uintptr_t address = device_->allocate(node_, bytes);
  const std::scoped_lock lock(mutex_);
  if (address != 0) arena_.add_shared({address, bytes});
  return address != 0;
}

// Each allocation doubles the pool, so that a stream of jobs soon needs no more.
std::size_t DevicePool::next_shared_bytes(std::size_t wanted) {
  const std::scoped_lock lock(mutex_);
  const std::size_t bytes = std::max({wanted, arena_.held_bytes(), kSmallestSharedOnDevice});
  return std::min(round_up(bytes, Arena::kAlignment), largest_piece_);
}

void DevicePool::reserve(std::size_t bytes, bool is_idle) {
  const std::size_t limit = device_->worker().memory_bytes;
  const std::size_t wanted = std::min(bytes + bytes / 4, limit / 8);  // a quarter more covers the gaps between pieces
  const auto missing = [&] {
    collect_wiped();
    const std::scoped_lock lock(mutex_);
    // On a device that is filling up, what is reserved would soon have to be freed again.
    return arena_.held_bytes() > limit / 2 ? 0 : wanted - std::min(wanted, arena_.uncut_bytes());
  };
  if (is_idle && missing() != 0) await_wipes();
  for (std::size_t more = missing(); more != 0; more = missing()) {
    if (!add_shared(next_shared_bytes(more))) return;
  }
}

void DevicePool::give_back(std::uintptr_t address, std::size_t bytes, bool secret) {
  const std::scoped_lock lock(mutex_);
  if (!secret) return arena_.take_back(address);
  secrets_.push_back({address, bytes});
  if (secrets_.size() == 1) wakeup_->notify();
}

// Returns true if it has added to the wipes.
bool DevicePool::queue_zeros() {
  std::unique_lock lock(mutex_);
  std::vector<Block> blocks = std::exchange(secrets_, {});
  lock.unlock();
  std::erase_if(blocks, [&](const Block& block) {
    auto* memory = reinterpret_cast<void*>(block.address);  // NOLINT(performance-no-int-to-ptr)
    return failure_of([&] { device_->zero(memory, block.bytes); }).has_value();
  });
  if (blocks.empty()) return false;
  wipes_.push_back({std::move(blocks)});
  return true;
}

void DevicePool::wipe() {
  collect_wiped();
  if (!queue_zeros()) return;
  device_->clear_error();
  // If the end cannot be watched for, await_wipes() still finds it.
  failure_of([&] { device_->when_drained([ended = wipes_.back().ended] { *ended = true; }); });
}

void DevicePool::await_wipes() {
  queue_zeros();
  if (wipes_.empty()) return;
  if (failure_of([&] { device_->synchronize(); })) return wipes_.clear();
  for (const Wipe& each : wipes_) *each.ended = true;
  collect_wiped();
}

void DevicePool::collect_wiped() {
  for (; !wipes_.empty() && *wipes_.front().ended; wipes_.pop_front()) {
    const std::scoped_lock lock(mutex_);
    for (const Block& block : wipes_.front().blocks) arena_.take_back(block.address);
  }
}

void DevicePool::free_unused() {
  await_wipes();
  std::unique_lock lock(mutex_);
  const std::vector<Arena::Allocation> unused = arena_.remove_unused();
  lock.unlock();
  for (const Arena::Allocation& each : unused) starpu_free_on_node(node_, each.address, each.bytes);
}

}  // namespace yoke::detail
