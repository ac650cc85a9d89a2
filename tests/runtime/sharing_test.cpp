// Jobs that run at once: turns, priorities and cancelling; and jobs that go on while a kernel is compiled.
#include <atomic>
#include <thread>

#include "yoke/runtime/detail/kernel_loader.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"

namespace yoke::test::sharing {
namespace {

using namespace std::chrono_literals;

/// Keeps a CPU worker in a chunk until it is opened.
class Gate {
 public:
  template <class... Parameters>
  Codelet<Parameters...> codelet() {
    return {.name = "gate", .cpu = [this](auto...) {
              is_reached_ = true;
              is_open_.wait(false);
            }};
  }
  void wait_until_reached() const {
    while (!is_reached_) std::this_thread::yield();
  }
  void open() {
    is_open_ = true;
    is_open_.notify_all();
  }

 private:
  std::atomic<bool> is_reached_ = false;
  std::atomic<bool> is_open_ = false;
};

/// Returns a codelet that adds its name to `order`, for a runtime with one worker.
template <class... Parameters>
Codelet<Parameters...> noting(const std::string& name, std::string& order) {
  return {.name = name, .cpu = [name, &order](auto...) { order += name; }};
}

/// Gives the device every item while it is ready, and the CPUs those that they may have.
struct DeviceFirst : Partitioner {
  explicit DeviceFirst(bool cpus_step_in) : cpus_work(cpus_step_in) {}

  bool waits_for_devices() const override { return false; }
  std::size_t next(const Worker& worker, const Progress& progress) override {
    asked_while_preparing = asked_while_preparing || progress.loads[worker.index].is_preparing;
    if (worker.is_device()) return cpus_work && chunks_taken_back != 0 ? 0 : 256;
    return cpus_work && chunks_taken_back != 0 ? 256 : 0;
  }
  void taken_back(const Worker& /*worker*/, Range /*chunk*/) override { ++chunks_taken_back; }

  bool cpus_work;
  bool asked_while_preparing = false;
  std::size_t chunks_taken_back = 0;
};

const Kernel& increment_kernel() {
  static const Kernel kernel("increment", R"(
    YOKE_KERNEL void increment(YOKE_GLOBAL yoke_u32* y, yoke_u64 count) {
      if (yoke_global_id() < count) y[yoke_global_id()] += 1;
    })");
  return kernel;
}

/// Returns a codelet that adds 1 for each kernel.
Codelet<InOut<U32>> adding(const std::vector<Kernel>& kernels) {
  return {.name = "adding",
          .cpu =
              [count = static_cast<U32>(kernels.size())](Range /*range*/, std::span<U32> y) {
                for (U32& each : y) each += count;
              },
          .device =
              [kernels](Device& device, Range /*range*/, DeviceSpan<U32> y) {
                for (const Kernel& kernel : kernels) device.launch(kernel, device.grid_for(y.size()), y, y.size());
              },
          .min_chunk = [](const Worker& /*worker*/) { return std::size_t{128}; }};
}

Buffer<U32> counted_buffer(Runtime& runtime) {
  auto y = runtime.buffer<U32>(1000);
  std::ranges::copy(counting(1000, 0), y.write().begin());
  return y;
}

}  // namespace

TEST_CASE("sharing: a short job does not wait for the end of an older one") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const Codelet<> slow{.name = "slow", .cpu = [](Range range) { std::this_thread::sleep_for(range.size() * 1ms); }};
  const Job endless = runtime.submit(slow().over(1'000'000));
  while (endless.items_done() < 30) std::this_thread::sleep_for(1ms);
  auto y = runtime.buffer<U32>(100);
  const bool ended = runtime.submit(number(3, out(y))).wait_for(60s);
  endless.cancel();
  CHECK(ended);
  CHECK(contents(y) == counting(100, 3));
  CHECK_THROWS_WITH(endless.wait(), has("job 'slow' was cancelled"));
}

TEST_CASE("sharing: a higher priority goes first, and so do the jobs that it waits for") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  auto x = runtime.buffer<U32>(1);
  Gate gate;
  std::string order;
  std::vector<Job> jobs{runtime.submit(gate.codelet<>()().over(1))};
  gate.wait_until_reached();
  const auto submit = [&](Launch launch, int priority) {
    launch.priority = priority;
    jobs.push_back(runtime.submit(std::move(launch).over(1)));
  };
  submit(noting<>("e", order)(), -1);
  submit(noting<>("d", order)(), 1);
  submit(noting<Out<U32>>("a", order)(out(x)), -5);
  submit(noting<InOut<U32>>("b", order)(inout(x)), 0);
  submit(noting<In<U32>>("c", order)(in(x)), 2);
  gate.open();
  for (const Job& job : jobs) job.wait();
  CHECK(order == "abcde");
}

TEST_CASE("cancelling: a job that waits ends at once, and later jobs stay in order") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  auto x = runtime.buffer<U32>(1);
  Gate gate;
  std::string order;
  const Job first = runtime.submit(gate.codelet<Out<U32>>()(out(x)));
  const Job waiting = runtime.submit(noting<InOut<U32>>("cancelled", order)(inout(x)));
  const Job reader = runtime.submit(noting<In<U32>>("reader", order)(in(x)));
  const Job writer = runtime.submit(number(7, out(x)));
  waiting.cancel();
  CHECK(waiting.wait_for(0ms));
  CHECK(!writer.wait_for(5ms));
  gate.open();
  CHECK_THROWS_WITH(waiting.wait(), has("was cancelled"));
  CHECK_THROWS_WITH(reader.wait(), has("was cancelled"));
  CHECK(contents(x) == counting(1, 7));
  CHECK(order.empty());
  first.cancel();
  CHECK(first.wait().items == 1);
}

