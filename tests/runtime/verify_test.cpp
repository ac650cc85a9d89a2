// RuntimeOptions::verify for a program's own launches. Each codelet's device function is wrong where a test says so.
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/shared_counter.hpp"
#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/item_kernel.hpp"
#include "yoke/runtime/neighbours.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/workloads/job_runner.hpp"

namespace verify_test {

using namespace yoke;
using Word = yoke_u32;

YOKE_ITEM_KERNEL(Spoilt, (yoke_u64 from, yoke_u64 to, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y),
                 { y[i] = 3 * y[i] + x[i] + (first + i >= from && first + i < to ? 1U : 0U); });

// Sets y to 3y + x, and on a device adds 1 to the items in `wrong`.
Launch step(Range wrong, const In<Word>& x, const InOut<Word>& y) {
  auto codelet = item_codelet<Spoilt, yoke_u64, yoke_u64, In<Word>, InOut<Word>>();
  codelet.cpu = [](Range /*range*/, yoke_u64 /*from*/, yoke_u64 /*to*/, std::span<const Word> in, std::span<Word> out) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = 3 * out[i] + in[i];
  };
  return codelet(wrong.begin, wrong.end, x, y);
}

// A job of `items` items whose every chunk writes one value on a CPU, and the first of `on_device` on a device.
template <class T, class Written>
Launch writing(const T& on_cpu, const Buffer<T>& on_device, const Written& written, std::size_t items = 1) {
  static const Kernel kernel("put", R"(
    YOKE_KERNEL void put(YOKE_GLOBAL const yoke_u8* from, YOKE_GLOBAL yoke_u8* to, yoke_u64 bytes) {
      if (yoke_global_id() < bytes) to[yoke_global_id()] = from[yoke_global_id()];
    })");
  const Codelet<In<T>, Written> codelet{
      .name = "put",
      .cpu = [&on_cpu](Range /*range*/, auto /*from*/, std::span<T> to) { std::memcpy(to.data(), &on_cpu, sizeof(T)); },
      .device = [](Device& device, Range /*range*/, auto from,
                   auto to) { device.launch(kernel, device.grid_for(sizeof(T)), from, to, yoke_u64{sizeof(T)}); }};
  return codelet(whole(on_device), written).over(items);
}

struct Checked {
  explicit Checked(Verify extent, const std::string& devices = "opencl:0", MemoryMode memory = {})
      : runtime({.devices = devices,
                 .cpus = 1,
                 .memory = memory,
                 .verify = extent,
                 .warn = [this](const std::string& text) { warnings += text + '\n'; }}) {}

