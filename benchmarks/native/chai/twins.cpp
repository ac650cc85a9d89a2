// Each twin derives from its pattern's instance, so it has the same data. It calls the kernels through run_items and
// run_steps, which have one copy of each kernel in a program, so it runs the same machine code as yoke's CPU workers.
#include "yoke/benchmarks/native/chai/twins.hpp"

#include <map>
#include <mutex>

#include "yoke/benchmarks/native/chai/bare_tbb.hpp"
#include "yoke/workloads/chai/detail/bezier.hpp"
#include "yoke/workloads/chai/detail/canny.hpp"
#include "yoke/workloads/chai/detail/compact.hpp"
#include "yoke/workloads/chai/detail/histogram.hpp"
#include "yoke/workloads/chai/detail/pad.hpp"
#include "yoke/workloads/chai/detail/paths.hpp"
#include "yoke/workloads/chai/detail/ransac.hpp"
#include "yoke/workloads/chai/detail/task_queue.hpp"
#include "yoke/workloads/chai/detail/transpose.hpp"

namespace yoke::chai {
namespace {

struct BezierTwin : Bezier {
  using Bezier::Bezier;

  void solve_with_tbb() {
    tbb_for(rows_, [&, net = net_.read(), surface = surface_.write()](Range rows) {
      run_steps<BezierRow>(rows, {}, net.data(), &surface[3 * rows.begin * columns_], columns_, step<float>(rows_),
                           step<float>(columns_));
    });
  }
};

struct CannyTwin : Canny {
  using Canny::Canny;

  void solve_with_tbb() {
    tbb_for(count_, [&, frames = frames_.read(), edges = edges_.write()](Range part) {
      run_steps<CannyFrame>(part, frame_spread(area()), &frames[part.begin * area()], &edges[part.begin * area()],
                            rows_, columns_, low_, high_);
    });
  }
};

struct CannyPipelineTwin : CannyPipeline {
  using CannyPipeline::CannyPipeline;

  void solve_with_tbb() {
    const std::span<yoke_u16> gradients = gradients_.write();
    const auto find = [&, frames = frames_.read()](Range part, std::size_t place) {
      run_steps<CannyGradients>(part, gradients_spread(area()), &frames[part.begin * area()],
                                &gradients[place * area()], rows_, columns_);
    };
    const auto trace = [&, edges = edges_.write()](Range part, std::size_t place) {
      run_steps<CannyEdges>(part, edges_spread(area()), &gradients[place * area()], &edges[part.begin * area()], rows_,
                            columns_, low_, high_);
    };
    tbb_stream(count_, batch_, find, trace);
  }
};

struct CompactTwin : Compact {
  using Compact::Compact;

  void solve_with_tbb() {
    for_each_batch([&, values = values_.write(), staged = staged_.write()](Range batch, std::size_t tiles) {
      tbb_for(tiles, [&, counts = counts_.write()](Range part) {
        run_items<PackTile>(part, {}, &values[batch.begin + part.begin * kTile], &staged[part.begin * kTile],
                            &counts[part.begin], batch.size(), kTile);
      });
      tbb_for(tiles, [&, starts = scan_counts(tiles)](Range part) {
        run_items<PlaceTile>(part, {}, &staged[part.begin * kTile], starts.data(), &values[starts[part.begin]], kTile);
      });
    });
  }
};

struct HistogramTwin : Histogram {
  using Histogram::Histogram;

