#include "yoke/runtime/slabs.hpp"

#include <cmath>
#include <numeric>

#include "yoke/partitioners/balancer.hpp"
#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/detail/slabs/device_copies.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/faults.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/ranks.hpp"

namespace yoke::test {
namespace {

/// Rows in a ring. Any cell that is stale or misplaced shows in every later step.
struct Ring {
  static U32 next(U32 below, U32 own, U32 above, U32 constant) { return 3 * below + 5 * own + 7 * above + constant; }

  HaloCodelet<U32> codelet() const {
    const auto cpu = [*this](const Pass& pass, const HaloCodelet<U32>::OnHost& arrays) {
      for (std::size_t i = pass.rows.begin * width; i < pass.rows.end * width; ++i)
        arrays.out[i] = next(arrays.in[i - width], arrays.in[i], arrays.in[i + width], arrays.constants[i / width]);
    };
    const auto device = [*this](Device& on, const Pass& pass, const HaloCodelet<U32>::OnDevice& arrays) {
      static const Kernel kernel("ring", R"(
        YOKE_KERNEL void ring(YOKE_GLOBAL const yoke_u32* in, YOKE_GLOBAL yoke_u32* out,
                              YOKE_GLOBAL const yoke_u32* constants, yoke_u32 width, yoke_u32 first, yoke_u32 end) {
          const yoke_u32 i = first + (yoke_u32)yoke_global_id();
          if (i < end) out[i] = 3 * in[i - width] + 5 * in[i] + 7 * in[i + width] + constants[i / width];
        })");
      on.launch(kernel, on.grid_for(pass.rows.size() * width), arrays.in, arrays.out, arrays.constants,
                static_cast<U32>(width), static_cast<U32>(pass.rows.begin * width),
                static_cast<U32>(pass.rows.end * width));
    };
    return {.name = "ring", .cpu = cpu, .device = device};
  }

  Slabs<U32> load(Runtime& runtime, const RunOptions& options) const { return load(runtime, options, codelet()); }

  Slabs<U32> load(Runtime& runtime, const RunOptions& options, const HaloCodelet<U32>& steps) const {
    const auto counting_by = [](std::size_t per_row) {
      return [per_row](Range part, std::span<U32> values) {
        std::iota(values.begin(), values.end(), static_cast<U32>(part.begin * per_row));
      };
    };
    return {runtime, {rows, width, true, 1}, steps, counting_by(width), counting_by(1), options};
  }

  std::vector<U32> expected(std::size_t steps) const {
    const std::size_t cells = rows * width;
    std::vector<U32> now = counting(cells, 0);
    for (std::vector<U32> later(cells); steps-- != 0; now.swap(later)) {
      for (std::size_t i = 0; i < cells; ++i)
        later[i] =
            next(now[(i + cells - width) % cells], now[i], now[(i + width) % cells], static_cast<U32>(i / width));
    }
    return now;
  }

  std::size_t rows = 0;
  std::size_t width = 1;
};

std::vector<U32> gathered(Slabs<U32>& slabs) {
  std::vector<U32> all;
  slabs.gather([&](Range /*rows*/, std::span<const U32> cells) { all.insert(all.end(), cells.begin(), cells.end()); });
  return all;
}

/// Returns options whose balancer answers with a function.
RunOptions cut_by(std::function<Cut(const GridProgress&)> answer, std::size_t steps_per_exchange = 1) {
  struct Scripted : Balancer {
    std::string name() const override { return "scripted"; }
    Cut cut(const GridProgress& progress) override { return answer(progress); }
    std::function<Cut(const GridProgress&)> answer;
  };
  struct WithBalancer : Dynamic {
    std::shared_ptr<Balancer> balancer() const override { return own; }
    std::shared_ptr<Scripted> own = std::make_shared<Scripted>();
  };
  const auto policy = std::make_shared<WithBalancer>();
  policy->own->answer = std::move(answer);
  return {.partitioner = [policy] { return std::shared_ptr<Partitioner>(policy); },
          .steps_per_exchange = steps_per_exchange};
}

}  // namespace

FAULT_TEST_CASE("slabs: the CPUs take over from a device that fails between two jobs, and not within one") {
  const Ring ring{300, 16};
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  // An interval is one launch for the interior and six for the boundary, and each has updated the slab after its first.
  const auto [fault, survives] = GENERATE(std::pair{"build:1", true}, std::pair{"launch:2", true},
                                          std::pair{"launch:15", true}, std::pair{"launch:4", false});
  INFO(to_string(memory) << ' ' << fault);
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 2, .memory = memory, .warn = [](const std::string&) {}});
  Slabs<U32> slabs =
      ring.load(runtime, {.partitioner = [&] { return make_partitioner("static:0.5"); }, .steps_per_exchange = 1});
  const PlannedFault planned(kind, fault);
  if (!survives) {
    CHECK_THROWS_WITH(slabs.advance(12), has("in place"));
    return;
  }
  slabs.advance(12);
  CHECK(gathered(slabs) == ring.expected(12));
  CHECK(!slabs.report().faults.empty());
  CHECK(slabs.report().result["cuts_moved"] == 1);
  CHECK(slabs.report().workers[2].items <= ring.width * 150 * 2);
}

