// Histograms of pixels: split by input, split by bin, or one for each frame of a queue.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "yoke/workloads/chai/frames.hpp"
#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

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

// Each bin reads every pixel, and in return nothing is merged.
YOKE_GROUP_KERNEL(CountBin,
    (YOKE_GLOBAL const yoke_u16* pixels, YOKE_GLOBAL yoke_u32* counts, yoke_u64 total, yoke_u64 bins,
     yoke_u64 levels), {
  const yoke_u64 least = ((first + i) * levels + bins - 1) / bins;
  const yoke_u64 end = ((first + i + 1) * levels + bins - 1) / bins;
  const yoke_u16 widest = (yoke_u16)(end - least - 1);
  yoke_u32 own = 0;
  YOKE_EACH(k, least < end ? total : 0) own += (yoke_u16)(pixels[k] - (yoke_u16)least) <= widest ? 1 : 0;
  const yoke_u32 count = yoke_group_sum(fast, own);
  if (yoke_thread() == 0) counts[i] = count;
});

YOKE_GROUP_KERNEL(QueueFrame,
    (YOKE_GLOBAL const yoke_u16* frames, YOKE_GLOBAL yoke_u8* queue, yoke_u64 area, yoke_u64 scale), {
  YOKE_EACH(k, area) queue[i * area + k] = (yoke_u8)(frames[i * area + k] * scale >> 32);
});

YOKE_GROUP_KERNEL(CountFrame, (YOKE_GLOBAL const yoke_u8* queue, YOKE_GLOBAL yoke_u32* counts, yoke_u64 area), {
  YOKE_EACH(bin, 256) fast[bin] = 0;
  yoke_sync();
  YOKE_EACH(k, area) (void)yoke_group_add(fast + queue[i * area + k], 1);
  yoke_sync();
  YOKE_EACH(bin, 256) counts[256 * i + bin] = fast[bin];
});
// clang-format on
// NOLINTEND(modernize-use-auto)

bool is_histogram(std::span<const yoke_u32> counts, std::span<const yoke_u16> pixels, std::size_t levels) {
  std::vector<yoke_u32> by_level(levels);
  for (const yoke_u16 pixel : pixels) ++by_level.at(pixel);
  std::vector<yoke_u32> expected(counts.size());
  for (std::size_t level = 0; level < levels; ++level) expected[level * counts.size() / levels] += by_level[level];
  return std::ranges::equal(counts, expected);
}

class Histogram : public Problem {
 public:
  Histogram(Input& input, bool by_bin)
      : Problem(input),
        by_bin_(by_bin),
        bins_(input.option("bins", 256, 1, kFastWords)),
        frames_(frames_of(input, 1, input.size(0), input.size(1))),
        total_(frames_.pixels.size()),
        counts_(input.zeros<yoke_u32>(bins_)) {}

  void solve(JobRunner& runner) override {
    runner.run(by_bin_ ? group_launch<CountBin>(whole(frames_.pixels), out(counts_), total_, bins_, frames_.levels)
                       : group_launch<CountTile>(in(frames_.pixels, Tiling({0, total_}, kTile)), reduce(counts_),
                                                 total_, kTile, bins_, frames_.scale_for(bins_)));
    counts_.read();
  }

  void solve_with_tbb() override {
    const std::span<const yoke_u16> pixels = frames_.pixels.read();
    const std::span<yoke_u32> counts = counts_.write();
    if (by_bin_) {
      return tbb_for(bins_, [&](Range bins) {
        run_items<CountBin>(bins, {}, pixels.data(), &counts[bins.begin], total_, bins_, frames_.levels);
      });
    }
    std::mutex mutex;
    tbb_for(divide_up(total_, kTile), [&](Range tiles) {
      std::vector<yoke_u32> own(bins_);
      run_items<CountTile>(tiles, {}, &pixels[tiles.begin * kTile], own.data(), total_, kTile, bins_,
                           frames_.scale_for(bins_));
      const std::scoped_lock lock(mutex);
      std::ranges::transform(counts, own, counts.begin(), std::plus());
    });
  }

