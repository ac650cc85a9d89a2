// Graphs of tasks: their order, who runs each, and what a long graph costs in memory.
#include <malloc.h>

#include <atomic>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/detail/schedule/job.hpp"
#include "yoke/runtime/detail/schedule/tasks/submission_pace.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"
#include "yoke/tests/support/faults.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test::tasks {
namespace {

using namespace std::chrono_literals;

// An item is a row of the target, and every element depends on its old value and on the source.
YOKE_ITEM_KERNEL(Stir,
                 (yoke_u32 salt, yoke_u64 columns, YOKE_GLOBAL const yoke_u32* source, yoke_u64 source_stride,
                  YOKE_GLOBAL yoke_u32* target, yoke_u64 target_stride),
                 {
                   for (yoke_u64 k = 0; k < columns; ++k) {
                     const yoke_u32 old = target[i * target_stride + k];
                     target[i * target_stride + k] = 31 * old + source[i * source_stride + k] + salt;
                   }
                 });

constexpr std::size_t kSide = 12;

/// A rectangle of one of some square arrays.
struct Part {
  std::size_t array;
  Range rows;
  Range columns;

  Box box() const { return {{kSide, kSide}, {rows, columns}}; }
  bool overlaps(const Part& other) const {
    return array == other.array && rows.begin < other.rows.end && other.rows.begin < rows.end &&
           columns.begin < other.columns.end && other.columns.begin < columns.end;
  }
  std::size_t at(std::size_t row, std::size_t column) const {
    return (rows.begin + row) * kSide + columns.begin + column;
  }
};

/// Returns two parts of one shape that do not overlap: whole arrays, bands of rows, aligned tiles, or any boxes.
std::pair<Part, Part> random_parts(std::mt19937& random, std::size_t arrays) {
  const auto below = [&](std::size_t end) { return std::size_t{random()} % end; };
  while (true) {
    const std::size_t form = below(8);
    const std::size_t rows = form == 0 ? kSide : form < 5 ? 4 : 1 + below(6);
    const std::size_t columns = form < 2 ? kSide : form < 5 ? 4 : 1 + below(6);
    const auto somewhere = [&](std::size_t size) {
      const std::size_t begin = form > 1 && form < 5 ? size * below(kSide / size) : below(kSide - size + 1);
      return Range{begin, begin + size};
    };
    const Part source{below(arrays), somewhere(rows), somewhere(columns)};
    const Part target{below(arrays), somewhere(rows), somewhere(columns)};
    if (!source.overlaps(target)) return {source, target};
  }
}

Launch stir(U32 salt, std::vector<Buffer<U32>>& arrays, const Part& source, const Part& target) {
  static const auto codelet = item_codelet<Stir, U32, std::uint64_t, In<U32>, Stride, InOut<U32>, Stride>();
  const auto bind = [&](const In<U32>& from, const InOut<U32>& to) {
    return codelet(salt, target.columns.size(), from, stride(source.box()), to, stride(target.box()));
  };
  const Buffer<U32>& from = arrays[source.array];
  Buffer<U32>& to = arrays[target.array];
  if (target.columns.size() < kSide) return bind(in(from, source.box()), inout(to, target.box()));
  if (target.rows.size() == kSide) return bind(in(from, kSide), inout(to, kSide));
  return bind(in(from, Tiling::rows(source.rows, kSide)), inout(to, Tiling::rows(target.rows, kSide)));
}

void check_random_graph(Runtime& runtime, unsigned seed, std::size_t jobs) {
  INFO("seed " << seed);
  std::mt19937 random(seed);
  std::vector<Buffer<U32>> arrays;
  std::vector<std::vector<U32>> expected(2, std::vector<U32>(kSide * kSide));
  arrays.reserve(expected.size());
  while (arrays.size() < expected.size()) arrays.push_back(runtime.buffer<U32>(kSide * kSide));
  for (std::size_t job = 0; job < jobs; ++job) {
    const auto [source, target] = random_parts(random, arrays.size());
    const auto salt = static_cast<U32>(random());
    Launch launch = stir(salt, arrays, source, target);
    launch.is_one_task = random() % 4 != 0;
    launch.priority = static_cast<int>(random() % 3);
    if (random() % 3 == 0) launch.workers = {runtime.workers()[random() % runtime.workers().size()].name};
    runtime.submit(std::move(launch));
    for (std::size_t row = 0; row < target.rows.size(); ++row) {
      for (std::size_t column = 0; column < target.columns.size(); ++column) {
        U32& value = expected[target.array][target.at(row, column)];
        value = 31 * value + expected[source.array][source.at(row, column)] + salt;
      }
    }
    if (random() % 200 == 0) REQUIRE(contents(arrays[0]) == expected[0]);
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) REQUIRE(contents(arrays[i]) == expected[i]);
}

/// Returns a job that has never been submitted, with a use of each part.
std::shared_ptr<detail::JobState> job_over(std::vector<Buffer<U32>>& arrays, const Part& source, const Part& target) {
  const Launch launch = stir(0, arrays, source, target);
  auto job = std::make_shared<detail::JobState>(launch.arguments[0]);
  job->launch.arguments.push_back(launch.arguments[1]);
  return job;
}

/// Returns a codelet that sleeps for a time of its own on each side.
Codelet<InOut<U32>> sleeping(std::chrono::microseconds on_cpu, std::chrono::microseconds on_device) {
  return {.name = "sleeping",
          .cpu = [=](Range /*range*/, std::span<U32> /*y*/) { std::this_thread::sleep_for(on_cpu); },
          .device = [=](Device& /*device*/, Range /*range*/,
                        DeviceSpan<U32> /*y*/) { std::this_thread::sleep_for(on_device); }};
}

/// Returns the worker that ran a job, which must have been one chunk.
Worker only_worker(const Report& report) {
  const auto has_worked = [](const WorkerReport& each) { return each.chunks != 0; };
  REQUIRE(std::ranges::count_if(report.workers, has_worked) == 1);
  const WorkerReport& share = *std::ranges::find_if(report.workers, has_worked);
  CHECK(share.chunks == 1);
  CHECK(share.items == report.items);
  return share.worker;
}

/// Runs a chain of tasks, and returns how many of them the devices ran.
std::size_t chain_on_devices(Runtime& runtime, const Codelet<InOut<U32>>& codelet, std::size_t tasks) {
  auto y = runtime.buffer<U32>(16);
  std::vector<Job> jobs;
  while (jobs.size() < tasks) jobs.push_back(runtime.submit(codelet(inout(y)).unsplit()));
  return std::ranges::count_if(jobs, [](const Job& job) { return only_worker(job.wait()).is_device(); });
}

}  // namespace

