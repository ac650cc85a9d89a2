#include "yoke/workloads/chai/detail/histogram.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {
namespace {

bool is_histogram(std::span<const yoke_u32> counts, std::span<const yoke_u16> pixels, std::size_t levels) {
  std::vector<yoke_u32> by_level(levels);
  for (const yoke_u16 pixel : pixels) ++by_level.at(pixel);
  std::vector<yoke_u32> expected(counts.size());
  for (std::size_t level = 0; level < levels; ++level) expected[level * counts.size() / levels] += by_level[level];
  return std::ranges::equal(counts, expected);
}

}  // namespace

Histogram::Histogram(RunContext& context, bool by_bin)
    : Instance(context),
      by_bin_(by_bin),
      bins_(context.option("bins", 256, 1, kFastWords)),
      frames_(frames_of(context, 1, context.size(0), context.size(1))),
      total_(frames_.pixels.size()),
      counts_(context.zeros<yoke_u32>(bins_)) {}

void Histogram::solve(JobRunner& runner) {
  if (by_bin_) {
    runner.run(spread_launch<CountBin>(counting_spread(total_), whole(frames_.pixels), out(counts_), total_, bins_,
                                       frames_.levels));
  } else {
    runner.run(link_bound(group_launch<CountTile>(in(frames_.pixels, Tiling({0, total_}, kTile)), reduce(counts_),
                                                  total_, kTile, bins_, frames_.scale_for(bins_))));
  }
  counts_.read();
}

bool Histogram::is_right() const { return is_histogram(counts_.read(), frames_.pixels.read(), frames_.levels); }

void Histogram::write(const formats::ByteSink& sink) const {
  sink(fmt::format("{}\n", fmt::join(counts_.read(), "\n")));
}

FrameQueue::FrameQueue(RunContext& context)
    : Instance(context),
      frames_(frames_of(context, context.size(0), context.size(1), context.size(2))),
      area_(frames_.area()),
      batch_(context.queue_batch(32, frames_.count, area_)),
      queue_(context.zeros<yoke_u8>(std::min(frames_.count, JobRunner::kQueues * batch_) * area_)),
      counts_(context.zeros<yoke_u32>(frames_.count * kBins)) {}

void FrameQueue::solve(JobRunner& runner) {
  const auto feed = [&](Range frames, Range places) {
    return spread_launch<QueueFrame>({.parts = Spreading::parts_for(area_)},
                                     in(frames_.pixels, Tiling::rows(frames, area_)),
                                     out(queue_, Tiling::rows(places, area_)), area_, frames_.scale_for(kBins));
  };
  const auto count = [&](Range frames, Range places) {
    return spread_launch<CountFrame>(counting_spread(area_), in(queue_, Tiling::rows(places, area_)),
                                     out(counts_, Tiling::rows(frames, kBins)).copied_back(), area_);
  };
  runner.stream(frames_.count, batch_, {runner.team_for(Team::cpus), feed}, {runner.team_for(Team::devices), count});
  counts_.read();
}

bool FrameQueue::is_right() const {
  return context().holds_for_all(
      frames_.count, [&, pixels = frames_.pixels.read(), counts = counts_.read()](std::size_t frame) {
        return is_histogram(counts.subspan(frame * kBins, kBins), pixels.subspan(frame * area_, area_), frames_.levels);
      });
}

void FrameQueue::write(const formats::ByteSink& sink) const {
  for (auto rest = counts_.read(); !rest.empty(); rest = rest.subspan(kBins))
    sink(fmt::format("{}\n", fmt::join(rest.first(kBins), ",")));
}

Pattern histogram() {
  Pattern pattern{"histogram",    "counts of 12-bit pixels, split by input",
                  "ROWSxCOLUMNS", "1024x1536",
                  "131x127",      make<Histogram, false>};
  pattern.options = {input_option(), {"bins", "The bins of a histogram, up to 1024 (default 256)"}};
  pattern.output = Output::text;
  return pattern;
}

Pattern histogram_bins() {
  Pattern pattern = histogram();
  pattern.name = "histogram-bins";
  pattern.summary = "the same, split by bin";
  pattern.small = "7x19";
  pattern.make = make<Histogram, true>;
  return pattern;
}

Pattern frame_queue() {
  Pattern pattern{
      "frame-queue",   "CPUs queue frames, devices count their pixels", "FRAMESxROWSxCOLUMNS", "320x240x352", "5x7x19",
      make<FrameQueue>};
  pattern.options = {input_option(), queue_option()};
  pattern.output = Output::text;
  return pattern;
}

}  // namespace yoke::chai
