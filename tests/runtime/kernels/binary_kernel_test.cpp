// Kernels that are loaded from a device's binary.
#include <filesystem>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

/// Runs a kernel that writes `from`, `from + 1` and so on, and returns the 100 values.
std::vector<U32> counted_by(Runtime& runtime, const Kernel& kernel, U32 from) {
  const Codelet<Out<U32>> codelet{
      .name = "count", .device = [kernel, from](Device& device, Range range, DeviceSpan<U32> y) {
        device.launch(kernel, device.grid_for(y.size()), static_cast<U32>(from + range.begin), y, y.size());
      }};
  auto values = runtime.buffer<U32>(100);
  runtime.run(codelet(out(values)), Dynamic{50});
  return contents(values);
}

/// Has the OpenCL device compile that kernel, and returns the binary that it leaves in YOKE_KERNEL_DIR.
std::string counting_binary() {
  const Sandbox sandbox;
  detail::ScopedEnvironment environment;
  environment.set("YOKE_KERNEL_DIR", sandbox.path("kernels"));
  Runtime runtime({.devices = "opencl:0"});
  const Kernel source("count_from", R"(
    YOKE_KERNEL void count_from(yoke_u32 from, YOKE_GLOBAL yoke_u32* y, yoke_u64 count) {
      if (yoke_global_id() < count) y[yoke_global_id()] = from + (yoke_u32)yoke_global_id();
    })");
  REQUIRE(counted_by(runtime, source, 1) == counting(100, 1));
  for (const auto& entry : std::filesystem::directory_iterator(sandbox.path("kernels"))) {
    if (entry.path().extension() == ".bin") return read_text(entry);
  }
  return "";
}

}  // namespace

TEST_CASE("binaries: Kernel::from_binary runs a device's binary, and names a damaged one") {
  const std::string binary = counting_binary();
  REQUIRE(binary.size() > 64);
  Runtime runtime({.devices = "opencl:0"});
  CHECK(counted_by(runtime, Kernel::from_binary("count_from", binary), 7) == counting(100, 7));

  const std::string wrong_header = std::string(16, 'x') + binary.substr(16);
  for (const std::string& damaged : {wrong_header, binary.substr(0, 5), std::string()}) {
    CHECK_THROWS_WITH(counted_by(runtime, Kernel::from_binary("count_from", damaged), 7),
                      has("clCreateProgramWithBinary(count_from) failed"));
  }
  CHECK_THROWS_WITH(counted_by(runtime, Kernel::from_binary("absent", binary), 7),
                    has("clCreateKernel(absent) failed"));
  CHECK(counted_by(runtime, Kernel::from_binary("count_from", binary), 9) == counting(100, 9));
}

TEST_CASE("binaries: a CUDA worker refuses an OpenCL binary", "[cuda]") {
  NEEDS_CUDA();
  Runtime runtime({.devices = "cuda:0"});
  CHECK_THROWS_WITH(counted_by(runtime, Kernel::from_binary("count_from", std::string(100, 'x')), 7),
                    has("kernel 'count_from' is a binary for OpenCL workers"));
}

}  // namespace yoke::test
