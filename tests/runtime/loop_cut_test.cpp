// The jobs of a loop keep to one cut of their buffers.
#include <thread>

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/kernels.hpp"

namespace yoke::test::loop_cut {
namespace {

using namespace std::chrono_literals;
using Pace = std::chrono::nanoseconds;

/// Returns a codelet that makes y = a y + x, and takes this long for an item on each side.
Codelet<U32, In<U32>, InOut<U32>> paced(const std::string& name, Pace on_cpu, Pace on_device) {
  auto codelet = item_codelet<Mix, U32, In<U32>, InOut<U32>>();
  codelet.name = name;
  codelet.cpu = [on_cpu, plain = codelet.cpu](Range range, auto... values) {
    std::this_thread::sleep_for(on_cpu * range.size());
    plain(range, values...);
  };
  codelet.device = [on_device, plain = codelet.device](Device& device, Range range, auto... values) {
    std::this_thread::sleep_for(on_device * range.size());
    plain(device, range, values...);
  };
  return codelet;
}

}  // namespace

TEST_CASE("loop: kernels that would each cut the data elsewhere stop moving it") {
  constexpr std::size_t kSize = 1 << 16;
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  const auto heavy = paced("heavy", 600ns, 300ns);
  const auto light = paced("light", 40ns, 240ns);
  Buffer<U32> x = runtime.buffer<U32>(kSize);
  Buffer<U32> y = runtime.buffer<U32>(kSize);
  runtime.run(number(0, out(x)), Static{0.5});
  runtime.run(heavy(1, in(x), inout(y)), Static{0.5});  // compiles the kernel

  std::size_t moving = 0;
  U32 expected_x = 1;  // item 1's
  U32 expected_y = 1;
  for (int iteration = 0; iteration < 48; ++iteration) {
    Report report = runtime.run(heavy(3, in(x), inout(y)));
    report.add_work(runtime.run(light(5, in(y), inout(x))));
    if (iteration >= 24 && report.bytes_moved() != 0) ++moving;
    expected_y = 3 * expected_y + expected_x;
    expected_x = 5 * expected_x + expected_y;
  }
  CHECK(moving <= 4);  // the cut is chosen twice at most by then, and a move may reach into the next iteration
  CHECK(x.read()[1] == expected_x);
  CHECK(x.read()[kSize - 1] == expected_x * U32{kSize - 1});
}

}  // namespace yoke::test::loop_cut
