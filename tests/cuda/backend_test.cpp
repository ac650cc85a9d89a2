// The runtime's CUDA back end, with kernels that NVRTC compiles.
#include <sys/resource.h>

#include <cmath>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {

TEST_CASE("cuda: a kernel that does not build or launch is an error, and the device works on", "[cuda]") {
  NEEDS_CUDA();
  Runtime runtime({.devices = "cuda:0"});
  const auto run = [&](const std::function<void(Device&)>& body) {
    const Codelet<> codelet{.name = "odd", .device = [body](Device& device, Range /*range*/) { body(device); }};
    runtime.run(codelet().over(1));
  };
  const auto launch = [&](const Kernel& kernel, Grid grid) {
    run([&](Device& device) { device.launch(kernel, grid); });
  };
  CHECK_THROWS_WITH(launch({"k", "YOKE_KERNEL void k() { mystery = 1; }"}, {1, 1}),
                    has("kernel 'k' does not build") && has("mystery"));
  CHECK_THROWS_WITH(launch({"other", "YOKE_KERNEL void k() {}"}, {1, 1}), has("cuModuleGetFunction(other)"));
  CHECK_THROWS_WITH(launch({"k", "YOKE_KERNEL void k() {}"}, {1, 1 << 20}), has("beyond the device's limits"));
  CHECK_THROWS_WITH(launch({"k", "YOKE_KERNEL void __launch_bounds__(32) k() {}"}, {1, 64}), has("cuLaunchKernel(k)"));
  CHECK_THROWS_WITH(run([](Device& device) { device.scratch<char>(std::size_t{1} << 50); }), has("cudaMalloc"));

  auto y = runtime.buffer<U32>(100);
  runtime.run(number(2, out(y)));
  CHECK(contents(y) == counting(100, 2));
}

TEST_CASE("cuda: a kernel that overruns a buffer ends every job with an error", "[cuda]") {
  NEEDS_STAND_IN();
  // StarPU aborts if the fault comes while it queues other work, so the job is one chunk, and its kernel is very late.
  const Outcome outcome = Sandbox().run("YOKE_STAND_IN_DELAY_US=200000 ASAN_OPTIONS=detect_leaks=0 cuda_fault_probe");
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, has("worked\nerror: cuda0 was lost: a kernel failed while it ran") && !has("\nworked"));
  CHECK_THAT(outcome.out, has("\nwiped\n"));
  CHECK_THAT(outcome.err, has("kernel 'Stray'") && has("out of bounds, at offset 40000 of 40000 bytes"));
}

TEST_CASE("cuda: a memory limit below the size of the pool's allocations still leaves room for buffers", "[cuda]") {
  NEEDS_CUDA();
  detail::ScopedEnvironment environment;
  environment.set("STARPU_SUBALLOCATOR", std::nullopt);
  Runtime runtime({.devices = "cuda:0", .device_memory_mib = 1});
  auto y = runtime.buffer<U32>(100);
  runtime.run(number(2, out(y)));
  CHECK(contents(y) == counting(100, 2));
}

