// Devices that fail to allocate, build, launch or copy.
#include "yoke/tests/support/faults.hpp"

#include <condition_variable>
#include <random>
#include <thread>

#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/ranks.hpp"

namespace yoke::test {
namespace {

constexpr std::size_t kFaultItems = 4000;

class Warnings {
 public:
  RuntimeOptions options(const std::string& devices, MemoryMode memory = MemoryMode::explicit_copies) {
    return {.devices = devices,
            .cpus = devices.starts_with("cpu") ? 1U : 0U,
            .memory = memory,
            .warn = [this](const std::string& text) {
              const std::scoped_lock lock(mutex_);
              texts_.push_back(text);
              changed_.notify_all();
            }};
  }

  std::vector<std::string> texts() {
    const std::scoped_lock lock(mutex_);
    return texts_;
  }

  /// The CPU waits for a warning, and so cannot finish the job before the device has failed.
  Launch awaited_by(Launch launch) {
    launch.cpu = [this, compute = launch.cpu](Range range, std::span<const detail::Memory> memory) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait_for(lock, std::chrono::seconds(60), [&] { return !texts_.empty(); })) {
        throw std::runtime_error("no warning came");
      }
      lock.unlock();
      compute(range, memory);
    };
    return launch;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> texts_;
};

// A device that has some memory in its pool goes on with that when allocations fail. So for such a fault it gets no
// pool.
Runtime runtime_for(const std::string& fault, const RuntimeOptions& options) {
  detail::ScopedEnvironment environment;
  if (fault.starts_with("allocate")) environment.set("STARPU_SUBALLOCATOR", "0");
  return Runtime(options);
}

Buffer<U32> counting_buffer(Runtime& runtime, std::size_t size = kFaultItems) {
  auto buffer = runtime.buffer<U32>(size);
  std::ranges::copy(counting(size, 0), buffer.write().begin());
  return buffer;
}

std::vector<U32> reversed(std::vector<U32> values) {
  std::ranges::reverse(values);
  return values;
}

std::size_t items_reported(const Report& report) {
  std::size_t items = 0;
  for (const WorkerReport& share : report.workers) items += share.items;
  return items;
}

YOKE_ITEM_KERNEL(Triple, (YOKE_GLOBAL const yoke_u32* x, YOKE_GLOBAL yoke_u32* y), { y[i] = 3 * x[i]; });

Launch triple(const Buffer<U32>& x, Buffer<U32>& y) {
  Launch launch = item_codelet<Triple, In<U32>, Out<U32>>()(in(x), out(y).copied_back());
  launch.min_chunk = [](const Worker& /*worker*/) { return 50; };
  return launch;
}

std::vector<U32> tripled() {
  std::vector<U32> values = counting(kFaultItems, 0);
  for (U32& value : values) value *= 3;
  return values;
}

/// The runtime treats it as it does Adaptive, which would give the device nothing while the CPU waits for a warning.
struct FlexibleDynamic : Dynamic {
  FlexibleDynamic() : Dynamic(100) {}
  bool waits_for_devices() const override { return false; }
};

void check_survives(const std::string& kind, MemoryMode memory, const std::string& policy, const std::string& fault) {
  INFO(to_string(memory) << ' ' << policy << ' ' << fault);
  Warnings warnings;
  Runtime runtime = runtime_for(fault, warnings.options("cpu," + kind + ":0", memory));
  const Buffer<U32> x = counting_buffer(runtime);
  auto y = runtime.buffer<U32>(kFaultItems);
  std::shared_ptr<Partitioner> partitioner = std::make_shared<FlexibleDynamic>();
  if (policy != "flexible") partitioner = make_partitioner(policy);
  const PlannedFault planned(kind, fault);

  const Job job = runtime.submit(warnings.awaited_by(triple(x, y)), partitioner);
  const Report report = job.wait();
  CHECK(contents(y) == tripled());
  CHECK(items_reported(report) == kFaultItems);
  CHECK(job.items_done() == kFaultItems);
  REQUIRE(report.faults.size() == 1);
  CHECK(report.faults[0].worker == kind + "0");
  CHECK(report.faults[0].job == "Triple");
  CHECK((report.faults[0].items == 0) == policy.starts_with("shared"));

  const Report later = runtime.submit(number(5, out(y)), partitioner).wait();
  CHECK(contents(y) == counting(kFaultItems, 5));
  CHECK(later.workers[1].chunks == 0);
  CHECK(later.faults.empty());
  REQUIRE(warnings.texts().size() == 1);
  CHECK_THAT(warnings.texts()[0], has(kind + "0 failed") && has(report.faults[0].error));
}

/// Runs a random chain of jobs beside the same on plain vectors. False if an error stopped it.
bool chain_ends(Runtime& runtime, std::mt19937& random, std::size_t size) {
  const std::array policies{"adaptive", "static:0.3", "static:0", "dynamic:700", "guided", "dmda:900"};
  std::array buffers{counting_buffer(runtime, size), counting_buffer(runtime, size), runtime.buffer<U32>(4)};
  std::array expected{counting(size, 0), counting(size, 0), std::vector<U32>(4)};
  for (U32 step = 0; step < 6; ++step) {
    const std::size_t to = random() % 2;
    const std::vector<U32>& x = expected.at(1 - to);
    std::vector<U32>& y = expected.at(to);
    Launch launch;
    if (const auto choice = random() % 4; choice == 0) {
      launch = number(step, out(buffers.at(to)));
      y = counting(size, step);
    } else if (choice == 1) {
      launch = mix(3, buffers.at(1 - to), buffers.at(to));
      for (std::size_t i = 0; i < size; ++i) y[i] = 3 * y[i] + x[i];
    } else if (choice == 2 && size == kFaultItems) {
      launch = mirror(buffers.at(1 - to), buffers.at(to));
      y = reversed(x);
    } else {
      launch = histogram(buffers.at(1 - to), buffers[2]);
      for (const U32 value : x) ++expected[2][value % 4];
    }
    launch.arguments.back().copy_back = random() % 2 == 0;
    runtime.submit(std::move(launch), std::shared_ptr(make_partitioner(policies.at(random() % policies.size()))));
  }
  bool ended = true;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    bool right = true;
    const auto error = failure_of([&] { right = contents(buffers.at(i)) == expected.at(i); });
    CHECK(right);
    if (error) CHECK_THAT(*error, has("opencl") || has("cuda"));
    ended = ended && !error;
  }
  return ended;
}

}  // namespace

