// Usage: timeout_probe KIND SCENARIO, with a fault that makes the device hang. runtime/timeout_test.cpp judges it.
#include <iostream>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/tests/support/kernels.hpp"

int main(int argc, char** argv) try {
  using namespace yoke;
  using test::U32;
  if (argc != 3) throw std::invalid_argument("usage: timeout_probe KIND SCENARIO");
  const std::string scenario = argv[2];
  Runtime runtime({.devices = "cpu," + std::string(argv[1]) + ":0",
                   .cpus = 1,
                   .memory = scenario == "unified" ? MemoryMode::unified : MemoryMode::explicit_copies,
                   .device_timeout_seconds = 1});
  auto y = runtime.secret_buffer<U32>(1000);
  std::vector<U32> words(1 << 20);
  auto pinned = runtime.wrap(std::span(words));
  Launch launch = test::number(1, out(y));
  std::atomic<bool> launched = false;
  launch.opencl = launch.cuda = [&, queue = launch.opencl](Device& device, auto... given) {
    queue(device, given...);
    launched = true;
    if (scenario == "blocked-worker") device.seconds_of([] {});
  };

  const Job job = runtime.submit(launch, Static{0.5});
  const Job next = runtime.submit(test::number(2, out(y)));
  if (scenario == "blocked-caller") {
    while (!launched && !job.wait_for(std::chrono::milliseconds(1))) {
    }
    pinned = {};  // which on CUDA waits for every kernel
  }
  std::cout << "job: " << failure_of([&] { job.wait(); }).value_or("worked") << '\n';
  std::cout << "next: " << failure_of([&] { next.wait(); }).value_or("worked") << '\n';
  y.read();
} catch (const std::exception& error) {
  std::cout << "read: " << error.what() << '\n';
  return 1;
}