DEVICE_TEST_CASE("kernels: a tiled stencil and a histogram in local memory match the host") {
  const Kernel kernel("smooth", R"(
    YOKE_KERNEL void smooth(yoke_i32 n, YOKE_GLOBAL const float* x, YOKE_GLOBAL double* y, YOKE_GLOBAL yoke_u32* bins) {
      YOKE_LOCAL_ARRAY float tile[66];
      YOKE_LOCAL_ARRAY yoke_u32 counts[64];
      const yoke_i32 t = yoke_local_id(), i = yoke_global_id();
      for (yoke_i32 k = t; k < 66; k += 64) tile[k] = x[min(max(i - t + k - 1, 0), n - 1)];
      counts[t] = 0;
      yoke_barrier();
      if (i < n) {
        const float mean = 0.3f * tile[t] + 0.4f * tile[t + 1] + 0.3f * tile[t + 2];
        y[i] = sqrt(fabs((double)mean)) / 3 - floor((double)mean);
        yoke_atomic_add(&counts[(unsigned char)(yoke_i32)mean % 64], 1);
      }
      yoke_barrier();
      yoke_atomic_add(&bins[t], counts[t]);
    })");
  constexpr int kSize = 1000;
  Runtime runtime({.devices = kind + ":0"});
  std::vector<float> values(kSize);
  for (int i = 0; i < kSize; ++i) values[i] = static_cast<float>(i * i % 997 - 400) / 7;
  auto x = runtime.wrap(std::span(values));
  auto y = runtime.buffer<double>(kSize);
  auto bins = runtime.buffer<U32>(64);
  const Codelet<In<float>, Out<double>, Reduce<U32>> smooth{
      .name = "smooth", .device = [&](Device& device, Range /*range*/, auto... spans) {
        device.launch(kernel, {divide_up(kSize, 64), 64}, kSize, spans...);
      }};
  runtime.run(smooth(whole(x), out(y, kSize), reduce(bins)));

  std::vector<double> expected(kSize);
  std::vector<U32> counts(64);
  for (int i = 0; i < kSize; ++i) {
    const float mean = 0.3F * values[std::max(i - 1, 0)] + 0.4F * values[i] + 0.3F * values[std::min(i + 1, kSize - 1)];
    expected[i] = std::sqrt(std::abs(double{mean})) / 3 - std::floor(double{mean});
    ++counts[static_cast<unsigned char>(static_cast<int>(mean)) % 64];
  }
  CHECK(std::ranges::equal(y.read(), expected));
  CHECK(contents(bins) == counts);
}

TEST_CASE("cuda: under auto, a CPU worker for each open GPU sits out the flexible jobs that it may take", "[cuda]") {
  NEEDS_STAND_IN();
  struct Counting : Dynamic {
    bool waits_for_devices() const override { return waits; }
    void start(const Batch& batch) override {
      cpus = batch.workers.size() - count_devices(batch.workers);
      Dynamic::start(batch);
    }
    bool waits = false;
    std::size_t cpus = 0;
  } policy;
  Runtime runtime;
  const auto cpus_in = [&](Launch launch) {
    runtime.run(std::move(launch).over(1), policy);
    return policy.cpus;
  };
  const Codelet<> anywhere{.name = "anywhere", .cpu = [](Range) {}, .device = [](Device&, Range) {}};
  const Codelet<> on_cpus{.name = "on CPUs", .cpu = [](Range) {}};
  const std::size_t gpus = count_devices(runtime.workers());
  const std::size_t cores = runtime.machine().usable_cores();
  REQUIRE(gpus > 0);
  if (!runtime.is_open(runtime.workers().back())) CHECK(cpus_in(anywhere()) == cores);
  runtime.wait_for_devices();
  CHECK(cpus_in(anywhere()) == std::max(cores, gpus + 1) - gpus);
  CHECK(cpus_in(on_cpus()) == cores);
  CHECK(cpus_in(anywhere().on({runtime.workers()[cores - 1].name, "cuda0"})) == 1);
  policy.waits = true;
  CHECK(cpus_in(anywhere()) == cores);
}

TEST_CASE("cuda: CPU workers give way to the thread that feeds a GPU, and only then", "[cuda]") {
  NEEDS_CUDA();
  const int own = getpriority(PRIO_PROCESS, 0);
  for (const auto& [devices, raise] : {std::pair{"cpu,cuda:0", 10}, {"cpu", 0}}) {
    Runtime runtime({.devices = devices});
    int niceness = -99;
    const Codelet<> ask{.name = "ask", .cpu = [&](Range) { niceness = getpriority(PRIO_PROCESS, 0); }};
    runtime.run(ask().over(1));
    CHECK(niceness == std::min(19, own + raise));
    CHECK(getpriority(PRIO_PROCESS, 0) == own);
  }
}

}  // namespace yoke::test
