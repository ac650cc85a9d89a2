#include "yoke/codelets/stencil/blocking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace yoke::stencil {
namespace {

constexpr std::int64_t kMostPlanes = 1 << 16;   // The kernel counts a group's planes in 32 bits.
constexpr std::int64_t kUnitRegisters = 65536;  // Every NVIDIA multiprocessor since Maxwell has this many.
constexpr std::int64_t kUnitThreads = 1024;     // And it holds at least this many threads.
// Past this many terms in all the steps of a launch, arithmetic is the limit, and more steps only widen the border.
constexpr std::int64_t kMostBlockedTerms = 72;
// A thread's loop has at most this many terms, which keeps it quick to compile and within the instruction cache.
constexpr std::int64_t kMostUnrolledTerms = 1024;

std::int64_t pieces(std::int64_t length, std::int64_t piece) { return (length + piece - 1) / piece; }

/// Returns the blocking for heat, whose radius is 1.
Blocking heat_blocking(const Worker& device, const Update& update) {
  if (device.kind != WorkerKind::cuda) {
    // Two copies of a tile fit in 32 KiB, which is the least local memory that OpenCL promises.
    if (update.axes == 3) return {.steps = 3, .rows = 2, .columns = 2, .lanes = 16, .threads = 256};
    return {.steps = 4, .columns = 4, .lanes = 64, .threads = 64};
  }
  const std::int64_t pack = 16 / update.cell_bytes;
  if (update.axes == 3) return {.steps = 4, .rows = 4, .columns = pack, .lanes = 64 / pack, .threads = 256};
  if (update.axes == 2) return {.steps = 8, .columns = 4, .lanes = 32, .threads = 128};
  return {.steps = 16, .columns = 8, .lanes = 32, .threads = 128};
}

/// Returns the border at each side of a tile of `extent` cells along y (axis 1) or x (axis 2).
std::int64_t border_of(const Update& update, const Blocking& blocking, std::size_t axis, std::int64_t extent,
                       std::int64_t steps) {
  const std::int64_t pack = axis == 2 ? pack_of(update, blocking) : 1;
  // Junk does not pass a boundary that is zero or fixed, so a tile that spans the grid needs only one radius.
  const std::int64_t thin = pieces(update.radius[axis], pack) * pack;
  if (update.axes > 1 && update.boundary != Boundary::periodic && update.size[axis] + 2 * thin <= extent) return thin;
  return pieces(steps * update.radius[axis], pack) * pack;
}

/// Returns the planes in a strip with which `columns` tiles in a plane end soonest. A device runs `slots` tiles at a
/// time, in waves, and each strip passes through `extra` planes beside its own.
std::int64_t strip_planes(std::int64_t length, std::int64_t columns, std::int64_t slots, std::int64_t extra) {
  constexpr std::int64_t kWavesTried = 8;
  const std::int64_t fewest_waves = pieces(columns * pieces(length, kMostPlanes), slots);
  std::int64_t best = 1;
  std::int64_t least_time = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t waves = fewest_waves; waves < fewest_waves + kWavesTried; ++waves) {
    const std::int64_t planes = pieces(length, waves * slots / columns);
    if (const std::int64_t time = waves * (planes + extra); time < least_time) {
      least_time = time;
      best = planes;
    }
  }
  return best;
}

}  // namespace

Blocking default_blocking(const Worker& device, const Update& update) {
  Blocking blocking = heat_blocking(device, update);
  // A border and the carried sums both grow with the radius times the steps.
  blocking.steps /= std::max<std::int64_t>(std::ranges::max(update.radius), 1);
  if (update.fields != 0) blocking.steps /= 2;  // Each step reads the constants anew, into registers of their own.
  if (device.kind == WorkerKind::cuda && update.cell_bytes == 8 && !device.fast_doubles) blocking.steps /= 4;
  while (blocking.steps > 1 && blocking.steps * update.terms > kMostBlockedTerms) blocking.steps /= 2;
  blocking.steps = std::max<std::int64_t>(blocking.steps, 1);

  while (blocking.rows * blocking.columns > 1 && blocking.rows * blocking.columns * update.terms > kMostUnrolledTerms) {
    (blocking.rows > 1 ? blocking.rows : blocking.columns) /= 2;
    if (update.axes == 3) blocking.lanes = 16;  // The tile stays near a square.
  }
  if (update.axes == 3) blocking.tiers = blocking.threads / blocking.lanes;
  blocking.resident = resident_groups(update, blocking);
  return blocking;
}

