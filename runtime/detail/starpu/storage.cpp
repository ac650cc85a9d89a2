#include "yoke/runtime/detail/starpu/storage.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/memory/host_memory.hpp"
#include "yoke/runtime/detail/starpu/slice.hpp"

namespace yoke::detail {
namespace {

// The bit is set for every device that dmda might have chosen, and outlasts an eviction, so StarPU is asked too.
bool is_on(unsigned node, const Segment& segment) {
  return (segment.device_nodes >> node & 1) != 0 && starpu_data_is_on_node(segment.handle, node) != 0;
}

std::shared_ptr<void> wiping_owner(std::shared_ptr<UnifiedBlock> block, std::size_t bytes) {
  void* address = block->address();
  return {address, [block = std::move(block), bytes](void* /*address*/) mutable {
            // A child may lack these pages, or share them with its parent.
            if (!is_forked_child()) block->wipe(bytes);
            block.reset();
          }};
}

}  // namespace

std::shared_ptr<Storage> Storage::allocate(std::size_t bytes, bool secret, UnifiedMemory* unified) {
  if (unified != nullptr && bytes != 0) {
    const std::shared_ptr<UnifiedBlock> block = unified->allocate(bytes);
    std::memset(block->address(), 0, bytes);
    return over(block, bytes, secret);
  }
  const std::shared_ptr<void> owner = allocate_on_host(bytes, secret);
  auto storage = std::make_shared<Storage>(owner.get(), bytes, owner, false);
  storage->secret_ = secret;
  return storage;
}

std::shared_ptr<Storage> Storage::over(const std::shared_ptr<UnifiedBlock>& block, std::size_t bytes, bool secret) {
  auto storage = std::make_shared<Storage>(block->address(), bytes, secret ? wiping_owner(block, bytes) : block, false);
  storage->secret_ = secret;
  storage->unified_ = block.get();
  return storage;
}

std::shared_ptr<Storage> Storage::over(const std::shared_ptr<PinnedBlock>& block, std::size_t bytes, bool secret) {
  auto storage = std::make_shared<Storage>(block->address(), bytes, block, false);
  storage->secret_ = secret;
  storage->pinned_ = block.get();
  return storage;
}

std::shared_ptr<Storage> Storage::allocate_part() const {
  const std::shared_ptr<PinnedBlock> block = pinned_ != nullptr ? pinned_->pool().take_spare(bytes_) : nullptr;
  return block ? over(block, bytes_, secret_) : allocate(bytes_, secret_);
}

std::shared_ptr<Storage> Storage::mirror(void* original, std::size_t bytes, UnifiedMemory& unified) {
  std::shared_ptr<Storage> storage = allocate(bytes, false, &unified);
  storage->original_ = original;
  storage->wrapped_ = storage->original_newer_ = true;
  return storage;
}

void Storage::before_job(bool writes) {
  if (original_ == nullptr) return;
  if (std::exchange(original_newer_, false)) std::memcpy(host_, original_, bytes_);
  mirror_newer_ = mirror_newer_ || writes;
}

void Storage::before_user_access(bool writes) {
  if (original_ == nullptr) return;
  if (std::exchange(mirror_newer_, false)) std::memcpy(original_, host_, bytes_);
  original_newer_ = original_newer_ || writes;
}

std::shared_ptr<Segment> Storage::cut(Range bytes) {
  auto segment =
      std::make_shared<Segment>(Segment{bytes, register_slice(host_, bytes, traffic, lost_ranges, pinned_, secret_)});
  segments_[bytes.end] = segment;
  return segment;
}

void Storage::retire(const std::vector<std::shared_ptr<Segment>>& segments) {
  for (const auto& segment : segments) {
    starpu_data_unregister_submit(std::exchange(segment->handle, nullptr));
    const auto entry = segments_.find(segment->bytes.end);
    if (entry != segments_.end() && entry->second == segment) segments_.erase(entry);
  }
}

std::shared_ptr<Segment> Storage::acquire(Range bytes, std::uint64_t nodes, bool writes, std::uint64_t& senders,
                                          const std::function<void()>& moved) {
  std::vector<std::shared_ptr<Segment>> overlapped;
  for (auto next = segments_.upper_bound(bytes.begin); next != segments_.end(); ++next) {
    if (next->second->bytes.begin >= bytes.end) break;
    overlapped.push_back(next->second);
    senders |= next->second->device_nodes;
  }

  const bool was_stale = std::ranges::any_of(overlapped, &Segment::may_be_stale);
  const bool matches = !overlapped.empty() && overlapped.front()->bytes == bytes;
  std::shared_ptr<Segment> segment = matches ? overlapped.front() : cut(bytes);
  if (!matches && !overlapped.empty()) {
    // The new segments share memory with the old ones, so they are held until the old ones have reached the host. What
    // is left on either side becomes a segment too, to make its next user wait as well.
    std::vector handles{segment->handle};
    const Range before{overlapped.front()->bytes.begin, bytes.begin};
    const Range after{bytes.end, overlapped.back()->bytes.end};
    for (const Range rest : {before, after}) {
      if (rest.begin >= rest.end) continue;
      const std::shared_ptr<Segment> left_over = cut(rest);
      left_over->may_be_stale = was_stale;
      handles.push_back(left_over->handle);
    }
    for (const auto& old : overlapped) handles.push_back(old->handle);
    gather_on_host(std::move(handles), STARPU_RW, moved);
    retire(overlapped);
  }

  segment->may_be_stale = was_stale || (writes && nodes != 0);
  if (writes) segment->device_nodes = 0;
  segment->device_nodes |= nodes;
  ++segment->users;
  return segment;
}

std::vector<const Segment*> Storage::pieces_on(unsigned node, Range bytes) const {
  std::vector<const Segment*> pieces;
  std::size_t covered = bytes.begin;
  for (auto next = segments_.upper_bound(bytes.begin); covered < bytes.end; ++next) {
    if (next == segments_.end()) return {};
    const Segment& segment = *next->second;
    if (segment.bytes == bytes || segment.bytes.begin > covered || !is_on(node, segment)) return {};
    pieces.push_back(&segment);
    covered = segment.bytes.end;
  }
  return pieces;
}

bool Storage::is_only_on_host(Range bytes) const {
  const auto next = segments_.upper_bound(bytes.begin);
  return next == segments_.end() || next->second->bytes.begin >= bytes.end;
}

bool Storage::is_current_on_host(Range bytes) const {
  for (auto next = segments_.upper_bound(bytes.begin); next != segments_.end(); ++next) {
    if (next->second->bytes.begin >= bytes.end) break;
    if (next->second->may_be_stale) return false;
  }
  return true;
}

void Storage::mark_current_on_host() {
  for (const auto& [end, segment] : segments_) segment->may_be_stale = false;
}

void Storage::detach(const std::shared_ptr<Segment>& segment) {
  --segment->users;
  if (segment->handle != nullptr) retire({segment});
}

void Storage::release(Segment& segment, bool can_retire) {
  if (--segment.users == 0 && can_retire && segment.handle != nullptr) retire({segments_.at(segment.bytes.end)});
}

void Storage::fetch_to_host(Access access, std::function<void()> done) {
  std::vector<std::shared_ptr<Segment>> all;
  std::vector<starpu_data_handle_t> handles;
  for (const auto& [end, segment] : segments_) {
    all.push_back(segment);
    handles.push_back(segment->handle);
  }
  gather_on_host(std::move(handles), starpu_mode(access), std::move(done));
  if (access != Access::read) retire(all);
}

std::vector<Range> Storage::resident(unsigned node) const {
  if (unified_ != nullptr) return unified_->resident(node);
  std::vector<Range> held;
  for (const auto& [end, segment] : segments_) {
    if (is_on(node, *segment)) held.push_back(segment->bytes);
  }
  return held;
}

}  // namespace yoke::detail
