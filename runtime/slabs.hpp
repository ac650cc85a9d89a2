// Grids that a codelet advances step by step, where a row needs its neighbours. The rows are cut into slabs: among the
// ranks, and then among each rank's CPUs and devices. A slab stays where it is, and only its edges travel.
#pragma once

#include <array>

#include "yoke/runtime/ranks.hpp"
#include "yoke/runtime/runtime.hpp"

namespace yoke {

/// The sizes of a grid, which count elements. A row is all the cells with one index along the first axis.
struct GridLayout {
  std::size_t rows = 0;
  std::size_t row_size = 1;
  bool periodic = false;              ///< the last row neighbours the first
  std::size_t constants_per_row = 0;  ///< elements that a step reads and never changes
  std::size_t notes_per_row = 0;      ///< elements that a step writes beside its cells, such as partial sums
  std::size_t fields = 1;             ///< a row is so many equal parts, one after another, over the same cells
  std::size_t marks_per_step = 0;     ///< flags, up to 8, that a step may set, such as for "a cell has moved"
  /// The rows of each rank, in order. If it is empty, they are shared evenly. A rank has none, or a halo's worth.
  std::vector<std::size_t> rows_by_rank{};
};

/// What one call of a HaloCodelet is to do: write every cell of `rows` as it is `steps` steps later. The arrays have
/// `steps * halo` rows more on either side, unless the grid ends there.
struct Pass {
  Range rows;               ///< counted from the arrays' start
  std::int64_t origin = 0;  ///< the grid's row at that start; a periodic grid's rows run on past both its ends
  std::size_t steps = 1;
  std::size_t part = 0;  ///< on a CPU, the part of each row to write

  std::uint64_t first_step = 0;  ///< the steps that the grid has made before this call
  /// The slab's own rows, counted as `rows` are. Only cells in both ranges may set marks, since halos can hold junk.
  Range own_rows{};
  /// The call's step k sets mark m by storing 1 in `marks[first_mark + k * marks_per_step + m]`. CPU workers share
  /// those words, and must use std::atomic_ref.
  std::size_t first_mark = 0;
  std::shared_ptr<const std::vector<double>> parameters{};

  /// Returns one of the numbers that Slabs::set_parameters() gave, or 0 if it gave fewer.
  double parameter(std::size_t index) const {
    return parameters && index < parameters->size() ? (*parameters)[index] : 0;
  }
};

/// The arrays of one Pass, each of which starts at the same row.
template <template <class> class Span, class T>
struct PassArrays {
  Span<const T> in;
  Span<T> out;
  Span<const T> constants;
  Span<T> notes;
  /// These belong to steps, and not to rows.
  Span<std::uint32_t> marks{static_cast<std::uint32_t*>(nullptr), std::size_t{0}};
};

template <class T>
using DynamicSpan = std::span<T>;

/// One step of a grid, with a function for CPUs, for devices, or both. Before a device gets rows, its function may be
/// called on a few rows of zeros, so that its kernel is compiled while the CPUs work.
template <class T>
struct HaloCodelet {
  using OnHost = PassArrays<DynamicSpan, T>;
  using OnDevice = PassArrays<DeviceSpan, T>;

