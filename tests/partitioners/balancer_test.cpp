// Balancers on a virtual clock, with modelled sides.
#include "yoke/partitioners/balancer.hpp"

#include <limits>
#include <numeric>
#include <random>

#include "yoke/partitioners/cuts.hpp"
#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/tests/support/catch.hpp"

namespace yoke::test {
namespace {

using SideRows = std::vector<std::size_t>;

const Worker kModelGpu{.kind = WorkerKind::cuda, .compute_units = 132, .memory_bytes = std::size_t{1} << 36};
const Worker kModelPocl{.kind = WorkerKind::opencl, .memory_bytes = std::size_t{1} << 36, .is_host_cpu = true};

struct GridOutcome {
  double seconds = 0;
  SideRows first_cut, last_cut;
  std::size_t moves = 0;
  bool asked_for_device = false;
};

/// A square grid of doubles on some CPU workers and devices.
struct ModelGrid {
  std::size_t cpus = 15;
  std::vector<Worker> devices{kModelGpu};
  std::vector<double> cells_per_second{20e9, 500e9};  // by side
  std::size_t side_length = 8192;
  double prepare_seconds = 0;  // from the first request; with 0, the devices are ready from the start
  double exchange_seconds = 150e-6;
  double hiccup_chance = 0;  // that an interval takes five times as long

  double step_seconds(std::size_t side, std::size_t rows) const {
    return static_cast<double>(rows * side_length) / cells_per_second[side];
  }
  double copy_seconds(const SideRows& cut) const {
    return static_cast<double>(std::accumulate(cut.begin() + 1, cut.end(), std::size_t{0}) * side_length * 8) / 15e9;
  }
  double seconds_alone(std::size_t side, std::size_t steps) const {
    return static_cast<double>(steps) * step_seconds(side, side_length) +
           (side == 0 ? 0 : 2 * copy_seconds({0, side_length}));
  }