TEST_CASE("tasks: a job is free just when no earlier job conflicts with it, in any order of ending") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  std::vector<Buffer<U32>> arrays;
  arrays.push_back(runtime.buffer<U32>(kSide * kSide));
  arrays.push_back(runtime.buffer<U32>(kSide * kSide));
  struct Outstanding {
    Part source, target;
    std::shared_ptr<detail::JobState> job;
  };
  std::mt19937 random(1);
  detail::JobDependencies dependencies;
  std::vector<Outstanding> jobs;
  std::size_t wrong = 0;
  // There are some thousands of distinct boxes, so unused regions are swept too.
  for (std::size_t turn = 0; turn < 30'000 || !jobs.empty(); ++turn) {
    if (turn < 30'000 && random() % 24 >= jobs.size()) {
      const auto [source, target] = random_parts(random, turn < 3000 ? 2 : 1);
      dependencies.add(jobs.emplace_back(Outstanding{source, target, job_over(arrays, source, target)}).job);
    }
    std::vector<std::size_t> free;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const bool must_wait = std::ranges::any_of(std::span(jobs).first(i), [&](const Outstanding& earlier) {
        return earlier.target.overlaps(jobs[i].source) || earlier.target.overlaps(jobs[i].target) ||
               earlier.source.overlaps(jobs[i].target);
      });
      wrong += must_wait != (jobs[i].job->blockers != 0) ? 1 : 0;
      if (!must_wait) free.push_back(i);
    }
    if (free.empty() || random() % 2 == 0) continue;
    const auto ending = jobs.begin() + static_cast<std::ptrdiff_t>(free[random() % free.size()]);
    dependencies.remove(*ending->job);
    for (const auto& next : ending->job->dependents) --next->blockers;
    jobs.erase(ending);
  }
  CHECK(wrong == 0);
  CHECK(dependencies.outstanding() == 0);
}

TEST_CASE("tasks: a job has no edge to a job that its region's last writer follows already") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  auto y = runtime.buffer<U32>(100);
  detail::JobDependencies dependencies;
  std::vector<std::shared_ptr<detail::JobState>> jobs;
  const auto add = [&](const detail::Argument& use) {
    dependencies.add(jobs.emplace_back(std::make_shared<detail::JobState>(use)));
    return jobs.back()->blockers;
  };
  for (int reader = 0; reader < 50; ++reader) CHECK(add(whole(y).argument) == 0);
  const detail::Argument part = out(y, Tiling({10, 20}, 1)).argument;
  CHECK(add(part) == 50);
  CHECK(add(part) == 1);
}

