// The interface of a partitioner, and what it is told about a batch. Derive from Partitioner for a policy of your own.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "yoke/partitioners/range.hpp"
#include "yoke/partitioners/worker.hpp"

namespace yoke {

/// Where a worker's chunks lie.
enum class Placement : std::uint8_t {
  home,         ///< the CPUs and each device go through a region of their own
  interleaved,  ///< every chunk follows the last one dealt, whoever took that; for study
};

constexpr std::string_view to_string(Placement placement) {
  return placement == Placement::home ? "home" : "interleaved";
}

/// Numbers the sides of a batch, by Worker::index. The CPU workers together are side 0, if there are any, and each
/// device is a side of its own.
inline std::vector<std::size_t> sides_of(std::span<const Worker> workers) {
  std::vector<std::size_t> sides;
  sides.reserve(workers.size());
  std::size_t count = count_devices(workers) == workers.size() ? 0 : 1;
  for (const Worker& worker : workers) sides.push_back(worker.is_device() ? count++ : 0);
  return sides;
}

inline std::size_t count_sides(std::span<const Worker> workers) {
  return std::min(workers.size(), count_devices(workers) + 1);
}

/// The work to be split.
struct Batch {
  std::string label;  ///< batches with one label cost about the same per item
  std::size_t items = 0;
  std::vector<Worker> workers;
  Placement placement = Placement::home;
  std::size_t bytes_in = 0;   ///< the bytes that a device must receive to compute an item
  std::size_t bytes_out = 0;  ///< the bytes that a device sends back for each item before the batch ends
  /// The items whose data each device holds from earlier jobs, in order; by Worker::index, or empty. In explicit memory
  /// each range is one piece, and only a chunk with just its bounds finds the data in place.
  std::vector<std::vector<Range>> resident{};
  bool exact_pieces = true;  ///< false in unified memory, where any part of a resident range is in place
  /// What Partitioner::record returned after the last batch of this label on this machine, perhaps in another process.
  /// It may be empty, stale or damaged, which must cost only speed.
  std::string remembered{};
  /// Other jobs of a loop use the same data, and `resident` is the cut that they share. A policy that departs from it
  /// moves data there and back. It is set only for a policy that does not wait for devices.
  bool is_cut_fixed = false;
};

/// How one chunk went.
struct Timing {
  Range range;
  double seconds = 0;       ///< counted from when the worker was free for it, less any compiling
  double wait_seconds = 0;  ///< the part of `seconds` that it waited for its data
  double ended_at = 0;      ///< seconds since the batch began; the Dealer fills this in
};

/// Who gives chunks to workers.
enum class Dispatch : std::uint8_t {
  dealt,           ///< each worker asks Partitioner::next
  starpu_dmda,     ///< StarPU's scheduler places chunks of one size
  shared_counter,  ///< CPU workers and running kernels claim items from one counter
};

/// What one worker has been given in this batch, and what keeps it from more.
struct Load {
  std::size_t given = 0;    ///< items, finished or not
  std::size_t pending = 0;  ///< items not finished; a device asks for its next chunk while it computes
  double busy_since = 0;    ///< when it began the oldest of those
  /// It is a device that is not open yet, whose kernel is being compiled, or that still runs a chunk which the CPUs
  /// have overtaken. It asks for nothing meanwhile, and may not be ready before the batch ends.
  bool is_preparing = false;
  double busy_elsewhere = 0;  ///< about how many seconds of other jobs' chunks it holds
};

/// The state of a batch when a worker asks for a chunk.
struct Progress {
  std::size_t total = 0;
  std::size_t remaining = 0;  ///< items that no worker has been given; never 0 in next()
  std::size_t workers = 0;
  double now = 0;               ///< seconds since the batch began
  std::span<const Load> loads;  ///< by Worker::index
  /// The remaining items in each side's home region (see sides_of). All are 0 when the placement is interleaved.
  std::span<const std::size_t> at_home{};
  std::size_t in_place = 0;  ///< the size of the piece that the asking worker holds where its chunk would start, or 0
  /// The items of later batches like this one that wait for the same workers, as the blocks of a file do. A worker that
  /// runs out goes on to those, so the chunks need not shrink toward this batch's end.
  std::size_t following = 0;
};

class Balancer;

/// Says how many items each worker takes. It returns sizes only, so a wrong policy can be slow but cannot skip or
/// repeat an item. It must read no clock of its own. Calls never overlap, and must not call the runtime.
class Partitioner {
 public:
  virtual ~Partitioner() = default;

  /// Returns the name that reports show.
  virtual std::string name() const { return "custom"; }

  /// Says who gives out the chunks. Any answer but `dealt` needs a real runtime, which then takes nothing but a size
  /// from next().
  virtual Dispatch dispatch() const { return Dispatch::dealt; }

  /// Returns false if a batch may begin and end without a device that is not ready: see Load::is_preparing. Otherwise
  /// the devices are opened first, and a kernel is compiled within its first chunk. With false, the runtime may also
  /// cut chunks short, so that other jobs get their turn, and have idle CPU workers run a device's late chunk too.
  virtual bool waits_for_devices() const { return true; }

  /// Returns a new balancer, which decides the cuts of a grid. With null, fixed shares fix the cuts, and any other
  /// policy gets Adaptive's cuts among the sides to which it offers a first chunk.
  virtual std::shared_ptr<Balancer> balancer() const { return nullptr; }

  /// This is called at the start of each batch. What it or a later call throws fails the job.
  virtual void start(const Batch& /*batch*/) {}

  /// Returns the items of each worker, after start(), for a policy that fixes them in advance. They must sum to the
  /// batch. If there are none, a worker that runs out takes from the others.
  virtual std::vector<std::size_t> fixed_shares() const { return {}; }

  /// Returns the items in this worker's next chunk. With 0 the worker is asked again when any chunk finishes. The chunk
  /// may come out smaller (at a region's end, to fit a device's memory, or for other jobs' sake), or up to twice as
  /// large to match data on a device.
  virtual std::size_t next(const Worker& worker, const Progress& progress) = 0;

  /// Reports the range that the last answer of next() became.
  virtual void dealt(const Worker& /*worker*/, Range /*chunk*/) {}

  /// Reports that a chunk was not run, since its kernel is being compiled. Its items remain to be dealt. This is never
  /// called for a policy that waits for devices.
  virtual void taken_back(const Worker& /*worker*/, Range /*chunk*/) {}

  /// Reports that a chunk was computed. `seconds` includes the copies that the worker waited for, and leaves out
  /// compiling a kernel. For a late chunk that the CPUs have overtaken, it is the time until then.
  virtual void finished(const Worker& /*worker*/, std::size_t /*items*/, double /*seconds*/) {}

  /// Reports a computed chunk in more detail than finished(). Override one or the other.
  virtual void measured(const Worker& worker, const Timing& timing) {
    finished(worker, timing.range.size(), timing.seconds);
  }

  /// Reports that a chunk's results reached the host `seconds` after it was computed. It is called only for a device
  /// that sends them back.
  virtual void returned(const Worker& /*worker*/, std::size_t /*items*/, double /*seconds*/) {}

  /// Returns what the policy has learnt about this label, in at most 4 KiB, or nothing. It is called after a batch, and
  /// comes back as Batch::remembered.
  virtual std::string record() const { return {}; }
};

}  // namespace yoke
