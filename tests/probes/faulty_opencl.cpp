// Makes an OpenCL device fail, when preloaded in front of the real library:
//
//   LD_PRELOAD=libfaulty_opencl.so FAULTY_OPENCL=KIND:N yoke ...
//
// The Nth call of that kind, counted from 1, fails, and so does every later one.
//
//   allocate   clCreateBuffer and clSVMAlloc
//   build      clBuildProgram
//   launch     clEnqueueNDRangeKernel
//   copy-in    clEnqueueWriteBuffer, but for the single byte with which a new buffer is tried
//   copy-out   clEnqueueReadBuffer
//   hang       a kernel is accepted and never runs, nor does anything queued behind it
//   corrupt    a read succeeds, with one wrong bit in each byte; unified memory has no reads
//
// It is also part of yoke_tests, where faulty_opencl_plan() takes the variable's place.
//
// FAULTY_OPENCL_POSE lists ways in which every device then differs from the real one:
//
//   gpu              it is a GPU with system-wide atomics, so "auto" takes it
//   long-names       its name has 300 bytes
//   long-platform    its platform's name and vendor have 3000
//   many-platforms   the first platform is listed six times
//   no-doubles, no-subnormals
//   busy             clCreateContext fails
//   no-callbacks     no event's callback ever comes
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "yoke/tests/support/fault_plan.hpp"

namespace {

yoke::test::FaultPlan& plan() {
  static yoke::test::FaultPlan only("FAULTY_OPENCL");
  return only;
}

bool strikes(std::string_view kind) { return plan().strikes(kind); }

bool poses(const char* trait) {
  static const char* const traits = std::getenv("FAULTY_OPENCL_POSE");
  return traits != nullptr && std::strstr(traits, trait) != nullptr;
}

// As a driver answers a query for text.
cl_int give_long_text(std::size_t length, std::size_t room, void* to, std::size_t* needed) {
  if (to != nullptr && room <= length) return CL_INVALID_VALUE;
  if (to != nullptr) std::memcpy(to, std::string(length, 'n').c_str(), length + 1);
  if (needed != nullptr) *needed = length + 1;
  return CL_SUCCESS;
}

// RTLD_NEXT misses a library that a Python extension has loaded.
void* real_function(const char* name) {
  void* next = dlsym(RTLD_NEXT, name);
  return next != nullptr ? next : dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
}

}  // namespace

#define REAL(name) reinterpret_cast<decltype(&(name))>(real_function(#name))

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
extern "C" {

// AddressSanitizer refuses to start behind a preloaded library.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }

void faulty_opencl_plan(const char* fault) { plan().set(fault); }

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  constexpr cl_uint kMany = 6;
  const cl_int status = REAL(clGetPlatformIDs)(room, platforms, count);
  if (status != CL_SUCCESS || !poses("many-platforms")) return status;
  for (cl_uint i = 1; platforms != nullptr && i < std::min(room, kMany); ++i) platforms[i] = platforms[0];
  if (count != nullptr) *count = kMany;
  return status;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, std::size_t room, void* to,
                         std::size_t* needed) {
  if ((what == CL_PLATFORM_NAME || what == CL_PLATFORM_VENDOR) && poses("long-platform")) {
    return give_long_text(3000, room, to, needed);
  }
  return REAL(clGetPlatformInfo)(platform, what, room, to, needed);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, std::size_t room, void* to, std::size_t* needed) {
  constexpr cl_device_info kAtomicCapabilities = 0x1063;  // from OpenCL 3.0
  if (what == CL_DEVICE_NAME && poses("long-names")) return give_long_text(300, room, to, needed);
  const cl_int status = REAL(clGetDeviceInfo)(device, what, room, to, needed);
  if (status != CL_SUCCESS || to == nullptr) return status;
  auto* const bits = static_cast<cl_bitfield*>(to);
  if (what == CL_DEVICE_TYPE && poses("gpu")) *bits = CL_DEVICE_TYPE_GPU;
  if (what == kAtomicCapabilities && poses("gpu")) *bits = ~cl_bitfield{0};
  if (what == CL_DEVICE_DOUBLE_FP_CONFIG && poses("no-doubles")) *bits = 0;
  if (what == CL_DEVICE_SINGLE_FP_CONFIG && poses("no-subnormals")) *bits &= ~cl_bitfield{CL_FP_DENORM};
  return status;
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void(CL_CALLBACK* notify)(const char*, const void*, std::size_t, void*), void* data,
                           cl_int* status) {
  if (!poses("busy")) return REAL(clCreateContext)(properties, count, devices, notify, data, status);
  if (status != nullptr) *status = CL_DEVICE_NOT_AVAILABLE;
  return nullptr;
}

cl_int clSetEventCallback(cl_event event, cl_int when, void(CL_CALLBACK* notify)(cl_event, cl_int, void*), void* data) {
  return poses("no-callbacks") ? CL_SUCCESS : REAL(clSetEventCallback)(event, when, notify, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host, cl_int* status) {
  if (!strikes("allocate")) return REAL(clCreateBuffer)(context, flags, bytes, host, status);
  if (status != nullptr) *status = CL_OUT_OF_RESOURCES;
  return nullptr;
}

void* clSVMAlloc(cl_context context, cl_svm_mem_flags flags, std::size_t bytes, cl_uint alignment) {
  return strikes("allocate") ? nullptr : REAL(clSVMAlloc)(context, flags, bytes, alignment);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  return strikes("build") ? CL_OUT_OF_RESOURCES : REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const std::size_t* offset,
                              const std::size_t* global, const std::size_t* local, cl_uint count, const cl_event* after,
                              cl_event* event) {
  if (strikes("launch")) return CL_OUT_OF_RESOURCES;
  std::vector<cl_event> awaited(after, after + count);
  if (strikes("hang")) {
    cl_context context = nullptr;
    REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), static_cast<void*>(&context), nullptr);
    awaited.push_back(REAL(clCreateUserEvent)(context, nullptr));  // which nothing completes
  }
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local,
                                      static_cast<cl_uint>(awaited.size()), awaited.empty() ? nullptr : awaited.data(),
                                      event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, std::size_t offset,
                            std::size_t bytes, const void* from, cl_uint count, const cl_event* after,
                            cl_event* event) {
  if (bytes > 1 && strikes("copy-in")) return CL_OUT_OF_RESOURCES;
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, bytes, from, count, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, std::size_t offset,
                           std::size_t bytes, void* to, cl_uint count, const cl_event* after, cl_event* event) {
  if (strikes("copy-out")) return CL_OUT_OF_RESOURCES;
  const bool corrupts = strikes("corrupt");
  const cl_int status =
      REAL(clEnqueueReadBuffer)(queue, buffer, corrupts ? CL_TRUE : blocking, offset, bytes, to, count, after, event);
  if (corrupts && status == CL_SUCCESS) {
    for (std::byte& each : std::span(static_cast<std::byte*>(to), bytes)) each ^= std::byte{1};
  }
  return status;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
