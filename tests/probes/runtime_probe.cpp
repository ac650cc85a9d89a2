// Usage: runtime_probe SCENARIO. Prints what happened; runtime/process_test.cpp judges it.
#include <CL/cl.h>
#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "yoke/codelets/ckks/cpu.hpp"
#include "yoke/codelets/cpu/simd.hpp"
#include "yoke/codelets/modexp/setting.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/tests/support/kernels.hpp"
#include "yoke/workloads/modexp/solver.hpp"

// These three take the place of the driver's functions, for StarPU too, and fail on demand.
namespace {
std::atomic<bool> kernels_fail = false;
std::atomic<cl_int> status_of_reads = CL_COMPLETE;  // any other is reported in place of the truth
std::atomic<bool> allocations_fail = false;

const auto real_event_info = reinterpret_cast<decltype(&clGetEventInfo)>(dlsym(RTLD_NEXT, "clGetEventInfo"));

bool is_spoiled_read(cl_event event) {
  cl_command_type type = 0;
  if (status_of_reads != CL_COMPLETE) real_event_info(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr);
  return type == CL_COMMAND_READ_BUFFER;
}
}  // namespace

cl_int clSetEventCallback(cl_event event, cl_int command_exec_callback_type,
                          void(CL_CALLBACK* pfn_notify)(cl_event, cl_int, void*), void* user_data) {
  static const auto real = reinterpret_cast<decltype(&clSetEventCallback)>(dlsym(RTLD_NEXT, "clSetEventCallback"));
  if (!is_spoiled_read(event)) return real(event, command_exec_callback_type, pfn_notify, user_data);
  if (status_of_reads < 0) pfn_notify(event, status_of_reads, user_data);
  return CL_SUCCESS;
}

cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  const cl_int status = real_event_info(event, param_name, param_value_size, param_value, param_value_size_ret);
  if (is_spoiled_read(event)) *static_cast<cl_int*>(param_value) = status_of_reads;
  if (kernels_fail) *static_cast<cl_int*>(param_value) = CL_OUT_OF_RESOURCES;
  return status;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host_ptr, cl_int* errcode_ret) {
  static const auto real = reinterpret_cast<decltype(&clCreateBuffer)>(dlsym(RTLD_NEXT, "clCreateBuffer"));
  if (!allocations_fail) return real(context, flags, size, host_ptr, errcode_ret);
  if (errcode_ret != nullptr) *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

namespace yoke::test {
namespace {

using namespace std::chrono_literals;

void attempt(const std::function<void()>& action) {
  try {
    action();
    std::cout << "worked\n";
  } catch (const std::exception& error) {
    std::cout << "error: " << error.what() << '\n';
  }
  std::cout.flush();
}

void work(Runtime& runtime) {
  auto y = runtime.buffer<U32>(1000);
  runtime.run(number(3, out(y)), Static{0.5});
  if (contents(y) != counting(1000, 3)) throw std::runtime_error("wrong result");
}

void print_cpu_seconds_while_sleeping() {
  std::this_thread::sleep_for(100ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(1s);
  std::cout << static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC << '\n';
}

/// Holds a device's queue until the test completes the event, as a long kernel would.
cl_event block_queue(Device& device) {
  cl_context context = nullptr;
  clGetCommandQueueInfo(device.opencl_queue(), CL_QUEUE_CONTEXT, sizeof(cl_context), static_cast<void*>(&context),
                        nullptr);
  cl_event gate = clCreateUserEvent(context, nullptr);
  clEnqueueBarrierWithWaitList(device.opencl_queue(), 1, &gate, nullptr);
  return gate;
}

/// Runs two chunks on a device, and calls `meanwhile` when both are queued and the first cannot finish.
void with_blocked_device(const std::function<void()>& meanwhile) {
  Runtime runtime({.devices = "cpu,opencl:0"});
  auto x = runtime.secret_buffer<U32>(2);
  std::atomic<cl_event> gate = nullptr;
  std::atomic<int> launched = 0;
  const Codelet<In<U32>> blocked{.name = "blocked", .opencl = [&](Device& device, Range, DeviceSpan<const U32>) {
                                   if (gate == nullptr) gate = block_queue(device);
                                   ++launched;
                                 }};
  const Job job = runtime.submit(blocked(in(x)), Dynamic{1});
  while (launched != 2) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(50ms);
  meanwhile();
  if (!kernels_fail) clSetUserEventStatus(gate, CL_COMPLETE);
  attempt([&] { job.wait(); });
  clReleaseEvent(gate);
  attempt([&] { work(runtime); });
}

void idle() {
  Runtime runtime({.devices = "cpu,opencl"});
  work(runtime);
  print_cpu_seconds_while_sleeping();
}

void waiting() { with_blocked_device(print_cpu_seconds_while_sleeping); }

void lost_device() {
  with_blocked_device([] { kernels_fail = true; });
}

void full_device() {
  Runtime runtime({.devices = "cpu,opencl:0"});
  allocations_fail = true;
  auto y = runtime.buffer<U32>(1000);
  attempt([&] { runtime.run(number(3, out(y)).on({"opencl0"})); });
  attempt([&] { work(runtime); });
}

void read_with_status(cl_int status) {
  Runtime runtime({.devices = "cpu,opencl:0", .device_timeout_seconds = 1});
  auto y = runtime.buffer<U32>(1000);
  const Codelet<Out<U32>> keep{.name = "keep", .device = [](Device&, Range, DeviceSpan<U32>) {}};
  runtime.run(keep(out(y)));
  status_of_reads = status;
  attempt([&] { y.read(); });
}

void stuck_copy() { read_with_status(CL_QUEUED); }

void failed_copy() { read_with_status(CL_OUT_OF_RESOURCES); }

void masks() {
  Runtime runtime({.devices = "cpu,opencl"});
  work(runtime);
  runtime.parallel_for(1000, [](Range /*range*/) {});
  cpu_set_t all;
  CPU_ZERO(&all);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    cpu_set_t mask;
    if (sched_getaffinity(std::stoi(task.path().filename()), sizeof mask, &mask) == 0) CPU_OR(&all, &all, &mask);
  }
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &all)) std::cout << cpu << '\n';
  }
}

