// The two ways of sharing a batch that do not go through the Dealer: the shared counter, and StarPU's dmda.
#include <thread>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"

namespace yoke::test {
namespace {

YOKE_ITEM_KERNEL(CountOdd, (YOKE_GLOBAL yoke_u32 * visits), {
  if ((first + i) % 2 == 0) return;
  visits[i] += 1;
});

Codelet<InOut<U32>> count_odd() { return item_codelet<CountOdd, InOut<U32>>(); }

bool each_odd_item_once(const Buffer<U32>& visits) {
  U32 odd = 1;
  return std::ranges::all_of(visits.read(), [&](U32 count) { return count == (odd ^= 1); });
}

}  // namespace

DEVICE_TEST_CASE("shared: CPUs and running kernels claim each item once") {
  Runtime runtime({.devices = "cpu," + kind, .memory = MemoryMode::unified});
  for (const std::size_t items : {0U, 1U, 127U, 5003U}) {
    for (const std::size_t claim : {0U, 1U, 300U, 1U << 30}) {
      INFO(items << " items, claims of " << claim);
      auto visits = runtime.buffer<U32>(items);
      runtime.run(count_odd()(inout(visits)), SharedCounter{claim});
      CHECK(each_odd_item_once(visits));
    }
  }

  // A CPU holds its claim until a kernel has gone past it, so both must have used the one counter.
  const std::size_t items = 20'000;
  auto visits = runtime.buffer<U32>(items);
  U32* const last = &visits.write().back();
  std::atomic<bool> cpu_claimed = false;
  Codelet<InOut<U32>> codelet = count_odd();
  codelet.cpu = [&, cpu = codelet.cpu](Range range, std::span<U32> part) {
    cpu_claimed = true;
    cpu(range, part);
    while (__atomic_load_n(last, __ATOMIC_RELAXED) == 0) std::this_thread::yield();
  };
  codelet.claiming = [&, claiming = codelet.claiming](Device& device, Worklist& worklist, DeviceSpan<U32> all) {
    while (!cpu_claimed) std::this_thread::yield();
    claiming(device, worklist, all);
  };
  const Report report = runtime.run(codelet(inout(visits)).on({"cpu0", kind + "0"}), SharedCounter{100});
  CHECK(each_odd_item_once(visits));
  CHECK(report.workers.front().items == 100);
  CHECK(report.workers[runtime.workers().size() - count_devices(runtime.workers())].items == items - 100);
  CHECK(report.shared_pages == 1);
}

TEST_CASE("shared: a large claim is cut so that every group of a kernel has work") {
  Runtime runtime({.devices = "opencl:0", .memory = MemoryMode::unified});
  auto visits = runtime.buffer<U32>(runtime.workers()[0].compute_units << 12);
  CHECK(runtime.run(count_odd()(inout(visits)), SharedCounter{1 << 20}).workers[0].chunks == visits.size() >> 10);
}

TEST_CASE("shared: says what is missing, and a codelet's fault is an error") {
  {
    Runtime runtime({.devices = "cpu,opencl:0"});
    auto y = runtime.buffer<U32>(10);
    CHECK_THROWS_WITH(runtime.run(number(1, out(y)), SharedCounter{}), has("needs --memory unified"));
    runtime.run(number(1, out(y)).on({"opencl0"}));
    const auto zeros = runtime.buffer<U32>(10);
    runtime.run(mix(2, zeros, y).on({"cpu0"}), SharedCounter{3});
    CHECK(y.read()[9] == 20);
  }
  Runtime runtime({.devices = "cpu,opencl:0", .memory = MemoryMode::unified});
  Codelet<> codelet{
      .name = "idle", .cpu = [](Range) { throw std::runtime_error("no"); }, .device = [](Device&, Range) {}};
  CHECK_THROWS_WITH(runtime.run(codelet().over(10), SharedCounter{}), has("'idle' has no claiming function"));
  CHECK_THROWS_WITH(runtime.run(codelet().over(std::size_t{1} << 31), SharedCounter{}), has("at most 2147483647"));
  codelet.claiming = [](Device&, Worklist&) {};
  CHECK_THROWS_WITH(runtime.run(codelet().over(10).on({"opencl0"}), SharedCounter{}), has("left 10 of 10 items"));
  Codelet<> wide = codelet;
  wide.claiming = [](Device&, Worklist& worklist) { worklist.open(1 << 22, 128); };
  CHECK_THROWS_WITH(runtime.run(wide().over(10).on({"opencl0"}), SharedCounter{}), has("launch fewer groups"));
  CHECK_THROWS_WITH(runtime.run(codelet().over(10), SharedCounter{}), has("failed on cpu") && has(": no"));
}

TEST_CASE("dmda: once the workers are timed, StarPU keeps chunks from a slow one, and from those not named") {
  Runtime runtime({.devices = "cpu,opencl", .cpus = 2});
  std::atomic<int> timing = 0;
  const auto meet = [&] {  // so that each of the two is timed in the first job
    for (++timing; timing < 2;) std::this_thread::yield();
  };
  const Codelet<> codelet{.name = "lopsided",
                          .cpu = [&](Range) { meet(); },
                          .device =
                              [&](Device&, Range) {
                                meet();
                                std::this_thread::sleep_for(std::chrono::milliseconds(400));
                              }};
  const auto run = [&](std::size_t items) {
    return runtime.run(codelet().over(items).on({"cpu1", "opencl1"}), Dmda{1});
  };
  run(3);
  const Report report = run(4);
  CHECK(report.partitioner == "dmda:1");
  CHECK(report.workers[1].items == 4);
}

TEST_CASE("dmda: thousands of chunks, and a failure among them") {
  Runtime runtime({.devices = "cpu,opencl:0"});
  auto visits = runtime.buffer<U32>(3001);
  runtime.run(count_odd()(inout(visits)), Dmda{2});
  CHECK(each_odd_item_once(visits));

  const Codelet<> codelet{.name = "late", .cpu = [](Range range) {
                            if (range.begin == 900) throw std::runtime_error("item 900");
                          }};
  CHECK_THROWS_WITH(runtime.run(codelet().over(2000), Dmda{1}), has("item 900"));
}

}  // namespace yoke::test
