#include "yoke/runtime/detail/starpu/storage.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/memory/host_memory.hpp"
#include "yoke/runtime/detail/starpu/partial_copies.hpp"

namespace yoke::detail {
namespace {

std::shared_ptr<void> wiping_owner(std::shared_ptr<UnifiedBlock> block, std::size_t bytes) {
  void* address = block->address();
  return {address, [block = std::move(block), bytes](void* /*address*/) mutable {
            // A child may lack these pages, or share them with its parent.
            if (!is_forked_child()) block->wipe(bytes);
            block.reset();
          }};
}

}  // namespace

/// Segments that a new one has displaced. Whoever uses their other bytes must also wait until they are on the host.
struct Storage::Displaced {
  std::vector<Segment> segments;
  std::atomic<bool> has_arrived = false;
};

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

std::shared_ptr<Storage> Storage::allocate_part(std::size_t bytes) const {
  const std::shared_ptr<PinnedBlock> block = pinned_ != nullptr ? pinned_->pool().take_spare(bytes) : nullptr;
  return block ? over(block, bytes, secret_) : allocate(bytes, secret_);
}

std::shared_ptr<Storage> Storage::mirror(void* original, std::size_t bytes, UnifiedMemory& unified) {
  std::shared_ptr<Storage> storage = allocate(bytes, false, &unified);
  storage->original_ = original;
  storage->wrapped_ = storage->original_newer_ = true;
  return storage;
}

void Storage::before_job(bool writes) {
  if (writes && partial_copies_) partial_copies_->invalidate();
  if (original_ == nullptr) return;
  if (std::exchange(original_newer_, false)) std::memcpy(host_, original_, bytes_);
  mirror_newer_ = mirror_newer_ || writes;
}

void Storage::before_user_access(bool writes) {
  if (original_ == nullptr) return;
  if (std::exchange(mirror_newer_, false)) std::memcpy(original_, host_, bytes_);
  original_newer_ = original_newer_ || writes;
}

Storage::Segments Storage::overlapping(const Footprint& bytes) const {
  Segments found;
  const Range extent = bytes.extent();
  if (const auto same = boxes_.find(extent.end); same != boxes_.end() && same->second->bytes == bytes)
    return {same->second};
  for (auto run = runs_.upper_bound(extent.begin); run != runs_.end() && run->second->bytes.begin < extent.end; ++run) {
    if (run->second->bytes.overlaps(bytes)) found.push_back(run->second);
  }
  for (auto box = boxes_.upper_bound(extent.begin); box != boxes_.end() && box->first < extent.end + longest_box_;
       ++box) {
    if (box->second->bytes.overlaps(bytes)) found.push_back(box->second);
  }
  return found;
}

std::vector<const Segment*> Storage::on_their_way(const Footprint& bytes) const {
  std::vector<const Segment*> found;
  for (const auto& displaced : displaced_) {
    if (displaced->has_arrived) continue;
    for (const Segment& segment : displaced->segments) {
      if (segment.bytes.overlaps(bytes)) found.push_back(&segment);
    }
  }
  return found;
}

std::shared_ptr<Segment> Storage::cut(const Footprint& bytes) {
  auto segment =
      std::make_shared<Segment>(Segment{bytes, register_slice(host_, bytes, traffic, lost_ranges, pinned_, secret_)});
  (bytes.is_strided() ? boxes_ : runs_)[bytes.extent().end] = segment;
  if (bytes.is_strided()) longest_box_ = std::max(longest_box_, bytes.extent().size());
  return segment;
}

Segment Storage::take_out(Segment& segment) {
  const Segment taken = segment;
  segment.handle = nullptr;
  (taken.bytes.is_strided() ? boxes_ : runs_).erase(taken.bytes.extent().end);
  return taken;
}

void Storage::retire(Segment& segment) {
  if (segment.handle != nullptr) starpu_data_unregister_submit(take_out(segment).handle);
}

void Storage::retire_displaced(bool only_arrived) {
  std::erase_if(displaced_, [&](const auto& displaced) {
    if (only_arrived && !displaced->has_arrived) return false;
    for (const Segment& segment : displaced->segments) starpu_data_unregister_submit(segment.handle);
    return true;
  });
}

std::shared_ptr<Segment> Storage::acquire(const Footprint& bytes, std::uint64_t nodes, bool writes,
                                          std::uint64_t& senders, const std::function<void()>& moved) {
  const Segments overlapped = overlapping(bytes);
  for (const auto& old : overlapped) senders |= old->device_nodes;
  std::shared_ptr<Segment> segment = overlapped.empty() ? nullptr : overlapped.front();
  if (!segment || segment->bytes != bytes) {
    // The new segment shares memory with the old ones, so it is held until those have reached the host.
    std::vector<const Segment*> awaited = on_their_way(bytes);
    const auto displaced = overlapped.empty() ? nullptr : displaced_.emplace_back(std::make_shared<Displaced>());
    if (displaced) displaced->segments.reserve(overlapped.size());
    for (const auto& old : overlapped) awaited.push_back(&displaced->segments.emplace_back(take_out(*old)));
    segment = cut(bytes);
    std::vector<starpu_data_handle_t> handles;
    for (const Segment* old : awaited) {
      handles.push_back(old->handle);
      segment->may_be_stale = segment->may_be_stale || old->may_be_stale;
    }
    if (!handles.empty()) {
      handles.push_back(segment->handle);
      gather_on_host(std::move(handles), STARPU_RW, [displaced, moved] {
        if (displaced) displaced->has_arrived = true;
        moved();
      });
    }
  }

  if (writes && nodes != 0) segment->may_be_stale = true;
  if (writes) segment->device_nodes = 0;
  segment->device_nodes |= nodes;
  ++segment->users;
  return segment;
}

std::vector<Segment*> Storage::segments_within(Range bytes) const {
  std::vector<Segment*> found;
  for (auto run = runs_.upper_bound(bytes.begin); run != runs_.end() && run->second->bytes.begin < bytes.end; ++run)
    found.push_back(run->second.get());
  return found;
}

std::vector<const Segment*> Storage::pieces_on(unsigned node, Range bytes) const {
  std::vector<const Segment*> pieces;
  std::size_t covered = bytes.begin;
  for (const Segment* segment : segments_within(bytes)) {
    if (segment->bytes == bytes || segment->bytes.begin > covered || !segment->is_on(node)) return {};
    pieces.push_back(segment);
    covered = segment->bytes.extent().end;
  }
  return covered >= bytes.end ? pieces : std::vector<const Segment*>{};
}

bool Storage::is_on(unsigned node, const Footprint& bytes) const {
  if (unified_ != nullptr)
    return std::ranges::any_of(unified_->resident(node), [&](Range held) { return Footprint(held).covers(bytes); });
  const auto& segments = bytes.is_strided() ? boxes_ : runs_;
  const auto found = segments.find(bytes.extent().end);
  return found != segments.end() && found->second->bytes == bytes && found->second->is_on(node);
}

bool Storage::has_only_runs() const { return boxes_.empty() && on_their_way(Range{0, bytes_}).empty(); }

PartialCopies& Storage::partial_copies() {
  if (!partial_copies_) partial_copies_ = std::make_shared<PartialCopies>(*this);
  return *partial_copies_;
}

starpu_data_handle_t Storage::register_alias(Range bytes, Traffic& counted) {
  return register_slice(host_, bytes, counted, lost_ranges, pinned_, secret_);
}

bool Storage::is_only_on_host(const Footprint& bytes) const {
  return overlapping(bytes).empty() && on_their_way(bytes).empty();
}

bool Storage::is_current_on_host(const Footprint& bytes) const {
  return std::ranges::none_of(overlapping(bytes), &Segment::may_be_stale) &&
         std::ranges::none_of(on_their_way(bytes), &Segment::may_be_stale);
}

void Storage::mark_current_on_host() {
  for (const auto& segment : overlapping(Range{0, bytes_})) segment->may_be_stale = false;
}

void Storage::detach(Segment& segment) {
  --segment.users;
  retire(segment);
}

void Storage::release(Segment& segment, bool can_retire) {
  if (--segment.users == 0 && can_retire) retire(segment);
  retire_displaced(true);
}

void Storage::fetch_to_host(Access access, std::function<void()> done) {
  const Segments all = overlapping(Range{0, bytes_});
  std::vector<starpu_data_handle_t> handles;
  for (const auto& segment : all) handles.push_back(segment->handle);
  for (const Segment* segment : on_their_way(Range{0, bytes_})) handles.push_back(segment->handle);
  gather_on_host(std::move(handles), starpu_mode(access), std::move(done));
  retire_displaced(access == Access::read);
  if (access == Access::read) return;
  for (const auto& segment : all) retire(*segment);
  partial_copies_.reset();
}

std::vector<Footprint> Storage::resident(unsigned node) const {
  std::vector<Footprint> held;
  if (unified_ != nullptr) std::ranges::copy(unified_->resident(node), std::back_inserter(held));
  for (const auto& segment : overlapping(Range{0, bytes_})) {
    if (segment->is_on(node)) held.push_back(segment->bytes);
  }
  return held;
}

}  // namespace yoke::detail