std::int64_t resident_groups(const Update& update, const Blocking& blocking) {
  constexpr std::int64_t kForIndices = 32;
  const std::int64_t cells = blocking.rows * blocking.columns;
  const std::int64_t around = (blocking.rows + 2 * update.radius[1]) * (blocking.columns + 2 * update.radius[2]);
  const std::int64_t values = cells * (blocking.steps * update.carried + 2 + 2 * update.fields) + around;
  const std::int64_t registers = kForIndices + values * update.cell_bytes / 4;
  return std::max<std::int64_t>(std::min(kUnitRegisters / registers, kUnitThreads) / blocking.threads, 1);
}

Blocking fitted(Blocking blocking, const Worker& device, const Update& update) {
  const auto useful = [&](std::size_t axis, std::int64_t extent) {
    return extent - 2 * border_of(update, blocking, axis, extent, blocking.steps);
  };
  while (blocking.threads > 1 && std::cmp_greater(blocking.threads, device.max_group_size)) {
    blocking.threads /= 2;
    if (blocking.tiers * blocking.lanes > blocking.threads)
      (blocking.tiers > blocking.lanes ? blocking.tiers : blocking.lanes) /= 2;
  }
  while (blocking.lanes > 1 && useful(2, blocking.lanes / 2 * blocking.columns) >= update.size[2]) blocking.lanes /= 2;
  blocking.tiers = update.axes == 3 ? blocking.threads / blocking.lanes : 1;
  while (blocking.tiers > 1 && useful(1, blocking.tiers / 2 * blocking.rows) >= update.size[1]) blocking.tiers /= 2;

  while (useful(2, blocking.lanes * blocking.columns) <= 0) blocking.columns *= 2;
  while (useful(1, blocking.tiers * blocking.rows) <= 0) blocking.rows *= 2;
  if (blocking.rows * blocking.columns > kMostPatchCells) {
    throw std::runtime_error(fmt::format("{} has groups of {} threads, which are too few for weights of this radius",
                                         device.name, blocking.threads));
  }
  return blocking;
}

std::int64_t pack_of(const Update& update, const Blocking& blocking) {
  if (update.axes == 1) return 1;  // A slab of a line starts anywhere.
  std::int64_t pack = std::min(16 / update.cell_bytes, blocking.columns);
  while (update.size[2] % pack != 0) pack /= 2;
  return pack;
}

Cover cover_of(const Worker& device, const Update& update, const Blocking& blocking, std::int64_t length,
               std::int64_t steps) {
  const std::int64_t height = blocking.tiers * blocking.rows;
  const std::int64_t width = blocking.lanes * blocking.columns;
  const std::int64_t tiles_in_group = blocking.threads / (blocking.tiers * blocking.lanes);
  Cover cover{.border_y = border_of(update, blocking, 1, height, steps),
              .border_x = border_of(update, blocking, 2, width, steps)};
  cover.down = pieces(update.size[1], height - 2 * cover.border_y);
  cover.across = pieces(update.axes == 1 ? length : update.size[2], width - 2 * cover.border_x);
  std::int64_t tiles = cover.down * cover.across;
  if (update.axes > 1) {
    constexpr std::int64_t kStartInPlanes = 2;  // A tile's first load has nothing to hide behind.
    const auto units = static_cast<std::int64_t>(std::max<std::size_t>(device.compute_units, 1));
    cover.planes = strip_planes(length, tiles, units * blocking.resident * tiles_in_group,
                                2 * steps * update.radius[0] + kStartInPlanes);
    tiles *= pieces(length, cover.planes);
  }
  if (tiles > std::numeric_limits<std::int32_t>::max()) {
    throw std::runtime_error("the slab has too many tiles for one launch on " + device.name);
  }
  cover.groups = pieces(tiles, tiles_in_group);
  return cover;
}

}  // namespace yoke::stencil
