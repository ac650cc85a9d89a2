// Builds an OpenCL program from a kernel's source or from a binary.
#pragma once

#include <mutex>

#include "yoke/runtime/detail/opencl/opencl_api.hpp"
#include "yoke/runtime/device.hpp"

namespace yoke::detail {

/// Returns $YOKE_KERNEL_DIR, or an empty text.
std::string kernel_directory();

/// Returns true for PoCL, which does much of its compiling at a kernel's first launch.
bool compiles_at_launch(cl_device_id device);
/// Returns a text that is the same for the grids that such a driver runs with the same machine code.
std::string launch_variant(Grid grid);

/// One kernel's program for one device, built at first use. Any thread may call it.
class OpenClProgram {
 public:
  OpenClProgram(cl_context context, cl_device_id device, Kernel kernel)
      : context_(context, clReleaseContext), device_(device), kernel_(std::move(kernel)) {
    clRetainContext(context);
  }

  /// Returns a new kernel object. The program is built from the kernel's source or binary, or from the binary that the
  /// kernel directory has for it. Throws DeviceError, which is a SourceError if the compiler refuses the source.
  Owned<cl_kernel> make_kernel();

  /// Has a driver that compiles at launch do so now for this grid, through a launch that does nothing. It does nothing
  /// where that cannot be done, and leaves any error to the real launch.
  void warm_up(cl_kernel function, Grid grid, std::span<const std::size_t> argument_bytes) const;

 private:
  Owned<cl_context> context_;
  cl_device_id device_;
  Kernel kernel_;
  std::mutex mutex_;
  Owned<cl_program> program_{nullptr, clReleaseProgram};
};

}  // namespace yoke::detail
