// Histograms of pixels: split by input, split by bin, or one for each frame of a queue.
#pragma once

#include "yoke/runtime/group_kernel.hpp"
#include "yoke/workloads/chai/detail/frames.hpp"
#include "yoke/workloads/chai/detail/instance.hpp"

namespace yoke::chai {

// NOLINTBEGIN(modernize-use-auto): this is also OpenCL C
// clang-format off
YOKE_GROUP_KERNEL(CountTile,
    (YOKE_GLOBAL const yoke_u16* pixels, YOKE_GLOBAL yoke_u32* counts, yoke_u64 total, yoke_u64 tile, yoke_u64 bins,
     yoke_u64 scale), {
  YOKE_EACH(bin, bins) fast[bin] = 0;
  yoke_sync();
  YOKE_EACH(k, yoke_least(tile, total - (first + i) * tile))
    (void)yoke_group_add(fast + (pixels[i * tile + k] * scale >> 32), 1);
  yoke_sync();
  YOKE_EACH(bin, bins) (void)yoke_atomic_add(counts + bin, fast[bin]);
});

// Each bin reads every pixel, and in return no chunks are merged. The first of its two steps clears the count.
YOKE_SPREAD_KERNEL(CountBin,
    (YOKE_GLOBAL const yoke_u16* pixels, YOKE_GLOBAL yoke_u32* counts, yoke_u64 total, yoke_u64 bins,
     yoke_u64 levels), {
  if (share.step == 0) {
    YOKE_EACH_OF_PART(k, share, 1) counts[i] = 0;
    return;
  }
  const yoke_u64 least = ((first + i) * levels + bins - 1) / bins;
  const yoke_u64 end = ((first + i + 1) * levels + bins - 1) / bins;
  const yoke_u16 widest = (yoke_u16)(end - least - 1);
  yoke_u32 own = 0;
  YOKE_EACH_OF_PART(k, share, least < end ? total : 0)
    own += (yoke_u16)(pixels[k] - (yoke_u16)least) <= widest ? 1 : 0;
  const yoke_u32 count = yoke_group_sum(fast, own);
  if (yoke_thread() == 0) (void)yoke_atomic_add(counts + i, count);
});

YOKE_SPREAD_KERNEL(QueueFrame,
    (YOKE_GLOBAL const yoke_u16* frames, YOKE_GLOBAL yoke_u8* queue, yoke_u64 area, yoke_u64 scale), {
  YOKE_EACH_OF_PART(k, share, area) queue[i * area + k] = (yoke_u8)(frames[i * area + k] * scale >> 32);
});

// The first of its two steps clears the counts.
YOKE_SPREAD_KERNEL(CountFrame, (YOKE_GLOBAL const yoke_u8* queue, YOKE_GLOBAL yoke_u32* counts, yoke_u64 area), {
  if (share.step == 0) {
    YOKE_EACH_OF_PART(bin, share, 256) counts[256 * i + bin] = 0;
    return;
  }
  YOKE_EACH(bin, 256) fast[bin] = 0;
  yoke_sync();
  YOKE_EACH_OF_PART(k, share, area) (void)yoke_group_add(fast + queue[i * area + k], 1);
  yoke_sync();
  YOKE_EACH(bin, 256) (void)yoke_atomic_add(counts + 256 * i + bin, fast[bin]);
});
// clang-format on
// NOLINTEND(modernize-use-auto)

/// Returns the spread of CountBin or CountFrame. Each part ends by adding up its counts, so it gets a long run of
/// pixels.
constexpr Spreading counting_spread(std::size_t pixels) {
  return {.steps = 2, .parts = Spreading::parts_for(pixels / 4)};
}

class Histogram : public Instance {
 public:
  Histogram(RunContext& context, bool by_bin);
  void solve(JobRunner& runner) override;
  bool is_right() const override;
  void write(const formats::ByteSink& sink) const override;

 protected:
  static constexpr std::size_t kTile = 16384;

  bool by_bin_;
  std::size_t bins_;
  Frames frames_;
  std::size_t total_;
  Buffer<yoke_u32> counts_;
};

/// In Chai's roles, the CPUs cut frames to 8 bits as they queue them, which halves what travels to the devices.
class FrameQueue : public Instance {
 public:
  explicit FrameQueue(RunContext& context);
  void solve(JobRunner& runner) override;
  bool is_right() const override;
  void write(const formats::ByteSink& sink) const override;

 protected:
  static constexpr std::size_t kBins = 256;

  Frames frames_;
  std::size_t area_;
  std::size_t batch_;
  Buffer<yoke_u8> queue_;
  Buffer<yoke_u32> counts_;
};

}  // namespace yoke::chai
