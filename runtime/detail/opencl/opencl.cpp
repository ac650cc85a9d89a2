// The Backend of an OpenCL device.
#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <numeric>
#include <unordered_map>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/opencl/opencl_program.hpp"
#include "yoke/runtime/detail/schedule/watchdog.hpp"
#include "yoke/runtime/detail/starpu/opencl_calls.hpp"

namespace yoke::detail {
namespace {

cl_int status_of(cl_event event) {
  cl_int status = CL_QUEUED;
  const cl_int asked = clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return asked != CL_SUCCESS ? asked : status;
}

/// A queued command, and what follows when it ends well. OpenCL gives a callback no deadline, and the polling thread
/// sleeps, so whichever sees the end first acts on it.
class WatchedCommand {
 public:
  /// Takes ownership of the event.
  explicit WatchedCommand(cl_event event) : event_(event, clReleaseEvent) {}

  /// Arranges for `action` to be called once when the command has ended well. If the driver refuses the callback, this
  /// returns the error, and `action` is never called.
  cl_int then(std::function<void()> action) {
    const std::function<void()> once = [action = std::move(action), done = std::make_shared<std::atomic<bool>>()] {
      if (!done->exchange(true)) action();
    };
    const auto call = [](cl_event /*event*/, cl_int status, void* data) {
      const std::unique_ptr<std::function<void()>> kept(static_cast<std::function<void()>*>(data));
      if (status == CL_COMPLETE) (*kept)();
    };
    auto* kept = new std::function(once);
    const cl_int status = clSetEventCallback(event_.get(), CL_COMPLETE, call, kept);
    if (status == CL_SUCCESS) {
      once_ = once;
    } else {
      delete kept;
    }
    return status;
  }

  /// Returns the command's status, and calls the action if the command has ended well.
  cl_int poll() const {
    const cl_int status = status_of(event_.get());
    if (status == CL_COMPLETE && once_) once_();
    return status;
  }

 private:
  Owned<cl_event> event_;
  std::function<void()> once_;
};

class OpenClBackend : public Backend {
 public:
  OpenClBackend(const Worker& worker, int number, cl_context shared) : Backend(worker) {
    const OpenClObjects objects = opencl_objects_of(number);
    device_ = objects.device;
    compiles_at_launch_ = compiles_at_launch(device_);
    context_ = shared != nullptr ? shared : objects.context;
    cl_int status = CL_SUCCESS;
    own_queue_.reset(clCreateCommandQueue(context_, device_, 0, &status));
    check_opencl(status, "clCreateCommandQueue");
    queue_ = shared != nullptr ? own_queue_.get() : objects.queue;
  }

  cl_command_queue opencl_queue() const override {
    launched = true;
    return queue_;
  }

  double seconds_of(const std::function<void()>& work) override {
    synchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    synchronize();
    return seconds_since(start);
  }

  void when_drained(std::function<void()> done) override {
    cl_event marker = nullptr;
    check_opencl(clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &marker), "clEnqueueMarkerWithWaitList");
    check_opencl(watched_.emplace_back(marker).then(std::move(done)), "clSetEventCallback");
    // Throwing would promise that `done` is never called, so fault() reports a failed flush.
    if (const cl_int status = clFlush(queue_); status != CL_SUCCESS) flush_status_ = status;
  }

  std::string fault() override {
    if (flush_status_ != CL_SUCCESS) return "clFlush failed: " + opencl_error_name(flush_status_);
    while (!watched_.empty()) {
      const cl_int status = watched_.front().poll();
      if (status < 0) return "a kernel failed while it ran: " + opencl_error_name(status);
      if (status != CL_COMPLETE) break;
      watched_.pop_front();
    }
    for (auto each = copies_.begin(); each != copies_.end();) {
      const cl_int status = each->poll();
      if (status < 0) return "a copy failed while it ran: " + opencl_error_name(status);
      each = status == CL_COMPLETE ? copies_.erase(each) : std::next(each);
    }
    return "";
  }

  // StarPU's own allocation aborts on CL_OUT_OF_RESOURCES.
  std::uintptr_t allocate(unsigned node, std::size_t bytes) override {
    if (!reserve_on_node(node, bytes)) return 0;
    Owned<cl_mem> memory(clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, nullptr), clReleaseMemObject);
    // Drivers allocate at the first use. Now is the time to learn that they cannot, while StarPU can still evict.
    const char byte = 0;
    if (memory &&
        clEnqueueWriteBuffer(own_queue_.get(), memory.get(), CL_TRUE, 0, 1, &byte, 0, nullptr, nullptr) == CL_SUCCESS) {
      return reinterpret_cast<std::uintptr_t>(memory.release());
    }
    cancel_reservation(node, bytes);
    return 0;
  }

