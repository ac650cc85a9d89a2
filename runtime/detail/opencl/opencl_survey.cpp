// Finds the OpenCL devices, and describes them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/opencl/opencl_program.hpp"
#include "yoke/runtime/detail/schedule/kernel_limit.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"

namespace yoke::detail {
namespace {

// Values from OpenCL 2.0 and later. yoke builds against the 1.2 API.
constexpr cl_device_info kSvmCapabilities = 0x1053;
constexpr cl_device_info kAtomicCapabilities = 0x1063;
constexpr cl_bitfield kScopeAllDevices = 1 << 6;
constexpr cl_device_info kUuid = 0x106A;

constexpr cl_uint kNvidiaVendorId = 0x10DE;
constexpr cl_device_info kNvidiaKernelTimeout = 0x4005;

std::vector<std::string> capabilities_of(cl_device_id device) {
  std::vector<std::string> found;
  if (device_property<cl_bitfield>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0) found.emplace_back("fp64");
  const auto floats = device_property<cl_bitfield>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  if ((floats & CL_FP_DENORM) != 0) found.emplace_back("subnormals");
  if ((floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) found.emplace_back("rounded-division");
  if (query_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find("cl_intel_channels") != std::string::npos)
    found.emplace_back("channels");
  if (device_property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0) found.emplace_back("shares-host-memory");
  if (query_text(clGetDeviceInfo, device, CL_DEVICE_VERSION).starts_with("OpenCL 1.")) return found;
  auto svm = device_property<cl_bitfield>(device, kSvmCapabilities);
  for (const char* name : {"svm-coarse", "svm-fine", "svm-system", "svm-atomics"}) {
    if ((svm & 1) != 0) found.emplace_back(name);
    svm >>= 1;
  }
  // OpenCL 3.0 made the widest scope optional. On the CPU itself, every atomic has it.
  const bool widest_scope = query_text(clGetDeviceInfo, device, CL_DEVICE_VERSION).starts_with("OpenCL 2.") ||
                            (device_property<cl_bitfield>(device, kAtomicCapabilities) & kScopeAllDevices) != 0 ||
                            (device_property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  if (widest_scope && !found.empty() && found.back() == "svm-atomics") found.emplace_back("system-atomics");
  return found;
}

DeviceInfo describe(cl_device_id device, unsigned number) {
  DeviceInfo info;
  info.number = number;
  info.version = query_text(clGetDeviceInfo, device, CL_DEVICE_VERSION);
  info.capabilities = capabilities_of(device);
  info.is_gpu = (device_property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  info.is_nvidia = info.is_gpu && device_property<cl_uint>(device, CL_DEVICE_VENDOR_ID) == kNvidiaVendorId;
  if (query_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find("cl_khr_device_uuid") != std::string::npos) {
    info.uuid = fmt::format("{:02x}", fmt::join(device_property<std::array<unsigned char, 16>>(device, kUuid), ""));
  }

  Worker& worker = info.worker;
  worker.kind = WorkerKind::opencl;
  worker.name = fmt::format("opencl{}", number);
  worker.model = query_text(clGetDeviceInfo, device, CL_DEVICE_NAME);
  worker.driver = query_text(clGetDeviceInfo, device, CL_DRIVER_VERSION);
  // Intel's FPGA emulator calls itself an accelerator.
  worker.is_host_cpu = (device_property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0 ||
                       worker.model.find("Emulation") != std::string::npos;
  worker.shares_host_memory = device_property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  worker.compute_units = std::max(1U, device_property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  worker.min_chunk = worker.compute_units * (worker.is_host_cpu ? 1 : 512);
  worker.memory_bytes = device_property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  worker.max_allocation_bytes = device_property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  worker.max_group_size = device_property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  // Only NVIDIA's driver says whether it ends long kernels. Linux's own GPU drivers do.
  if (info.is_gpu && !worker.is_host_cpu &&
      (!info.is_nvidia || device_property<cl_bool>(device, kNvidiaKernelTimeout) != 0)) {
    info.capabilities.emplace_back(kKernelTimeLimit);
  }

  if (number >= most_opencl_devices()) {
    info.unusable = fmt::format("StarPU was built for at most {} OpenCL devices", most_opencl_devices());
  } else if (device_property<cl_bool>(device, CL_DEVICE_AVAILABLE) == 0) {
    info.unusable = "its driver reports it as not available";
  } else if (device_property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == 0 && kernel_directory().empty()) {
    info.unusable = "its driver has no compiler; set YOKE_KERNEL_DIR to load precompiled kernels";
  } else if (device_property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == 0) {
    info.unusable = "it is big-endian";
  }
  return info;
}

}  // namespace

void survey_opencl(Machine& machine) {
  unsigned number = 0;
  for (cl_device_id device : opencl_devices()) machine.devices.push_back(describe(device, number++));
  if (number == 0) machine.no_opencl = "no OpenCL driver with a device is installed";
}

std::string try_opencl_device(unsigned number) {
  cl_device_id device = opencl_devices().at(number);
  cl_int status = CL_SUCCESS;
  const Owned<cl_context> context(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status), clReleaseContext);
  return context ? "" : opencl_error_name(status);
}

}  // namespace yoke::detail
