// Turns a kernel's text into a module on one CUDA device.

#include <fmt/format.h>

#include "yoke/runtime/detail/cuda/cuda_api.hpp"
#include "yoke/runtime/detail/device_error.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"

namespace yoke::detail {
namespace {

std::string cached_cubin(const Worker& device, const Kernel& kernel) {
  const auto path =
      cache_directory() / "cuda" /
      digest(fmt::format("{}\n{}\n{}\n{}", device.model, device.architecture, CUDART_VERSION, kernel.digest));
  if (std::optional<std::string> cubin = load_cached(path)) return std::move(*cubin);
  std::string cubin = compile_for_cuda(kernel, device.architecture).cubin;
  store_cached(path, cubin);
  return cubin;
}

}  // namespace

// The driver assembles PTX itself, and keeps its own cache. Its linker would hand the machine code back, but makes it
// relocatable, and then guards every shuffle with a call: before sm_90, the big-number kernels spill kilobytes.
std::shared_ptr<CUmod_st> load_cuda_module(const Worker& device, const Kernel& kernel) {
  if (kernel.is_binary) throw std::runtime_error("kernel '" + kernel.name + "' is a binary for OpenCL workers");
  const std::string image = kernel.is_ptx ? kernel.text : cached_cubin(device, kernel);
  std::array<char, 4096> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every option as a pointer
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  const CUresult status = cuda_driver().load(&module, image.c_str(), options.size(), options.data(), values.data());
  if (status == CUDA_ERROR_INVALID_PTX && kernel.is_ptx)
    throw SourceError(fmt::format("kernel '{}' does not build:\n{}", kernel.name, log.data()));
  const std::string call = "cuModuleLoadDataEx(" + kernel.name + ")";
  cuda_driver().check(
      status, log[0] == 0 ? call : fmt::format("kernel '{}' does not build:\n{}\n{}", kernel.name, log.data(), call));
  return {module, cuda_driver().unload};
}

}  // namespace yoke::detail
