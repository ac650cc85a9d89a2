// What the runtime's CUDA files share.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <functional>
#include <string>

#include "yoke/runtime/detail/shared_library.hpp"
#include "yoke/runtime/device.hpp"

namespace yoke::detail {

/// Throws std::runtime_error naming the call.
void check_cuda(cudaError_t status, const std::string& call);

/// The calls that assemble, load and launch code at run time. They live in the driver, which a node may not have.
struct CudaDriver {
  SharedLibrary library{{"libcuda.so.1"}};
  decltype(&cuLinkCreate_v2) start_link = YOKE_FIND(library, cuLinkCreate_v2);
  decltype(&cuLinkAddData_v2) add_to_link = YOKE_FIND(library, cuLinkAddData_v2);
  decltype(&cuLinkComplete) complete_link = YOKE_FIND(library, cuLinkComplete);
  decltype(&cuLinkDestroy) destroy_link = YOKE_FIND(library, cuLinkDestroy);
  decltype(&cuModuleLoadData) load = YOKE_FIND(library, cuModuleLoadData);
  decltype(&cuModuleUnload) unload = YOKE_FIND(library, cuModuleUnload);
  decltype(&cuModuleGetFunction) get_function = YOKE_FIND(library, cuModuleGetFunction);
  decltype(&cuLaunchKernel) launch = YOKE_FIND(library, cuLaunchKernel);
  decltype(&cuCtxGetCurrent) get_context = YOKE_FIND(library, cuCtxGetCurrent);
  decltype(&cuCtxSetCurrent) set_context = YOKE_FIND(library, cuCtxSetCurrent);
  decltype(&cuGetErrorString) error_string = YOKE_FIND(library, cuGetErrorString);

  void check(CUresult status, const std::string& call) const;
};

const CudaDriver& cuda_driver();

/// For calls from the user's thread, whose current device must neither be opened, if it was not chosen, nor changed.
cudaError_t on_cuda_device(int number, const std::function<cudaError_t()>& call);

/// A kernel's machine code, from the cache on disk or else compiled and put there. The device must be current.
std::string cuda_machine_code(const Worker& device, const Kernel& kernel);

}  // namespace yoke::detail