void signals() {
  const auto snapshot = [] {
    std::vector<void (*)(int)> handlers;
    for (int number = 1; number < 32; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      handlers.push_back(action.sa_handler);
    }
    return handlers;
  };
  std::signal(SIGUSR1, [](int /*number*/) {});
  const auto before = snapshot();
  {
    Runtime runtime({.devices = "cpu,opencl"});
    work(runtime);
    std::cout << (snapshot() == before ? "kept\n" : "changed\n");
  }
  std::cout << (snapshot() == before ? "kept\n" : "changed\n");
}

void forked() {
  std::optional<Runtime> runtime(std::in_place, RuntimeOptions{.devices = "cpu,opencl"});
  auto buffer = runtime->buffer<U32>(10);
  work(*runtime);
  if (fork() == 0) {
    attempt([&] { runtime->run(number(1, out(buffer))); });
    attempt([] { const Runtime another; });
    buffer = {};
    runtime.reset();
    _exit(0);
  }
  wait(nullptr);
  attempt([&] { work(*runtime); });
}

void large_allocation() {
  Runtime runtime({.devices = "opencl:0"});
  const std::size_t largest = runtime.workers()[0].max_allocation_bytes;
  auto large = runtime.buffer<char>(largest + 4096);
  const Codelet<In<char>> touch{.name = "touch", .device = [](Device&, Range, DeviceSpan<const char>) {}};
  attempt([&] { runtime.run(touch(whole(large)).over(1)); });
  attempt([&] { runtime.run(touch(in(large, 4096)), Dynamic{largest}); });
}

// For Oclgrind, which is slow: small numbers, in each kind of layout.
void device_kernels() {
  Runtime runtime({.devices = "opencl"});
  auto pinned = runtime.buffer<U32>(1 << 16);  // Oclgrind poses as a discrete card
  runtime.run(number(3, out(pinned)));
  if (contents(pinned) != counting(pinned.size(), 3)) std::cout << "wrong\n";
  for (const modexp::ThreadMapping layout : {modexp::ThreadMapping{32, 6, 1, 4}, {32, 2, 4, 8}, {32, 1, 8, 8}}) {
    for (const bool is_public : {false, true}) {
      modexp::Problems problems = modexp::random_problems(3, 190, 1);
      for (mpz_class& exponent : problems.exponents) exponent >>= 150;
      if (is_public) problems.exponents = problems.moduli = {problems.exponents[0] | 1};
      const auto results =
          modexp::solve(runtime, problems, {.is_public = is_public, .variant = {nullptr, modexp::Setting{layout}}});
      for (std::size_t row = 0; row < 3; ++row)
        std::cout << (results[row] == reference(problems, row) ? "" : "wrong\n");
    }
  }
  std::cout << runtime.workers()[0].model << '\n';
}

void modexp_setting() {
  const Runtime runtime({.devices = "opencl:0"});
  std::cout << to_json(modexp::chosen_setting(runtime.workers()[0], 2)) << '\n';
}

struct VectorBytes {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run() {
    std::cout << Bytes;
  }
};

YOKE_ITEM_KERNEL(Nothing, (yoke_u32 value), { (void)value; });

// What big numbers, CKKS, stencils, and item and group kernels run on.
void cpu_paths() {
  std::cout << montgomery::chosen_path().name << ' ' << ckks::chosen_path().name << ' ';
  simd::Widths<VectorBytes>::chosen()();
  using Loop = detail::ItemLoop<Nothing>;
  const bool portable = detail::chosen_loop<Loop, Range, yoke_u32>() == &detail::run_portably<Loop, Range, yoke_u32>;
  std::cout << (portable ? " portable" : " avx2");
}

// With the toolkit's own NVRTC.
void cubin() { std::cout << compile_for_cuda({"k", "YOKE_KERNEL void k() {}"}, 90).cubin.substr(1, 3); }

// As StarPU asks for it.
void short_name() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  std::array<char, 64> name{};
  std::cout << clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr) << ' ' << name.data();
}

}  // namespace
}  // namespace yoke::test

int main(int argc, char** argv) try {
  using namespace yoke::test;
  const std::map<std::string, void (*)()> scenarios{{"idle", idle},
                                                    {"stuck-copy", stuck_copy},
                                                    {"failed-copy", failed_copy},
                                                    {"waiting", waiting},
                                                    {"lost-device", lost_device},
                                                    {"full-device", full_device},
                                                    {"masks", masks},
                                                    {"signals", signals},
                                                    {"fork", forked},
                                                    {"large-allocation", large_allocation},
                                                    {"device-kernels", device_kernels},
                                                    {"modexp-setting", modexp_setting},
                                                    {"cpu-paths", cpu_paths},
                                                    {"cubin", cubin},
                                                    {"short-name", short_name}};
  scenarios.at(argc == 2 ? argv[1] : "")();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
