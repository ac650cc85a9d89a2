// Canny's edge detector on one frame, in integers so that all workers agree. The outer two pixels are never edges.
#pragma once

#include "yoke/runtime/group_kernel.hpp"

namespace yoke::chai {

// NOLINTBEGIN(modernize-use-auto, performance-enum-size): this is also OpenCL C
// clang-format off
YOKE_KERNEL_HELPERS(CannySteps,
  enum { kFlat, kUpright, kFalling, kRising };  // A gradient has its direction in its low two bits.
  enum { kWeak = 1, kEdge = 255 };

  enum { kBlur, kSobel, kThin, kListStrong, kLinkNearest, kFlood, kClear, kDraw, kAllSteps };
  // Tracing has scratch for two counts, of strong and of linked pixels, and then for two words a pixel.
  enum { kCountBytes = 64 };

  YOKE_FUNCTION yoke_i32 weigh(yoke_i32 a, yoke_i32 b, yoke_i32 c) { return a + 2 * b + c; }

  // Returns the pixels of a row that may be edges, which start at its third.
  YOKE_FUNCTION yoke_u64 inner_pixels(yoke_u64 row, yoke_u64 rows, yoke_u64 columns) {
    return row >= 2 && row + 2 < rows && columns > 4 ? columns - 4 : 0;
  }

  // Applies a 3x3 Gaussian.
  YOKE_FUNCTION void blur(yoke_share share, YOKE_GLOBAL const yoke_u8* frame, YOKE_GLOBAL yoke_u8* blurred,
                          yoke_u64 rows, yoke_u64 columns) {
    YOKE_EACH_OF_PART(k, share, rows < 5 || columns < 5 ? 0 : (rows - 2) * columns - 2) {
      YOKE_GLOBAL const yoke_u8* a = frame + k;
      YOKE_GLOBAL const yoke_u8* b = a + columns;
      YOKE_GLOBAL const yoke_u8* c = b + columns;
      blurred[k + columns + 1] =
          (yoke_u8)((weigh(weigh(a[0], a[1], a[2]), weigh(b[0], b[1], b[2]), weigh(c[0], c[1], c[2])) + 8) >> 4);
    }
  }

  // Applies Sobel's operator. The magnitude is |x| + |y|, at most 2040.
  YOKE_FUNCTION void sobel(yoke_share share, YOKE_GLOBAL const yoke_u8* blurred, YOKE_GLOBAL yoke_u16* gradients,
                           yoke_u64 rows, yoke_u64 columns) {
    YOKE_ALL_OF_PART(row, share, rows) {
      const yoke_u64 inner = inner_pixels(row, rows, columns);
      YOKE_EACH(k, columns - inner) gradients[row * columns + (k < 2 ? k : k + inner)] = 0;
      YOKE_EACH(k, inner) {
        YOKE_GLOBAL const yoke_u8* a = blurred + (row - 1) * columns + k + 1;
        YOKE_GLOBAL const yoke_u8* b = a + columns;
        YOKE_GLOBAL const yoke_u8* c = b + columns;
        const yoke_i32 x = weigh(a[2], b[2], c[2]) - weigh(a[0], b[0], c[0]);
        const yoke_i32 y = weigh(c[0], c[1], c[2]) - weigh(a[0], a[1], a[2]);
        const yoke_i32 across = yoke_abs(x);
        const yoke_i32 down = yoke_abs(y);
        yoke_i32 direction = (x ^ y) < 0 ? kRising : kFalling;
        if (12 * across <= 5 * down) direction = kUpright;  // 5/12 is near the tangent of 22.5 degrees
        if (12 * down <= 5 * across) direction = kFlat;
        gradients[row * columns + k + 2] = (yoke_u16)((across + down) << 2 | direction);
      }
    }
  }

  // This chooses by a mask, since GCC would move the loads into branches, and then not vectorise the loop.
  YOKE_FUNCTION yoke_i32 only_if(bool wanted, yoke_i32 value) { return -(yoke_i32)wanted & value; }

  YOKE_FUNCTION yoke_i32 magnitude_toward(yoke_i32 direction, yoke_i32 flat, yoke_i32 upright, yoke_i32 falling,
                                          yoke_i32 rising) {
    return (only_if(direction == kFlat, flat) | only_if(direction == kUpright, upright) |
            only_if(direction == kFalling, falling) | only_if(direction == kRising, rising)) >> 2;
  }

  // Keeps the pixels that are highest along their gradient. Of two equal ones, the earlier stays.
  YOKE_FUNCTION void thin(yoke_share share, YOKE_GLOBAL const yoke_u16* gradients, YOKE_GLOBAL yoke_u8* edges,
                          yoke_u64 rows, yoke_u64 columns, yoke_i32 low, yoke_i32 high) {
    YOKE_ALL_OF_PART(row, share, rows) {
      const yoke_u64 inner = inner_pixels(row, rows, columns);
      YOKE_EACH(k, columns - inner) edges[row * columns + (k < 2 ? k : k + inner)] = 0;
      YOKE_EACH(k, inner) {
        YOKE_GLOBAL const yoke_u16* a = gradients + (row - 1) * columns + k + 1;
        YOKE_GLOBAL const yoke_u16* b = a + columns;
        YOKE_GLOBAL const yoke_u16* c = b + columns;
        const yoke_i32 own = b[1] >> 2;
        const yoke_i32 before = magnitude_toward(b[1] & 3, b[0], a[1], a[0], a[2]);
        const yoke_i32 after = magnitude_toward(b[1] & 3, b[2], c[1], c[2], c[0]);
        const yoke_i32 kind = only_if(own >= low, kWeak) | only_if(own >= high, kEdge);
        edges[row * columns + k + 2] = (yoke_u8)only_if(own > before, only_if(own >= after, kind));
      }
    }
  }

  // Adds 1 among all the threads of a frame, and returns the value before. A single thread needs no atomic for that.
  YOKE_FUNCTION yoke_u32 count_one(yoke_share share, YOKE_GLOBAL yoke_u32* word) {
    return share.parts == 1 ? yoke_group_add(word, 1) : yoke_atomic_add(word, 1);
  }

  // Lists the weak neighbours of a pixel in `linked`, unless they were visited before.
  YOKE_FUNCTION void link_neighbours(yoke_share share, yoke_u64 pixel, YOKE_GLOBAL const yoke_u8* edges,
                                     YOKE_GLOBAL yoke_u32* visits, YOKE_GLOBAL yoke_u32* linked,
                                     YOKE_GLOBAL yoke_u32* count, yoke_u64 columns) {
    const yoke_u64 corner = pixel - columns - 1;
    for (yoke_u64 y = 0; y < 3; ++y) {
      for (yoke_u64 x = 0; x < 3; ++x) {
        const yoke_u64 near = corner + y * columns + x;
        if (edges[near] == kWeak && count_one(share, visits + near) == 0)
          linked[count_one(share, count)] = (yoke_u32)near;
      }
    }
  }

  // One group follows the weak pixels ring by ring, since the number of rings is not known beforehand.
  YOKE_FUNCTION void flood(yoke_share share, YOKE_GLOBAL const yoke_u8* edges, YOKE_GLOBAL yoke_u32* visits,
                           YOKE_GLOBAL yoke_u32* linked, YOKE_GLOBAL yoke_u32* count, yoke_u64 columns) {
    for (yoke_u32 done = 0;;) {
      const yoke_u32 end = *count;
      yoke_sync();
      if (end == done) return;
      YOKE_EACH(k, end - done) link_neighbours(share, linked[done + k], edges, visits, linked, count, columns);
      done = end;
      yoke_sync();
    }
  }

  // Takes one of the steps from kThin on. `found` lists the strong pixels, and then the weak ones that are linked.
  YOKE_FUNCTION void trace_edges(yoke_share share, yoke_u32 step, YOKE_GLOBAL const yoke_u16* gradients,
                                 YOKE_GLOBAL yoke_u8* edges, YOKE_GLOBAL yoke_u8* scratch, yoke_u64 rows,
                                 yoke_u64 columns, yoke_i32 low, yoke_i32 high) {
    const yoke_u64 area = rows * columns;
    YOKE_GLOBAL yoke_u32* counts = (YOKE_GLOBAL yoke_u32*)scratch;
    YOKE_GLOBAL yoke_u32* found = (YOKE_GLOBAL yoke_u32*)(scratch + kCountBytes);
    YOKE_GLOBAL yoke_u32* visits = found + area;
    if (step == kThin) {
      YOKE_EACH_OF_PART(k, share, 2) counts[k] = 0;
      thin(share, gradients, edges, rows, columns, low, high);
    } else if (step == kListStrong) {
      YOKE_EACH_OF_PART(k, share, area) {
        visits[k] = 0;
        if (edges[k] == kEdge) found[count_one(share, counts)] = (yoke_u32)k;
      }
    } else if (step == kLinkNearest) {
      const yoke_u32 strong = counts[0];
      YOKE_EACH_OF_PART(k, share, strong)
        link_neighbours(share, found[k], edges, visits, found + strong, counts + 1, columns);
    } else if (step == kFlood) {
      if (share.part == 0) flood(share, edges, visits, found + counts[0], counts + 1, columns);
    } else if (step == kClear) {
      YOKE_EACH_OF_PART(k, share, area) edges[k] = 0;
    } else if (step == kDraw) {
      YOKE_EACH_OF_PART(k, share, counts[0] + counts[1]) edges[found[k]] = kEdge;
    }
  }
);

// The gradients lie in `scratch`, after what tracing needs. `edges` holds the blurred frame until it is needed.
YOKE_SPREAD_KERNEL_WITH(CannySteps, CannyFrame,
    (YOKE_GLOBAL const yoke_u8* frames, YOKE_GLOBAL yoke_u8* edges, yoke_u64 rows, yoke_u64 columns, yoke_i32 low,
     yoke_i32 high), {
  const yoke_u64 area = rows * columns;
  YOKE_GLOBAL yoke_u16* gradients = (YOKE_GLOBAL yoke_u16*)(scratch + kCountBytes + 8 * area);
  if (share.step == kBlur) blur(share, frames + i * area, edges + i * area, rows, columns);
  else if (share.step == kSobel) sobel(share, edges + i * area, gradients, rows, columns);
  else trace_edges(share, share.step, gradients, edges + i * area, scratch, rows, columns, low, high);
});

// `scratch` holds the blurred frame.
YOKE_SPREAD_KERNEL_WITH(CannySteps, CannyGradients,
    (YOKE_GLOBAL const yoke_u8* frames, YOKE_GLOBAL yoke_u16* gradients, yoke_u64 rows, yoke_u64 columns), {
  if (share.step == kBlur) blur(share, frames + i * rows * columns, scratch, rows, columns);
  else sobel(share, scratch, gradients + i * rows * columns, rows, columns);
});

YOKE_SPREAD_KERNEL_WITH(CannySteps, CannyEdges,
    (YOKE_GLOBAL const yoke_u16* gradients, YOKE_GLOBAL yoke_u8* edges, yoke_u64 rows, yoke_u64 columns, yoke_i32 low,
     yoke_i32 high), {
  const yoke_u64 area = rows * columns;
  trace_edges(share, kThin + share.step, gradients + i * area, edges + i * area, scratch, rows, columns, low, high);
});
// clang-format on
// NOLINTEND(modernize-use-auto, performance-enum-size)

/// These return the scratch, steps and parts of CannyFrame, CannyGradients and CannyEdges, for frames of `area` pixels.
constexpr Spreading frame_spread(std::size_t area) {
  return {{CannySteps::kCountBytes + 10 * area}, CannySteps::kAllSteps, Spreading::parts_for(area)};
}
constexpr Spreading gradients_spread(std::size_t area) {
  return {{area}, CannySteps::kThin, Spreading::parts_for(area)};
}
constexpr Spreading edges_spread(std::size_t area) {
  return {{CannySteps::kCountBytes + 8 * area}, CannySteps::kAllSteps - CannySteps::kThin, Spreading::parts_for(area)};
}

}  // namespace yoke::chai