TEST_CASE("cancelling: a running job ends after its chunk, however its items are given out") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const auto cancel_under = [&](auto&& partitioner) {
    Gate gate;
    const Job job = runtime.submit(gate.codelet<>()().over(100'000), partitioner);
    gate.wait_until_reached();
    job.cancel();
    CHECK(!job.wait_for(1ms));
    gate.open();
    CHECK_THROWS_WITH(job.wait(), has("job 'gate' was cancelled"));
    CHECK(job.items_done() <= 1);
  };
  cancel_under(Dynamic{1});
  cancel_under(SharedCounter{1});
  cancel_under(Dmda{1});
  cancel_under(Adaptive{});
}

TEST_CASE("sharing: the timeline names each chunk's run and label") {
  Runtime runtime({.devices = "cpu", .cpus = 1, .timeline = true});
  auto y = runtime.buffer<U32>(1);
  Launch launch = number(0, out(y));
  CHECK(runtime.run(launch).timeline.at(0).job == "Number");
  launch.run = "line 2";
  CHECK(runtime.run(launch).timeline.at(0).job == "line 2: Number");
}

DEVICE_TEST_CASE("compiling: a chunk whose kernel is not loaded goes back, and the device joins in when it is") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    for (const bool cpus_step_in : {true, false}) {
      INFO(to_string(memory) << (cpus_step_in ? ", with the CPU's help" : ""));
      {
        Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1, .memory = memory});
        auto y = counted_buffer(runtime);
        DeviceFirst policy(cpus_step_in);
        const Report report = runtime.run(adding({increment_kernel()})(inout(y)), policy);
        CHECK(contents(y) == counting(1000, 1));
        CHECK(policy.chunks_taken_back >= 1);
        CHECK(!policy.asked_while_preparing);
        CHECK(report.workers[0].items + report.workers[1].items == 1000);
        CHECK(report.workers[cpus_step_in ? 0 : 1].items >= (cpus_step_in ? 128 : 1000));
        CHECK(report.faults.empty());
      }
      CHECK(!detail::compilers_are_running());
    }
  }
}

DEVICE_TEST_CASE("compiling: a chunk that goes back after all the others have ended wakes every CPU worker") {
  /// Gives each worker one chunk, and the device's, once it is back, to the CPU worker that has slept longest.
  struct ToTheSleeper : Partitioner {
    bool waits_for_devices() const override { return false; }
    std::size_t next(const Worker& worker, const Progress& progress) override {
      if (is_back) return worker.index == 0 ? 250 : 0;
      return progress.loads[worker.index].given == 0 ? 250 : 0;
    }
    void finished(const Worker& /*worker*/, std::size_t /*items*/, double /*seconds*/) override { ++ended; }
    void taken_back(const Worker& /*worker*/, Range /*chunk*/) override { is_back = true; }

    std::atomic<int> ended = 0;
    bool is_back = false;
  };
  const auto policy = std::make_shared<ToTheSleeper>();
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 3});
  std::atomic<int> begun = 0;
  const auto wait_until = [](const std::atomic<int>& count, int least) {
    for (int turn = 0; count < least && turn < 5000; ++turn) std::this_thread::sleep_for(1ms);
  };
  const auto on_cpu = [&](Range /*range*/) {
    ++begun;
    wait_until(begun, 3);
    if (detail::WorkerThread::current()->worker().index != 0) wait_until(policy->ended, 1);
  };
  const auto on_device = [&](Device& device, Range /*range*/) {
    wait_until(policy->ended, 3);
    device.launch(Kernel("idle", "YOKE_KERNEL void idle(yoke_u32 unused) {}"), {1, 1}, U32{0});
  };
  const Codelet<> codelet{
      .name = "late", .cpu = on_cpu, .device = on_device, .min_chunk = [](const Worker&) { return std::size_t{250}; }};
  const Job job = runtime.submit(codelet().over(1000), policy);
  const bool has_ended = job.wait_for(20s);
  job.cancel();
  REQUIRE(has_ended);
  CHECK(job.wait().workers[0].items == 500);
}

DEVICE_TEST_CASE("compiling: a chunk that has changed its data, or has no other worker, waits for its kernel") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1});
  auto y = counted_buffer(runtime);
  DeviceFirst policy(false);
  runtime.run(adding({increment_kernel()})(inout(y)).on({kind + "0"}), policy);
  const Kernel second("second", R"(
    YOKE_KERNEL void second(YOKE_GLOBAL yoke_u32* y, yoke_u64 count) {
      if (yoke_global_id() < count) ++y[yoke_global_id()];
    })");
  runtime.run(adding({increment_kernel(), second})(inout(y)), policy);
  CHECK(policy.chunks_taken_back == 0);
  CHECK(contents(y) == counting(1000, 3));
}

DEVICE_TEST_CASE("compiling: a library's kernel that fails in the background is a fault, and the others take over") {
  std::atomic<int> warnings = 0;
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1, .warn = [&](const std::string&) { ++warnings; }});
  auto y = counted_buffer(runtime);
  DeviceFirst policy(false);
  Launch launch = adding({{"k", "YOKE_KERNEL void k() { mystery = 1; }"}})(inout(y));
  launch.origin = Origin::library;
  const Report report = runtime.run(launch, policy);
  CHECK(contents(y) == counting(1000, 1));
  REQUIRE(report.faults.size() == 1);
  CHECK_THAT(report.faults[0].error, has("mystery"));
  CHECK(warnings == 1);
}

}  // namespace yoke::test::sharing
