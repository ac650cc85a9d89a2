#include "yoke/runtime/detail/slabs/slab.hpp"

#include <algorithm>

#include "yoke/partitioners/static.hpp"

namespace yoke::detail {

Job SlabContext::submit(Launch launch, std::shared_ptr<Partitioner> partitioner) const {
  launch.priority = options.priority;
  launch.run = options.name;
  launch.timeline = launch.timeline || options.timeline;
  launch.origin = codelet->origin;
  return runtime.start_job(std::move(launch), std::move(partitioner), false);
}

Job SlabContext::submit_on(const Side& device, Launch launch) const {
  std::vector names{device.workers.front().name};
  if (device.fallback_worker.empty()) {
    launch.cpu = nullptr;
  } else {
    names.push_back(device.fallback_worker);
  }
  return submit(std::move(launch).over(1).on(std::move(names)), std::make_shared<Static>(0.0));
}

Slab::Slab(const SlabContext& context, const Side& side, Range rows, std::array<bool, 2> has_neighbour)
    : context_(context),
      side_(side),
      marks_(context.runtime.buffer<SlabWord>(std::max<std::size_t>(kMarkedSteps * context.layout.marks_per_step, 1),
                                              side.is_device() ? HostMemory::pinned : HostMemory::pageable)),
      rows_(rows),
      halo_rows_{has_neighbour[low] ? context.depth : 0, has_neighbour[high] ? context.depth : 0} {}

// An array is never empty, since a job's arguments cannot be.
Buffer<SlabWord> Slab::array_of(std::size_t per_row) const {
  return context_.runtime.buffer<SlabWord>(std::max<std::size_t>(held_rows() * per_row, 1),
                                           side_.streams ? HostMemory::pinned : HostMemory::pageable);
}

// Calls `body` on all cores, for pieces that cover the rows.
void Slab::in_pieces(Range rows, std::size_t per_row, const std::function<void(Range)>& body) const {
  constexpr std::size_t kPieceWords = std::size_t{1} << 19;  // a huge page
  if (per_row == 0) return;
  const std::size_t piece = divide_up(kPieceWords, per_row);
  context_.runtime.parallel_for(divide_up(rows.size(), piece), [&](Range pieces) {
    for (std::size_t i = pieces.begin; i < pieces.end; ++i)
      body({rows.begin + i * piece, std::min(rows.begin + (i + 1) * piece, rows.end)});
  });
}

void Slab::fill_rows(const FillWords& fill, std::size_t per_row, std::span<SlabWord> array) const {
  in_pieces(rows_, per_row, [&](Range rows) {
    fill(rows, array.subspan((halo_rows_[low] + rows.begin - rows_.begin) * per_row, rows.size() * per_row));
  });
}

// Copies those of some rows that this slab holds too. They are counted from the start of the old slab's arrays.
void Slab::copy_rows(const Slab& old, Range rows, std::size_t per_row, std::span<const SlabWord> from,
                     std::span<SlabWord> to) const {
  const std::int64_t shift = old.origin() - origin();
  const auto place_of = [&](std::size_t row) {
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(static_cast<std::int64_t>(row) + shift, 0, static_cast<std::int64_t>(held_rows())));
  };
  in_pieces({place_of(rows.begin), place_of(rows.end)}, per_row, [&](Range part) {
    std::copy_n(&from[(part.begin - shift) * per_row], part.size() * per_row, &to[part.begin * per_row]);
  });
}

void Slab::allocate() {
  arrays_[0] = array_of(context_.layout.row_size);
  constants_ = array_of(context_.layout.constants_per_row);
  notes_ = array_of(context_.layout.notes_per_row);
}

void Slab::load(const FillWords& cells, const FillWords& constants) {
  allocate();
  fill_rows(cells, context_.layout.row_size, arrays_[0].write());
  fill_rows(constants, context_.layout.constants_per_row, constants_.write());
  loaded();
}

void Slab::copy_from(const SlabList& former) {
  allocate();
  const GridLayout& layout = context_.layout;
  for (const auto& old : former) {
    if (old->rows_.end <= rows_.begin || rows_.end <= old->rows_.begin) continue;
    copy_rows(*old, old->own_rows(), layout.row_size, old->cells_on_host().read(), arrays_[0].write());
    copy_rows(*old, {0, old->held_rows()}, layout.constants_per_row, old->constants_on_host().read(),
              constants_.write());
  }
  loaded();
}