  void solve_with_tbb() {
    const std::span<const yoke_u16> pixels = frames_.pixels.read();
    const std::span<yoke_u32> counts = counts_.write();
    if (by_bin_) {
      return tbb_for(bins_, [&](Range bins) {
        run_steps<CountBin>(bins, counting_spread(total_), pixels.data(), &counts[bins.begin], total_, bins_,
                            frames_.levels);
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
};

struct FrameQueueTwin : FrameQueue {
  using FrameQueue::FrameQueue;

  void solve_with_tbb() {
    const std::span<yoke_u8> queue = queue_.write();
    const auto feed = [&, pixels = frames_.pixels.read()](Range frames, std::size_t place) {
      run_steps<QueueFrame>(frames, {}, &pixels[frames.begin * area_], &queue[place * area_], area_,
                            frames_.scale_for(kBins));
    };
    const auto count = [&, counts = counts_.write()](Range frames, std::size_t place) {
      run_steps<CountFrame>(frames, counting_spread(area_), &queue[place * area_], &counts[frames.begin * kBins],
                            area_);
    };
    tbb_stream(frames_.count, batch_, feed, count);
  }
};

struct PadTwin : Pad {
  using Pad::Pad;

  void solve_with_tbb() {
    tbb_for(tiles(), put_aside());
    tbb_for(tiles(), [&, cells = cells_.write(), aside = aside_.read()](Range part) {
      run_items<PadTile>(part, {}, &cells[part.begin * tile_rows_ * width_],
                         aside.data() + aside_tiling_.start(part.begin), rows_, columns_, padding_, tile_rows_);
    });
  }
};

struct PathsTwin : Paths {
  using Paths::Paths;

  void solve_with_tbb() {
    for (const auto expand_tiles = expansion_on_host(); size_ != 0;)
      expand_level(expand_tiles, size_ < kSmall ? run_all : tbb_for);
  }
};

struct RansacTwin : Ransac {
  using Ransac::Ransac;

  void solve_with_tbb() {
    tbb_for(iterations_, [&, samples = samples_.read(), field = field_.read(), inliers = inliers_.write()](Range part) {
      run_items<FitAndScore>(part, {}, &samples[2 * part.begin], field.data(), &inliers[part.begin], vectors_);
    });
  }
};

struct RansacTasksTwin : RansacTasks {
  using RansacTasks::RansacTasks;

  void solve_with_tbb() {
    const std::span<Flow::Model> models = models_.write();
    const auto fit = [&, samples = samples_.read()](Range part, std::size_t place) {
      run_items<FitModel>(part, {}, &samples[2 * part.begin], &models[place]);
    };
    const auto score = [&, field = field_.read(), inliers = inliers_.write()](Range part, std::size_t place) {
      run_items<ScoreModel>(part, {}, &models[place], field.data(), &inliers[part.begin], vectors_);
    };
    tbb_stream(iterations_, batch_, fit, score);
  }
};

struct TaskQueueTwin : TaskQueue {
  using TaskQueue::TaskQueue;

  void solve_with_tbb() {
    const std::span<Tasks::Task> queue = queue_.write();
    const auto feed = [&, pool = pool_.read()](Range tasks, std::size_t place) {
      run_items<QueueTask>(tasks, {}, &pool[tasks.begin], &queue[place]);
    };
    const auto work = [&, sums = sums_.write()](Range tasks, std::size_t place) {
      run_items<RunTask>(tasks, {}, &queue[place], &sums[tasks.begin]);
    };
    tbb_stream(pool_.size(), batch_, feed, work);
  }
};

struct TransposeTwin : Transpose {
  using Transpose::Transpose;

  void solve_with_tbb() {
    const std::span<yoke_u32> cells = cells_.write();
    const auto swap = [&](std::span<yoke_u32> pairs) {
      tbb_for(pairs.size() / (2 * kSwapsInItem), [&](Range part) {
        run_items<SwapRuns>(part, {}, &pairs[part.begin * 2 * kSwapsInItem], cells.data(), kSwapsInItem, run_);
      });
    };
    take_steps(swap, [&](std::size_t rows, std::size_t columns) {
      tbb_for(tiles_, [&](Range part) {
        run_steps<TransposeTile>(part, tile_spread(rows * columns), &cells[part.begin * rows * columns], rows, columns);
      });
    });
  }
};

template <class Kind, auto... Choices>
Twin twin_of(RunContext& context) {
  auto instance = std::make_unique<Kind>(context, Choices...);
  Kind& twin = *instance;
  return {std::move(instance), [&twin] { twin.solve_with_tbb(); }};
}

}  // namespace

Twin make_twin(const Pattern& pattern, RunContext& context) {
  static const std::map<std::string, Twin (*)(RunContext&)> by_name{
      {"bezier", twin_of<BezierTwin>},
      {"canny", twin_of<CannyTwin>},
      {"histogram", twin_of<HistogramTwin, false>},
      {"histogram-bins", twin_of<HistogramTwin, true>},
      {"pad", twin_of<PadTwin>},
      {"ransac", twin_of<RansacTwin>},
      {"compact", twin_of<CompactTwin>},
      {"transpose", twin_of<TransposeTwin>},
      {"ransac-tasks", twin_of<RansacTasksTwin>},
      {"task-queue", twin_of<TaskQueueTwin>},
      {"frame-queue", twin_of<FrameQueueTwin>},
      {"bfs", twin_of<PathsTwin, false>},
      {"sssp", twin_of<PathsTwin, true>},
      {"canny-pipeline", twin_of<CannyPipelineTwin>},
  };
  return by_name.at(pattern.name)(context);
}

}  // namespace yoke::chai