  std::string name;
  std::size_t halo = 1;  ///< the rows on either side that one step reads
  std::function<void(const Pass&, const OnHost&)> cpu{};
  std::function<void(Device&, const Pass&, const OnDevice&)> device{};
  std::size_t parts = 1;  ///< the parts of a row, which CPU workers may take separately
  /// The most steps that a call on this worker can make; by default 1.
  std::function<std::size_t(const Worker&)> most_steps{};
  Origin origin = Origin::program;  ///< says what a kernel that does not compile leads to; a grid is never verified
  /// For each field, the rows before and after a slab that up to so many steps depend on. Only those are exchanged, and
  /// the rest of a halo holds junk. By default they are `steps * halo`, which is also the most.
  std::function<std::vector<std::array<std::size_t, 2>>(std::size_t steps)> rows_read{};
};

/// Is told of the marks that steps set, on any rank. Every rank's is told the same.
struct MarkWatcher {
  /// It is called for each step in order, though maybe much later, with the number of steps that the grid has then
  /// made, and a bit for each mark. It returns true to stop the grid after that step.
  std::function<bool(std::uint64_t steps_made, std::uint32_t marks)> sees{};
  /// Without this, what `sees` returns is ignored. With it, all ranks wait for each other after every call of the
  /// codelet, and a call that went too far is made again with fewer steps.
  bool may_stop = false;
};

namespace detail {

using SlabWord = std::uint32_t;
using FillWords = std::function<void(Range, std::span<SlabWord>)>;
using VisitWords = std::function<void(Range, std::span<const SlabWord>)>;

/// The part of Slabs that does not depend on the element type.
class RawSlabs {
 public:
  RawSlabs(Runtime& runtime, const GridLayout& layout, HaloCodelet<SlabWord> codelet, const FillWords& cells,
           const FillWords& constants, RunOptions options, std::size_t planned_steps);
  RawSlabs(RawSlabs&& other) noexcept;
  ~RawSlabs();

  Range rows() const;
  void plan_for(std::size_t steps);
  void set_options(RunOptions options);
  void set_parameters(std::vector<double> parameters);
  void set_steps_made(std::uint64_t steps);
  std::uint64_t steps_made() const;
  std::size_t advance(std::size_t steps, const MarkWatcher& watcher);
  void change(const FillWords& change, bool constants);
  void read_constants(const VisitWords& visit);
  void read(const VisitWords& visit, bool notes);
  void gather(const VisitWords& visit);
  /// An item is one step of one row.
  Report report() const;
  void clear_report();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

/// A grid that is spread over ranks and workers. Every rank makes the same calls with the same layout. If a call that
/// changes the grid fails, the grid is lost, and later calls that need it throw std::runtime_error.
template <class T>
class Slabs {
  using Word = detail::SlabWord;
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % sizeof(Word) == 0, "cells are copied in 32-bit words");

 public:
  /// A Fill sets the values of some rows. It is called on several threads at once, for different rows of the grid.
  using Fill = std::function<void(Range rows, std::span<T> values)>;
  using Visit = std::function<void(Range rows, std::span<const T> values)>;

  /// Cuts the grid and fills it. Each Fill is asked only for this rank's rows, and is not kept. `planned_steps` is as
  /// for plan_for(), and given here it lets a GPU get ready while the grid is filled.
  ///
  /// Throws std::invalid_argument, before allocating, if this rank's share is too large for its memory, if a size or a
  /// Fill is missing, if the layout breaks its rules, or if the codelet suits no chosen worker. Throws
  /// std::runtime_error if a device cannot hold the thinnest slab.
  Slabs(Runtime& runtime, const GridLayout& layout, const HaloCodelet<T>& codelet, Fill cells, Fill constants = {},
        RunOptions options = {}, std::size_t planned_steps = 0)
      : row_size_(layout.row_size / std::max<std::size_t>(layout.fields, 1)),
        raw_(runtime, in_words(layout), in_words(codelet), in_words(std::move(cells)), in_words(std::move(constants)),
             std::move(options), planned_steps) {}

  /// Returns this rank's rows.
  Range rows() const { return raw_.rows(); }

  /// Says how many steps the coming calls of advance() will make in all, since that decides whether a device pays. If
  /// more calls may follow, give no plan: the run is then taken to last as long again as it has so far.
  void plan_for(std::size_t steps) { raw_.plan_for(steps); }
  /// Replaces the progress callback, the priority, the name and the timeline, for the coming calls.
  void set_options(RunOptions options) { raw_.set_options(std::move(options)); }
  /// Gives the coming passes these numbers, such as the length of a time step.
  void set_parameters(std::vector<double> parameters) { raw_.set_parameters(std::move(parameters)); }
  /// Sets the count from which Pass::first_step goes on, as for a grid that was saved. It begins at 0.
  void set_steps_made(std::uint64_t steps) { raw_.set_steps_made(steps); }
  std::uint64_t steps_made() const { return raw_.steps_made(); }

