#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "yoke/partitioners/worker.hpp"

namespace yoke {

/// The work to be split.
struct Batch {
  std::string label;  ///< batches with one label cost about the same per item
  std::size_t items = 0;
  std::vector<Worker> workers;
};

/// What one worker has been given in this batch.
struct Load {
  std::size_t given = 0;    ///< items, finished or not
  std::size_t pending = 0;  ///< items not finished; a device asks for its next chunk while it computes
  double busy_since = 0;    ///< when it began the oldest of those
};

struct Progress {
  std::size_t total = 0;
  std::size_t remaining = 0;  ///< items that no worker has been given; never 0 in next()
  std::size_t workers = 0;
  double now = 0;               ///< seconds since the batch began
  std::span<const Load> loads;  ///< by Worker::index
};

/// Says how many items each worker takes. It returns sizes only, so a wrong policy can be slow but cannot skip or
/// repeat an item. It must read no clock of its own. Calls never overlap, and must not call the runtime.
class Partitioner {
 public:
  virtual ~Partitioner() = default;

  /// The name in reports.
  virtual std::string name() const { return "custom"; }

  virtual void start(const Batch& /*batch*/) {}

  /// After start(): the items of each worker, for a policy that fixes them in advance. They must sum to the batch.
  /// When empty, a worker that runs out takes from the others.
  virtual std::vector<std::size_t> fixed_shares() const { return {}; }

  /// The size of this worker's next chunk. With 0 it is asked again when any chunk finishes. The chunk may come out
  /// smaller (at a region's end, or to fit a device's memory), or up to twice as large to match data on a device.
  virtual std::size_t next(const Worker& worker, const Progress& progress) = 0;

  /// `seconds` includes the copies that the worker waited for, and leaves out compiling a kernel.
  virtual void finished(const Worker& /*worker*/, std::size_t /*items*/, double /*seconds*/) {}
};

}  // namespace yoke
