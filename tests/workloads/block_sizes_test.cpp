// How streaming jobs size their blocks for accelerators, and forecast the CPUs' time.
#include <thread>

#include "yoke/runtime/codelet.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/workloads/common/accelerators.hpp"
#include "yoke/workloads/common/cpu_forecast.hpp"
#include "yoke/workloads/job_runner.hpp"
#include "yoke/workloads/modexp/solver.hpp"
#include "yoke/workloads/pipeline.hpp"

namespace yoke::test {
namespace {

// Each block is one job that sleeps on a CPU. No device can run it, so only the pipeline's forecast can open one.
struct SleepingJobs {
  static constexpr std::size_t kMostSize = 1000;

  struct SleepingBlock : Block {
    explicit SleepingBlock(SleepingJobs& jobs) : all(jobs) {}

    std::optional<Extent> read(std::size_t size, bool /*is_mine*/) override {
      if (all.sizes.size() == all.most_blocks || std::ranges::count(all.sizes, kMostSize) == 3) return std::nullopt;
      all.sizes.push_back(items = size);
      return Extent{items};
    }
    void compute(std::span<formats::SecretText> /*results*/) override {
      const auto sleep = [](Range /*items*/) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
      all.runner.run(Codelet<>{"sleep", sleep}().over(items));
    }
    bool write(std::span<const std::string_view> /*results*/) override { return true; }

    SleepingJobs& all;
    std::size_t items = 0;
  };

  // The stream ends after `blocks` blocks or three full ones, and claims to have `total_work`.
  SleepingJobs(Runtime& runtime, std::size_t blocks, std::size_t total_work)
      : pipeline(runtime, {}), runner(runtime, pipeline.block_options()), most_blocks(blocks) {
    pipeline.run({.make_block = [this] { return std::make_unique<SleepingBlock>(*this); },
                  .most_size = kMostSize,
                  .total_work = [total_work] { return total_work; },
                  .take_report = [this] { return runner.take_report(); },
                  .size_on_cpus = 320});
  }

  Pipeline pipeline;
  JobRunner runner;
  std::size_t most_blocks;
  std::vector<std::size_t> sizes;  // that Block::read was asked for
};

Report busy_for(double seconds_of_each) {
  Report report;
  for (const WorkerKind kind : {WorkerKind::cpu, WorkerKind::cpu, WorkerKind::cuda}) {
    report.workers.emplace_back().worker.kind = kind;
    report.workers.back().busy_seconds = seconds_of_each;
  }
  return report;
}

}  // namespace

TEST_CASE("block sizes: the forecast is the CPU workers' time in jobs, once enough has been measured") {
  CpuForecast forecast(2);
  CHECK(!forecast.seconds_for(1000));
  forecast.add_begun(100);
  forecast.add_ended(busy_for(1.0 / 1024));
  CHECK(!forecast.seconds_for(1000));
  forecast.add_ended(busy_for(255.0 / 1024));
  CHECK(forecast.seconds_for(1000) == 2.5);
  // A block in flight lowers it until its jobs have ended.
  forecast.add_begun(100);
  CHECK(forecast.seconds_for(1000) == 1.25);
  forecast.add_ended(busy_for(0.25));
  CHECK(forecast.seconds_for(1000) == 2.5);
}

TEST_CASE("block sizes: with no accelerator all blocks are full, and the pipeline's report has all their jobs") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  SleepingJobs jobs(runtime, 3, 3000);
  CHECK(jobs.sizes == std::vector<std::size_t>(3, 1000));
  std::size_t items = 0;
  for (const WorkerReport& worker : jobs.pipeline.report().workers) items += worker.items;
  CHECK(items == 3000);
}

TEST_CASE("block sizes: blocks are small while the GPU is closed, and the forecast of a long stream opens it",
          "[cuda]") {
  NEEDS_STAND_IN();
  Runtime runtime({.devices = "auto", .cpus = 1});
  SKIP_UNLESS(accelerators_are_closed(runtime, {}), "needs a GPU that opens late");
  CHECK(SleepingJobs(runtime, 6, 0).sizes == std::vector<std::size_t>{10, 10, 10, 10, 320, 320});
  CHECK(accelerators_are_closed(runtime, {}));

  const SleepingJobs long_stream(runtime, 5000, 1'000'000'000);
  CHECK(long_stream.sizes.front() == 10);
  CHECK(long_stream.sizes.back() == SleepingJobs::kMostSize);
  CHECK(!accelerators_are_closed(runtime, {}));
}

TEST_CASE("block sizes: a batch is whole waves of the accelerators alone", "[cuda]") {
  NEEDS_CUDA();
  const Runtime runtime({.devices = "cpu,cuda:0", .cpus = 1});
  const auto min_chunk = [](const Worker& worker) -> std::size_t { return worker.is_device() ? 1000 : 8; };
  const Waves all(runtime, {}, min_chunk);
  CHECK(all.size() == 1000);
  CHECK(all.whole(1001) == 2000);
  const Waves cores(runtime, {.workers = {runtime.workers().front().name}}, min_chunk);
  CHECK(cores.size() == 8);
  CHECK(cores.whole(1001) == 1001);

  const modexp::BatchSize batch = modexp::batch_size(runtime, {});
  CHECK(batch.wave_rows == modexp::min_chunk(runtime.workers().back(), 32));
  CHECK(batch.rows % batch.wave_rows == 0);
  CHECK(batch.rows_on_cores == 256);
  CHECK(!accelerators_are_closed(runtime, {}));
}

}  // namespace yoke::test
