// From a kernel's text to machine code for one CUDA device.

#include <fmt/format.h>

#include <memory>

#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/cache.hpp"
#include "yoke/runtime/detail/cuda_api.hpp"

namespace yoke::detail {
namespace {

// The driver's own assembler knows every card that the driver does, however old the toolkit is.
std::string assemble(const Kernel& kernel) {
  const CudaDriver& driver = cuda_driver();
  std::array<char, 4096> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every option as a pointer
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUlinkState link = nullptr;
  driver.check(driver.start_link(options.size(), options.data(), values.data(), &link), "cuLinkCreate");
  const std::shared_ptr<CUlinkState_st> owner(link, driver.destroy_link);

  void* code = nullptr;
  std::size_t bytes = 0;
  CUresult status = driver.add_to_link(link, CU_JIT_INPUT_PTX, const_cast<char*>(kernel.text.c_str()),
                                       kernel.text.size() + 1, kernel.name.c_str(), 0, nullptr, nullptr);
  if (status == CUDA_SUCCESS) status = driver.complete_link(link, &code, &bytes);
  driver.check(status, fmt::format("kernel '{}' does not build:\n{}\nassembling it", kernel.name, log.data()));
  return {static_cast<const char*>(code), bytes};
}

}  // namespace

std::string cuda_machine_code(const Worker& device, const Kernel& kernel) {
  const auto path = cache_directory() / "cuda" /
                    digest(fmt::format("{}\n{}\n{}\n{}\n{}", device.model, device.architecture, device.driver,
                                       CUDART_VERSION, kernel.digest));
  if (std::optional<std::string> code = load_cached(path)) return std::move(*code);
  std::string code = kernel.is_ptx ? assemble(kernel) : compile_for_cuda(kernel, device.architecture).cubin;
  store_cached(path, code);
  return code;
}

void precompile_cuda(const DeviceInfo& device, const Kernel& kernel) {
  const auto compile = [&] {
    cuda_machine_code(device.worker, kernel);
    return cudaSuccess;
  };
  check_cuda(on_cuda_device(static_cast<int>(device.number), compile), "cudaSetDevice");
}

}  // namespace yoke::detail