  /// Makes the steps, or fewer if the watcher stops it, and waits for them. Returns how many it made. Throws
  /// std::runtime_error if a job or another rank fails. On a single rank, what the progress callback throws is passed
  /// on once the running steps have ended: the grid is whole, and steps_made() and the watcher know how far it got.
  std::size_t advance(std::size_t steps, const MarkWatcher& watcher = {}) { return raw_.advance(steps, watcher); }

  /// These call `change` with the present values of this rank's rows, as a Fill is called, and keep what it leaves.
  void change(Fill change) { raw_.change(in_words(std::move(change)), false); }
  void change_constants(Fill change) { raw_.change(in_words(std::move(change)), true); }
  /// Visits the constants of this rank's rows, in order.
  void read_constants(const Visit& visit) { raw_.read_constants(in_words(visit)); }

  /// Visits this rank's rows, in order. If they take more than 32 MiB, it first frees the second copy of each slab, so
  /// there is room for a copy of yours.
  void read(const Visit& visit) { raw_.read(in_words(visit), false); }
  /// Visits the notes that the last step wrote, as read() does the cells.
  void read_notes(const Visit& visit) { raw_.read(in_words(visit), true); }
  /// On rank 0, visits the whole grid in order, a few rows at a time. The other ranks send it their rows.
  void gather(const Visit& visit) { raw_.gather(in_words(visit)); }

  /// Returns this rank's work so far. An item is one step of one cell.
  Report report() const {
    Report report = raw_.report();
    report.items = 0;
    for (WorkerReport& share : report.workers) report.items += share.items *= row_size_;
    return report;
  }
  /// Forgets that work, so that the next report has only what follows.
  void clear_report() { raw_.clear_report(); }

 private:
  static constexpr std::size_t kWords = sizeof(T) / 4;

  template <class To, class From>
  static std::span<To> cast(std::span<From> words) {
    return {reinterpret_cast<To*>(words.data()), words.size() / kWords};
  }
  template <class To, class From>
  static DeviceSpan<To> cast(const DeviceSpan<From>& words) {
    return {words.handle(), words.size() / kWords, words.unified()};
  }
  template <template <class> class Span>
  static PassArrays<Span, T> typed(const PassArrays<Span, Word>& words) {
    return {cast<const T>(words.in), cast<T>(words.out), cast<const T>(words.constants), cast<T>(words.notes),
            words.marks};
  }

  static GridLayout in_words(GridLayout layout) {
    for (std::size_t* size : {&layout.row_size, &layout.constants_per_row, &layout.notes_per_row}) *size *= kWords;
    return layout;
  }
  static detail::FillWords in_words(Fill fill) {
    if (!fill) return {};
    return [fill = std::move(fill)](Range rows, std::span<Word> words) { fill(rows, cast<T>(words)); };
  }
  static detail::VisitWords in_words(const Visit& visit) {
    return [&visit](Range rows, std::span<const Word> words) { visit(rows, cast<const T>(words)); };
  }
  static HaloCodelet<Word> in_words(const HaloCodelet<T>& given) {
    HaloCodelet<Word> codelet{given.name,  given.halo,       {},           {},
                              given.parts, given.most_steps, given.origin, given.rows_read};
    if (given.cpu)
      codelet.cpu = [cpu = given.cpu](const Pass& pass, const auto& words) { cpu(pass, typed<DynamicSpan>(words)); };
    if (given.device) {
      codelet.device = [device = given.device](Device& on, const Pass& pass, const auto& words) {
        device(on, pass, typed<DeviceSpan>(words));
      };
    }
    return codelet;
  }

  std::size_t row_size_;
  detail::RawSlabs raw_;
};

}  // namespace yoke