  bool is_right() const override { return is_histogram(counts_.read(), frames_.pixels.read(), frames_.levels); }

  void write(const formats::ByteSink& sink) const override {
    sink(fmt::format("{}\n", fmt::join(counts_.read(), "\n")));
  }

 private:
  static constexpr std::size_t kTile = 16384;

  bool by_bin_;
  std::size_t bins_;
  Frames frames_;
  std::size_t total_;
  Buffer<yoke_u32> counts_;
};

/// The CPUs cut frames to 8 bits as they queue them, which halves what travels to the devices.
class FrameQueue : public Problem {
 public:
  explicit FrameQueue(Input& input)
      : Problem(input),
        frames_(frames_of(input, input.size(0), input.size(1), input.size(2))),
        area_(frames_.area()),
        batch_(input.queue(32, frames_.count)),
        queue_(input.zeros<yoke_u8>(std::min(frames_.count, JobRunner::kQueues * batch_) * area_)),
        counts_(input.zeros<yoke_u32>(frames_.count * kBins)) {}

  void solve(JobRunner& runner) override {
    const auto feed = [&](Range frames, Range places) {
      return group_launch<QueueFrame>(in(frames_.pixels, Tiling::rows(frames, area_)),
                                      out(queue_, Tiling::rows(places, area_)), area_, frames_.scale_for(kBins));
    };
    const auto count = [&](Range frames, Range places) {
      return group_launch<CountFrame>(in(queue_, Tiling::rows(places, area_)),
                                      out(counts_, Tiling::rows(frames, kBins)).copied_back(), area_);
    };
    runner.stream(frames_.count, batch_, {Team::cpus, feed}, {Team::devices, count});
    counts_.read();
  }

  void solve_with_tbb() override {
    const std::span<yoke_u8> queue = queue_.write();
    const auto feed = [&, pixels = frames_.pixels.read()](Range frames, std::size_t place) {
      run_items<QueueFrame>(frames, {}, &pixels[frames.begin * area_], &queue[place * area_], area_,
                            frames_.scale_for(kBins));
    };
    const auto count = [&, counts = counts_.write()](Range frames, std::size_t place) {
      run_items<CountFrame>(frames, {}, &queue[place * area_], &counts[frames.begin * kBins], area_);
    };
    tbb_stream(frames_.count, batch_, feed, count);
  }

  bool is_right() const override {
    return input().holds_for_all(frames_.count, [&, pixels = frames_.pixels.read(),
                                                 counts = counts_.read()](std::size_t frame) {
      return is_histogram(counts.subspan(frame * kBins, kBins), pixels.subspan(frame * area_, area_), frames_.levels);
    });
  }

  void write(const formats::ByteSink& sink) const override {
    for (auto rest = counts_.read(); !rest.empty(); rest = rest.subspan(kBins))
      sink(fmt::format("{}\n", fmt::join(rest.first(kBins), ",")));
  }

 private:
  static constexpr std::size_t kBins = 256;

  Frames frames_;
  std::size_t area_;
  std::size_t batch_;
  Buffer<yoke_u8> queue_;
  Buffer<yoke_u32> counts_;
};

}  // namespace

Description histogram() {
  Description about{"histogram",    "counts of 12-bit pixels, split by input",
                    "ROWSxCOLUMNS", "1024x1536",
                    "131x127",      make<Histogram, false>};
  about.options = {input_option(), {"bins", "The bins of a histogram, up to 1024 (default 256)"}};
  about.output = Output::text;
  return about;
}

Description histogram_bins() {
  Description about = histogram();
  about.name = "histogram-bins";
  about.summary = "the same, split by bin";
  about.small = "7x19";
  about.make = make<Histogram, true>;
  return about;
}

Description frame_queue() {
  Description about{
      "frame-queue",   "CPUs queue frames, devices count their pixels", "FRAMESxROWSxCOLUMNS", "320x240x352", "5x7x19",
      make<FrameQueue>};
  about.options = {input_option(), queue_option()};
  about.output = Output::text;
  return about;
}

}  // namespace yoke::chai