TEST_CASE("slabs: the CPUs take over from a device whose compiler refuses a library's kernel") {
  const Ring ring{300, 16};
  HaloCodelet<U32> codelet = ring.codelet();
  codelet.origin = Origin::library;
  codelet.device = [](Device& on, const auto&...) {
    on.launch({"k", "YOKE_KERNEL void k() { mystery = 1; }"}, {1, 1});
  };
  Runtime runtime({.devices = "cpu,opencl:0", .warn = [](const std::string&) {}});
  Slabs<U32> slabs = ring.load(runtime, {.partitioner = [&] { return make_partitioner("static:0.5"); }}, codelet);
  slabs.advance(5);
  CHECK(gathered(slabs) == ring.expected(5));
}

DEVICE_TEST_CASE("slabs: only halos move, k deep every k steps") {
  Runtime runtime({.devices = "cpu," + kind, .cpus = 2});
  const Ring ring{300, 16};
  for (const std::size_t depth : {1U, 4U}) {
    Slabs<U32> slabs = ring.load(
        runtime, {.partitioner = [&] { return make_partitioner("static:0.4"); }, .steps_per_exchange = depth});
    slabs.advance(depth);
    const Report before = slabs.report();
    slabs.advance(8);
    const Report after = slabs.report();
    for (const std::size_t device : {2U, 3U}) {
      const std::size_t halos = ring.width * sizeof(U32) * 2 * 8;
      CHECK(after.workers[device].bytes_in - before.workers[device].bytes_in == halos);
      CHECK(after.workers[device].bytes_out - before.workers[device].bytes_out == halos);
      CHECK(after.workers[device].chunks - before.workers[device].chunks == 3 * (8 / depth));
      CHECK(after.workers[device].items == 90 * ring.width * (8 + depth));
    }
    CHECK((gathered(slabs) == ring.expected(8 + depth)));
    slabs.advance(3);
    CHECK((gathered(slabs) == ring.expected(11 + depth)));
  }
}

DEVICE_TEST_CASE("slabs: the cells are right through any series of cuts") {
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 2, .memory = memory});
  const Ring ring{120, 8};
  const std::vector<std::vector<double>> cuts{{1, 0}, {0, 1}, {1, 0}, {1, 2}, {3, 1}, {0, 1}, {1, 1}};
  std::size_t turn = 0;
  Slabs<U32> slabs = ring.load(runtime, cut_by([&](const GridProgress&) { return Cut{cuts[turn]}; }, 3));
  for (; turn < cuts.size(); ++turn) slabs.advance(19);
  CHECK(gathered(slabs) == ring.expected(19 * cuts.size()));
  CHECK(slabs.report().result.at("cuts_moved") == 6);
  CHECK(slabs.report().workers[2].items == ring.width * 19 * (120 + 80 + 30 + 120 + 60));
  CHECK(slabs.report().items == ring.rows * ring.width * 19 * cuts.size());
}

FAULT_TEST_CASE("slabs: the CPUs make the steps while a device is prepared, and keep them if that fails") {
  const bool fails = GENERATE(false, true);
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1, .warn = [](const std::string&) {}});
  const PlannedFault planned(kind, fails ? "build:1" : "");
  const Ring ring{40, 4};
  SideState state = SideState::unprepared;
  Slabs<U32> slabs = ring.load(runtime, cut_by([&](const GridProgress& progress) {
                                 state = progress.states[1];
                                 return state == SideState::unprepared ? Cut{{1, 0}, {1}} : Cut{{0, 1}};
                               }));
  std::size_t steps = 0;
  for (; state == SideState::unprepared; ++steps) slabs.advance(1);
  slabs.advance(2);
  CHECK(state == (fails ? SideState::unusable : SideState::ready));
  CHECK(gathered(slabs) == ring.expected(steps + 2));
  CHECK(slabs.report().workers[1].items == (fails ? 0 : 3 * ring.rows * ring.width));
  CHECK(slabs.report().faults.empty() == !fails);
}

