#include "yoke/runtime/detail/opencl_api.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <array>

namespace yoke::detail {

std::vector<cl_device_id> opencl_devices() {
  std::array<cl_platform_id, 32> platforms{};
  clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);

  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    // SOCL is StarPU's own OpenCL front end.
    if (platform == nullptr || query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "SOCL Platform") continue;
    constexpr cl_device_type kTypes = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, kTypes, 0, nullptr, &count) != CL_SUCCESS || count == 0) continue;
    devices.resize(devices.size() + count);
    check_opencl(clGetDeviceIDs(platform, kTypes, count, &devices[devices.size() - count], nullptr), "clGetDeviceIDs");
  }
  return devices;
}

std::string opencl_error_name(cl_int status) {
  return fmt::format("{} (OpenCL error {})", starpu_opencl_error_string(status), status);
}

void check_opencl(cl_int status, const std::string& call) {
  if (status != CL_SUCCESS) throw std::runtime_error(call + " failed: " + opencl_error_name(status));
}

}  // namespace yoke::detail