void Slab::take_over(Slab& old) {
  arrays_[0] = std::move(old.cells_on_host());
  constants_ = std::move(old.constants_on_host());
  notes_ = array_of(context_.layout.notes_per_row);
  loaded();
}

// An array that was staged takes the place of its twin on the device, and is staged again before the next step.
void Slab::change_cells(const FillWords& change) {
  if (Buffer<SlabWord>& home = cells_on_host(); &home != arrays_.data()) arrays_[0] = std::move(home);
  fill_rows(change, context_.layout.row_size, arrays_[0].write());
  loaded();
}

void Slab::change_constants(const FillWords& change) {
  if (Buffer<SlabWord>& home = constants_on_host(); &home != &constants_) constants_ = std::move(home);
  fill_rows(change, context_.layout.constants_per_row, constants_.write());
}

void Slab::constant_edge(End end, SlabWords& words) {
  words.resize(context_.constant_halo.words(1 - end));
  copy_strided(words, constants_.read(), context_.constant_halo.packing(1 - end, own_rows()));
}

void Slab::set_constant_halos(const Halos& halos) {
  for (const End end : {low, high}) {
    if (has_neighbour(end))
      copy_strided(constants_.write(), halos[end], context_.constant_halo.unpacking(end, own_rows()));
  }
}

void Slab::clear_marks() { std::ranges::fill(marks_on_host().write(), 0); }

std::span<const SlabWord> Slab::constants() {
  const std::size_t per_row = context_.layout.constants_per_row;
  return constants_on_host().read().subspan(halo_rows_[low] * per_row, rows_.size() * per_row);
}

std::span<const SlabWord> Slab::cells() {
  const std::size_t per_row = context_.layout.row_size;
  return cells_on_host().read().subspan(halo_rows_[low] * per_row, rows_.size() * per_row);
}

std::span<const SlabWord> Slab::notes() {
  const std::size_t per_row = context_.layout.notes_per_row;
  return notes_on_host().read().subspan(halo_rows_[low] * per_row, rows_.size() * per_row);
}

Pass Slab::pass_of(const Stage& stage, Range rows) const {
  return {.rows = rows,
          .origin = origin(),
          .steps = stage.steps.count,
          .first_step = stage.steps.first,
          .own_rows = own_rows(),
          .first_mark = stage.steps.mark_place * context_.layout.marks_per_step,
          .parameters = context_.parameters};
}

std::vector<Slab::Stage> Slab::stages(StepRun steps, bool with_interior, bool with_boundary) const {
  std::vector<Stage> all;
  const Range own = own_rows();
  for (std::size_t done = 0; done < steps.count;) {
    // The first call takes the remainder, so that no call makes fewer steps than the one before.
    const std::size_t call_steps = (steps.count - done - 1) % side_.most_steps + 1;
    Stage& stage = all.emplace_back(Stage{all.size() % 2, steps.part(done, call_steps)});
    done += call_steps;
    const auto reach = [&](End end, std::size_t count) {
      return has_neighbour(end) ? count * context_.codelet->halo : 0;
    };
    const Range needed{own.begin - reach(low, steps.count - done), own.end + reach(high, steps.count - done)};
    const bool has_interior = reach(low, done) + reach(high, done) < own.size();
    const Range inner =
        has_interior ? Range{own.begin + reach(low, done), own.end - reach(high, done)} : Range{needed.end, needed.end};
    if (with_interior) {
      stage.rows = {with_boundary ? needed : inner};
    } else {
      stage.rows = {{needed.begin, inner.begin}, {inner.end, needed.end}};
    }
    std::erase_if(stage.rows, [](Range rows) { return rows.empty(); });
  }
  return all;
}

void Slab::begin_interval() {
  if (arrays_[1].raw().storage() == nullptr) arrays_[1] = array_of(context_.layout.row_size);
}

void Slab::end_interval(std::size_t steps) {
  if (divide_up(steps, side_.most_steps) % 2 != 0) std::swap(arrays_[0], arrays_[1]);
}

}  // namespace yoke::detail