TEST_CASE("slabs: a balancer hears the planned steps, or as many as have been made") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  std::vector<std::size_t> heard;
  Slabs<U32> slabs = Ring{40, 4}.load(runtime, cut_by([&](const GridProgress& progress) {
                                        heard.push_back(progress.steps_left);
                                        return Cut{{1, 0}};
                                      }));
  slabs.plan_for(4);
  for (const std::size_t steps : {3U, 1U, 2U}) slabs.advance(steps);
  CHECK(heard == std::vector<std::size_t>{0, 4, 3, 2, 1, 4, 5});
}

TEST_CASE("slabs: a balancer's bad weights are an error that names it") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  for (const std::vector<double>& weights : std::vector<std::vector<double>>{{}, {1}, {0, 0}, {2, -1}, {1, NAN}}) {
    CHECK_THROWS_WITH((Ring{40, 4}.load(runtime, cut_by([&](const GridProgress&) { return Cut{weights}; }))),
                      has("balancer 'scripted' must give 2 weights"));
  }
}

TEST_CASE("slabs: a policy with no balancer gives rows only to the sides that it gives items") {
  struct OneSide : Partitioner {
    explicit OneSide(bool device) : is_device(device) {}
    std::size_t next(const Worker& worker, const Progress& progress) override {
      return worker.is_device() == is_device ? progress.remaining : 0;
    }
    bool is_device;
  };
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  const Ring ring{40, 4};
  for (const bool on_device : {false, true}) {
    Slabs<U32> slabs = ring.load(runtime, {.partitioner = [&] { return std::make_shared<OneSide>(on_device); }});
    slabs.advance(20);
    CHECK(gathered(slabs) == ring.expected(20));
    CHECK(slabs.report().workers[on_device ? 1 : 0].items == 20 * ring.rows * ring.width);
  }
}

DEVICE_TEST_CASE("slabs: a ring on one device needs nothing from the host, and its download counts once") {
  Runtime runtime({.devices = kind + ":0"});
  const Ring ring{40, 4};
  Slabs<U32> slabs = ring.load(runtime, {.steps_per_exchange = 3});
  slabs.advance(6);
  const WorkerReport before = slabs.report().workers[0];
  slabs.advance(50);
  CHECK(slabs.report().workers[0].chunks == before.chunks + 2);
  CHECK(slabs.report().bytes_moved() == before.bytes_in + before.bytes_out);
  for (int reads = 0; reads < 2; ++reads) {
    CHECK(gathered(slabs) == ring.expected(56));
    CHECK(slabs.report().workers[0].bytes_out == before.bytes_out + (ring.rows + 6) * ring.width * sizeof(U32));
  }
}

