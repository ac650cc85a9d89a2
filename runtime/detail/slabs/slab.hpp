// Slab is the run of a grid's rows that the CPU workers, or one device, advance between exchanges of halos.
#pragma once

#include <array>
#include <atomic>
#include <utility>

#include "yoke/runtime/detail/slabs/halo_shape.hpp"

namespace yoke::detail {

/// A slab's buffer of marks has places for this many steps, so a grid that has marks has no longer interval.
inline constexpr std::size_t kMarkedSteps = 2048;

/// Steps that follow each other.
struct StepRun {
  std::size_t count = 1;
  std::uint64_t first = 0;     ///< the steps that the grid has made before them
  std::size_t mark_place = 0;  ///< the first one's place in the buffers of marks

  StepRun part(std::size_t skipped, std::size_t steps) const { return {steps, first + skipped, mark_place + skipped}; }
};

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
  HaloShape cell_halo{}, constant_halo{};
  std::shared_ptr<const std::vector<double>> parameters{};
};

class Slab;
/// A rank's slabs, in the order of their rows.
using SlabList = std::vector<std::unique_ptr<Slab>>;

/// Some rows, in two arrays that take turns, with room for a halo at each end that has a neighbour.
///
/// An interval, which is the steps between two exchanges, has two parts. The interior needs no halo, since each step
/// leaves out more rows at the ends. The boundary then fills those in, and finds what it needs untouched as long as no
/// call makes fewer steps than the one before.
class Slab {
 public:
  enum End : std::uint8_t { low, high };
  using Halos = std::array<SlabWords, 2>;  ///< by End, and packed

  Slab(const SlabContext& context, const Side& side, Range rows, std::array<bool, 2> has_neighbour);
  virtual ~Slab() = default;

  /// Fills the slab's own rows. The halos of its constants are left to set_constant_halos().
  void load(const FillWords& cells, const FillWords& constants);
  /// These are alternatives to load(), from slabs that have no running job, and they bring the constants' halos too.
  /// The first copies from a rank's former slabs. The second takes the memory of one that has the same rows.
  void copy_from(const SlabList& former);
  void take_over(Slab& old);

  Range rows() const { return rows_; }
  const Side& side() const { return side_; }
  bool has_neighbour(End end) const { return halo_rows_[end] != 0; }
  bool has_neighbours() const { return has_neighbour(low) || has_neighbour(high); }

  /// An interval is these four calls, in this order. Only edge() and set_halos() wait, for the interval before. An edge
  /// is the slab's own outermost rows, packed as its neighbour's halo.
  virtual void start_interior(StepRun steps, std::vector<Job>& jobs) = 0;
  virtual void edge(End end, SlabWords& words) = 0;
  virtual void set_halos(const Halos& halos, std::vector<Job>& jobs) = 0;
  virtual void start_boundary(StepRun steps, std::vector<Job>& jobs) = 0;

  /// An alternative to those four, which makes any number of steps, for a slab with no neighbour. A device's slab that
  /// does not stream may also be its own neighbour; it can then never go back to the four.
  virtual void start_alone(StepRun steps, std::vector<Job>& jobs) = 0;

  /// Undoes an interval that was one call of the codelet and has ended. start_alone() or start_whole() must follow.
  void take_back() { std::swap(arrays_[0], arrays_[1]); }
  /// Starts the interior and the boundary as one, from the halos that were last set.
  virtual void start_whole(StepRun steps, std::vector<Job>& jobs) = 0;

  /// Call the rest only when no job is running. Downloads count in the report.
  std::span<const SlabWord> cells();
  std::span<const SlabWord> constants();
  std::span<const SlabWord> notes();
  std::span<const SlabWord> marks() { return marks_on_host().read(); }
  void clear_marks();
  void free_spare() { arrays_[1] = {}; }
  void change_cells(const FillWords& change);
  /// The constants' halos must be set again after this.
  void change_constants(const FillWords& change);
  void constant_edge(End end, SlabWords& words);
  void set_constant_halos(const Halos& halos);

 protected:
  /// One call of the codelet, or one for each end. It reads array `from`, and writes the other.
  struct Stage {
    std::size_t from = 0;
    StepRun steps{};
    std::vector<Range> rows{};
  };

  /// These return the stages of each part of an interval.
  std::vector<Stage> interior(StepRun steps) const { return stages(steps, true, false); }
  std::vector<Stage> boundary(StepRun steps) const { return stages(steps, false, true); }
  std::vector<Stage> both_parts(StepRun steps) const { return stages(steps, true, true); }
  void begin_interval();
  void end_interval(std::size_t steps);
  Pass pass_of(const Stage& stage, Range rows) const;

  /// Returns the slab's own rows, counted from its arrays' start.
  Range own_rows() const { return {halo_rows_[low], halo_rows_[low] + rows_.size()}; }
  Buffer<SlabWord> array_of(std::size_t per_row) const;

  /// This is called whenever the host has set the cells, so that the next edges can be prepared.
  virtual void loaded() = 0;
  /// These return the buffers whose memory on the host has the current contents.
  virtual Buffer<SlabWord>& cells_on_host() { return arrays_[0]; }
  virtual Buffer<SlabWord>& constants_on_host() { return constants_; }
  virtual Buffer<SlabWord>& notes_on_host() { return notes_; }
  virtual Buffer<SlabWord>& marks_on_host() { return marks_; }

  const SlabContext& context_;
  const Side& side_;
  std::array<Buffer<SlabWord>, 2> arrays_;  // between intervals the first is current
  Buffer<SlabWord> constants_, notes_, marks_;

 private:
  std::vector<Stage> stages(StepRun steps, bool with_interior, bool with_boundary) const;
  std::int64_t origin() const {
    return static_cast<std::int64_t>(rows_.begin) - static_cast<std::int64_t>(halo_rows_[low]);
  }
  std::size_t held_rows() const { return halo_rows_[low] + rows_.size() + halo_rows_[high]; }
  void allocate();
  void in_pieces(Range rows, std::size_t per_row, const std::function<void(Range)>& body) const;
  void fill_rows(const FillWords& fill, std::size_t per_row, std::span<SlabWord> array) const;
  void copy_rows(const Slab& old, Range rows, std::size_t per_row, std::span<const SlabWord> from,
                 std::span<SlabWord> to) const;

  Range rows_;
  std::array<std::size_t, 2> halo_rows_;
};

std::unique_ptr<Slab> make_host_slab(const SlabContext& context, const Side& side, Range rows,
                                     std::array<bool, 2> has_neighbour);
std::unique_ptr<Slab> make_device_slab(const SlabContext& context, const Side& side, Range rows,
                                       std::array<bool, 2> has_neighbour);

}  // namespace yoke::detail