  Buffer<Word> counting(std::size_t size) {
    Buffer<Word> made = runtime.buffer<Word>(size);
    const std::span<Word> words = made.write();
    std::iota(words.begin(), words.end(), Word{700'000});
    return made;
  }
  template <class T>
  Buffer<T> holding(const T& value) {
    Buffer<T> made = runtime.buffer<T>(1);
    std::memcpy(made.write().data(), &value, sizeof value);
    return made;
  }
  template <class T>
  Report compare(const T& on_cpu, const T& on_device) {
    const Buffer<T> given = holding(on_device);
    Buffer<T> result = runtime.buffer<T>(1);
    return runtime.run(writing(on_cpu, given, out(result)), Static(0.0));
  }

  std::string warnings;
  Runtime runtime;
};

TEST_CASE("verify: a device's one wrong item fails its job and its readers, under any split") {
  const auto [devices, memory] =
      GENERATE(std::pair{"opencl:0", MemoryMode::explicit_copies},
               std::pair{"cpu,opencl:0", MemoryMode::explicit_copies}, std::pair{"cpu,opencl:0", MemoryMode::unified});
  Checked own(Verify::all, devices, memory);
  Buffer<Word> x = own.counting(1000);
  Buffer<Word> y = own.counting(1000);
  const Report good = own.runtime.run(step({}, in(x), inout(y)), Static(0.5));
  CHECK(good.verified == true);
  CHECK(good.timeline.empty());
  CHECK(y.read()[999] == 4 * 700'999);

  const Job bad = own.runtime.submit(step({876, 877}, in(x), inout(y)), Static(0.5));
  const std::string message =
      "job 'Spoilt' failed: verification failed: Spoilt: item 877 of 1000 in buffer 2, computed by opencl0, differs "
      "from the reference";
  CHECK_THROWS_WITH(bad.wait(), message);
  CHECK_THROWS_WITH(y.read(), message);
  CHECK_THROWS_WITH(own.runtime.run(step({}, in(y), inout(x))), message);
  CHECK(own.warnings.empty());
}

TEST_CASE("verify: a progress callback that throws stops the job, or its check") {
  const bool is_check_slow = GENERATE(false, true);
  Checked own(Verify::all);
  const Buffer<Word> x = own.counting(1000);
  Buffer<Word> y = own.counting(1000);
  std::atomic<std::size_t> slow_items = 0;
  const auto linger = [&](Range items) {
    slow_items += items.size();
    std::this_thread::sleep_for(std::chrono::milliseconds(20) * items.size());
  };
  Launch launch = step({}, in(x), inout(y));
  if (is_check_slow) {
    launch.cpu = [&](Range items, auto /*memory*/) { linger(items); };
  } else {
    launch.opencl = [&](Device& /*device*/, Range items, auto /*memory*/) { linger(items); };
  }
  struct Stop {};
  JobRunner runner(own.runtime, {.partitioner = [] { return std::make_shared<Dynamic>(10); },
                                 .progress = [](auto... /*counts*/) { throw Stop{}; }});
  CHECK_THROWS_AS(runner.run(launch), Stop);
  CHECK(slow_items < 1000);
}

TEST_CASE("verify: a sample checks few items, and catches a device that goes wrong and stays so") {
  Checked own(Verify::sample);
  const Buffer<Word> x = own.counting(100'000);
  Buffer<Word> y = own.counting(100'000);
  std::atomic<std::size_t> replayed = 0;
  for (int round = 0; round < 20; ++round) {
    Launch launch = step({}, in(x), inout(y));
    launch.cpu = [&replayed, plain = launch.cpu](Range items, std::span<const detail::Memory> memory) {
      replayed += items.size();
      plain(items, memory);
    };
    CHECK(own.runtime.run(launch, Dynamic(25'000)).verified == true);
  }
  CHECK(replayed >= 20);
  CHECK(replayed < 1'000'000);
  CHECK_THROWS_WITH(own.runtime.run(step({75'000, 100'000}, in(x), inout(y)), Dynamic(25'000)), has("by opencl0"));
}

TEST_CASE("verify: nothing is claimed of CPUs, of a library's launch or of a codelet with no CPU function") {
  Checked own(Verify::all, "cpu,opencl:0");
  const Buffer<Word> x = own.counting(10);
  Buffer<Word> y = own.counting(10);
  CHECK_FALSE(own.runtime.run(step({0, 10}, in(x), inout(y)), Static(1.0)).verified);
  Launch launch = step({0, 10}, in(x), inout(y));
  launch.origin = Origin::library;
  CHECK_FALSE(own.runtime.run(launch, Static(0.0)).verified);
  CHECK(own.warnings.empty());
  launch.origin = Origin::program;
  launch.cpu = nullptr;
  CHECK_FALSE(own.runtime.run(launch).verified);
  CHECK_FALSE(own.runtime.run(launch).verified);
  CHECK(own.warnings == "codelet 'Spoilt' is not verified: it has no CPU function\n");
}

TEST_CASE("verify: tilings, secret buffers and a JobRunner") {
  Checked own(GENERATE(Verify::sample, Verify::all));
  const Buffer<Word> x = own.counting(100);
  Buffer<Word> y = own.runtime.secret_buffer<Word>(300);
  const InOut<Word> middle = inout(y, Tiling({150, 250}, 1));
  JobRunner runner(own.runtime);
  runner.run(step({}, in(x), middle));
  runner.finish(runner.start(step({}, in(x), middle)));
  CHECK(runner.take_report().verified == true);
  CHECK(y.read()[150] == 4 * 700'000);
  CHECK_THROWS_WITH(runner.run(step({0, 100}, in(x), middle)), has("of 100 in buffer 2"));
}

TEST_CASE("verify: boxes and neighbours") {
  static const Kernel kernel("rows", R"(
    YOKE_KERNEL void rows(yoke_u64 first, yoke_u64 count, yoke_u64 wrong, YOKE_GLOBAL const yoke_u32* x,
                          YOKE_GLOBAL yoke_u32* y, yoke_u64 stride) {
      const yoke_u64 i = yoke_global_id();
      for (int k = 0; k < 3 && i < count; ++k) y[i * stride + k] += x[first + i + 1] + (first + i == wrong && k == 2);
    })");
  const Codelet<yoke_u64, In<Word>, InOut<Word>, Stride> codelet{
      .name = "rows",
      .cpu =
          [](Range range, yoke_u64 /*wrong*/, std::span<const Word> x, std::span<Word> y, yoke_u64 stride) {
            for (std::size_t i = 0; i < 3 * range.size(); ++i) y[i / 3 * stride + i % 3] += x[range.begin + i / 3 + 1];
          },
      .device =
          [](Device& device, Range range, yoke_u64 wrong, auto x, auto y, yoke_u64 stride) {
            device.launch(kernel, device.grid_for(range.size()), range.begin, range.size(), wrong, x, y, stride);
          }};
  Checked own(Verify::all, "cpu,opencl:0");
  const Buffer<Word> x = own.counting(41);
  Buffer<Word> y = own.counting(500);
  const Box box({50, 10}, {{5, 45}, {4, 7}});
  const auto run = [&](yoke_u64 wrong) {
    return own.runtime.run(codelet(wrong, around(x, 1), inout(y, box), stride(box)), Static(0.25));
  };
  CHECK(run(1000).verified == true);
  CHECK_THROWS_WITH(run(33), has("rows: item 34 of 40 in buffer 2, computed by opencl0"));
}

TEST_CASE("verify: bits must match, except for NaNs and padding") {
  struct Padded {
    char tag;
    float value;
  };
  const auto padded = [](std::uint64_t bits) {
    Padded made{};
    std::memcpy(static_cast<void*>(&made), &bits, sizeof made);
    return made;
  };
  const auto real = [](Word bits) { return std::bit_cast<float>(bits); };
  Checked own(Verify::all);
  CHECK(own.compare(real(0xffc00000), real(0x7fffffff)).verified == true);
  CHECK(own.compare(std::nan("1"), -std::nan("2")).verified == true);
  CHECK_THROWS_WITH(own.compare(0.0F, -0.0F), has("verification failed"));
  CHECK_THROWS_WITH(own.compare(real(0x7fc00000), real(0x7f800000)), has("verification failed"));
  CHECK_THROWS_WITH(own.compare(Word{0xffc00000}, Word{0x7fffffff}), has("verification failed"));
  CHECK(own.compare(padded(0xffc00000'00000001), padded(0x7fffffff'00000001)).verified == true);
  CHECK_THROWS_WITH(own.compare(padded(0x3f800000'00000001), padded(0x3f800000'00000002)), has("verification failed"));
#if __has_builtin(__builtin_clear_padding)
  Buffer<Padded> given = own.runtime.buffer<Padded>(1);
  Buffer<Padded> result = own.runtime.buffer<Padded>(1);
  std::memset(static_cast<void*>(given.write().data()), 0x55, sizeof(Padded));
  const Padded same = padded(0x55555555'00000055);
  CHECK(own.runtime.run(writing(same, given, out(result))).verified == true);
#endif
}

TEST_CASE("verify: a reduction is checked whole, and one whose order matters is not failed") {
  static const Kernel kernel("total", R"(
    YOKE_KERNEL void total(yoke_u64 count, yoke_u32 extra, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* sums) {
      if (yoke_global_id() != 0) return;
      for (yoke_u64 i = 0; i < count; ++i) sums[1] += x[i];
      sums[1] += extra;
    })");
  const Codelet<Word, In<Word>, Reduce<Word>> codelet{
      .name = "total",
      .cpu = [](Range /*range*/, Word /*extra*/, std::span<const Word> x,
                std::span<Word> sums) { sums[1] += std::accumulate(x.begin(), x.end(), Word{0}); },
      .device = [](Device& device, Range range, Word extra, auto x,
                   auto sums) { device.launch(kernel, device.grid_for(1), range.size(), extra, x, sums); }};
  Checked own(GENERATE(Verify::sample, Verify::all), "cpu,opencl:0");
  const Buffer<Word> x = own.counting(1000);
  Buffer<Word> sums = own.counting(2);
  CHECK(own.runtime.run(codelet(0, in(x), reduce(sums)), Static(0.5)).verified == true);
  CHECK(sums.read()[1] == 700'001 + 1000 * 700'000 + 499'500);
  CHECK_THROWS_WITH(own.runtime.run(codelet(1, in(x), reduce(sums)), Static(0.5)),
                    has("total: element 2 of buffer 2, computed by opencl0"));

  const Buffer<float> one = own.holding(1.0F);
  Buffer<float> total = own.runtime.buffer<float>(1);
  CHECK(own.runtime.run(writing(1.0F, one, reduce(total)), Static(0.0)).verified == true);
  CHECK_FALSE(own.runtime.run(writing(1.001F, one, reduce(total)), Static(0.0)).verified);
  CHECK_THAT(own.warnings, has("'put' is not verified") && has("order"));
  const auto greater = [](float a, float b) { return std::max(a, b); };
  CHECK_THROWS_WITH(own.runtime.run(writing(50.0F, one, reduce(total, greater)), Static(0.0)), has("element 1"));
}

YOKE_ITEM_KERNEL(Folds, (double scale, YOKE_GLOBAL const yoke_u32* x, double* total, double* most), {
  total[0] += 1.0 / x[i];
  most[0] = scale * x[i];
});

TEST_CASE("verify: floating-point sums and maxima must have the same bits") {
  Checked own(Verify::all, "cpu,opencl:0");
  const Buffer<Word> x = own.counting(10'007);
  Buffer<double> total = own.holding(0.1);
  Buffer<double> most = own.holding(0.0);
  const auto folds = [&](double scale) { return item_launch<Folds>(scale, in(x), sum(total), maximum(most)); };
  CHECK(own.runtime.run(folds(1), Static(0.37)).verified == true);
  Launch launch = folds(2);
  launch.cpu = folds(1).cpu;
  CHECK_THROWS_WITH(own.runtime.run(launch, Static(0.37)), has("element 1 of buffer 3"));
}

YOKE_ITEM_KERNEL(Count, (yoke_u32 amount, YOKE_GLOBAL yoke_u32* bins),
                 { yoke_atomic_add(&bins[(first + i) % 4], amount); });

TEST_CASE("verify: a buffer that is written anywhere passes or stays unverified") {
  Checked own(Verify::all);
  Buffer<Word> bins = own.counting(4);
  const auto codelet = item_codelet<Count, Word, InOut<Word>>();
  CHECK(own.runtime.run(codelet(1, anywhere(bins)).over(1000)).verified == true);
  Launch launch = codelet(1, anywhere(bins)).over(1000);
  launch.cpu = codelet(2, anywhere(bins)).cpu;
  CHECK_FALSE(own.runtime.run(launch).verified);
  CHECK_THAT(own.warnings, has("'Count' is not verified"));
}

TEST_CASE("verify: the shared counter") {
  Checked own(GENERATE(Verify::sample, Verify::all), "cpu,opencl:0", MemoryMode::unified);
  const Buffer<Word> x = own.counting(5000);
  Buffer<Word> y = own.counting(5000);
  CHECK(own.runtime.run(step({}, in(x), inout(y)).on({"opencl0"}), SharedCounter(64)).verified == true);
  CHECK_THROWS_WITH(own.runtime.run(step({0, 5000}, in(x), inout(y)).on({"opencl0"}), SharedCounter(64)),
                    has("verification failed"));
}

TEST_CASE("verify: threads that update one buffer at once get no false alarm") {
  Checked own(Verify::all, "cpu,opencl:0");
  const Buffer<Word> x = own.counting(256);
  Buffer<Word> y = own.counting(256);
  std::atomic<int> passed = 0;
  const auto work = [&](double alpha) {
    for (int round = 0; round < 20; ++round)
      passed += failure_of([&] { own.runtime.run(step({}, in(x), inout(y)), Static(alpha)); }) ? 0 : 1;
  };
  std::thread other(work, 0.5);
  work(0.0);
  other.join();
  CHECK(passed == 40);
}

TEST_CASE("verify: a CPU function that throws in the check fails the job") {
  Checked own(Verify::all);
  const Buffer<Word> x = own.counting(10);
  Buffer<Word> y = own.counting(10);
  Launch launch = step({}, in(x), inout(y));
  launch.cpu = [&](Range /*range*/, auto /*memory*/) { own.runtime.run(step({}, in(x), inout(y))); };
  CHECK_THROWS_WITH(own.runtime.run(launch), has("the CPU function failed: a codelet or partitioner cannot call"));
}

}  // namespace verify_test