TEST_CASE("slabs: a GPU's large array is staged there and back, and another slab can take it over") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  constexpr std::size_t kRows = 4099;
  constexpr std::size_t kWidth = 4097;
  // A step copies the cells, one place along.
  const auto shift = [](Device& on, const Pass& /*pass*/, const HaloCodelet<U32>::OnDevice& arrays) {
    detail::copy_strided(on, arrays.out, arrays.in, detail::run_of_words(1, {0, kRows * kWidth - 1}));
    detail::copy_strided(on, arrays.out, arrays.in, detail::run_of_words(0, {kRows * kWidth - 1, kRows * kWidth}));
  };
  const RunOptions options;
  Report report = runtime.empty_report();
  const detail::SlabContext context{
      runtime,
      options,
      report,
      {kRows, kWidth},
      std::make_shared<const HaloCodelet<U32>>(HaloCodelet<U32>{.name = "shift", .halo = 0, .device = shift}),
      nullptr};
  detail::Side gpu{{runtime.workers()[1]}};
  gpu.workers[0].is_host_cpu = gpu.workers[0].shares_host_memory = false;
  const auto first = detail::make_device_slab(context, gpu, {0, kRows}, {false, false});
  const auto second = detail::make_device_slab(context, gpu, {0, kRows}, {false, false});
  first->load(
      [](Range rows, std::span<U32> cells) {
        std::iota(cells.begin(), cells.end(), static_cast<U32>(rows.begin * kWidth));
      },
      {});
  std::vector<Job> jobs;
  first->start_alone({1}, jobs);
  jobs.back().wait();
  second->take_over(*first);
  second->start_alone({2}, jobs);
  jobs.back().wait();
  std::vector<U32> expected = counting(kRows * kWidth, 0);
  std::ranges::rotate(expected, expected.end() - 3);
  CHECK(std::ranges::equal(second->cells(), expected));
  CHECK(report.workers[1].chunks == std::size_t{4} * 9);  // nine pieces, each way, for each slab
  CHECK(report.workers[1].bytes_in / (kRows * kWidth * sizeof(U32)) == 2);
  CHECK(report.workers[1].bytes_out / (kRows * kWidth * sizeof(U32)) == 2);

  // A change on the host is staged again.
  second->change_cells([](Range rows, std::span<U32> cells) { cells[0] += rows.begin == 0 ? 1 : 0; });
  second->start_alone({1}, jobs);
  jobs.back().wait();
  ++expected[0];
  std::ranges::rotate(expected, expected.end() - 1);
  CHECK(std::ranges::equal(second->cells(), expected));
}

DEVICE_TEST_CASE("slabs: a grid larger than a device's memory streams through it") {
  Runtime runtime({.devices = kind + ":0", .device_memory_mib = 1});
  const Ring ring{1100, 256};
  Slabs<U32> slabs = ring.load(runtime, {.steps_per_exchange = 2});
  slabs.advance(5);
  CHECK((gathered(slabs) == ring.expected(5)));
  CHECK(slabs.report().workers[0].bytes_in > 2 * ring.rows * ring.width * sizeof(U32));
  CHECK_THROWS_WITH((Ring{10, 1 << 16}.load(runtime, {})), has("has room for slabs of 0 rows"));
}

TEST_CASE("slabs: each rank holds its own rows, even with more ranks than rows") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  for (const Ring ring : {Ring{1, 3}, Ring{3, 3}, Ring{50, 3}}) {
    for (const std::size_t count : {2U, 3U, 5U}) {
      std::vector<U32> all;
      std::vector<std::size_t> held(count);
      on_ranks(count, [&](const Ranks& ranks) {
        Slabs<U32> slabs = ring.load(runtime, {.ranks = ranks, .steps_per_exchange = 3});
        slabs.advance(7);
        held[ranks.rank()] = slabs.rows().size();
        if (std::vector<U32> own = gathered(slabs); ranks.rank() == 0) all = std::move(own);
      });
      CHECK(all == ring.expected(7));
      CHECK(std::ranges::max(held) == divide_up(ring.rows, count));
    }
  }
}

TEST_CASE("slabs: a codelet's failure reaches every rank, and the runtime carries on") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  const auto body = [&](const Ranks& ranks) {
    const auto cpu = [rank = ranks.rank()](const Pass& /*pass*/, const HaloCodelet<U32>::OnHost& /*arrays*/) {
      if (rank == 1) throw std::runtime_error("bad cell");
    };
    Slabs<U32>(runtime, {.rows = 90}, {.name = "failing", .cpu = cpu}, [](Range, std::span<U32>) {}, {},
               {.ranks = ranks})
        .advance(100);
  };
  CHECK_THROWS_WITH(on_ranks(3, body), has("rank 1: ") && has("bad cell"));
  const Ring ring{9, 2};
  Slabs<U32> slabs = ring.load(runtime, {});
  slabs.advance(2);
  CHECK(gathered(slabs) == ring.expected(2));
}

TEST_CASE("slabs: a grid past the machine's memory is refused before it is allocated") {
  Runtime runtime({.devices = "cpu"});
  CHECK_THROWS_WITH((Ring{std::size_t{1} << 26, 1 << 20}.load(runtime, {})), has("spread it over more nodes"));
}

TEST_CASE("slabs: the example's own codelet agrees on a device and on ranks") {
  const Outcome alone = Sandbox().run("own_halos cpu,opencl");
  CHECK(alone.out == "5 cells live after 100 generations, the first at row 25, column 26\n");
  NEEDS_MPI();
  CHECK(Sandbox().run(mpirun(3) + "own_halos cpu").out == alone.out);
}

}  // namespace yoke::test
