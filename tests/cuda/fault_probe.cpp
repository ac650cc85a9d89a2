// Runs a kernel that faults, which no runtime in the same process survives, and prints how each job ends.
#include <iostream>

#include "yoke/tests/support/kernels.hpp"

namespace {

YOKE_ITEM_KERNEL(Stray, (YOKE_GLOBAL yoke_u32 * y), { y[i + 1] = 1; });

}  // namespace

int main() try {
  using namespace yoke;
  using test::U32;
  Runtime runtime({.devices = "cpu,cuda:0"});
  auto y = runtime.secret_buffer<U32>(10'000);
  auto x = runtime.secret_buffer<U32>(1);
  const U32* host = &(x.write()[0] = 1);
  const Launch stray = item_codelet<Stray, InOut<U32>>()(inout(y)).on({"cuda0"});
  for (const Launch& launch : {test::number(1, out(y)), stray, test::number(2, out(y))}) {
    try {
      runtime.run(launch, Dynamic{10'000});
      std::cout << "worked\n";
    } catch (const std::runtime_error& error) {
      std::cout << "error: " << error.what() << '\n';
    }
  }
  x = {};  // whose memory is never freed, since the lost device might still write it
  std::cout << (*host == 0 ? "wiped\n" : "not wiped\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
