// A codelet for CPUs, OpenCL and CUDA from one source. Usage: own_codelet [DEVICES]
#include <iostream>
#include <numeric>
#include <yoke/yoke.hpp>

YOKE_ITEM_KERNEL(Saxpy, (float a, YOKE_GLOBAL const float* x, YOKE_GLOBAL float* y), { y[i] = a * x[i] + y[i]; });

int main(int argc, char** argv) try {
  const auto saxpy = yoke::item_codelet<Saxpy, float, yoke::In<float>, yoke::InOut<float>>();
  yoke::Runtime runtime({.devices = argc > 1 ? argv[1] : "auto"});

  const std::size_t n = 1 << 20;
  auto x = runtime.buffer<float>(n);
  auto y = runtime.buffer<float>(n);
  const std::span<float> values = x.write();
  std::iota(values.begin(), values.end(), 0.0F);

  // The second job waits for the first, and finds its half of x and y already on the device.
  runtime.submit(saxpy(2.0F, yoke::in(x), yoke::inout(y)), yoke::Static{0.5});
  const yoke::Report report = runtime.run(saxpy(1.0F, yoke::in(x), yoke::inout(y)), yoke::Static{0.5});
  std::cout << report.summary();

  float expected = 0;
  for (const float value : y.read()) {
    if (value != expected) throw std::runtime_error("wrong result");
    expected += 3;
  }
  std::cout << "y = 3x\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