FAULT_TEST_CASE("faults: a failed device's ranges go to the CPU, under every partitioner") {
  for (const char* policy :
       {"flexible", "static:0.5", "static:0", "static:1,3", "dynamic:100", "guided", "hguided", "dmda:100"}) {
    for (const char* fault : {"build:1", "launch:2", "copy-in:2", "copy-out:2"}) {
      check_survives(kind, MemoryMode::explicit_copies, policy, fault);
    }
    check_survives(kind, MemoryMode::unified, policy, "launch:2");
  }
  for (const char* fault : {"build:1", "launch:1"}) check_survives(kind, MemoryMode::unified, "shared", fault);
  check_survives(kind, MemoryMode::explicit_copies, "static:0.5", "allocate:4");
  check_survives(kind, MemoryMode::explicit_copies, "dmda:100", "allocate:1");
}

FAULT_TEST_CASE("faults: the chunks that dmda has queued on a failed device come back") {
  const std::string fault = GENERATE("launch:2", "copy-in:2", "allocate:5");
  Warnings warnings;
  Runtime runtime = runtime_for(fault, warnings.options("cpu," + kind + ":0"));
  Buffer<U32> x = counting_buffer(runtime);
  auto y = runtime.buffer<U32>(kFaultItems);
  Launch slow = triple(x, y);
  slow.cpu = [compute = slow.cpu](Range range, std::span<const detail::Memory> memory) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    compute(range, memory);
  };
  // Until the model has both workers, and favours the device.
  const std::shared_ptr<Partitioner> dmda = make_partitioner("dmda:200");
  while (runtime.submit(slow, dmda).wait().workers[1].chunks < 15) {
  }
  runtime.submit(slow, dmda).wait();
  x.write();
  std::ranges::fill(y.write(), 0);

  const PlannedFault planned(kind, fault);
  const Report report = runtime.submit(triple(x, y), dmda).wait();
  CHECK(contents(y) == tripled());
  REQUIRE(report.faults.size() == 1);
  CHECK(report.faults[0].items > 400);  // more than the two chunks that a device holds when it is dealt to
}

