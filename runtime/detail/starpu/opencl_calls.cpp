#include "yoke/runtime/detail/starpu/opencl_calls.hpp"

#include <starpu.h>

namespace yoke::detail {

OpenClObjects opencl_objects_of(int number) {
  OpenClObjects objects;
  starpu_opencl_get_device(number, &objects.device);
  starpu_opencl_get_context(number, &objects.context);
  starpu_opencl_get_queue(number, &objects.queue);
  return objects;
}

cl_int start_copy_to_opencl(const NodeCopy& copy, cl_event* event) {
  return starpu_opencl_copy_ram_to_opencl(copy.from, copy.from_node, static_cast<cl_mem>(copy.to), copy.to_node,
                                          copy.bytes.size(), 0, event, nullptr);
}

cl_int start_copy_from_opencl(const NodeCopy& copy, cl_event* event) {
  return starpu_opencl_copy_opencl_to_ram(static_cast<cl_mem>(copy.from), copy.from_node, copy.to, copy.to_node,
                                          copy.bytes.size(), 0, event, nullptr);
}

const char* opencl_status_text(cl_int status) { return starpu_opencl_error_string(status); }

}  // namespace yoke::detail
