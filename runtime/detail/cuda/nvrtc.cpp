// Compiles kernels in the dialect with NVRTC, which is loaded at first use.
#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <filesystem>
#include <memory>

#include "yoke/runtime/detail/compiler_log.hpp"
#include "yoke/runtime/detail/device_error.hpp"
#include "yoke/runtime/detail/machine/shared_library.hpp"
#include "yoke/runtime/device.hpp"

namespace yoke {
namespace {

// NVRTC loads its built-ins by their bare name, which the loader finds only if they are on its path or loaded already.
detail::SharedLibrary load_nvrtc() {
  const std::string file = fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000);
  const detail::SharedLibrary nvrtc({file, YOKE_CUDA_LIBRARY_DIR "/" + file});
  const auto version = YOKE_FIND(nvrtc, nvrtcVersion);
  int major = 0;
  int minor = 0;
  version(&major, &minor);
  if (Dl_info found{}; dladdr(reinterpret_cast<void*>(version), &found) != 0) {
    std::filesystem::path built_ins(found.dli_fname);
    built_ins.replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
    dlopen(built_ins.c_str(), RTLD_NOW);  // if they are elsewhere, NVRTC looks for itself
  }
  return nvrtc;
}

}  // namespace

bool built_with_cuda() { return true; }

CudaBinary compile_for_cuda(const Kernel& kernel, int architecture) {
  if (kernel.is_ptx) throw std::runtime_error("kernel '" + kernel.name + "' is PTX, which a GPU's driver assembles");
  static const detail::SharedLibrary nvrtc = load_nvrtc();
  const auto check = [](nvrtcResult status, const std::string& what) {
    if (status == NVRTC_SUCCESS) return;
    throw std::runtime_error(fmt::format("{} ({})", what, YOKE_FIND(nvrtc, nvrtcGetErrorString)(status)));
  };

  const detail::SourceMap source(kernel.text, kernel.source_offset);
  nvrtcProgram program = nullptr;
  check(YOKE_FIND(nvrtc, nvrtcCreateProgram)(&program, source.text().c_str(), kernel.name.c_str(), 0, nullptr, nullptr),
        "nvrtcCreateProgram failed");
  const std::shared_ptr<nvrtcProgram> owner(&program, YOKE_FIND(nvrtc, nvrtcDestroyProgram));

  // The target is machine code and not PTX, which a driver older than the toolkit would refuse. Contraction is off,
  // rounding is correct and subnormals are kept, so that floating-point results match the other workers'.
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(),     "--fmad=false", "--prec-div=true",
                           "--prec-sqrt=true", "--ftz=false",  "--ptxas-options=-v"};
  const nvrtcResult status = YOKE_FIND(nvrtc, nvrtcCompileProgram)(program, options.size(), options.data());

  CudaBinary binary;
  std::size_t size = 0;
  check(YOKE_FIND(nvrtc, nvrtcGetProgramLogSize)(program, &size), "nvrtcGetProgramLogSize failed");
  binary.log.resize(size - 1);  // the size counts the final NUL
  check(YOKE_FIND(nvrtc, nvrtcGetProgramLog)(program, binary.log.data()), "nvrtcGetProgramLog failed");
  if (status != NVRTC_SUCCESS) {
    const std::string message = fmt::format("kernel '{}' does not build for sm_{}:\n{}", kernel.name, architecture,
                                            source.errors_in(binary.log));
    if (status == NVRTC_ERROR_COMPILATION) throw detail::SourceError(message);
    check(status, message);
  }

  check(YOKE_FIND(nvrtc, nvrtcGetCUBINSize)(program, &size), "nvrtcGetCUBINSize failed");
  binary.cubin.resize(size);
  check(YOKE_FIND(nvrtc, nvrtcGetCUBIN)(program, binary.cubin.data()), "nvrtcGetCUBIN failed");
  return binary;
}

}  // namespace yoke
