// A kernel compiled by nvcc, launched on the CUDA worker's stream, beside a plain loop on the CPUs.
#include <iostream>
#include <vector>
#include <yoke/yoke.hpp>

__global__ void square_kernel(double* values, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= values[i];
}

int main() try {
  yoke::Codelet<yoke::InOut<double>> square{"square"};
  square.cpu = [](yoke::Range, std::span<double> values) {
    for (double& value : values) value *= value;
  };
  square.cuda = [](yoke::Device& device, yoke::Range, yoke::DeviceSpan<double> values) {
    const yoke::Grid grid = device.grid_for(values.size());
    square_kernel<<<grid.groups, grid.group_size, 0, device.cuda_stream()>>>(values.data(), values.size());
  };

  yoke::Runtime runtime;
  std::vector<double> mine(1 << 20, 3.0);
  auto buffer = runtime.wrap(std::span(mine));
  // The default partitioner would open no GPU for so small a job, so this one gives the GPUs half of it.
  std::cout << runtime.run(square(yoke::inout(buffer)), yoke::Static(0.5)).summary();
  for (const double value : buffer.read()) {
    if (value != 9) throw std::runtime_error("wrong result");
  }
  std::cout << "all squared\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
