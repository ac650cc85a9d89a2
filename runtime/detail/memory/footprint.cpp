#include "yoke/runtime/detail/memory/footprint.hpp"

#include <algorithm>

#include "yoke/runtime/detail/starpu/storage.hpp"

namespace yoke::detail {
namespace {

bool ranges_overlap(Range a, Range b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

bool overlaps_range(const Footprint& strided, Range range) {
  // This finds the first row that ends after the range begins.
  const std::size_t offset = range.begin - std::min(range.begin, strided.begin);
  std::size_t plane = strided.planes == 1 ? 0 : offset / strided.plane_pitch;
  const std::size_t in_plane = offset - plane * strided.plane_pitch;
  std::size_t row = in_plane / strided.row_pitch + (in_plane % strided.row_pitch >= strided.row_bytes ? 1 : 0);
  if (row >= strided.rows) {
    row = 0;
    ++plane;
  }
  return plane < strided.planes && strided.begin + plane * strided.plane_pitch + row * strided.row_pitch < range.end;
}

// `rows` are on the box's first axis, counted from its start.
Footprint box_footprint(const Box& box, Range rows, std::size_t element_bytes) {
  if (rows.empty() || box.packed_stride(0) == 0) return {};
  const std::size_t last = box.shape().size() - 1;
  Footprint made;
  made.begin = rows.begin * box.array_stride(0) * element_bytes;
  for (std::size_t axis = 0; axis <= last; ++axis)
    made.begin += box.ranges()[axis].begin * box.array_stride(axis) * element_bytes;
  made.row_bytes = box.size(last) * element_bytes;
  for (std::size_t axis = last; axis-- != 0;) {
    const std::size_t count = axis == 0 ? rows.size() : box.size(axis);
    const std::size_t pitch = box.array_stride(axis) * element_bytes;
    if (count == 1) continue;
    if (!made.is_strided() && pitch == made.row_bytes) {
      made.row_bytes *= count;
    } else if (!made.is_strided()) {
      made.rows = count;
      made.row_pitch = pitch;
    } else if (pitch == made.rows * made.row_pitch) {
      made.rows *= count;
    } else {
      made.planes = count;
      made.plane_pitch = pitch;
    }
  }
  return made;
}

}  // namespace

bool Footprint::overlaps(const Footprint& other) const {
  if (!ranges_overlap(extent(), other.extent())) return false;
  if (!other.is_strided()) return !is_strided() || overlaps_range(*this, other.extent());
  if (!is_strided()) return overlaps_range(other, extent());
  // Tiles of one array are the usual case. Their rows do not wrap, so unlike columns settle it.
  const auto columns = [&](const Footprint& each) {
    return Range{each.begin % row_pitch, each.begin % row_pitch + each.row_bytes};
  };
  if (row_pitch == other.row_pitch && plane_pitch % row_pitch == 0 && other.plane_pitch % row_pitch == 0 &&
      std::max(columns(*this).end, columns(other).end) <= row_pitch) {
    if (!ranges_overlap(columns(*this), columns(other))) return false;
    if (planes == 1 && other.planes == 1) return true;
  }
  bool found = false;
  for_each_row([&](Range row) { found = found || overlaps_range(other, row); });
  return found;
}

Footprint footprint_of(const Argument& argument, Range items) {
  if (argument.item_bytes == 0) return footprint_of(argument);
  if (const auto& tiling = argument.tiling)
    return Range{tiling->start(items.begin) * argument.element_bytes,
                 tiling->start(items.end) * argument.element_bytes};
  if (const auto& box = argument.box) {
    const auto row_of = [&](std::size_t item) { return std::min(box->size(0), item * argument.item_rows); };
    return box_footprint(*box, {row_of(items.begin), row_of(items.end)}, argument.element_bytes);
  }
  return Range{items.begin * argument.item_bytes, items.end * argument.item_bytes};
}

Footprint footprint_of(const Argument& argument) {
  if (const auto& box = argument.box) return box_footprint(*box, {0, box->size(0)}, argument.element_bytes);
  const Range elements = argument.tiling ? argument.tiling->elements() : Range{};
  if (argument.tiling) return Range{elements.begin * argument.element_bytes, elements.end * argument.element_bytes};
  return Range{0, argument.storage->bytes()};
}

Range items_within(const Argument& argument, const Footprint& bytes) {
  const Range extent = bytes.extent();
  if (const auto& box = argument.box) {
    const std::size_t first = footprint_of(argument).begin;
    const std::size_t pitch = argument.item_rows * box->array_stride(0) * argument.element_bytes;
    if (extent.begin < first || pitch == 0) return {};
    const std::size_t count = divide_up(box->size(0), argument.item_rows);
    const Range items{std::min(count, (extent.begin - first) / pitch),
                      std::min(count, divide_up(extent.end - first, pitch))};
    return footprint_of(argument, items) == bytes ? items : Range{};
  }
  if (bytes.is_strided()) return {};
  if (const auto& tiling = argument.tiling)
    return tiling->items_within({divide_up(extent.begin, argument.element_bytes), extent.end / argument.element_bytes});
  const Range inside{divide_up(extent.begin, argument.item_bytes), extent.end / argument.item_bytes};
  return inside.begin < inside.end ? inside : Range{};
}

Runs neighbours_of(const Argument& argument, Range items) {
  const std::size_t unit = argument.element_bytes;
  const std::size_t bytes = argument.storage->bytes();
  Runs runs = within(argument.neighbours->named_by(items), {0, divide_up(bytes, unit)});
  for (Range& run : runs) run = {run.begin * unit, std::min(bytes, run.end * unit)};
  return runs;
}

}  // namespace yoke::detail
