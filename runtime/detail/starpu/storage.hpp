// Storage is the memory behind a Buffer, with the record of which devices hold which parts of it.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "yoke/runtime/detail/memory/footprint.hpp"
#include "yoke/runtime/detail/memory/lost_ranges.hpp"
#include "yoke/runtime/detail/memory/pinned_pool.hpp"
#include "yoke/runtime/detail/memory/unified.hpp"
#include "yoke/runtime/detail/starpu/memory_nodes.hpp"

struct _starpu_data_state;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace yoke::detail {

class LoopCut;
class PartialCopies;
struct Segment;

/// A buffer's host memory, and the segments that are cut from it. Segments never overlap, and bytes that are in none
/// are current on the host. A chunk whose bounds match a segment finds its data wherever StarPU last had it; any other
/// chunk brings the segments that it overlaps to the host, and gets a new segment, unless it can read a JoinedCopy of
/// them.
///
/// In unified memory it has no segments.
///
/// Nothing here blocks. The engine's mutex guards it.
class Storage {
 public:
  /// `owner` keeps the memory allocated or pinned.
  Storage(void* host, std::size_t bytes, std::shared_ptr<void> owner, bool wrapped)
      : host_(static_cast<std::byte*>(host)), bytes_(bytes), owner_(std::move(owner)), wrapped_(wrapped) {}

  /// Returns zeroed memory, pageable unless it is unified. Throws std::runtime_error if there is not enough.
  static std::shared_ptr<Storage> allocate(std::size_t bytes, bool secret, UnifiedMemory* unified = nullptr);

  /// Returns storage over the first `bytes` of a block, which keep their contents.
  static std::shared_ptr<Storage> over(const std::shared_ptr<UnifiedBlock>& block, std::size_t bytes, bool secret);
  static std::shared_ptr<Storage> over(const std::shared_ptr<PinnedBlock>& block, std::size_t bytes, bool secret);

  /// Returns zeroed memory for something made from this buffer, such as a chunk's part of a reduction. It is secret if
  /// this is, and pinned if this is and the pool has the room.
  std::shared_ptr<Storage> allocate_part(std::size_t bytes) const;

  /// Returns a mirror: unified memory that stands in for the caller's, which no device can address.
  static std::shared_ptr<Storage> mirror(void* original, std::size_t bytes, UnifiedMemory& unified);

  /// Returns the host's copy. Whoever writes to it, or lets it be written, must call touch() first.
  void* host() const { return host_; }
  void touch(Range bytes) {
    if (pinned_ != nullptr) pinned_->touch(bytes);
  }
  std::size_t bytes() const { return bytes_; }
  const std::shared_ptr<void>& owner() const { return owner_; }
  bool wrapped() const { return wrapped_; }
  /// Returns true if every copy is zeroed before its memory is freed.
  bool secret() const { return secret_; }
  UnifiedBlock* unified() const { return unified_; }

  /// Returns the memory that the user reads and writes: the host's copy, or a mirror's original.
  void* user_memory() const { return original_ != nullptr ? original_ : host_; }
  /// These keep a mirror and its original in step. The first also forgets the partial copies, if the job writes.
  void before_job(bool writes);
  void before_user_access(bool writes);

  /// Returns the segment with exactly these bytes, for a task that may run in these device memories. Adds the devices
  /// that may have to send data to `senders`, and calls `moved` when any that it asked for has arrived.
  std::shared_ptr<Segment> acquire(const Footprint& bytes, std::uint64_t nodes, bool writes, std::uint64_t& senders,
                                   const std::function<void()>& moved);

  /// Returns the segments that cover these bytes, in order, if a device holds them all and no one segment matches; else
  /// none.
  std::vector<const Segment*> pieces_on(unsigned node, Range bytes) const;

  /// Returns true if a chunk on the device with this memory node would find these bytes in place.
  bool is_on(unsigned node, const Footprint& bytes) const;

  /// Returns true if no segment is a box, or is on its way to the host after a new cut.
  bool has_only_runs() const;
  /// Returns the segments that are runs and overlap these bytes, in order.
  std::vector<Segment*> segments_within(Range bytes) const;
  PartialCopies& partial_copies();
  /// Returns a handle on the host's copy of these bytes that is no segment, for the caller to unregister. Its copies
  /// are added to `counted`.
  _starpu_data_state* register_alias(Range bytes, Traffic& counted);

  /// Returns true if no segment has any of these bytes, so that the host's copy is current, and is the only one.
  bool is_only_on_host(const Footprint& bytes) const;

  /// Returns true if the host's copy of these bytes is surely current.
  bool is_current_on_host(const Footprint& bytes) const;
  /// Records that a fetch_to_host() which reads has arrived.
  void mark_current_on_host();

  /// Forgets a segment whose bytes are current on the host, or are about to be overwritten there, although a task may
  /// still hold it.
  void detach(Segment& segment);

  /// Ends a chunk's use of a segment. `can_retire` says that the host's copy is current, and that the segment is not
  /// worth keeping.
  void release(Segment& segment, bool can_retire);

  /// Prepares the host's own access, and then calls `done`. Access::read makes the host's copy current, Access::write
  /// drops the devices' copies, and Access::read_write does both.
  void fetch_to_host(Access access, std::function<void()> done);

  /// Returns the bytes that a device holds; in explicit memory, segment by segment.
  std::vector<Footprint> resident(unsigned node) const;

  /// Returns true when there are so many segments that no more should stay on a device: a handle takes tens of
  /// kilobytes.
  bool has_too_many_segments() const { return runs_.size() + boxes_.size() > 1024; }

  void free_memory() {
    // An overtaken chunk may keep the memory alive, and a secret must not wait for that.
    if (secret_ && owner_.use_count() > 1 && unified_ == nullptr) explicit_bzero(host_, bytes_);
    unified_ = nullptr;
    pinned_ = nullptr;
    owner_.reset();
  }

  Traffic traffic;
  LostRanges lost_ranges;
  std::shared_ptr<LoopCut> loop_cut;  ///< of the jobs that last split it
  std::optional<std::string> error;   ///< why the contents are not to be trusted
  std::atomic<bool> closed = false;   ///< its Buffer is gone

 private:
  using Segments = std::vector<std::shared_ptr<Segment>>;

  struct Displaced;

  Segments overlapping(const Footprint& bytes) const;
  std::vector<const Segment*> on_their_way(const Footprint& bytes) const;
  std::shared_ptr<Segment> cut(const Footprint& bytes);
  /// Takes a segment out of the buffer, and returns it with its handle.
  Segment take_out(Segment& segment);
  void retire(Segment& segment);
  void retire_displaced(bool only_arrived);

  std::byte* host_;
  std::size_t bytes_;
  std::shared_ptr<void> owner_;
  bool wrapped_;
  bool secret_ = false;
  UnifiedBlock* unified_ = nullptr;  // the block that owner_ keeps, in unified memory
  PinnedBlock* pinned_ = nullptr;    // the same, for memory from the pinned pool
  void* original_ = nullptr;
  bool original_newer_ = false;
  bool mirror_newer_ = false;
  // Both hold segments by the end of their bytes.
  std::map<std::size_t, std::shared_ptr<Segment>> runs_;
  std::map<std::size_t, std::shared_ptr<Segment>> boxes_;
  std::size_t longest_box_ = 0;  // no box's extent is longer, which bounds a search
  std::vector<std::shared_ptr<Displaced>> displaced_;
  std::shared_ptr<PartialCopies> partial_copies_;  // null until a job reads neighbours
};

}  // namespace yoke::detail
