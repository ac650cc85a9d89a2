#include <latch>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"

namespace yoke::test {
namespace {

Launch on_device(const std::function<void(Device&)>& body) {
  const Codelet<> codelet{.name = "odd", .device = [body](Device& device, Range /*range*/) { body(device); }};
  return codelet().over(1);
}

void check_still_works(Runtime& runtime) {
  auto y = runtime.buffer<U32>(100);
  runtime.run(number(2, out(y)), Static{0.5});
  CHECK(contents(y) == counting(100, 2));
}

}  // namespace

DEVICE_TEST_CASE("runtime: an exception in a codelet fails the job and those that read its results") {
  Runtime runtime({.devices = "cpu," + kind + ":0"});
  auto x = runtime.buffer<U32>(100);
  auto y = runtime.buffer<U32>(100);
  const Codelet<Out<U32>> faulty{.name = "faulty", .cpu = [](Range range, std::span<U32> /*values*/) {
                                   if (range.begin == 50) throw std::out_of_range("no luck");
                                 }};
  const Job failing = runtime.submit(faulty(out(x)), Dynamic{10});
  const Job dependent = runtime.submit(mix(1, x, y));
  CHECK_THROWS_WITH(failing.wait(), has("codelet 'faulty' failed on cpu") && has("no luck"));
  CHECK_THROWS_WITH(dependent.wait(), has("no luck"));
  CHECK_THROWS_WITH(y.read(), has("no luck"));

  runtime.run(number(4, out(x)));
  CHECK(contents(x) == counting(100, 4));
  CHECK_THROWS_WITH(runtime.run(on_device([](Device&) { throw 42; })), has("failed on " + kind + "0"));
  check_still_works(runtime);
}

TEST_CASE("runtime: a kernel that does not build or enqueue is an error") {
  Runtime runtime({.devices = "cpu,opencl:0"});
  const Kernel good("k", "YOKE_KERNEL void k(yoke_u32 n) {}");
  const auto launching = [&](const Kernel& kernel, Grid grid, auto... values) {
    runtime.run(on_device([&](Device& device) { device.launch(kernel, grid, values...); }));
  };
  CHECK_THROWS_WITH(launching({"k", "YOKE_KERNEL void k() { mystery = 1; }"}, {1, 1}),
                    has("kernel 'k' does not build") && has("mystery"));
  CHECK_THROWS_WITH(launching({"other", "YOKE_KERNEL void k() {}"}, {1, 1}), has("clCreateKernel(other)"));
  CHECK_THROWS_WITH(launching(good, {1, 1 << 20}, U32{1}), has("clEnqueueNDRangeKernel(k) failed"));
  CHECK_THROWS_WITH(launching(good, {1, 1}), has("takes 1 arguments, and was given 0"));
  CHECK_THROWS_WITH(runtime.run(on_device([](Device& device) { device.scratch<char>(std::size_t{1} << 50); })),
                    has("clCreateBuffer"));
  check_still_works(runtime);
}

TEST_CASE("runtime: a faulty partitioner is an error, not a hang") {
  Runtime runtime({.devices = "cpu,opencl:0"});
  auto y = runtime.buffer<U32>(100);
  struct Quitter : Partitioner {
    std::size_t next(const Worker& /*worker*/, const Progress& progress) override {
      return progress.remaining > 40 ? 10 : 0;
    }
  };
  struct Thrower : Partitioner {
    std::size_t next(const Worker& /*worker*/, const Progress& /*progress*/) override {
      throw std::logic_error("oops");
    }
  };
  CHECK_THROWS_WITH(runtime.run(number(1, out(y)), Quitter{}), has("left 40 of 100 items to no worker"));
  CHECK_THROWS_WITH(runtime.run(number(1, out(y)), Thrower{}), has("oops"));
  check_still_works(runtime);
}

TEST_CASE("runtime: launches that make no sense are refused") {
  Runtime runtime({.devices = "cpu"});
  auto x = runtime.buffer<U32>(10);
  auto y = runtime.buffer<U32>(11);
  CHECK_THROWS_WITH(runtime.run(mix(1, x, y)), has("buffer 2 holds 11 items, where the job has 10"));
  CHECK_THROWS_WITH(runtime.run(mix(1, x, x)), has("use inout"));
  CHECK_THROWS_WITH(runtime.run(number(1, out(y, 2))), has("not a whole number of items"));
  CHECK_THROWS_WITH(runtime.run(number(1, out(y)).on({"gpu"})), has("no worker 'gpu'"));
  CHECK_THROWS_WITH(runtime.run(on_device([](Device&) {})), has("no function for any"));
  CHECK_THROWS_WITH(runtime.run(Codelet<>{"bare"}()), has("over()"));
  CHECK_THROWS_WITH(runtime.buffer<U32>(std::size_t{1} << 62), has("larger than any memory"));

  const Codelet<In<U32>, In<U32>> pair{.name = "pair", .cpu = [](auto...) {}};
  CHECK_THROWS_WITH(runtime.run(pair(in(x), whole(x))), has("cut in different ways"));

  const Launch stale = number(1, out(x));
  x = {};
  CHECK_THROWS_WITH(runtime.run(stale), has("destroyed"));
  const Codelet<> nested{.name = "nested", .cpu = [&](Range /*range*/) { y.read(); }};
  CHECK_THROWS_WITH(runtime.run(nested().over(1)), has("cannot call the runtime"));
}

TEST_CASE("runtime: a codelet may own the last reference to a buffer") {
  std::weak_ptr<Buffer<U32>> watched;
  {
    Runtime runtime({.devices = "cpu"});
    std::latch dropped(1);
    {
      const auto buffer = std::make_shared<Buffer<U32>>(runtime.buffer<U32>(1));
      watched = buffer;
      const Codelet<In<U32>> owner{.name = "owner", .cpu = [buffer, &dropped](auto...) { dropped.wait(); }};
      runtime.submit(owner(in(*buffer)));
    }
    dropped.count_down();
    while (!watched.expired()) runtime.busy_seconds();
  }
  CHECK_NOTHROW(Runtime({.devices = "cpu"}));
}

TEST_CASE("runtime: submit returns at once, and independent jobs run side by side") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  std::latch together(3);
  const Codelet<> meet{.name = "meet", .cpu = [&](Range /*range*/) { together.arrive_and_wait(); }};
  const Job first = runtime.submit(meet().over(1));
  const Job second = runtime.submit(meet().over(1));
  CHECK(!first.wait_for(std::chrono::milliseconds(1)));
  together.arrive_and_wait();
  CHECK(first.wait().items + second.wait().items == 2);
  CHECK(first.items_done() == 1);
}

}  // namespace yoke::test
