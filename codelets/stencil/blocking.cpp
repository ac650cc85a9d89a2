#include "yoke/codelets/stencil/blocking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "yoke/codelets/stencil/formula.hpp"

namespace yoke::stencil {
namespace {

constexpr std::int64_t kMostPlanes = 1 << 16;   // The kernel counts a group's planes in 32 bits.
constexpr std::int64_t kUnitRegisters = 65536;  // Every NVIDIA multiprocessor since Maxwell has this many.
constexpr std::int64_t kUnitThreads = 1024;     // And it holds at least this many threads.
constexpr std::int64_t kThreadRegisters = 248;  // A thread may have 255, and the estimate is rough.
// A thread's loop has at most this many operations, which keeps it quick to compile and within the instruction cache.
constexpr std::int64_t kMostLoopOperations = 2048;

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
  if (!blocking.streams) return 0;
  std::int64_t unit = axis == 2 ? pack_of(update, blocking) : 1;
  if (folds(update.boundaries[axis])) unit = axis == 2 ? blocking.columns : blocking.rows;
  // Junk passes only a periodic boundary, so a tile that spans the grid needs only one radius.
  const std::int64_t thin = pieces(update.radius[axis], unit) * unit;
  if (update.axes > 1 && update.boundaries[axis] != Boundary::periodic && update.size[axis] + 2 * thin <= extent)
    return thin;
  return pieces(steps * update.radius[axis], unit) * unit;
}

/// Returns the blocking with no more threads than the device allows.
Blocking within_group(Blocking blocking, const Worker& device) {
  while (blocking.threads > 1 && std::cmp_greater(blocking.threads, device.max_group_size)) {
    blocking.threads /= 2;
    if (blocking.tiers * blocking.lanes > blocking.threads)
      (blocking.tiers > blocking.lanes ? blocking.tiers : blocking.lanes) /= 2;
  }
  return blocking;
}

/// Returns how many values a thread takes from other patches in one step.
std::int64_t neighbours_of(const Update& update, const Blocking& blocking) {
  std::int64_t count = 0;
  for (const Stream::Window& window : update.stream.windows) {
    std::set<std::array<std::int64_t, 2>> outside;
    for (const auto& [dy, dx] : window.offsets) {
      for (std::int64_t y = dy; y < dy + blocking.rows; ++y) {
        for (std::int64_t x = dx; x < dx + blocking.columns; ++x) {
          if (y < 0 || y >= blocking.rows || x < 0 || x >= blocking.columns) outside.insert({y, x});
        }
      }
    }
    count += std::ssize(outside);
  }
  return count;
}

std::int64_t registers_of(const Update& update, const Blocking& blocking) {
  const Stream& stream = update.stream;
  const std::int64_t arrays = std::ssize(stream.arrays);
  // ptxas keeps about one more value for each step and further array, as it copies them down their delay lines.
  const std::int64_t carried =
      blocking.steps * stream.carried - stream.only_passed + (blocking.steps - 1) * (arrays - 1);
  const std::int64_t for_cell =
      carried + 2 * arrays + 2 * stream.fetched + (update.is_watched && blocking.steps > 1 ? update.fields() : 1);
  // Past a few neighbours, some are used up before others are read.
  const std::int64_t neighbours = std::min(neighbours_of(update, blocking), 8 + neighbours_of(update, blocking) / 2);
  const std::int64_t values =
      blocking.rows * blocking.columns * for_cell + neighbours + std::max<std::int64_t>(stream.most_at_once - 2, 0);
  const std::int64_t for_indices = 28 + 4 * arrays + (update.is_watched ? 8 : 0);
  return for_indices + values * update.cell_bytes / 4;
}

std::int64_t local_memory_of(const Worker& device) {
  // Every device has this much. One that is not yet open does not say what it has.
  if (device.kind != WorkerKind::cuda) return 32 << 10;
  return std::max<std::int64_t>(static_cast<std::int64_t>(device.group_memory_bytes), 48 << 10);
}

/// Returns the share of a tile that it stores in a large grid, or 0 if the device has no room for the tile.
double stored_share(const Worker& device, const Update& update, const Blocking& blocking) {
  constexpr std::int64_t kPlanesRemembered = 31;  // The kernel has a bit for each in one word.
  if (blocking.steps * update.radius[0] > kPlanesRemembered) return 0;
  if (exchange_of(device, update, blocking).bytes > local_memory_of(device)) return 0;
  const auto share = [&](std::size_t axis, std::int64_t extent) {
    const std::int64_t stored = extent - 2 * border_of(update, blocking, axis, 0, blocking.steps);
    return static_cast<double>(std::max<std::int64_t>(stored, 0)) / static_cast<double>(extent);
  };
  return share(1, blocking.tiers * blocking.rows) * share(2, blocking.lanes * blocking.columns);
}

std::int64_t loop_operations(const Update& update, const Blocking& blocking) {
  return blocking.steps * blocking.rows * blocking.columns * update.operations;
}

bool suits_thread(const Worker& device, const Update& update, const Blocking& blocking) {
  // PoCL compiles several times as slowly as a GPU's driver.
  return registers_of(update, blocking) <= kThreadRegisters &&
         loop_operations(update, blocking) <= kMostLoopOperations / (device.is_host_cpu ? 4 : 1);
}

/// Returns the time for one step of one cell, in instructions. A GPU issues about ten while its memory moves a byte.
double time_of(const Worker& device, const Update& update, const Blocking& blocking) {
  constexpr std::int64_t kForByte = 10;
  constexpr std::int64_t kForStep = 40;  // the work of a thread that its cells share
  const std::int64_t words = update.cell_bytes / 4;
  const bool is_slow = device.kind == WorkerKind::cuda && words == 2 && !device.fast_doubles;
  const std::int64_t arithmetic = update.operations * (is_slow ? 32 : words);
  const std::int64_t loads = kForByte * update.cell_bytes * (update.fields() + update.constants);
  const std::int64_t memory = loads + kForByte * update.cell_bytes * update.fields();
  if (!blocking.streams) {
    // A cache moves bytes about five times as fast, and here every read comes from one.
    constexpr std::int64_t kForCachedByte = kForByte / 5;
    return static_cast<double>(memory + arithmetic + kForStep + update.reads * update.cell_bytes * kForCachedByte);
  }
  const std::int64_t cells = blocking.rows * blocking.columns;
  const std::int64_t for_cell = arithmetic + words * (update.stream.carried + 8 * update.stream.fetched);
  const std::int64_t for_step = cells * for_cell + 2 * words * neighbours_of(update, blocking) + kForStep;
  const double redundancy = 1 / stored_share(device, update, blocking);
  // About half of a border is still in the cache, where a neighbouring tile has brought it.
  const double for_launch = static_cast<double>(memory) + (redundancy - 1) * static_cast<double>(loads) / 2;
  return for_launch / static_cast<double>(blocking.steps) +
         redundancy * static_cast<double>(for_step) / static_cast<double>(cells);
}

/// Returns the blockings of these steps that the device has room for. Heat's tile comes first, and smaller ones follow.
std::vector<Blocking> streaming_blockings(const Worker& device, const Update& update, std::int64_t steps) {
  const Blocking heat = heat_blocking(device, update);
  std::vector<Blocking> blockings;
  for (std::int64_t columns = heat.columns; columns >= 1; columns /= 2) {
    for (std::int64_t rows = heat.rows; rows >= 1; rows /= 2) {
      for (std::int64_t lanes = heat.lanes; lanes >= (update.axes == 3 ? 16 : heat.lanes); lanes /= 2) {
        const Blocking blocking{steps, rows, columns, update.axes == 3 ? heat.threads / lanes : 1, lanes, heat.threads};
        if (const Blocking allowed = within_group(blocking, device); stored_share(device, update, allowed) > 0)
          blockings.push_back(allowed);
      }
    }
  }
  return blockings;
}

/// Returns the fastest blocking that suits a thread, if there is one with `least` to `most` steps.
std::optional<Blocking> fastest_blocking(const Worker& device, const Update& update, std::int64_t least,
                                         std::int64_t most) {
  std::optional<Blocking> fastest;
  if (least == 1) {
    const std::int64_t tiers = update.axes == 3 ? 4 : 1;
    fastest = within_group({.tiers = tiers, .lanes = 128 / tiers, .threads = 128, .streams = false}, device);
  }
  for (std::int64_t steps = most; steps >= least; --steps) {
    for (Blocking blocking : streaming_blockings(device, update, steps)) {
      if (!suits_thread(device, update, blocking)) continue;
      blocking.resident = resident_groups(update, blocking);
      if (is_like_heat(update)) return blocking;
      if (!fastest || time_of(device, update, blocking) < time_of(device, update, *fastest)) fastest = blocking;
    }
  }
  return fastest;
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

bool is_like_heat(const Update& update) {
  return std::ranges::max(update.radius) == 1 && update.fields() == 1 && update.constants == 0 &&
         update.reads <= 2 * update.axes + 1 && update.operations <= 6 * update.axes + 2 &&
         update.stream.windows.size() <= 1 && update.stream.carried <= 2;
}

Blocking default_blocking(const Worker& device, const Update& update, std::int64_t most_steps) {
  std::int64_t steps = heat_blocking(device, update).steps;
  if (device.kind == WorkerKind::cuda && update.cell_bytes == 8 && !device.fast_doubles) steps /= 4;
  return fastest_blocking(device, update, 1, std::min(steps, most_steps)).value_or(Blocking{});
}

Blocking blocking_with_steps(const Worker& device, const Update& update, std::int64_t steps) {
  if (const std::optional<Blocking> fastest = fastest_blocking(device, update, steps, steps)) return *fastest;
  const std::vector<Blocking> blockings = streaming_blockings(device, update, steps);
  if (blockings.empty()) {
    throw std::runtime_error(
        fmt::format("{} has no room for {} steps of this stencil in one launch", device.name, steps));
  }
  return blockings.back();
}

std::int64_t resident_groups(const Update& update, const Blocking& blocking) {
  // An estimate that is too low would make the kernel spill.
  const std::int64_t registers = std::min<std::int64_t>(registers_of(update, blocking) * 5 / 4, 256);
  return std::max<std::int64_t>(std::min(kUnitRegisters / registers, kUnitThreads) / blocking.threads, 1);
}

Blocking fitted(Blocking blocking, const Worker& device, const Update& update) {
  const auto useful = [&](std::size_t axis, std::int64_t extent) {
    return extent - 2 * border_of(update, blocking, axis, extent, blocking.steps);
  };
  blocking = within_group(blocking, device);
  while (blocking.lanes > 1 && useful(2, blocking.lanes / 2 * blocking.columns) >= update.size[2]) blocking.lanes /= 2;
  blocking.tiers = update.axes == 3 ? blocking.threads / blocking.lanes : 1;
  while (blocking.tiers > 1 && useful(1, blocking.tiers / 2 * blocking.rows) >= update.size[1]) blocking.tiers /= 2;

  while (useful(2, blocking.lanes * blocking.columns) <= 0 && blocking.columns <= kMostPatchCells)
    blocking.columns *= 2;
  while (useful(1, blocking.tiers * blocking.rows) <= 0 && blocking.rows <= kMostPatchCells) blocking.rows *= 2;
  if (blocking.rows * blocking.columns > kMostPatchCells) {
    throw std::runtime_error(
        fmt::format("{} has groups of {} threads, which are too few for this blocking", device.name, blocking.threads));
  }
  return blocking;
}

std::int64_t pack_of(const Update& update, const Blocking& blocking) {
  if (update.axes == 1) return 1;  // A slab of a line starts anywhere.
  std::int64_t pack = std::min(16 / update.cell_bytes, blocking.columns);
  while (update.size[2] % pack != 0) pack /= 2;
  return pack;
}

std::int64_t turns_of(const Worker& device, const Update& update, const Blocking& blocking) {
  // A second turn triples the code. It pays with many steps of radius 1, and a fixed boundary would make it spill.
  const bool keeps_cells = std::ranges::count(update.boundaries, Boundary::fixed) != 0;
  const bool pays = update.radius[0] == 1 && blocking.steps > 2 && update.stream.fetched == 0 && !keeps_cells;
  const bool is_short = 2 * loop_operations(update, blocking) <= kMostLoopOperations;
  // With no watch between them, ptxas overlaps the steps, and then has registers only for a small, plain patch.
  const bool has_room =
      update.is_watched || (blocking.rows * blocking.columns <= 8 && std::ranges::none_of(update.boundaries, folds));
  return device.kind == WorkerKind::cuda && pays && is_short && has_room ? 2 : 1;
}

Exchange exchange_of(const Worker& device, const Update& update, const Blocking& blocking) {
  const std::int64_t radius_y = update.radius[1];
  Exchange exchange{.shuffles = device.kind == WorkerKind::cuda && blocking.lanes <= 32 && blocking.threads >= 32};
  if (!blocking.streams || update.stream.windows.empty() || (radius_y == 0 && exchange.shuffles)) return exchange;
  if (exchange.shuffles) exchange.skipped_rows = std::max<std::int64_t>(blocking.rows - 2 * radius_y, 0);
  exchange.margin = pieces(radius_y, blocking.rows) * blocking.lanes + update.radius[2];
  exchange.cells = (blocking.rows - exchange.skipped_rows) * blocking.columns * blocking.threads + 2 * exchange.margin;
  exchange.bytes = 2 * std::ssize(update.stream.windows) * exchange.cells * update.cell_bytes;
  return exchange;
}

Cover cover_of(const Worker& device, const Update& update, const Blocking& blocking, std::int64_t length,
               std::int64_t steps) {
  const std::int64_t height = blocking.tiers * blocking.rows;
  const std::int64_t width = blocking.lanes * blocking.columns;
  const std::int64_t tiles_in_group = blocking.threads / (blocking.tiers * blocking.lanes);
  Cover cover{.border_y = border_of(update, blocking, 1, height, steps),
              .border_x = border_of(update, blocking, 2, width, steps)};
  cover.down = pieces(update.size[1], height - 2 * cover.border_y);
  // In a line that folds, the first patch starts at a multiple of its length.
  const std::int64_t line = length + (folds(update.boundaries[2]) ? blocking.columns - 1 : 0);
  cover.across = pieces(update.axes == 1 ? line : update.size[2], width - 2 * cover.border_x);
  std::int64_t tiles = cover.down * cover.across;
  if (update.axes > 1 && blocking.streams) {
    constexpr std::int64_t kStartInPlanes = 2;  // A tile's first load has nothing to hide behind.
    const auto units = static_cast<std::int64_t>(std::max<std::size_t>(device.compute_units, 1));
    cover.planes = strip_planes(length, tiles, units * blocking.resident * tiles_in_group,
                                2 * steps * update.radius[0] + kStartInPlanes);
  }
  if (update.axes > 1) tiles *= pieces(length, cover.planes);
  if (tiles > std::numeric_limits<std::int32_t>::max()) {
    throw std::runtime_error("the slab has too many tiles for one launch on " + device.name);
  }
  cover.groups = pieces(tiles, tiles_in_group);
  return cover;
}

}  // namespace yoke::stencil
