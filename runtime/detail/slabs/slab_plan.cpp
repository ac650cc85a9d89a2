#include "yoke/runtime/detail/slabs/slab_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace yoke::detail {
namespace {

// A job's arrays may take a third of a device, and its edges and halos come on top.
std::size_t most_rows_on(const Worker& device, const GridLayout& layout) {
  const std::size_t widest = std::max({layout.row_size, layout.constants_per_row, layout.notes_per_row});
  return std::min(device.memory_bytes / 4 / bytes_per_row(layout),
                  device.max_allocation_bytes / (widest * sizeof(SlabWord)));
}

void check_shares(const GridLayout& layout, std::size_t halo, std::size_t ranks) {
  const std::vector<std::size_t>& shares = layout.rows_by_rank;
  if (shares.size() != ranks)
    throw std::invalid_argument(fmt::format("rows are given for {} ranks, and there are {}", shares.size(), ranks));
  const __uint128_t total = std::accumulate(shares.begin(), shares.end(), __uint128_t{0});
  if (total != layout.rows)
    throw std::invalid_argument(fmt::format("the ranks' rows add up to {}, and the grid has {}", total, layout.rows));
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    if (shares[rank] == 0 || shares[rank] >= std::min(halo, layout.rows)) continue;
    throw std::invalid_argument(
        fmt::format("rank {} has {} of the grid's rows, and a step reaches over {}; give it "
                    "at least as many, or none",
                    rank, shares[rank], halo));
  }
}

}  // namespace

std::vector<Range> rows_of_ranks(const GridLayout& layout, std::size_t halo, std::size_t ranks) {
  const bool is_even = layout.rows_by_rank.empty();
  if (!is_even) check_shares(layout, halo, ranks);
  const std::size_t busy = std::clamp<std::size_t>(layout.rows / std::max<std::size_t>(halo, 1), 1, ranks);
  std::vector<Range> all;
  for (std::size_t rank = 0, first = 0; rank < ranks; first = all[rank++].end) {
    const auto even_end = static_cast<std::size_t>(__uint128_t{layout.rows} * std::min(rank + 1, busy) / busy);
    all.push_back({first, is_even ? even_end : first + layout.rows_by_rank[rank]});
  }
  return all;
}

void check_grid(const SlabContext& context, std::size_t rows) {
  constexpr std::size_t kMostMarks = 8;
  const GridLayout& layout = context.layout;
  if (layout.fields == 0 || layout.row_size % layout.fields != 0)
    throw std::invalid_argument(fmt::format("a grid's row cannot be cut into {} equal fields", layout.fields));
  if (layout.marks_per_step > kMostMarks)
    throw std::invalid_argument(fmt::format("a step may have {} marks, and not {}", kMostMarks, layout.marks_per_step));
  const auto memory = static_cast<double>(physical_memory_bytes());
  const double bytes = static_cast<double>(rows) * static_cast<double>(bytes_per_row(layout));
  if (bytes > memory) {
    throw std::invalid_argument(
        fmt::format("the grid needs {:.1f} GiB on this rank, and the machine has {:.1f} GiB; spread it over more nodes",
                    bytes / 0x1p30, memory / 0x1p30));
  }
}

std::size_t bytes_per_row(const GridLayout& layout) {
  return (2 * layout.row_size + layout.constants_per_row + layout.notes_per_row) * sizeof(SlabWord);
}

std::vector<Side> sides_for(const SlabContext& context, const std::vector<std::string>& names) {
  const HaloCodelet<SlabWord>& codelet = *context.codelet;
  for (const std::string& name : names) {
    if (std::ranges::count(context.runtime.workers(), name, &Worker::name) != 0) continue;
    throw std::invalid_argument(fmt::format("codelet '{}': the runtime has no worker '{}'", codelet.name, name));
  }
  std::vector<Side> sides;
  for (const Worker& worker : context.runtime.workers()) {
    if (!names.empty() && std::ranges::count(names, worker.name) == 0) continue;
    if (worker.is_device() ? !codelet.device : !codelet.cpu) continue;
    if (worker.is_device() || sides.empty()) sides.emplace_back();
    Side& side = sides.back();
    side.workers.push_back(worker);
    side.most_steps = codelet.most_steps ? std::max<std::size_t>(codelet.most_steps(worker), 1) : 1;
    if (const Side& cpus = sides.front();
        worker.is_device() && !cpus.is_device() && cpus.most_steps >= side.most_steps) {
      side.fallback_worker = cpus.workers.front().name;
    }
    side.most_rows =
        worker.is_device() ? most_rows_on(worker, context.layout) : std::numeric_limits<std::size_t>::max();
    if (const std::size_t least = std::max<std::size_t>(4 * codelet.halo, 1); side.most_rows < least) {
      throw std::runtime_error(
          fmt::format("{} has room for slabs of {} rows, and codelet '{}' needs {}; leave that device out, or make the "
                      "first axis the longest",
                      worker.name, side.most_rows, codelet.name, least));
    }
  }
  if (sides.empty())
    throw std::invalid_argument(
        fmt::format("codelet '{}' has no function for any of the chosen workers", codelet.name));
  return sides;
}

StepLimits step_limits(const SlabContext& context, const std::vector<Side>& sides, std::size_t rows,
                       std::size_t asked) {
  constexpr std::size_t kStreamingSteps = 32;  // a slab that streams crosses the bus in every interval
  const std::size_t halo = context.codelet->halo;
  StepLimits limits{asked, std::numeric_limits<std::size_t>::max()};
  for (const Side& side : sides) {
    const bool may_stream = side.is_device() && rows > side.workers[0].memory_bytes / bytes_per_row(context.layout);
    if (asked == 0) limits.wanted = std::max({limits.wanted, side.most_steps, may_stream ? kStreamingSteps : 1});
    if (halo != 0) limits.most = std::min(limits.most, side.most_rows / ((asked == 0 ? 8 : 4) * halo));
  }
  // Unless the caller chose the depth, halos stay a small part of the memory and of the work.
  if (halo != 0 && rows != 0) limits.most = std::min(limits.most, rows / ((asked == 0 ? 16 : 1) * halo));
  limits.most = std::max<std::size_t>(limits.most, 1);
  return limits;
}

void shape_halos(SlabContext& context, std::size_t steps_per_exchange) {
  const GridLayout& layout = context.layout;
  const HaloCodelet<SlabWord>& codelet = *context.codelet;
  const std::size_t depth = context.depth = steps_per_exchange * codelet.halo;
  std::vector rows_by_field(1, std::array{depth, depth});
  context.constant_halo = {layout.constants_per_row, rows_by_field};
  if (codelet.rows_read && layout.rows != 0) {
    rows_by_field = codelet.rows_read(steps_per_exchange);
    if (rows_by_field.size() != layout.fields) {
      throw std::invalid_argument(
          fmt::format("codelet '{}' gives the rows that it reads for {} fields, and the grid has {}", codelet.name,
                      rows_by_field.size(), layout.fields));
    }
    for (auto& [before, after] : rows_by_field) {
      before = std::min(before, depth);
      after = std::min(after, depth);
    }
  }
  context.cell_halo = {layout.row_size, rows_by_field};
}

}  // namespace yoke::detail