  void start_copy(const NodeCopy& request, void* channel, std::function<void()> ended) override {
    auto* event = static_cast<cl_event*>(channel);
    if (request.bytes.is_strided()) {
      start_strided_copy(request, event);
    } else if (is_host_node(request.from_node)) {
      check_opencl(start_copy_to_opencl(request, event), "clEnqueueWriteBuffer");
    } else {
      check_opencl(start_copy_from_opencl(request, event), "clEnqueueReadBuffer");
    }
    watch_copy(*event, std::move(ended));
  }

  bool copying() override { return !copies_.empty(); }

  void zero(void* memory, std::size_t bytes) override {
    // Drivers write one pattern at a time, so it is the longest that divides the size.
    static constexpr std::array<cl_ulong, 2> kZeros{};
    const std::size_t pattern = std::gcd(bytes, sizeof kZeros);
    check_opencl(
        clEnqueueFillBuffer(queue_, static_cast<cl_mem>(memory), kZeros.data(), pattern, 0, bytes, 0, nullptr, nullptr),
        "clEnqueueFillBuffer");
    check_opencl(clFlush(queue_), "clFlush");
  }

  void copy(void* to, std::size_t to_offset, void* from, Range from_bytes) override {
    cl_event event = nullptr;
    check_opencl(clEnqueueCopyBuffer(queue_, static_cast<cl_mem>(from), static_cast<cl_mem>(to), from_bytes.begin,
                                     to_offset, from_bytes.size(), 0, nullptr, &event),
                 "clEnqueueCopyBuffer");
    watched_.emplace_back(event);
  }

  void synchronize() override { check_opencl(clFinish(queue_), "clFinish"); }

  bool wants_pinned() const override { return device_property<cl_bool>(device_, CL_DEVICE_HOST_UNIFIED_MEMORY) == 0; }

