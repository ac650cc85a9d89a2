// Items of uneven widths, the jobs that they let overlap, and kernels for groups of threads.
#include <future>
#include <numeric>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/workloads/job_runner.hpp"
#include "yoke/yoke.hpp"

namespace yoke::test {
namespace {

YOKE_GROUP_KERNEL(AddItemNumber, (YOKE_GLOBAL const yoke_u64* starts, YOKE_GLOBAL yoke_u32* cells), {
  const yoke_u64 place = starts[first + i] - starts[first];
  YOKE_EACH(k, starts[first + i + 1] - starts[first + i]) cells[place + k] += (yoke_u32)(first + i);
});

YOKE_GROUP_KERNEL(SumSquares, (YOKE_GLOBAL yoke_u32 * total), {
  YOKE_GLOBAL yoke_u32* squares = (YOKE_GLOBAL yoke_u32*)scratch;  // NOLINT(modernize-use-auto): it is OpenCL C too
  YOKE_EACH(k, 200) squares[k] = (yoke_u32)(k * k);
  yoke_sync();
  yoke_u32 own = 0;
  YOKE_EACH(k, 200) own += squares[199 - k];
  const yoke_u32 sum = yoke_group_sum(fast, own);
  if (yoke_thread() == 0) (void)yoke_global_add(total, sum);
});

}  // namespace

TEST_CASE("tiling: where items lie, and which lie within some elements") {
  const Tiling even({10, 21}, 4);
  CHECK(even.items() == 3);
  CHECK(even.start(2) == 18);
  CHECK(even.start(3) == 21);
  CHECK(even.items_within({11, 99}) == Range{1, 3});
  CHECK(even.items_within({0, 20}) == Range{0, 2});
  const Tiling uneven({3, 3, 8, 9});
  CHECK(uneven.widest() == 5);
  CHECK(uneven.items_within({0, 8}) == Range{0, 2});
  CHECK(uneven.items_within({4, 7}).empty());
  CHECK_THROWS_WITH(Tiling({5, 4, 6}), has("in order"));
  CHECK_THROWS_WITH(Tiling({0, 4}, 0), has("one element wide"));
}

DEVICE_TEST_CASE("tiling: uneven and empty items change their own elements alone") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    Runtime runtime({.devices = "cpu," + kind + ":0", .memory = memory});
    std::vector<std::size_t> starts{2, 2, 5, 5, 5, 140, 141, 141};
    const auto bounds = runtime.wrap(std::span(starts));
    auto cells = runtime.buffer<yoke_u32>(150);
    const auto launch = [&] { return group_launch<AddItemNumber>(whole(bounds), inout(cells, Tiling(starts))); };
    runtime.run(launch(), Static(0.5));
    runtime.run(launch(), Dynamic(1));
    runtime.run(launch(), Static(0.0));
    std::vector<yoke_u32> expected(150);
    for (yoke_u32 item = 0; item + 1 < starts.size(); ++item)
      std::fill(&expected[starts[item]], &expected[starts[item + 1]], 3 * item);
    CHECK(std::ranges::equal(cells.read(), expected));
    starts.back() = 151;
    CHECK_THROWS_WITH(runtime.run(launch(), Static()), has("ends before its tiling does"));
  }
}

TEST_CASE("tiling: jobs wait only for those whose elements they share") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  auto cells = runtime.buffer<int>(2);
  std::promise<void> release;
  const Codelet<int, InOut<int>> append{"append", [&](Range, int digit, std::span<int> own) {
                                          if (digit == 1) release.get_future().wait();
                                          for (int& cell : own) cell = 10 * cell + digit;
                                        }};
  const auto submit = [&](int digit, Range part, const char* worker) {
    return runtime.submit(append(digit, inout(cells, Tiling(part, 2))).on({worker}), std::make_shared<Static>());
  };
  submit(1, {0, 1}, "cpu0");
  const Job beside = submit(2, {1, 2}, "cpu1");
  submit(3, {0, 2}, "cpu1");
  beside.wait();
  release.set_value();
  CHECK(std::ranges::equal(cells.read(), std::array{13, 23}));
}

DEVICE_TEST_CASE("group kernels: scratch, sums, and atomics on a buffer that either side writes anywhere") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 2});
  auto total = runtime.buffer<yoke_u32>(1);
  const auto launch = [&] { return group_launch<SumSquares>(Scratch{800}, anywhere(total)).over(5); };
  JobRunner runner(runtime);
  for (const Team team : {Team::cpus, Team::devices, Team::cpus, Team::devices}) runner.run(launch(), team);
  CHECK(total.read()[0] == 20 * (199 * 200 * 399 / 6));
  CHECK(runner.take_report().workers.back().items == 10);
  CHECK_THROWS_WITH(runner.run(launch()), has("writes a buffer anywhere"));
}

TEST_CASE("streams: every item passes both stages, and a failure ends the stream") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  JobRunner runner(runtime);
  auto values = runtime.buffer<int>(101);
  auto queue = runtime.buffer<int>(JobRunner::kQueues * 3);
  auto results = runtime.buffer<int>(101);
  std::iota(values.write().begin(), values.write().end(), 0);
  const Codelet<In<int>, Out<int>> add_one{"add-one", [](Range, std::span<const int> from, std::span<int> to) {
                                             if (std::ranges::count(from, -1) != 0)
                                               throw std::runtime_error("a bad item");
                                             std::ranges::transform(from, to.begin(),
                                                                    [](int each) { return each + 1; });
                                           }};
  const auto stream = [&] {
    runner.stream(101, 3,
                  {Team::cpus,
                   [&](Range items, Range places) {
                     return add_one(in(values, Tiling(items, 1)), out(queue, Tiling(places, 1)));
                   }},
                  {Team::devices, [&](Range items, Range places) {
                     return add_one(in(queue, Tiling(places, 1)), out(results, Tiling(items, 1)));
                   }});
  };
  stream();
  CHECK(std::ranges::equal(results.read(), values.read(), [](int result, int value) { return result == value + 2; }));
  values.write()[50] = -1;
  CHECK_THROWS_WITH(stream(), has("a bad item"));
}

TEST_CASE("reports: overlap is the time for which both sides were busy") {
  Report report;
  report.workers = {{{.name = "cpu0"}}, {{.name = "cpu1"}}, {{.name = "cuda0", .kind = WorkerKind::cuda}}};
  report.timeline = {{"cpu0", {}, 0, 2}, {"cpu1", {}, 1, 3}, {"cuda0", {}, 1.5, 5}, {"cpu0", {}, 4.75, 9}};
  CHECK(report.overlap_seconds() == 1.75);
}

}  // namespace yoke::test