TEST_CASE("tasks: random graphs over buffers, tilings and boxes give the sequential result on CPUs") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  for (unsigned seed = 0; seed < 5; ++seed) check_random_graph(runtime, seed, 1000);
}

DEVICE_TEST_CASE("tasks: random graphs give the sequential result with a device") {
  const MemoryMode memory = GENERATE(MemoryMode::explicit_copies, MemoryMode::unified);
  INFO(to_string(memory));
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 2, .memory = memory});
  for (unsigned seed = 10; seed < 12; ++seed) check_random_graph(runtime, seed, 200);
}

DEVICE_TEST_CASE("tasks: an unsplit launch is one chunk under every partitioner, on a worker that it names") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 2});
  auto y = runtime.buffer<U32>(5000);
  U32 from = 0;
  for (const char* policy : {"adaptive", "static:0.5", "dynamic:10", "guided", "dmda:10", "shared"}) {
    INFO(policy);
    only_worker(runtime.submit(number(++from, out(y)).unsplit(), make_partitioner(policy)).wait());
    CHECK(contents(y) == counting(5000, from));
    for (const Worker& worker : runtime.workers()) {
      const Job job = runtime.submit(number(++from, out(y)).unsplit().on({worker.name}), make_partitioner(policy));
      CHECK(only_worker(job.wait()).name == worker.name);
      CHECK(contents(y) == counting(5000, from));
    }
  }
  auto bins = runtime.buffer<U32>(4);
  runtime.run(histogram(y, bins).unsplit());
  CHECK(contents(bins) == std::vector<U32>(4, 1250));
}

TEST_CASE("tasks: a device that a task does not fit is left out, or the task is refused") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1, .device_memory_mib = 4});
  auto y = runtime.buffer<U32>(1 << 20);
  CHECK(!only_worker(runtime.run(number(1, out(y)).unsplit())).is_device());
  CHECK_THROWS_WITH(runtime.run(number(1, out(y)).unsplit().on({"opencl0"})),
                    has("'Number' must not be split, and opencl0 has the memory for"));
}

TEST_CASE("tasks: independent tasks run at once, on every worker") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  auto y = runtime.buffer<U32>(3);
  std::atomic<int> begun = 0;
  const Codelet<InOut<U32>> meet{.name = "meet", .cpu = [&](Range /*range*/, std::span<U32> own) {
                                   ++begun;
                                   for (int turn = 0; begun < 3 && turn < 20'000; ++turn)
                                     std::this_thread::sleep_for(1ms);
                                   own[0] = static_cast<U32>(begun);
                                 }};
  runtime.submit(sleeping(5ms, 0ms)(inout(y)).unsplit());  // its end frees all three
  for (std::size_t i = 0; i < 3; ++i) runtime.submit(meet(inout(y, Tiling({i, i + 1}, 1))).unsplit());
  CHECK(contents(y) == std::vector<U32>(3, 3));
}

TEST_CASE("tasks: one that is cancelled in the queue never runs, and the others keep their order") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  std::promise<void> release;
  std::string order;
  const Codelet<char> note{.name = "note", .cpu = [&, released = release.get_future().share()](Range, char name) {
                             released.wait();
                             order += name;
                           }};
  std::vector<Job> jobs;
  for (const char name : {'a', 'b', 'c', 'd'}) jobs.push_back(runtime.submit(note(name).over(9).unsplit()));
  jobs[2].cancel();
  CHECK_THROWS_WITH(jobs[2].wait(), has("was cancelled"));
  release.set_value();
  jobs[3].wait();
  CHECK(order == "abd");
}

TEST_CASE("tasks: a chain goes to the faster side, which is found by trial") {
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  Codelet<InOut<U32>> codelet = sleeping(20ms, 0ms);
  CHECK(chain_on_devices(runtime, codelet, 40) >= 20);
  codelet = sleeping(1ms, 100ms);
  codelet.name = "slow on the device";
  CHECK(chain_on_devices(runtime, codelet, 40) <= 4);
}

DEVICE_TEST_CASE("tasks: a graph goes on while its kernel is compiled, and the device then joins in") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1});
  auto codelet = item_codelet<Number, U32, Out<U32>>();
  codelet.cpu = [plain = codelet.cpu](Range range, U32 from, std::span<U32> y) {
    std::this_thread::sleep_for(5ms);
    plain(range, from, y);
  };
  auto y = runtime.buffer<U32>(1000);
  bool is_on_device = false;
  for (U32 from = 0; !is_on_device && from < 10'000; ++from) {
    is_on_device = only_worker(runtime.run(codelet(from, out(y)).unsplit(), Static{1.0})).is_device();
    REQUIRE(contents(y) == counting(1000, from));
  }
  CHECK(is_on_device);
}

