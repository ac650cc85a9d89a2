// Brings a chunk the bytes that its items name in a buffer, without moving the segments in which they lie.
#pragma once

#include <mutex>

#include "yoke/runtime/detail/starpu/slice.hpp"
#include "yoke/runtime/detail/starpu/storage.hpp"

namespace yoke::detail {

class Backend;
class WorkerThread;
struct Extract;
struct Replica;

/// What one chunk must do before its codelet reads a buffer's neighbours: copies from some handles to a replica on its
/// device, or to the host's copy of the buffer.
class NeighbourRead {
 public:
  /// Returns the handles that the chunk's task must have, in the order that fill() expects.
  std::vector<starpu_data_descr> handles() const;

  /// Makes or queues the copies, and returns where the buffer lies. `interfaces` are those of handles(), and `device`
  /// is null on a CPU. Throws DeviceError if the device has not got the data, and std::runtime_error if nobody has.
  /// Later chunks count on a replica, so a device's task must call this even if its codelet does not run.
  Memory fill(Backend* device, void** interfaces);

 private:
  friend class PartialCopies;

  struct Copy {
    Range from;      // counted from the start of its handle
    std::size_t to;  // in the buffer
  };
  struct Source {
    starpu_data_handle_t handle;
    std::vector<Copy> copies;
    std::shared_ptr<Extract> extract{};  // set if the handle is one's
    std::shared_ptr<void> owner{};       // unregisters a handle that was made for this chunk alone
  };

  void fill_replica(Backend& device, void** interfaces);

  Memory on_host_;
  std::shared_ptr<Replica> replica_;  // null on a CPU
  bool is_replica_new_ = false;
  bool is_filled_ = false;
  std::vector<Source> sources_;
};

/// The copies of parts of one buffer that stay current until it is next written. A device has a replica, as large as
/// the buffer, in which only the bytes that its chunks have named are filled. Bytes that only a device holds reach the
/// host, or another device, as an extract: a small handle into which that device packs them.
///
/// The engine's mutex guards it.
class PartialCopies {
 public:
  /// What a chunk gives to plan its reads.
  struct Reader {
    const std::vector<std::unique_ptr<WorkerThread>>& threads;
    const WorkerThread* device;  ///< null for a CPU
    /// Keeps the chunk from settling until the function that it returns has been called.
    std::function<std::function<void()>()> add_pending;
    std::uint64_t& senders;  ///< gets the memory nodes of the devices that must act
  };

  explicit PartialCopies(Storage& storage) : storage_(storage) {}

  /// Plans a chunk's reading of these bytes. The buffer's segments must all be runs: see Storage::has_only_runs().
  NeighbourRead plan(const Runs& bytes, const Reader& reader);

  /// Forgets what the copies hold, since the buffer is about to be written. The replicas keep their memory.
  void invalidate();

 private:
  void plan_for_cpu(NeighbourRead& read, const Runs& bytes, const Reader& reader);
  void plan_for_device(NeighbourRead& read, const Runs& bytes, const Reader& reader);
  /// Starts extracts of those of these bytes that only a device has, and that no extract has yet.
  void extract(const Runs& bytes, const Reader& reader);
  /// Adds the extracts that have some of these bytes to the read, and returns the bytes that none has.
  Runs read_extracts(NeighbourRead& read, Runs bytes) const;

  Storage& storage_;
  std::map<unsigned, std::shared_ptr<Replica>> replicas_;  // by memory node
  std::vector<std::shared_ptr<Extract>> extracts_;
  Runs wanted_by_cpus_;  // the bytes that CPU chunks have read from extracts since the last write
  Runs wanted_before_;   // the same before that write, until they have been asked for again
};

}  // namespace yoke::detail
