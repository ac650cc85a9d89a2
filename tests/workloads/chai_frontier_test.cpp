// Which side takes the frontiers of a search, on a virtual clock, and how a device gets ready for them.
#include <thread>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/workloads/chai/detail/frontier_router.hpp"

namespace yoke::test {
namespace {

using chai::Expander;
using chai::FrontierCosts;

const Worker kModelGpu{
    .kind = WorkerKind::cuda, .compute_units = 132, .memory_bytes = 80ULL << 30, .max_allocation_bytes = 80ULL << 30};

// A made-up machine of 15 cores and a device, whose costs are not the ones that FrontierCosts starts from.
struct ModelSearch {
  std::vector<std::size_t> frontiers;
  double device_slowness = 1;
  Worker device = kModelGpu;
  std::size_t moves = 0;
  std::size_t device_levels = 0;

  void add(std::size_t levels, std::size_t size) { frontiers.insert(frontiers.end(), levels, size); }

  static Expander expander_for(std::size_t size, std::size_t threshold) {
    if (size >= threshold) return Expander::device;
    return size < FrontierCosts::kSmall ? Expander::one_core : Expander::all_cores;
  }

  double level_seconds(Expander expander, std::size_t size) const {
    const auto vertices = static_cast<double>(size);
    if (expander == Expander::device) return device_slowness * (7e-6 + 0.5e-9 * vertices);
    return expander == Expander::one_core ? 30e-9 * vertices : 80e-6 + 3e-9 * vertices;
  }

  // Returns the time of the search, under a fixed threshold or else under that of FrontierCosts.
  double seconds(std::optional<std::size_t> fixed = {}) {
    std::size_t vertices = 0;
    for (const std::size_t size : frontiers) vertices += size;
    FrontierCosts costs({vertices, 4 * vertices, 20 * vertices, 12 * vertices}, 15, device);
    moves = device_levels = 0;
    double total = 0;
    for (std::size_t level = 0; level < frontiers.size();) {
      const std::size_t threshold = fixed.value_or(costs.threshold(frontiers[level]));
      const Expander expander = expander_for(frontiers[level], threshold);
      std::size_t most_levels = expander == Expander::one_core ? frontiers.size() : 16;
      if (expander == Expander::device) most_levels = fixed ? FrontierCosts::kMostDeviceLevels : costs.device_levels();
      double run = 100e-6;
      if ((expander == Expander::device) != (moves % 2 == 1))
        run += 1e-3 + static_cast<double>((moves++ == 0 ? 32 : 12) * vertices) / 50e9;
      const std::size_t first = level;
      std::size_t expanded = 0;
      for (; level < std::min(frontiers.size(), first + most_levels); expanded += frontiers[level++]) {
        if (expander_for(frontiers[level], threshold) != expander) break;
        run += level_seconds(expander, frontiers[level]);
      }
      if (expander == Expander::device) device_levels += level - first;
      costs.record(expander, level - first, expanded, run);
      total += run;
    }
    return total;
  }

  double best_side() { return std::min(seconds(0), seconds(FrontierCosts::kNever)); }
};

// The frontiers of a square lattice, from a corner.
ModelSearch lattice_search(std::size_t side) {
  ModelSearch search;
  for (std::size_t level = 1; level < 2 * side; ++level) search.add(1, std::min(level, 2 * side - level));
  return search;
}

}  // namespace

TEST_CASE("frontiers: a modelled search takes at most 1.05 times the best side's time, plus 2 ms") {
  std::vector searches{lattice_search(30), lattice_search(500), lattice_search(2000), lattice_search(8000)};
  searches.emplace_back().add(100'000, 2);                                   // a path
  searches.push_back({{1, 30, 2000, 400'000, 3'000'000, 500'000, 900, 4}});  // a social network
  searches.push_back(searches.back());                                       // and one with a long tail
  searches.back().add(200'000, 1);
  for (ModelSearch& search : searches) {
    INFO(search.frontiers.size() << " levels");
    const double best = search.best_side();
    CHECK(search.seconds() <= 1.05 * best + 2e-3);
    CHECK(search.moves <= 2);
  }
  CHECK(searches[0].moves == 0);
  CHECK(searches[3].device_levels > 15'000);
  CHECK(searches[4].moves == 0);
  CHECK(searches[6].moves == 2);
}

TEST_CASE("frontiers: a device that turns out to be slow is left after two short runs") {
  ModelSearch search = lattice_search(8000);
  search.device_slowness = 100;
  search.seconds();
  CHECK(search.moves == 2);
  CHECK(search.device_levels == 4 + 8);  // The first run's time may have been the move's.
}

TEST_CASE("frontiers: sizes that swell and shrink move the state only a few times") {
  ModelSearch search;
  for (int blob = 0; blob < 2000; ++blob) {
    search.add(2, 5000);
    search.add(60, 1);
  }
  search.seconds();
  CHECK(search.moves <= 20);
}

TEST_CASE("frontiers: none goes to a device that is too small, or that has only the CPU workers' cores") {
  ModelSearch search = lattice_search(8000);
  search.device.memory_bytes = 1 << 30;
  search.seconds();
  CHECK(search.moves == 0);
  search.device = kModelGpu;
  search.device.is_host_cpu = true;
  search.device.compute_units = 15;
  search.seconds();
  CHECK(search.moves == 0);
}

DEVICE_TEST_CASE("frontiers: a warm-up runs the kernel on the device, and may be dropped at any time") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1});
  JobRunner runner(runtime);
  const auto word = [&] { return runtime.buffer<yoke_u32>(1); };
  const chai::Adjacency graph{.starts = runtime.buffer<yoke_u32>(2), .targets = word(), .weights = {}};
  const auto warm_up = [&](chai::SearchState& state) {
    state = {{word(), word()}, runtime.buffer<yoke_u32>(32), word(), {}};
    const auto as_one_item = [](auto& buffer) { return inout(buffer, buffer.size()); };
    return chai::WarmUp(runner, runtime.workers().back(), state.launch(graph, {0, 1}, 0, as_one_item));
  };
  chai::SearchState state;
  warm_up(state);
  chai::WarmUp kept = warm_up(state);
  for (int tries = 0; tries < 12'000 && !kept.is_ready(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(kept.is_ready());
}

TEST_CASE("frontiers: slow CPUs keep the search until the device has its kernel, and then give it up", "[cuda]") {
  NEEDS_CUDA();
  Runtime runtime({.devices = "cpu,cuda:0", .cpus = 1});
  JobRunner runner(runtime);
  const auto word = [&] { return runtime.buffer<yoke_u32>(1); };
  const chai::Adjacency graph{.vertices = 1'000'000, .starts = word(), .targets = word(), .weights = {}};
  const chai::SearchState state{{word(), word()}, word(), word(), runtime.buffer<yoke_u64>(GENERATE(0, 1))};
  chai::FrontierRouter router(runner, graph, state, std::nullopt);
  router.record(Expander::all_cores, 16, 100'000, 1.0);
  CHECK(router.threshold(5000) == FrontierCosts::kNever);
  for (int tries = 0; tries < 12'000 && router.threshold(5000) == FrontierCosts::kNever; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(router.threshold(5000) <= 5000);
  CHECK(router.threshold(5000) > 1);
}

}  // namespace yoke::test
