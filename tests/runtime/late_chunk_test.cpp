// CPU workers run a device's late chunk too, and the first result counts.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <atomic>
#include <thread>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"

namespace yoke::test::late_chunk {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kItems = 4096;
constexpr std::size_t kDeviceChunk = 512;

/// Holds up an OpenCL queue until it is opened. Work that is queued behind it then runs as usual.
class QueueGate {
 public:
  QueueGate() = default;
  QueueGate(const QueueGate&) = delete;
  QueueGate& operator=(const QueueGate&) = delete;
  ~QueueGate() { open(); }

  void close(Device& device) {
    if (event_ != nullptr || is_open_) return;
    cl_context context = nullptr;
    clGetCommandQueueInfo(device.opencl_queue(), CL_QUEUE_CONTEXT, sizeof(cl_context), static_cast<void*>(&context),
                          nullptr);
    cl_event event = clCreateUserEvent(context, nullptr);
    clEnqueueBarrierWithWaitList(device.opencl_queue(), 1, &event, nullptr);
    event_ = event;
  }
  bool is_closed() const { return event_ != nullptr; }
  void open() {
    if (is_open_.exchange(true) || event_ == nullptr) return;
    clSetUserEventStatus(event_, CL_COMPLETE);
    clReleaseEvent(event_);
  }

 private:
  std::atomic<cl_event> event_ = nullptr;
  std::atomic<bool> is_open_ = false;
};

/// Gives the device two chunks, and then the CPUs the rest.
struct TwoForDevice : Partitioner {
  bool waits_for_devices() const override { return is_rigid; }
  std::size_t next(const Worker& worker, const Progress& progress) override {
    const std::size_t owed_to_device = 2 * kDeviceChunk - progress.loads.back().given;
    return std::min(kDeviceChunk, worker.is_device() ? owed_to_device : progress.remaining - owed_to_device);
  }
  void finished(const Worker& worker, std::size_t items, double /*seconds*/) override {
    (worker.is_device() ? device_items : cpu_items) += items;
  }

  bool is_rigid = false;
  std::size_t device_items = 0;
  std::size_t cpu_items = 0;
};

// The device's results differ from the CPUs' by `mark`, which shows whose count.
YOKE_ITEM_KERNEL(Marked,
                 (yoke_u32 mark, YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y, YOKE_GLOBAL yoke_u32* z,
                  YOKE_GLOBAL yoke_u32* sum),
                 {
                   y[i] = 2 * x[i] + mark;
                   z[i] += x[i] + mark;
                   yoke_atomic_add(sum, x[i] + mark);
                 });

/// A job whose device is held up, with an argument of every kind.
struct Held {
  explicit Held(std::size_t cpus) : runtime({.devices = "cpu,opencl:0", .cpus = cpus, .timeline = true}) {
    runtime.run(launch(false).on({"opencl0"}));  // compiles the kernel
    std::ranges::copy(counting(kItems, 0), x.write().begin());
    std::ranges::fill(y.write(), 0);
    std::ranges::fill(z.write(), 5);
    sum.write()[0] = 7;
  }

  Launch launch(bool is_held) {
    auto codelet = item_codelet<Marked, U32, In<U32>, Out<U32>, InOut<U32>, Reduce<U32>>();
    codelet.cpu = [this, plain = codelet.cpu](Range range, U32 /*mark*/, auto... spans) {
      if (before_cpu_chunk) before_cpu_chunk(range);
      plain(range, 0, spans...);
    };
    codelet.device = [this, is_held, plain = codelet.device](Device& device, Range range, auto... values) {
      if (is_held) gate.close(device);
      plain(device, range, values...);
    };
    codelet.min_chunk = [](const Worker& worker) { return worker.is_device() ? kDeviceChunk : 1; };
    return codelet(1, in(x), out(y).copied_back(), inout(z), reduce(sum));
  }

  /// Checks the results, where the device has done the last `by_device` items.
  void check(std::size_t by_device) const {
    std::vector<U32> twice;
    std::vector<U32> added;
    for (U32 i = 0; i < kItems; ++i) {
      const U32 mark = i >= kItems - by_device ? 1 : 0;
      twice.push_back(2 * i + mark);
      added.push_back(5 + i + mark);
    }
    CHECK(contents(y) == twice);
    CHECK(contents(z) == added);
    CHECK(sum.read()[0] == 7 + kItems * (kItems - 1) / 2 + by_device);
  }

  Runtime runtime;
  Buffer<U32> x = runtime.buffer<U32>(kItems);
  Buffer<U32> y = runtime.secret_buffer<U32>(kItems);
  Buffer<U32> z = runtime.buffer<U32>(kItems);
  Buffer<U32> sum = runtime.buffer<U32>(1);
  std::function<void(Range)> before_cpu_chunk;
  QueueGate gate;
};

}  // namespace