FAULT_TEST_CASE("faults: a reduction counts each item once") {
  const auto [memory, fault] = GENERATE(
      std::pair{MemoryMode::explicit_copies, "copy-out:2"}, std::pair{MemoryMode::explicit_copies, "copy-in:4"},
      std::pair{MemoryMode::unified, "launch:3"}, std::pair{MemoryMode::unified, "allocate:1"});
  Warnings warnings;
  Runtime runtime(warnings.options("cpu," + kind + ":0", memory));
  const Buffer<U32> x = counting_buffer(runtime);
  auto bins = runtime.buffer<U32>(4);
  const PlannedFault planned(kind, fault);
  CHECK(runtime.run(warnings.awaited_by(histogram(x, bins)), Dynamic{100}).faults.size() == 1);
  CHECK(contents(bins) == std::vector<U32>(4, kFaultItems / 4));
}

FAULT_TEST_CASE("faults: an update in place is run again only if no kernel had begun it") {
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  const bool begun = GENERATE(false, true);
  Warnings warnings;
  Runtime runtime(warnings.options("cpu," + kind + ":0", memory));
  const Buffer<U32> x = counting_buffer(runtime);
  Buffer<U32> y = counting_buffer(runtime);
  Launch twice = mix(1, x, y);  // y + 2x
  twice.cpu = [once = twice.cpu](auto... given) { once(given...), once(given...); };
  twice.opencl = twice.cuda = [once = twice.opencl](Device& device, auto... given) {
    once(device, given...);
    once(device, given...);
  };
  const PlannedFault planned(kind, begun ? "launch:4" : "launch:3");
  const Job job = runtime.submit(warnings.awaited_by(twice), Dynamic{100});
  if (begun) {
    CHECK_THROWS_WITH(job.wait(), has("failed on " + kind + "0") && has("had begun to change their data in place"));
    CHECK_THROWS_WITH(y.read(), has("in place"));
  } else {
    CHECK(job.wait().faults.size() == 1);
    CHECK(contents(y) == tripled());
  }
}

FAULT_TEST_CASE("faults: what a failed device alone holds is fetched if it can be, and otherwise an error") {
  Warnings warnings;
  Runtime runtime(warnings.options("cpu," + kind + ":0"));
  auto x = runtime.buffer<U32>(kFaultItems);
  auto y = runtime.buffer<U32>(kFaultItems);
  auto bins = runtime.buffer<U32>(4);
  runtime.run(number(0, out(x)), Static{0});
  runtime.run(number(0, out(bins)), Static{0});

  SECTION("launches fail") {
    const PlannedFault planned(kind, "launch:1");
    runtime.run(triple(x, y), Static{0});
    CHECK(contents(y) == tripled());
  }
  SECTION("copies fail") {
    const PlannedFault planned(kind, "copy-out:1");
    const auto lost = has("lost: " + kind + "0 held the only current copy");
    CHECK_THROWS_WITH(runtime.run(triple(x, y), Static{1}), lost);
    CHECK_THROWS_WITH(x.read(), lost);
    CHECK_THROWS_WITH(x.write(), lost);
    CHECK_THROWS_WITH(x.read(), lost);

    runtime.run(number(0, out(x)), Dynamic{333});
    runtime.run(triple(x, y));
    CHECK(contents(y) == tripled());
    CHECK_THROWS_WITH(runtime.run(histogram(x, bins)), lost);
  }
  SECTION("wrapped memory that cannot be brought up to date is a warning") {
    std::vector<U32> values(10);
    auto wrapped = runtime.wrap(std::span(values));
    runtime.run(number(0, out(wrapped)), Static{0});
    const PlannedFault planned(kind, "copy-out:1");
    wrapped = {};
    REQUIRE(warnings.texts().size() == 1);
    CHECK_THAT(warnings.texts()[0], has("contents are lost"));
  }
}

