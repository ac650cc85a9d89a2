// The kernels of bfs and sssp, which expand a frontier into the next, one level in each step.
#pragma once

#include "yoke/runtime/group_kernel.hpp"

namespace yoke::chai {

// NOLINTBEGIN(modernize-use-auto, performance-enum-size): this is also OpenCL C
// clang-format off
// A group takes a tile of the frontier at a time. What it finds gathers in `fast`, and joins the next frontier in one
// piece. The levels' sizes lie kSizePitch words apart, so that each has a cache line of its own.
YOKE_KERNEL_HELPERS(Frontiers,
  enum { kTile = 128, kSizePitch = 16, kHubDegree = 128,
         kFound = 0, kPlace = 1, kHubCount = 2, kHubs = 3, kList = kHubs + kTile, kRoom = 1024 - kList };

  // Returns how many of the `span` tiles from `from` on are to be expanded, which is none in a frontier under `least`.
  YOKE_FUNCTION yoke_u64 tiles_within(yoke_u64 from, yoke_u64 span, yoke_u64 size, yoke_u64 least) {
    const yoke_u64 tiles = size < least ? 0 : (size + kTile - 1) / kTile;
    return from < tiles ? yoke_least(span, tiles - from) : 0;
  }

  YOKE_FUNCTION yoke_u64 open_tile(YOKE_LOCAL yoke_u32* fast, yoke_u64 tile, yoke_u64 size) {
    if (yoke_thread() == 0) fast[kFound] = fast[kHubCount] = 0;
    yoke_sync();
    return yoke_least(kTile, size - tile * kTile);
  }

  // A vertex with many edges would keep the group waiting for one thread, so it is put aside for them all.
  YOKE_FUNCTION bool defer_hub(YOKE_LOCAL yoke_u32* fast, yoke_u32 vertex, yoke_u32 degree) {
    if (yoke_threads() == 1 || degree < kHubDegree) return false;
    fast[kHubs + yoke_group_add(fast + kHubCount, 1)] = vertex;
    return true;
  }

  YOKE_FUNCTION yoke_u32 count_hubs(YOKE_LOCAL const yoke_u32* fast) {
    yoke_sync();
    return yoke_threads() == 1 ? 0 : fast[kHubCount];
  }

  // Only the thread that lowers a vertex's mark lists it.
  YOKE_FUNCTION void reach(yoke_u32 vertex, yoke_u32 mark, YOKE_GLOBAL yoke_u32* marks, YOKE_LOCAL yoke_u32* fast,
                           YOKE_GLOBAL yoke_u32* next, YOKE_GLOBAL yoke_u32* count) {
    if (yoke_global_min(marks + vertex, mark) <= mark) return;
    const yoke_u32 place = yoke_group_add(fast + kFound, 1);
    if (place < kRoom) fast[kList + place] = vertex;
    else next[yoke_global_add(count, 1)] = vertex;
  }

  YOKE_FUNCTION void close_tile(YOKE_LOCAL yoke_u32* fast, YOKE_GLOBAL yoke_u32* next, YOKE_GLOBAL yoke_u32* count) {
    yoke_sync();
    const yoke_u32 found = (yoke_u32)yoke_least(fast[kFound], kRoom);
    if (yoke_thread() == 0) fast[kPlace] = yoke_global_add(count, found);
    yoke_sync();
    const yoke_u64 place = fast[kPlace];
    YOKE_EACH(k, found) next[place + k] = fast[kList + k];
  }
);

// Step s expands level `first_level` + s, whose frontier is in `even` or `odd`, as the level is. It has size number s,
// and the step counts the next, which must start at 0. An item is `span` tiles.
//
// Marks rise from level to level, so a vertex keeps its first, which is its distance.
YOKE_SPREAD_KERNEL_WITH(Frontiers, ExpandLevels,
    (YOKE_GLOBAL yoke_u32* even, YOKE_GLOBAL yoke_u32* odd, YOKE_GLOBAL yoke_u32* sizes, YOKE_GLOBAL yoke_u32* marks,
     YOKE_GLOBAL const yoke_u32* starts, YOKE_GLOBAL const yoke_u32* targets, yoke_u32 first_level, yoke_u64 least,
     yoke_u64 span), {
  const yoke_u32 level = first_level + share.step, mark = level + 1;
  YOKE_GLOBAL const yoke_u32* frontier = level % 2 == 0 ? even : odd;
  YOKE_GLOBAL yoke_u32* next = level % 2 == 0 ? odd : even;
  YOKE_GLOBAL yoke_u32* count = sizes + (yoke_u64)(share.step + 1) * kSizePitch;
  const yoke_u64 size = *(count - kSizePitch), from = (first + i) * span;
  YOKE_ALL_OF_PART(tile, share, tiles_within(from, span, size, least)) {
    const yoke_u64 vertices = open_tile(fast, from + tile, size);
    YOKE_EACH(k, vertices) {
      const yoke_u32 vertex = frontier[(from + tile) * kTile + k], begin = starts[vertex], end = starts[vertex + 1];
      if (defer_hub(fast, vertex, end - begin)) continue;
      for (yoke_u32 edge = begin; edge < end; ++edge) reach(targets[edge], mark, marks, fast, next, count);
    }
    for (yoke_u32 hub = 0, hubs = count_hubs(fast); hub < hubs; ++hub) {
      const yoke_u32 vertex = fast[kHubs + hub], begin = starts[vertex];
      YOKE_EACH(k, starts[vertex + 1] - begin) reach(targets[begin + k], mark, marks, fast, next, count);
    }
    close_tile(fast, next, count);
  }
});

// Here marks fall, so a vertex is listed once in each level that shortens its path. Distances are the bits of doubles,
// which sort as they do, and a minimum with all ones reads one atomically.
YOKE_SPREAD_KERNEL_WITH(Frontiers, RelaxLevels,
    (YOKE_GLOBAL yoke_u32* even, YOKE_GLOBAL yoke_u32* odd, YOKE_GLOBAL yoke_u32* sizes, YOKE_GLOBAL yoke_u32* marks,
     YOKE_GLOBAL const yoke_u32* starts, YOKE_GLOBAL const yoke_u32* targets, yoke_u32 first_level, yoke_u64 least,
     yoke_u64 span, YOKE_GLOBAL const double* weights, YOKE_GLOBAL yoke_u64* distances), {
  const yoke_u32 level = first_level + share.step, mark = ~(level + 1);
  YOKE_GLOBAL const yoke_u32* frontier = level % 2 == 0 ? even : odd;
  YOKE_GLOBAL yoke_u32* next = level % 2 == 0 ? odd : even;
  YOKE_GLOBAL yoke_u32* count = sizes + (yoke_u64)(share.step + 1) * kSizePitch;
  const yoke_u64 size = *(count - kSizePitch), from = (first + i) * span;
  YOKE_ALL_OF_PART(tile, share, tiles_within(from, span, size, least)) {
    const yoke_u64 vertices = open_tile(fast, from + tile, size);
    YOKE_EACH(k, vertices) {
      const yoke_u32 vertex = frontier[(from + tile) * kTile + k], begin = starts[vertex], end = starts[vertex + 1];
      if (defer_hub(fast, vertex, end - begin)) continue;
      const double here = yoke_bits_double(yoke_global_min64(distances + vertex, ~(yoke_u64)0));
      for (yoke_u32 edge = begin; edge < end; ++edge) {
        const yoke_u64 there = yoke_double_bits(here + weights[edge]);
        if (yoke_global_min64(distances + targets[edge], there) > there)
          reach(targets[edge], mark, marks, fast, next, count);
      }
    }
    for (yoke_u32 hub = 0, hubs = count_hubs(fast); hub < hubs; ++hub) {
      const yoke_u32 vertex = fast[kHubs + hub], begin = starts[vertex];
      const double here = yoke_bits_double(yoke_global_min64(distances + vertex, ~(yoke_u64)0));
      YOKE_EACH(k, starts[vertex + 1] - begin) {
        const yoke_u64 there = yoke_double_bits(here + weights[begin + k]);
        if (yoke_global_min64(distances + targets[begin + k], there) > there)
          reach(targets[begin + k], mark, marks, fast, next, count);
      }
    }
    close_tile(fast, next, count);
  }
});
// clang-format on
// NOLINTEND(modernize-use-auto, performance-enum-size)

static_assert(Frontiers::kList + Frontiers::kRoom == kFastWords);

}  // namespace yoke::chai