TEST_CASE("late chunk: one CPU worker overtakes a task, which stays whole") {
  Held held(2);
  held.before_cpu_chunk = [](Range /*range*/) { std::this_thread::sleep_for(10ms); };
  // The device is tried once the CPUs have worked for some tasks' time, and then never answers.
  std::size_t tasks = 0;
  for (; !held.gate.is_closed() && tasks < 2000; ++tasks) {
    std::ranges::fill(held.z.write(), 5);
    held.sum.write()[0] = 7;
    const Job job = held.runtime.submit(held.launch(true).unsplit());
    REQUIRE(job.wait_for(60s));
    const Report report = job.wait();
    REQUIRE(report.timeline.size() == 1);
    CHECK(report.timeline[0].range == Range{0, kItems});
    CHECK(report.workers.back().items == 0);
  }
  CHECK(held.gate.is_closed());
  held.gate.open();
  held.check(0);
}

TEST_CASE("late chunk: the CPUs overtake it, and what the device writes later goes nowhere") {
  Held held(GENERATE(1, 3));
  // On a busy machine the CPUs could overtake the device before it has queued its kernel.
  held.before_cpu_chunk = [&](Range range) {
    const bool is_rerun = range.begin >= kItems - 2 * kDeviceChunk;
    for (int turn = 0; is_rerun && !held.gate.is_closed() && turn < 20'000; ++turn) std::this_thread::sleep_for(1ms);
  };
  TwoForDevice partitioner;
  const Report report = held.runtime.run(held.launch(true), partitioner);
  REQUIRE(held.gate.is_closed());
  held.check(0);
  CHECK(report.workers.back().items == 0);
  CHECK(partitioner.device_items == 2 * kDeviceChunk);
  CHECK(partitioner.cpu_items == kItems - 2 * kDeviceChunk);
  std::size_t traced = 0;
  for (const ChunkReport& chunk : report.timeline) traced += chunk.range.size();
  CHECK(traced == kItems);

  // The host may use the buffers, and a later job goes on without the device.
  held.x.write();
  Buffer<U32> later = held.runtime.buffer<U32>(1 << 22);
  CHECK(held.runtime.run(number(3, out(later))).workers.back().items == 0);

  held.gate.open();
  held.runtime.run(number(4, out(later)).on({"opencl0"}));
  CHECK(later.read()[9] == 13);
  held.check(0);
}

TEST_CASE("late chunk: its buffers may be destroyed while the device still holds it") {
  Held held(1);
  held.runtime.run(held.launch(true), TwoForDevice{});
  held.x = {};
  held.y = {};
  held.z = {};
  CHECK(held.sum.read()[0] == 7 + kItems * (kItems - 1) / 2);
}

TEST_CASE("late chunk: if the device finishes first after all, its results count") {
  Held held(1);
  TwoForDevice partitioner;
  std::atomic<const Job*> running = nullptr;
  bool has_rerun = false;
  held.before_cpu_chunk = [&](Range range) {
    if (range.begin < kItems - 2 * kDeviceChunk) return;
    has_rerun = true;
    held.gate.open();
    while (running == nullptr || running.load()->items_done() != kItems) std::this_thread::yield();
  };
  const Job job = held.runtime.submit(held.launch(true), partitioner);
  running = &job;
  CHECK(job.wait().workers.back().items == 2 * kDeviceChunk);
  CHECK(has_rerun);
  held.check(2 * kDeviceChunk);
}

TEST_CASE("late chunk: a job waits for the device if only that has the inputs, or its partitioner waits for devices") {
  Held held(1);
  TwoForDevice partitioner;
  partitioner.is_rigid = GENERATE(false, true);
  if (!partitioner.is_rigid) held.runtime.run(number(0, out(held.x)).on({"opencl0"}), Dynamic{kDeviceChunk});
  const Job job = held.runtime.submit(held.launch(true), partitioner);
  CHECK_FALSE(job.wait_for(200ms));
  held.gate.open();
  CHECK(job.wait().workers.back().items == 2 * kDeviceChunk);
  held.check(2 * kDeviceChunk);
}

TEST_CASE("late chunk: an error in the second run fails the job") {
  Held held(1);
  held.before_cpu_chunk = [&](Range range) {
    if (range.begin < kItems - 2 * kDeviceChunk) return;
    held.gate.open();
    throw std::runtime_error("no good");
  };
  CHECK_THROWS_WITH(held.runtime.run(held.launch(true), TwoForDevice{}), has("no good"));
}

}  // namespace yoke::test::late_chunk
