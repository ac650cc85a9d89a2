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
      rows_(rows),
      halo_rows_{has_neighbour[low] ? context.depth : 0, has_neighbour[high] ? context.depth : 0} {}

// An array is never empty, since a job's arguments cannot be.
Buffer<SlabWord> Slab::array_of(std::size_t per_row) const {
  return context_.runtime.buffer<SlabWord>(std::max<std::size_t>(held_rows() * per_row, 1),
                                           side_.streams ? HostMemory::pinned : HostMemory::pageable);
}

void Slab::fill_rows(const FillWords& fill, std::size_t per_row, Range held, std::span<SlabWord> array) const {
  constexpr std::size_t kPieceWords = std::size_t{1} << 19;  // a huge page
  const auto total = static_cast<std::int64_t>(context_.layout.rows);
  const std::size_t piece = divide_up(kPieceWords, per_row);
  context_.runtime.parallel_for(divide_up(held.size(), piece), [&](Range pieces) {
    const std::size_t end = std::min(held.begin + pieces.end * piece, held.end);
    for (std::size_t row = held.begin + pieces.begin * piece; row < end;) {
      const auto first =
          static_cast<std::size_t>(((origin() + static_cast<std::int64_t>(row)) % total + total) % total);
      const std::size_t count = std::min({end - row, context_.layout.rows - first, piece});
      fill({first, first + count}, array.subspan(row * per_row, count * per_row));
      row += count;
    }
  });
}

void Slab::load(const FillWords& cells, const FillWords& constants) {
  const GridLayout& layout = context_.layout;
  arrays_[0] = array_of(layout.row_size);
  constants_ = array_of(layout.constants_per_row);
  notes_ = array_of(layout.notes_per_row);
  fill_rows(cells, layout.row_size, {halo_rows_[low], halo_rows_[low] + rows_.size()}, arrays_[0].write());
  if (layout.constants_per_row != 0)
    fill_rows(constants, layout.constants_per_row, {0, held_rows()}, constants_.write());
  loaded();
}

void Slab::take_over(Slab& old) {
  arrays_[0] = std::move(old.cells_on_host());
  constants_ = std::move(old.constants_on_host());
  notes_ = array_of(context_.layout.notes_per_row);
  loaded();
}

std::span<const SlabWord> Slab::cells() {
  const std::size_t per_row = context_.layout.row_size;
  return cells_on_host().read().subspan(halo_rows_[low] * per_row, rows_.size() * per_row);
}

std::span<const SlabWord> Slab::notes() {
  const std::size_t per_row = context_.layout.notes_per_row;
  return notes_on_host().read().subspan(halo_rows_[low] * per_row, rows_.size() * per_row);
}

std::vector<Slab::Stage> Slab::stages(std::size_t steps, bool with_interior, bool with_boundary) const {
  std::vector<Stage> all;
  const Range own{halo_rows_[low], halo_rows_[low] + rows_.size()};
  for (std::size_t done = 0; done < steps;) {
    // The first call takes the remainder, so that no call makes fewer steps than the one before.
    const std::size_t call_steps = (steps - done - 1) % side_.most_steps + 1;
    Stage& stage = all.emplace_back(Stage{all.size() % 2, call_steps, {}});
    done += stage.steps;
    const auto reach = [&](End end, std::size_t count) {
      return has_neighbour(end) ? count * context_.codelet->halo : 0;
    };
    const Range needed{own.begin - reach(low, steps - done), own.end + reach(high, steps - done)};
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

Range Slab::halo_place(End end) const {
  const std::size_t first = end == low ? 0 : halo_rows_[low] + rows_.size();
  return {first * context_.layout.row_size, (first + halo_rows_[end]) * context_.layout.row_size};
}

Range Slab::edge_place(End end) const {
  const std::size_t count = std::min(halo_rows_[end], rows_.size());
  const std::size_t first = halo_rows_[low] + (end == low ? 0 : rows_.size() - count);
  return {first * context_.layout.row_size, (first + count) * context_.layout.row_size};
}

// Only a periodic grid that is thinner than its halo has a shorter edge, which then repeats.
void Slab::spread_halo(End end, const SlabWords& edge, std::span<SlabWord> halo) const {
  if (halo.empty()) return;
  std::size_t from = end == low ? (edge.size() - halo.size() % edge.size()) % edge.size() : 0;
  for (; !halo.empty(); from = 0) {
    const std::size_t count = std::min(halo.size(), edge.size() - from);
    std::memcpy(halo.data(), &edge[from], count * sizeof(SlabWord));
    halo = halo.subspan(count);
  }
}

}  // namespace yoke::detail