  GridOutcome run(std::size_t steps) const {
    constexpr std::size_t kInterval = 16;
    GridShare grid{
        "heat", side_length, 8 * side_length, 0, kInterval, kInterval, {{std::vector<Worker>(cpus), kInterval}}};
    for (const Worker& device : devices) grid.sides.push_back({{device}, 8});
    const std::shared_ptr<Balancer> balancer = make_partitioner("adaptive")->balancer();
    balancer->start(grid);
    std::mt19937 random(1);
    GridOutcome outcome;
    SideRows& rows = outcome.last_cut = SideRows(grid.sides.size());
    double ready_at = prepare_seconds == 0 ? 0 : std::numeric_limits<double>::infinity();
    for (std::size_t done = 0; done < steps; done += kInterval) {
      std::vector states(rows.size(), outcome.seconds >= ready_at ? SideState::ready : SideState::unprepared);
      states[0] = SideState::ready;
      const Cut cut = balancer->cut({steps - done, rows, states});
      if (!cut.to_prepare.empty() && !std::exchange(outcome.asked_for_device, true))
        ready_at = outcome.seconds + prepare_seconds;
      const SideRows next = cut.weights.empty() ? rows : share_rows(side_length, cut.weights, kInterval);
      const bool is_new = next != rows;
      if (is_new) {
        const bool refills = done != 0 && std::min(std::ranges::max(rows), std::ranges::max(next)) != side_length;
        outcome.seconds += copy_seconds(rows) + copy_seconds(next) + (refills ? 3 * copy_seconds({0, side_length}) : 0);
        outcome.moves += done != 0 ? 1 : 0;
        rows = next;
      }
      if (done == 0) outcome.first_cut = rows;
      const double slowdown = std::bernoulli_distribution(hiccup_chance)(random) ? 5 : 1;
      std::vector<double> busy(rows.size());
      for (std::size_t side = 0; side < rows.size(); ++side)
        busy[side] = slowdown * kInterval * step_seconds(side, rows[side]);
      const double seconds = std::ranges::max(busy) + (std::ranges::max(rows) == side_length ? 0 : exchange_seconds);
      outcome.seconds += seconds;
      balancer->measured({kInterval, seconds, rows, busy, is_new});
    }
    outcome.seconds += copy_seconds(rows);
    return outcome;
  }
};

std::string cut_name(const std::unique_ptr<Partitioner>& partitioner) {
  Worker gpu = kModelGpu;
  gpu.index = 1;
  return balancer_for(*partitioner, {"heat", 1000, {Worker{}, gpu}})->name();
}

}  // namespace

TEST_CASE("balancer: beside a ready GPU, a run of any size and length takes the better side's time") {
  for (const std::size_t side_length : {256U, 2048U, 8192U}) {
    for (const std::size_t steps : {16U, 64U, 1024U, 65536U}) {
      const ModelGrid grid{.side_length = side_length};
      const GridOutcome outcome = grid.run(steps);
      INFO(side_length << " squared, " << steps << " steps");
      CHECK(outcome.seconds <= 1.02 * std::min(grid.seconds_alone(0, steps), grid.seconds_alone(1, steps)) + 2e-3);
    }
  }
  CHECK(ModelGrid{}.run(16).last_cut == SideRows{8192, 0});
  const GridOutcome longer = ModelGrid{}.run(1024);
  CHECK(longer.first_cut == SideRows{0, 8192});
  CHECK(longer.moves == 0);
}

TEST_CASE("balancer: the CPUs work while a GPU gets ready, and the grid then moves whole, once") {
  const ModelGrid grid{.prepare_seconds = 0.5};
  const GridOutcome outcome = grid.run(4096);
  CHECK(outcome.first_cut == SideRows{8192, 0});
  CHECK(outcome.last_cut == SideRows{0, 8192});
  CHECK(outcome.moves == 1);
  CHECK(outcome.seconds < 0.5 + grid.seconds_alone(1, 4096) + 0.03);
  CHECK_FALSE(grid.run(16).asked_for_device);
}

TEST_CASE("balancer: a device that is the CPU is left alone, until a long run can afford to time it") {
  ModelGrid grid{
      .cpus = 1, .devices = {kModelPocl}, .cells_per_second = {1e9, 0.02e9}, .side_length = 2048, .prepare_seconds = 1};
  const GridOutcome short_run = grid.run(4096);
  CHECK_FALSE(short_run.asked_for_device);
  CHECK(short_run.moves == 0);
  const GridOutcome slow_device = grid.run(1 << 18);
  CHECK(slow_device.asked_for_device);
  CHECK(slow_device.seconds < 1.01 * grid.seconds_alone(0, 1 << 18));
  grid.cells_per_second[1] = 3e9;
  CHECK(grid.run(1 << 18).seconds < 0.26 * grid.seconds_alone(0, 1 << 18));
}

TEST_CASE("balancer: sides share a grid only while the wall time falls") {
  constexpr std::size_t kSteps = 1 << 15;
  ModelGrid grid{.cells_per_second = {20e9, 40e9}, .prepare_seconds = 0.5};
  CHECK(grid.run(kSteps).seconds < 0.7 * grid.seconds_alone(1, kSteps));

  grid.exchange_seconds = 0.02;
  const GridOutcome costly = grid.run(kSteps);
  CHECK(costly.last_cut == SideRows{0, 8192});
  CHECK(costly.seconds < 1.03 * grid.seconds_alone(1, kSteps));

  const GridOutcome two_gpus =
      ModelGrid{.devices = {kModelGpu, kModelGpu}, .cells_per_second = {20e9, 500e9, 500e9}}.run(kSteps);
  CHECK(two_gpus.last_cut == SideRows{0, 4096, 4096});
  CHECK(two_gpus.moves == 0);
}

TEST_CASE("balancer: a GPU that turns out slow is dropped again") {
  const ModelGrid grid{.cells_per_second = {20e9, 5e9}, .prepare_seconds = 0.01};
  const GridOutcome outcome = grid.run(1024);
  CHECK(outcome.last_cut == SideRows{8192, 0});
  CHECK(outcome.moves == 2);
}

TEST_CASE("balancer: intervals that are slow by chance do not move the cut") {
  const GridOutcome outcome = ModelGrid{.prepare_seconds = 0.5, .hiccup_chance = 0.05}.run(1 << 14);
  CHECK(outcome.moves == 1);
}

TEST_CASE("balancer: policies that make the same cuts have balancers of one name") {
  struct OnlyCpus : Dynamic {
    std::size_t next(const Worker& worker, const Progress& /*progress*/) override { return worker.is_device() ? 0 : 1; }
  };
  for (const char* twin : {"adaptive", "guided", "hguided", "dynamic:7", "dmda", "shared"})
    CHECK(cut_name(make_partitioner(twin)) == "adaptive");
  CHECK(cut_name(make_partitioner("static:0.25")) == "fixed 250 750");
  CHECK(cut_name(make_partitioner("static:1,3")) == "fixed 250 750");
  CHECK(cut_name(std::make_unique<OnlyCpus>()) == "adaptive, without side 1");
}

TEST_CASE("balancer: shares follow the weights, add up, and are never thinner than a halo") {
  CHECK(share_rows(100, {1, 3}, 4) == SideRows{25, 75});
  CHECK(share_rows(100, {1, 99}, 4) == SideRows{0, 100});
  CHECK(share_rows(5, {1, 1, 1}, 4) == SideRows{5, 0, 0});
}

}  // namespace yoke::test
