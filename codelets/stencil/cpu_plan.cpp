#include "yoke/codelets/stencil/cpu_plan.hpp"

#include <algorithm>

namespace yoke::stencil {
namespace {

/// Returns the length, in whole units, of the fewest equal tiles that are no longer than about `most`.
std::int64_t even_length(std::int64_t size, std::int64_t most, std::int64_t unit) {
  const std::int64_t length = pieces(size, pieces(std::max<std::int64_t>(size, 1), most));
  return std::max(pieces(length, unit) * unit, unit);
}

AxisMap cpu_axes_of(const Operator& step) {
  // Below this length, the calls for each line cost more than turning a tile round as it is loaded and stored.
  constexpr std::int64_t kShortLine = 32;
  std::vector<std::size_t> kept{step.first_axis()};
  for (std::size_t axis = step.first_axis() + 1; axis < 3; ++axis) {
    if (step.size[axis] != 1) kept.push_back(axis);
  }
  if (kept.size() == 1) return {kNoAxis, kNoAxis, kept[0]};
  const std::size_t last = kept.back();
  const auto is_better = [&](std::size_t axis) {
    return step.size[last] < kShortLine && step.size[axis] >= std::max(4 * step.size[last], kShortLine);
  };
  if (kept.size() == 2) return is_better(0) ? AxisMap{kNoAxis, last, 0} : AxisMap{0, kNoAxis, last};
  if (is_better(1)) return {0, 2, 1};
  return is_better(0) ? AxisMap{1, 2, 0} : AxisMap{0, 1, 2};
}

}  // namespace

CpuPlan::CpuPlan(const Operator& step, std::size_t bytes_in_cell, std::size_t most_steps)
    : cell_bytes(bytes_in_cell),
      fields(step.fields()),
      axes(cpu_axes_of(step)),
      slab_axis(axes[0] == step.first_axis() ? 0 : 2),
      size(on_axes<std::int64_t>(step.size, axes, 1)),
      radius(on_axes<std::int64_t>(step.radius, axes, 0)),
      stride(on_axes<std::int64_t>({0, step.size[2], 1}, axes, 0)),
      boundaries(on_axes(step.boundaries, axes, Boundary::zero)),
      formula(formula_on(step, axes)),
      arrays(fields + step.constants()) {
  stride[slab_axis] = static_cast<std::int64_t>(step.row_size());
  for (std::size_t axis = 0; axis < 3; ++axis) rim[axis] = boundaries[axis] == Boundary::fixed ? radius[axis] : 0;
  // An axis of length 1 that has been left out may be all boundary.
  if (is_all_boundary(step)) rim[1] = std::numeric_limits<std::int32_t>::max();
  list_reads(step);
  choose_tiles(most_steps);
}

void CpuPlan::list_reads(const Operator& step) {
  // The cells of a fixed boundary keep their own values, so there a copy differs from what it copies.
  if (step.program && rim == Triple{}) {
    const auto is_copy = [&](std::size_t field) {
      const Node& result = formula.nodes[formula.results[field]];
      return result.kind == Node::Kind::field && result.offset == Triple{};
    };
    for (std::size_t field = 0; field < fields; ++field) {
      const std::size_t original = formula.nodes[formula.results[field]].index;
      if (is_copy(field) && !is_copy(original)) arrays[field].copies = original;
    }
  }

  // A level lags the one before by the radius. A boundary may turn a read round, so its sign does not count.
  const auto note_read = [&](std::size_t array, const Triple& offset, std::int64_t levels_back) {
    const auto planes = static_cast<std::size_t>(levels_back * radius[0] + std::abs(offset[0]) + 1);
    arrays[array].planes = std::max(arrays[array].planes, planes);
    arrays[array].has_side_reads = arrays[array].has_side_reads || offset[1] != 0 || offset[2] != 0;
  };
  const auto note_read_or_copy = [&](std::size_t array, const Triple& offset) {
    note_read(array, offset, 1);
    if (const std::optional<std::size_t> original = arrays[array].copies) note_read(*original, offset, 2);
  };
  for (std::size_t array = 0; array < arrays.size(); ++array) note_read_or_copy(array, {});
  for (const Node& node : formula.nodes) {
    if (!node.reads_array()) continue;
    note_read_or_copy(array_of(node), node.offset);
    if (step.program && std::ranges::count(sources, source_of(node)) == 0) sources.push_back(source_of(node));
  }
  if (step.program) return;

  for (const Tap& tap : step.taps) {
    const bool is_outside = reads_zero_off_axes(step, axes, tap.offset);
    sources.push_back(is_outside ? Source{} : Source{0, on_axes<std::int64_t>(tap.offset, axes, 0)});
  }
  for (std::size_t array = fields; array < arrays.size(); ++array) sources.push_back({array});
}

std::int64_t CpuPlan::tiles_along(std::size_t axis) const {
  return axis == slab_axis ? 1 : std::max<std::int64_t>(pieces(size[axis], tile[axis]), 1);
}

// A constant array's plane is read by every level, and one more is on its way for each array.
std::int64_t CpuPlan::planes_in_cache() const {
  const auto levels = static_cast<std::int64_t>(steps);
  std::int64_t planes = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const auto own = static_cast<std::int64_t>(arrays[i].planes);
    const std::int64_t at_level_0 = arrays[i].has_side_reads ? own : own - radius[0];
    planes += 1 + at_level_0 + (levels - 1) * (i >= fields ? radius[0] : arrays[i].copies ? 0 : own);
  }
  return planes;
}