FAULT_TEST_CASE("faults: a job that is kept to some workers stays with them") {
  const std::string fault = GENERATE("launch:1", "copy-in:1", "copy-out:1");
  Warnings warnings;
  Runtime runtime(warnings.options("cpu," + kind));
  const std::string device = kind + "0";
  Buffer<U32> x = counting_buffer(runtime);
  auto y = runtime.buffer<U32>(kFaultItems);
  {
    const PlannedFault planned(kind, fault);
    CHECK_THROWS_WITH(runtime.run(triple(x, y).on({device})), has("failed on " + device) && has("no other worker"));
    CHECK(warnings.texts().empty());
  }

  const Report report = runtime.run(triple(x, y).on({device, kind + "1"}), Static{0});
  CHECK(report.workers[2].items == kFaultItems);
  CHECK(contents(y) == tripled());
  CHECK(report.faults.size() == 1);
  CHECK(warnings.texts().size() == 1);

  x.write();
  CHECK(runtime.run(triple(x, y).on({device})).workers[1].items == kFaultItems);  // it works again
  CHECK(contents(y) == tripled());
}

FAULT_TEST_CASE("faults: a kernel that does not compile costs the device that codelet, and a codelet's error nothing") {
  Warnings warnings;
  Runtime runtime(warnings.options("cpu," + kind + ":0"));
  auto y = runtime.buffer<U32>(kFaultItems);
  Launch broken = number(1, out(y));
  broken.label = "broken";
  broken.opencl = broken.cuda = [](auto&&...) { throw std::invalid_argument("an odd width"); };
  CHECK_THROWS_WITH(runtime.run(broken, Static{0.5}), has("an odd width"));
  CHECK(warnings.texts().empty());

  broken.origin = Origin::library;
  broken.opencl = broken.cuda = [](Device& device, auto...) {
    device.launch({"k", "YOKE_KERNEL void k() { mystery = 1; }"}, {1, 1});
  };
  CHECK(runtime.run(broken, Static{0.5}).faults.size() == 1);
  CHECK(runtime.run(broken, Static{0.5}).faults.empty());
  CHECK(contents(y) == counting(kFaultItems, 1));
  REQUIRE(warnings.texts().size() == 1);
  CHECK_THAT(warnings.texts()[0], has("its part of 'broken'") && has("mystery"));
  CHECK(runtime.run(number(2, out(y)), Static{0.5}).workers[1].items == kFaultItems / 2);
}

FAULT_TEST_CASE("faults: seeded chains of jobs give the right result or an error") {
  const char* wanted = std::getenv("YOKE_FAULT_SEEDS");
  const unsigned seeds = wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : 40;
  std::size_t survived = 0;
  std::size_t stopped = 0;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    std::mt19937 random(seed);
    const std::array kinds{"launch:", "copy-in:", "copy-out:", "copy-out:"};
    const std::string what = seed % 20 == 0 ? "allocate:" : kinds.at(random() % kinds.size());
    const std::string fault = what + std::to_string(1 + random() % 12);
    const bool unified = seed % 20 != 0 && random() % 5 == 0;
    const bool evicts = seed % 7 == 0 && !unified && kind == "opencl";  // too many items for the stand-in
    INFO("seed " << seed << ", " << fault);
    Warnings warnings;
    RuntimeOptions options = warnings.options("cpu," + kind + (random() % 2 == 0 ? ":0" : ""),
                                              unified ? MemoryMode::unified : MemoryMode::explicit_copies);
    options.device_memory_mib = evicts ? 1 : 0;
    Runtime runtime(options);
    const PlannedFault planned(kind, fault);
    if (!chain_ends(runtime, random, evicts ? 200'000 : kFaultItems)) {
      ++stopped;
    } else if (!warnings.texts().empty()) {
      ++survived;
    }
  }
  CHECK(survived > 0);
  CHECK(stopped > 0);
}

TEST_CASE("faults: the report of several ranks keeps each one's") {
  std::vector<DeviceFault> merged;
  on_ranks(3, [&](const Ranks& ranks) {
    Report report;
    if (ranks.rank() != 1) report.faults.push_back({"cuda0", "sum", "no luck", 7 + ranks.rank()});
    ranks.merge(report);
    if (ranks.rank() == 0) merged = report.faults;
  });
  REQUIRE(merged.size() == 2);
  CHECK(merged[0].worker == "rank0.cuda0");
  CHECK(merged[1].worker + merged[1].job + merged[1].error == "rank2.cuda0sumno luck");
  CHECK(merged[1].items == 9);
}

}  // namespace yoke::test
