// Slab is the run of a grid's rows that the CPU workers, or one device, advance between exchanges of halos.
#pragma once

#include <array>
#include <atomic>
#include <utility>

#include "yoke/runtime/slabs.hpp"

namespace yoke::detail {

using SlabWords = std::vector<SlabWord>;

/// The workers that share slabs: all CPUs, or one device.
struct Side {
  std::vector<Worker> workers;
  std::size_t most_steps = 1;  ///< the most steps in one call of the codelet
  std::size_t most_rows = 0;   ///< the most rows in one slab, with its halos
  std::size_t rows = 0;        ///< its share of this rank's rows
  bool streams = false;        ///< its share does not fit its memory
  /// For a device, the CPU worker that runs its jobs if it fails; empty if none can.
  std::string fallback_worker{};
  /// This is set once the fallback worker has run one of the device's jobs.
  std::shared_ptr<std::atomic<bool>> replaced = std::make_shared<std::atomic<bool>>(false);

  bool is_device() const { return workers.front().is_device(); }
};

/// What the slabs of one rank have in common.
struct SlabContext {
  /// Starts a job of the run.
  Job submit(Launch launch, std::shared_ptr<Partitioner> partitioner) const;
  /// Starts a job of one item on a device, or on its fallback worker if it has failed.
  Job submit_on(const Side& device, Launch launch) const;

  Runtime& runtime;
  const RunOptions& options;
  Report& report;  ///< the run's work so far
  GridLayout layout;
  std::shared_ptr<const HaloCodelet<SlabWord>> codelet;
  std::shared_ptr<Partitioner> cpu_partitioner;
  std::size_t depth = 0;  ///< the rows in a halo
};

/// Some rows, in two arrays that take turns, with room for a halo at each end that has a neighbour.
///
/// An interval, which is the steps between two exchanges, has two parts. The interior needs no halo, since each step
/// leaves out more rows at the ends. The boundary then fills those in, and finds what it needs untouched as long as no
/// call makes fewer steps than the one before.
class Slab {
 public:
  enum End : std::uint8_t { low, high };

  Slab(const SlabContext& context, const Side& side, Range rows, std::array<bool, 2> has_neighbour);
  virtual ~Slab() = default;

  void load(const FillWords& cells, const FillWords& constants);
  /// An alternative to load(), with no copy on the host. It takes the memory of a slab that has the same rows and no
  /// running job.
  void take_over(Slab& old);

  Range rows() const { return rows_; }
  bool has_neighbour(End end) const { return halo_rows_[end] != 0; }

  /// An interval is these four calls, in this order. Only edge() waits, for the interval before. An edge is the slab's
  /// own outermost rows, which become its neighbour's halo.
  virtual void start_interior(std::size_t steps, std::vector<Job>& jobs) = 0;
  virtual void edge(End end, SlabWords& words) = 0;
  virtual void set_halos(const std::array<SlabWords, 2>& neighbours_edges, std::vector<Job>& jobs) = 0;
  virtual void start_boundary(std::size_t steps, std::vector<Job>& jobs) = 0;

  /// An alternative to those four, which makes any number of steps, for a slab with no neighbour. A device's slab that
  /// does not stream may also be its own neighbour, if it is as thick as a halo; it can then never go back to the four.
  virtual void start_alone(std::size_t steps, std::vector<Job>& jobs) = 0;

  /// Call these three only when no job is running. The first two count their downloads in the report.
  std::span<const SlabWord> cells();
  std::span<const SlabWord> notes();
  void free_spare() { arrays_[1] = {}; }

 protected:
  /// One call of the codelet, or one for each end. It reads array `from`, and writes the other.
  struct Stage {
    std::size_t from = 0;
    std::size_t steps = 1;
    std::vector<Range> rows;
  };

  /// These return the stages of each part of an interval. With `all`, the boundary includes the interior.
  std::vector<Stage> interior(std::size_t steps) const { return stages(steps, true, false); }
  std::vector<Stage> boundary(std::size_t steps, bool all = false) const { return stages(steps, all, true); }
  void begin_interval();
  void end_interval(std::size_t steps);
  Pass pass_of(const Stage& stage, Range rows) const { return {rows, origin(), stage.steps}; }

  /// These return the words of an array that hold a halo, and an edge.
  Range halo_place(End end) const;
  Range edge_place(End end) const;
  void spread_halo(End end, const SlabWords& edge, std::span<SlabWord> halo) const;
  Buffer<SlabWord> array_of(std::size_t per_row) const;

  /// load() and take_over() call this last, so that the first edges can be prepared.
  virtual void loaded() = 0;
  /// These return the buffers whose memory on the host has the current contents.
  virtual Buffer<SlabWord>& cells_on_host() { return arrays_[0]; }
  virtual Buffer<SlabWord>& constants_on_host() { return constants_; }
  virtual Buffer<SlabWord>& notes_on_host() { return notes_; }

  const SlabContext& context_;
  const Side& side_;
  std::array<Buffer<SlabWord>, 2> arrays_;  // between intervals the first is current
  Buffer<SlabWord> constants_, notes_;

 private:
  std::vector<Stage> stages(std::size_t steps, bool with_interior, bool with_boundary) const;
  std::int64_t origin() const {
    return static_cast<std::int64_t>(rows_.begin) - static_cast<std::int64_t>(halo_rows_[low]);
  }
  std::size_t held_rows() const { return halo_rows_[low] + rows_.size() + halo_rows_[high]; }
  void fill_rows(const FillWords& fill, std::size_t per_row, Range held, std::span<SlabWord> array) const;

  Range rows_;
  std::array<std::size_t, 2> halo_rows_;
};

std::unique_ptr<Slab> make_host_slab(const SlabContext& context, const Side& side, Range rows,
                                     std::array<bool, 2> has_neighbour);
std::unique_ptr<Slab> make_device_slab(const SlabContext& context, const Side& side, Range rows,
                                       std::array<bool, 2> has_neighbour);

}  // namespace yoke::detail