TEST_CASE("tasks: a long graph opens a card, and a short one does not wait for it", "[cuda]") {
  NEEDS_STAND_IN();
  SKIP_UNLESS(!detail::cuda_starts_with_starpu(), "needs the StarPU that scripts/starpu builds");
  Runtime runtime({.devices = "auto", .cpus = 1});
  REQUIRE(runtime.workers().back().kind == WorkerKind::cuda);
  auto y = runtime.buffer<U32>(1);
  CHECK(!only_worker(runtime.run(sleeping(0ms, 0ms)(inout(y)).unsplit(), Static{0.0})).is_device());
  CHECK(!runtime.is_open(runtime.workers().back()));
  std::size_t on_cards = 0;
  for (int part = 0; part < 200 && on_cards == 0; ++part) on_cards = chain_on_devices(runtime, sleeping(10ms, 0ms), 10);
  CHECK(on_cards != 0);
}

FAULT_TEST_CASE("tasks: a failed device's task goes to another worker whole") {
  std::atomic<int> warnings = 0;
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1, .warn = [&](const std::string&) { ++warnings; }});
  auto y = runtime.buffer<U32>(1000);
  runtime.run(number(0, out(y)).on({kind + "0"}));  // loads the kernel
  y.read();
  const PlannedFault fault(kind, "launch:1");
  // The CPU worker is kept busy, so the device takes the task.
  std::promise<void> release;
  const Codelet<> gate{.name = "gate", .cpu = [released = release.get_future().share()](Range) { released.wait(); }};
  Codelet<U32, Out<U32>> codelet = item_codelet<Number, U32, Out<U32>>();
  runtime.run(codelet(0, out(y)).unsplit());
  runtime.submit(gate().over(1));
  const Job job = runtime.submit(codelet(5, out(y)).unsplit());
  for (int turn = 0; warnings == 0 && turn < 20'000; ++turn) std::this_thread::sleep_for(1ms);
  release.set_value();
  CHECK(!only_worker(job.wait()).is_device());
  CHECK(warnings == 1);
  CHECK(contents(y) == counting(1000, 5));
}

TEST_CASE("tasks: a program that submits far ahead is held back, unless the workers wait for it") {
  SKIP_UNLESS(!kSanitized, "a sanitizer has its own heap");
  constexpr std::size_t kLimit = detail::SubmissionPace::kMostOutstanding;
  Runtime runtime({.devices = "cpu", .cpus = 1});
  auto y = runtime.buffer<U32>(1);
  std::atomic<std::size_t> done = 0;
  std::promise<void> release;
  const Codelet<InOut<U32>> count{.name = "count",
                                  .cpu = [&, released = release.get_future().share()](Range, auto own) {
                                    released.wait();
                                    ++own[0];
                                    ++done;
                                  }};
  const std::size_t heap_before = mallinfo2().uordblks;
  std::size_t most_ahead = 0;
  for (std::size_t submitted = 0; submitted < 5 * kLimit; ++submitted) {
    if (submitted == kLimit + kLimit / 4 + 100) release.set_value();
    runtime.submit(count(inout(y)));
    most_ahead = std::max(most_ahead, submitted - std::min<std::size_t>(submitted, done));
  }
  CHECK(mallinfo2().uordblks < heap_before + kLimit * 4096);
  CHECK(most_ahead <= 2 * kLimit);
  CHECK(y.read()[0] == 5 * kLimit);
}

TEST_CASE("tasks: an endless stream of them starves neither a split job of their run, nor dmda's chunks") {
  const bool uses_dmda = GENERATE(false, true);
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const Codelet<> pause{.name = "pause",
                        .cpu = [](Range) { std::this_thread::sleep_for(std::chrono::microseconds(100)); }};
  runtime.run(pause().over(8), Dmda{1});  // times the label, after which StarPU places its chunks
  std::deque<Job> stream;
  for (int i = 0; i < 50; ++i) stream.push_back(runtime.submit(pause().over(1)));
  const Job batch = uses_dmda ? runtime.submit(pause().over(8), Dmda{1}) : runtime.submit(pause().over(8), Dynamic{1});
  std::size_t tasks = 0;
  for (; tasks < 5000 && !batch.wait_for(std::chrono::milliseconds(0)); ++tasks) {
    stream.push_back(runtime.submit(pause().over(1)));
    stream.front().wait();
    stream.pop_front();
  }
  CHECK(tasks < 1000);
}

}  // namespace yoke::test::tasks