  // OpenCL cannot pin given memory, but a mapped buffer that the driver allocates on the host is pinned.
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) const override {
    if (bytes > worker().max_allocation_bytes) return nullptr;
    const BlockingCall call;
    const std::shared_ptr<_cl_command_queue> queue(clCreateCommandQueue(context_, device_, 0, nullptr),
                                                   clReleaseCommandQueue);
    const std::shared_ptr<_cl_mem> buffer(clCreateBuffer(context_, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, nullptr),
                                          clReleaseMemObject);
    if (!queue || !buffer) return nullptr;
    void* memory = clEnqueueMapBuffer(queue.get(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                      nullptr, nullptr, nullptr);
    if (memory == nullptr) return nullptr;
    return {std::memset(memory, 0, bytes), [queue, buffer](void* mapped) {
              const BlockingCall unmapping;
              clEnqueueUnmapMemObject(queue.get(), buffer.get(), mapped, 0, nullptr, nullptr);
              clFinish(queue.get());
            }};
  }

 private:
  // StarPU does not lend its transfer queues, so a box takes one of yoke's.
  void start_strided_copy(const NodeCopy& request, cl_event* event) {
    cl_int status = CL_SUCCESS;
    if (!box_queue_) box_queue_.reset(clCreateCommandQueue(context_, device_, 0, &status));
    check_opencl(status, "clCreateCommandQueue");
    const Footprint& box = request.bytes;
    constexpr std::array<std::size_t, 3> kOrigin{};
    const std::array region{box.row_bytes, box.rows, box.planes};
    if (is_host_node(request.from_node)) {
      check_opencl(clEnqueueWriteBufferRect(box_queue_.get(), static_cast<cl_mem>(request.to), CL_FALSE, kOrigin.data(),
                                            kOrigin.data(), region.data(), 0, 0, box.row_pitch, box.plane_pitch,
                                            request.from, 0, nullptr, event),
                   "clEnqueueWriteBufferRect");
    } else {
      check_opencl(clEnqueueReadBufferRect(box_queue_.get(), static_cast<cl_mem>(request.from), CL_FALSE,
                                           kOrigin.data(), kOrigin.data(), region.data(), 0, 0, box.row_pitch,
                                           box.plane_pitch, request.to, 0, nullptr, event),
                   "clEnqueueReadBufferRect");
    }
    // The copy has begun, so fault() reports a failed flush.
    if (status = clFlush(box_queue_.get()); status != CL_SUCCESS) flush_status_ = status;
  }

  // StarPU aborts on the event of a copy that fails while it runs. So it is given another, which ends only in success.
  void watch_copy(cl_event& event, std::function<void()> ended) {
    WatchedCommand& copy = copies_.emplace_back(event);
    if (cl_event made = clCreateUserEvent(context_, nullptr); made != nullptr) {
      const std::shared_ptr<_cl_event> shown(made, clReleaseEvent);
      const auto show_end = [shown, ended = std::move(ended)] {
        clSetUserEventStatus(shown.get(), CL_COMPLETE);
        ended();
      };
      if (copy.then(show_end) == CL_SUCCESS) event = made;
    }
    clRetainEvent(event);  // StarPU releases the event that it is given
    // Nobody polls while StarPU waits for an eviction, and Oclgrind never calls back for an event that has ended.
    copy.poll();
  }

  void enqueue(const Kernel& kernel, Grid grid, std::span<const Value> arguments) override {
    if (grid.group_memory_bytes != 0) {
      throw std::runtime_error("kernel '" + kernel.name + "' asks for group memory in its grid, which only CUDA has");
    }
    cl_kernel function = compiled(kernel, grid, arguments);
    cl_uint expected = 0;
    clGetKernelInfo(function, CL_KERNEL_NUM_ARGS, sizeof expected, &expected, nullptr);
    if (expected != arguments.size()) {
      throw std::runtime_error(
          fmt::format("kernel '{}' takes {} arguments, and was given {}", kernel.name, expected, arguments.size()));
    }
    for (cl_uint i = 0; i < arguments.size(); ++i) {
      const Value& value = arguments[i];
      const cl_int status = value.unified
                                ? clSetKernelArgSVMPointer(function, i, *static_cast<void* const*>(value.address))
                                : clSetKernelArg(function, i, value.bytes, value.address);
      if (status != CL_SUCCESS) check_opencl(status, fmt::format("clSetKernelArg({}, {})", kernel.name, i));
    }
    const std::size_t threads = grid.groups * grid.group_size;
    cl_event event = nullptr;
    check_opencl(clEnqueueNDRangeKernel(queue_, function, 1, nullptr, &threads, &grid.group_size, 0, nullptr, &event),
                 "clEnqueueNDRangeKernel(" + kernel.name + ")");
    launched = true;
    watched_.emplace_back(event);
  }

  void* replace_scratch(std::size_t bytes) override {
    cl_int status = CL_SUCCESS;
    scratch_area_.reset(clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status));
    check_opencl(status, fmt::format("clCreateBuffer({} bytes of scratch)", bytes));
    // Drivers allocate at the first use. Now is the time to learn that they cannot, while the pool can still be freed.
    const char byte = 0;
    check_opencl(clEnqueueWriteBuffer(own_queue_.get(), scratch_area_.get(), CL_TRUE, 0, 1, &byte, 0, nullptr, nullptr),
                 fmt::format("clEnqueueWriteBuffer({} bytes of scratch)", bytes));
    return scratch_area_.get();
  }

  // OpenCL drivers keep their own caches on disk.
  cl_kernel compiled(const Kernel& kernel, Grid grid, std::span<const Value> arguments) {
    if (kernel.is_ptx) throw std::runtime_error("kernel '" + kernel.name + "' is PTX, which only CUDA workers run");
    const auto make_load = [&](bool in_background) -> KernelLoader::Load {
      std::shared_ptr<OpenClProgram>& program = programs_[kernel.digest];
      if (!program) program = std::make_shared<OpenClProgram>(context_, device_, kernel);
      std::vector<std::size_t> argument_bytes;
      argument_bytes.reserve(arguments.size());
      for (const Value& argument : arguments) argument_bytes.push_back(argument.bytes);
      return [program, in_background, grid, argument_bytes] {
        const std::shared_ptr<_cl_kernel> function = program->make_kernel();
        if (in_background) program->warm_up(function.get(), grid, argument_bytes);
        return function;
      };
    };
    const std::string key = compiles_at_launch_ ? kernel.digest + launch_variant(grid) : kernel.digest;
    return static_cast<cl_kernel>(loaded_kernel(kernel, key, make_load));
  }

  cl_device_id device_ = nullptr;
  // In unified memory this queue runs the kernels, and in explicit memory it tests new allocations.
  Owned<cl_command_queue> own_queue_{nullptr, clReleaseCommandQueue};
  Owned<cl_command_queue> box_queue_{nullptr, clReleaseCommandQueue};
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  bool compiles_at_launch_ = false;
  std::unordered_map<std::string, std::shared_ptr<OpenClProgram>> programs_;  // by the kernel's digest
  std::list<WatchedCommand> watched_;                                         // queued commands, oldest first
  std::list<WatchedCommand> copies_;  // copies under way, which end in any order
  Owned<cl_mem> scratch_area_{nullptr, clReleaseMemObject};
  cl_int flush_status_ = CL_SUCCESS;
};

}  // namespace

std::unique_ptr<Backend> make_opencl_backend(const Worker& worker, unsigned number, cl_context shared) {
  Worker opened = worker;
  opened.group_memory_bytes =
      device_property<cl_ulong>(opencl_objects_of(static_cast<int>(number)).device, CL_DEVICE_LOCAL_MEM_SIZE);
  return std::make_unique<OpenClBackend>(opened, static_cast<int>(number), shared);
}

}  // namespace yoke::detail
