#include "yoke/study/simulate/measure.hpp"

#include <fmt/format.h>

#include <cmath>

#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/parse_number.hpp"
#include "yoke/runtime/item_kernel.hpp"
#include "yoke/workloads/common/median.hpp"

namespace yoke::study {
namespace {

constexpr double kRateSeconds = 0.2;                            // the time that one timed run aims for
constexpr std::size_t kMostRateBytes = std::size_t{256} << 20;  // caps a run's items; only a large GPU reaches it
constexpr std::size_t kCostRepeats = 9;

YOKE_ITEM_KERNEL(DoNothing, (yoke_u32 unused), { (void)unused; });
YOKE_ITEM_KERNEL(TouchItem, (YOKE_GLOBAL yoke_u32 * words), { words[i] += 1; });

// Rounds a measured figure, since more digits would only record noise.
double to_four_digits(double value) { return parse_number<double>(fmt::format("{:.4g}", value)).value_or(value); }

// Returns the median of what `run` returns. Its first call is not counted, since it may compile a kernel or allocate.
double typical_seconds(const std::function<double()>& run) {
  run();
  std::vector<double> seconds(kCostRepeats);
  std::ranges::generate(seconds, run);
  return median_of(seconds);
}

void measure_fixed_costs(Runtime& runtime, WorkerModel& model) {
  const Worker& worker = model.worker;
  auto nothing = item_codelet<DoNothing, yoke_u32>();
  nothing.origin = Origin::library;
  const auto empty_chunks = [&](std::size_t chunks) {
    return typical_seconds([&] { return runtime.run(nothing(0).over(chunks).on({worker.name}), Dynamic(1)).seconds; });
  };
  constexpr std::size_t kChunks = 64;
  model.launch_seconds = to_four_digits(empty_chunks(kChunks) / kChunks);
  if (!worker.is_device()) return;

  auto touch = item_codelet<TouchItem, InOut<yoke_u32>>();
  touch.origin = Origin::library;
  const auto there_and_back = [&](std::size_t bytes) {
    auto words = runtime.buffer<yoke_u32>(bytes / sizeof(yoke_u32), HostMemory::pageable);  // as the workloads' are
    return typical_seconds([&] {
      std::ranges::fill(words.write(), 0);
      return runtime.run(touch(inout(words, words.size()).copied_back()).on({worker.name}), Dynamic(1)).seconds;
    });
  };
  const std::size_t bytes = std::min({std::size_t{32} << 20, worker.memory_bytes / 4, worker.max_allocation_bytes});
  const double small = there_and_back(sizeof(yoke_u32));
  const double more = there_and_back(bytes) - small;
  model.copy_seconds = to_four_digits(std::max(0.0, small - empty_chunks(1)) / 2);
  if (more > small) model.bytes_per_second = to_four_digits(2 * static_cast<double>(bytes) / more);
}

/// Deals each worker a few chunks that are multiples of its minimum chunk, and adds up the time that they compute for.
struct RateProbe : Partitioner {
  explicit RateProbe(double launch) : launch_seconds(launch) {}

  void start(const Batch& batch) override {
    min_chunk = std::max(min_chunk, batch.workers.front().min_chunk);
    ++jobs;
  }
  std::size_t next(const Worker& worker, const Progress& progress) override {
    return round_up(divide_up(progress.total, 4 * progress.workers), worker.min_chunk);
  }
  void measured(const Worker& worker, const Timing& timing) override {
    items += round_up(timing.range.size(), worker.min_chunk);  // as the simulator counts them
    seconds += std::max(timing.seconds - timing.wait_seconds - launch_seconds, timing.seconds / 100);
  }

  double launch_seconds;
  std::size_t min_chunk = 1;
  std::size_t jobs = 0;
  std::size_t items = 0;
  double seconds = 0;
};

/// One case of a workload on one group of workers. CPU workers run together, as they share caches and a clock.
class RateTrial {
 public:
  RateTrial(Runtime& runtime, const Workload& workload, RunRequest request, WorkerGroup& group)
      : runtime_(runtime), workload_(workload), request_(std::move(request)), group_(group) {}