bool CpuPlan::fit_tile(std::int64_t kept_bytes) {
  // Shorter rows are slow to fetch from memory, and pay more for the call of each line.
  constexpr std::int64_t kLeastRowBytes = 1024;
  const auto cell = static_cast<std::int64_t>(cell_bytes);
  const std::int64_t border = 2 * static_cast<std::int64_t>(steps) * radius[1];
  const std::int64_t least_height = std::clamp<std::int64_t>(2 * border, 1, std::max<std::int64_t>(size[1], 1));
  for (std::int64_t row_bytes = radius[1] != 0 ? 4096 : 8192;; row_bytes /= 2) {
    tile[2] = even_length(size[2], row_bytes / cell, 64 / cell);
    const std::int64_t height = kept_bytes / (planes_in_cache() * tile[2] * cell) - border;
    tile[1] = even_length(size[1], std::max(height, least_height), 1);
    if (height >= least_height || row_bytes == kLeastRowBytes) return height >= least_height;
  }
}

// More steps save traffic to memory, and cost a wider border that is computed twice.
void CpuPlan::choose_tiles(std::size_t most_steps) {
  // Of a core's second-level cache of 1.25 MiB, more than this was slower. With 0.5 MiB, any size was as fast.
  constexpr std::int64_t kKeptBytes = 768 << 10;
  // Steps that the caller chose are lowered only where a tile would take this much.
  constexpr std::int64_t kMostKeptBytes = 16 << 20;
  const auto widest = static_cast<std::size_t>(std::max<std::int64_t>(std::ranges::max(radius), 1));
  const std::size_t wanted = std::clamp<std::size_t>((radius[1] != 0 ? 4 : 32) / widest, 1, 16);
  steps = most_steps == 0 ? wanted : std::min(most_steps, 4 * wanted);
  while (steps > 1 && !fit_tile(most_steps == 0 ? kKeptBytes : kMostKeptBytes)) steps /= 2;
  fit_tile(kKeptBytes);

  const auto cache_line = static_cast<std::int64_t>(64 / cell_bytes);
  margin = (pieces(static_cast<std::int64_t>(steps) * radius[2], cache_line) + 1) * cache_line;
  // An odd count of cache lines spreads the rows over the cache's sets.
  pitch = (pieces(tile[2] + 2 * margin, cache_line) | 1) * cache_line;

  // With many steps in a pass, its stores are too few to matter.
  constexpr std::size_t kLeastStreamedBytes = 64 << 20;
  const auto cells = static_cast<std::size_t>(size[0] * size[1] * size[2]);
  streams = has_long_rows() && steps <= 4 && cells >= kLeastStreamedBytes / cell_bytes / (arrays.size() + fields);
  prefetches = std::min(divide_up(arrays.size() + (streams ? 0 : fields), steps), kMostPrefetches);
}

}  // namespace yoke::stencil