  /// Compiles the kernels, and finds a size if the request has none.
  void warm_up() {
    if (!request_.size.empty()) {
      run();
      return;
    }
    request_.size = "1";
    const JobModel job = workload_.model(request_);
    const std::size_t wave = run().min_chunk * group_.count;
    const std::size_t most = round_up(kMostRateBytes / std::max<std::size_t>(1, job.bytes_in + job.bytes_out), wave);
    for (std::size_t size = wave;;) {
      request_.size = std::to_string(size);
      double seconds = run().seconds / static_cast<double>(group_.count);
      // A driver may have compiled the kernel again for a launch of this shape.
      if (seconds > kRateSeconds / 2) seconds = run().seconds / static_cast<double>(group_.count);
      if (seconds > kRateSeconds / 2 || size == most) return;
      const double growth = std::min(kRateSeconds / seconds, 32.0);
      size = std::min(most, round_up(static_cast<std::size_t>(static_cast<double>(size) * growth), wave));
    }
  }

  void add_round() {
    const RateProbe probe = run();
    // An item may pass through several jobs in one iteration, as in an RSA decryption.
    const std::size_t passes = std::max<std::size_t>(1, probe.jobs / workload_.model(request_).iterations);
    rates_.push_back(static_cast<double>(probe.items) / static_cast<double>(passes) / probe.seconds);
    min_chunk_ = probe.min_chunk;
  }

  /// Gives the group its rate, and adds each round's distance from it, as a share, to `deviations`.
  void conclude(std::vector<double>& deviations) const {
    const double rate = median_of(rates_);
    group_.rates[workload_.model(request_).label] = {to_four_digits(rate), min_chunk_};
    for (const double each : rates_) deviations.push_back(std::abs(rate / each - 1));
  }

  const WorkerGroup& group() const { return group_; }

 private:
  RateProbe run() {
    auto probe = std::make_shared<RateProbe>(group_.model.launch_seconds);
    request_.run.partitioner = [probe] { return probe; };
    workload_.run(runtime_, request_);
    return *probe;
  }

  Runtime& runtime_;
  const Workload& workload_;
  RunRequest request_;
  WorkerGroup& group_;
  std::vector<double> rates_;
  std::size_t min_chunk_ = 1;
};

}  // namespace

Platform measure_platform(Runtime& runtime, const std::vector<const Workload*>& workloads, const RunRequest& request,
                          std::size_t rounds) {
  if (rounds == 0) throw std::invalid_argument("a platform is measured in 1 round or more");
  runtime.wait_for_devices();
  Platform platform;
  for (const Worker& worker : runtime.workers()) {
    if (worker.is_device() || platform.groups.empty()) {
      platform.groups.push_back({.model = {worker}});
    } else {
      ++platform.groups.back().count;
    }
  }

  std::vector<RateTrial> trials;
  for (const Workload* workload : workloads) {
    for (const Parameters& parameters : workload->cases(request.parameters)) {
      RunRequest each{.size = request.size, .seed = request.seed, .parameters = parameters, .verify = false};
      if (workload->model(each).items == 0) throw std::invalid_argument("a rate needs a --size of 1 or more");
      for (WorkerGroup& group : platform.groups) {
        each.run.workers.clear();
        for (const Worker& worker : std::span(runtime.workers()).subspan(group.model.worker.index, group.count)) {
          each.run.workers.push_back(worker.name);
        }
        trials.emplace_back(runtime, *workload, each, group);
      }
    }
  }

  for (WorkerGroup& group : platform.groups) measure_fixed_costs(runtime, group.model);
  // The trials take turns, so that a change in clock speed or in a neighbour's load touches all alike.
  std::size_t done = 0;
  for (std::size_t round = 0; round <= rounds; ++round) {
    for (RateTrial& trial : trials) {
      round == 0 ? trial.warm_up() : trial.add_round();
      if (request.run.progress) request.run.progress(++done, (rounds + 1) * trials.size());
    }
  }

  for (WorkerGroup& group : platform.groups) {
    std::vector<double> deviations;
    for (const RateTrial& trial : trials) {
      if (&trial.group() == &group) trial.conclude(deviations);
    }
    // A normal distribution's standard deviation is 1.48 times its median deviation, which one stall cannot inflate.
    if (!deviations.empty()) group.model.jitter = to_four_digits(std::min(1.0, 1.48 * median_of(deviations)));
  }
  return platform;
}

}  // namespace yoke::study
