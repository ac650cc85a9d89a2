// The Backend of a CUDA device.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/cuda/cuda_api.hpp"
#include "yoke/runtime/detail/cuda/cuda_watcher.hpp"
#include "yoke/runtime/detail/memory/host_memory.hpp"
#include "yoke/runtime/detail/starpu/cuda_calls.hpp"

namespace yoke::detail {
namespace {

/// The host memory that yoke has registered with CUDA, which refuses a copy that crosses the edge of such a range.
/// Wrapped buffers may overlap, so one buffer's copy can meet another's edge.
class RegisteredMemory {
 public:
  static RegisteredMemory& of_process() {
    static auto* const kept = new RegisteredMemory;  // a Buffer may outlive static objects
    return *kept;
  }

  // The edges are added before registering and removed after unregistering, since a spare edge only costs one more
  // copy.
  cudaError_t add(void* memory, std::size_t bytes) {
    {
      const std::scoped_lock lock(mutex_);
      edges_.insert({number(memory), number(memory) + bytes});
    }
    const cudaError_t status = cudaHostRegister(memory, bytes, cudaHostRegisterPortable);
    if (status != cudaSuccess) erase_edges(memory, bytes);
    return status;
  }

  cudaError_t remove(void* memory, std::size_t bytes) {
    const cudaError_t status = cudaHostUnregister(memory);
    erase_edges(memory, bytes);
    return status;
  }

  /// Keeps any edge from coming or going while the result lives.
  std::shared_lock<std::shared_mutex> hold_edges() { return std::shared_lock(mutex_); }

  /// Returns the runs of these bytes between edges, counted from `memory`. Call it under hold_edges().
  std::vector<Range> runs_of(const void* memory, std::size_t bytes) const {
    std::vector<Range> runs;
    for (Range run; run.end < bytes; run.begin = run.end) {
      const auto edge = edges_.upper_bound(number(memory) + run.begin);
      run.end = edge == edges_.end() ? bytes : std::min(bytes, *edge - number(memory));
      runs.push_back(run);
    }
    return runs;
  }

 private:
  static std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

  void erase_edges(const void* memory, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    for (const std::uintptr_t edge : {number(memory), number(memory) + bytes}) edges_.erase(edges_.find(edge));
  }

  std::shared_mutex mutex_;
  std::multiset<std::uintptr_t> edges_;
};

void start_host_copy(const NodeCopy& request, bool from_host, cudaStream_t stream) {
  const cudaMemcpyKind kind = from_host ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  const Footprint& box = request.bytes;
  // These return the ends of a copy, from its offsets on the host and on the device.
  const auto to = [&](std::size_t on_host, std::size_t packed) {
    return static_cast<std::byte*>(request.to) + (from_host ? packed : on_host);
  };
  const auto from = [&](std::size_t on_host, std::size_t packed) {
    return static_cast<std::byte*>(request.from) + (from_host ? on_host : packed);
  };
  const std::byte* host = from_host ? from(0, 0) : to(0, 0);
  RegisteredMemory& registered = RegisteredMemory::of_process();
  const auto edges = registered.hold_edges();

  constexpr std::size_t kMostPitch = std::numeric_limits<int>::max();  // cudaDeviceProp::memPitch
  if (box.is_strided() && box.row_pitch <= kMostPitch && registered.runs_of(host, box.extent().size()).size() == 1) {
    for (std::size_t plane = 0; plane < box.planes; ++plane) {
      const std::size_t on_host = plane * box.plane_pitch;
      const std::size_t packed = plane * box.rows * box.row_bytes;
      check_cuda(
          cudaMemcpy2DAsync(to(on_host, packed), from_host ? box.row_bytes : box.row_pitch, from(on_host, packed),
                            from_host ? box.row_pitch : box.row_bytes, box.row_bytes, box.rows, kind, stream),
          "cudaMemcpy2DAsync");
    }
    return;
  }
  std::size_t packed = 0;
  box.for_each_row([&](Range row) {
    const std::size_t on_host = row.begin - box.begin;
    for (const Range run : registered.runs_of(host + on_host, row.size())) {
      check_cuda(
          cudaMemcpyAsync(to(on_host, packed) + run.begin, from(on_host, packed) + run.begin, run.size(), kind, stream),
          "cudaMemcpyAsync");
    }
    packed += row.size();
  });
}

class CudaBackend : public Backend {
 public:
  CudaBackend(const Worker& worker, int number)
      : Backend(worker), number_(number), stream_(this_workers_cuda_stream()), watcher_(number, stream_) {}

  cudaStream_t cuda_stream() const override {
    launched = true;
    return stream_;
  }

  double seconds_of(const std::function<void()>& work) override {
    const auto start = record_event(stream_, cudaEventBlockingSync);
    work();
    const auto end = record_event(stream_, cudaEventBlockingSync);
    check_cuda(cudaEventSynchronize(end.get()), "cudaEventSynchronize");
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

  void clear_error() override { cudaGetLastError(); }

  void when_drained(std::function<void()> done) override {
    check_cuda(cudaGetLastError(), "a kernel launch");  // a <<<...>>> launch reports in no other way
    watcher_.when_drained(std::move(done));
  }

  std::string fault() override {
    const cudaError_t status = watcher_.failure() != cudaSuccess ? watcher_.failure() : cudaStreamQuery(stream_);
    if (status == cudaSuccess || status == cudaErrorNotReady) return "";
    return std::string("a kernel failed while it ran: ") + cudaGetErrorString(status);
  }

  std::uintptr_t allocate(unsigned node, std::size_t bytes) override { return allocate_on_node(node, bytes); }

  void start_copy(const NodeCopy& request, void* channel, std::function<void()> ended) override {
    auto* stream = static_cast<cudaStream_t>(channel);
    StreamWatcher& watcher = copy_streams_.try_emplace(stream, number_, stream).first->second;
    const bool from_host = is_host_node(request.from_node);
    if (from_host || is_host_node(request.to_node)) {
      start_host_copy(request, from_host, stream);
    } else {
      check_cuda(cudaMemcpyPeerAsync(request.to, device_number_of(request.to_node), request.from,
                                     device_number_of(request.from_node), request.bytes.size(), stream),
                 "cudaMemcpyPeerAsync");
    }
    failure_of([&] { watcher.when_drained(std::move(ended)); });  // the copy has begun, whether or not it is watched
  }

  bool copying() override {
    return std::ranges::any_of(copy_streams_,
                               [](const auto& each) { return cudaStreamQuery(each.first) == cudaErrorNotReady; });
  }

  void zero(void* memory, std::size_t bytes) override {
    check_cuda(cudaMemsetAsync(memory, 0, bytes, stream_), "cudaMemsetAsync");
  }

  void copy(void* to, std::size_t to_offset, void* from, Range from_bytes) override {
    check_cuda(
        cudaMemcpyAsync(static_cast<std::byte*>(to) + to_offset, static_cast<std::byte*>(from) + from_bytes.begin,
                        from_bytes.size(), cudaMemcpyDeviceToDevice, stream_),
        "cudaMemcpyAsync");
  }

  void synchronize() override { check_cuda(sleep_until_drained(stream_), "cudaEventSynchronize"); }

  // The mapping is yoke's own, since CUDA does not say what a forked child gets of cudaHostAlloc's.
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) const override {
    std::shared_ptr<void> mapping = map_without_children(bytes);
    std::shared_ptr<void> registration = mapping ? pin(mapping.get(), bytes) : nullptr;
    if (!registration) return nullptr;
    void* memory = mapping.get();
    return {memory, [mapping = std::move(mapping), registration = std::move(registration)](void* /*memory*/) mutable {
              registration.reset();
              mapping.reset();
            }};
  }

  std::shared_ptr<void> pin(void* memory, std::size_t bytes) const override {
    const auto add = [&] { return RegisteredMemory::of_process().add(memory, bytes); };
    if (on_cuda_device(number_, add) != cudaSuccess) return nullptr;
    return {memory, [number = number_, bytes](void* pinned) {
              on_cuda_device(number, [&] { return RegisteredMemory::of_process().remove(pinned, bytes); });
            }};
  }

 private:
  struct Loaded {
    std::shared_ptr<CUmod_st> module;
    CUfunction function = nullptr;
    std::size_t group_memory_bytes = 0;  // the most dynamic shared memory that it has been allowed
  };

  void enqueue(const Kernel& kernel, Grid grid, std::span<const Value> arguments) override {
    if (grid.groups > std::numeric_limits<int>::max() || grid.group_size > worker().max_group_size) {
      throw std::runtime_error(fmt::format("kernel '{}' asks for {} groups of {} threads, beyond the device's limits",
                                           kernel.name, grid.groups, grid.group_size));
    }
    Loaded& loaded = compiled(kernel);
    if (grid.group_memory_bytes > loaded.group_memory_bytes)
      allow_group_memory(kernel, loaded, grid.group_memory_bytes);
    std::vector<void*> addresses;
    for (const Value& argument : arguments) addresses.push_back(const_cast<void*>(argument.address));
    const CUresult status = cuda_driver().launch(
        loaded.function, static_cast<unsigned>(grid.groups), 1, 1, static_cast<unsigned>(grid.group_size), 1, 1,
        static_cast<unsigned>(grid.group_memory_bytes), stream_, addresses.data(), nullptr);
    if (status != CUDA_SUCCESS) cuda_driver().check(status, "cuLaunchKernel(" + kernel.name + ")");
    launched = true;
  }

  // A kernel must ask for more than 48 KiB, which counts the shared memory that it declares too.
  void allow_group_memory(const Kernel& kernel, Loaded& loaded, std::size_t bytes) const {
    if (bytes > worker().group_memory_bytes) {
      throw std::runtime_error(fmt::format("kernel '{}' asks for {} bytes of group memory, and the device has {}",
                                           kernel.name, bytes, worker().group_memory_bytes));
    }
    const auto set_attribute = YOKE_FIND(cuda_driver().library, cuFuncSetAttribute);
    cuda_driver().check(
        set_attribute(loaded.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes)),
        "cuFuncSetAttribute(" + kernel.name + ")");
    loaded.group_memory_bytes = bytes;
  }

  void* replace_scratch(std::size_t bytes) override {
    synchronize();
    scratch_area_.reset();
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes), fmt::format("cudaMalloc({} bytes of scratch)", bytes));
    scratch_area_.reset(memory);
    return memory;
  }

  Loaded& compiled(const Kernel& kernel) {
    const auto make_load = [&](bool /*in_background*/) -> KernelLoader::Load {
      CUcontext context = nullptr;
      cuda_driver().check(cuda_driver().get_context(&context), "cuCtxGetCurrent");
      return [context, device = worker(), kernel] {
        cuda_driver().check(cuda_driver().set_context(context), "cuCtxSetCurrent");
        auto loaded = std::make_shared<Loaded>();
        loaded->module = building_kernel([&] { return load_cuda_module(device, kernel); });
        cuda_driver().check(cuda_driver().get_function(&loaded->function, loaded->module.get(), kernel.name.c_str()),
                            "cuModuleGetFunction(" + kernel.name + ")");
        return loaded;
      };
    };
    return *static_cast<Loaded*>(loaded_kernel(kernel, kernel.digest, make_load));
  }

  int number_;
  cudaStream_t stream_;
  StreamWatcher watcher_;
  std::map<cudaStream_t, StreamWatcher> copy_streams_;  // the streams on which StarPU has asked for copies
  std::unique_ptr<void, cudaError_t (*)(void*)> scratch_area_{nullptr, cudaFree};
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(const Worker& worker, unsigned number) {
  int bytes = 0;
  check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, static_cast<int>(number)),
             "cudaDeviceGetAttribute");
  Worker opened = worker;
  opened.group_memory_bytes = static_cast<std::size_t>(bytes);
  return std::make_unique<CudaBackend>(opened, static_cast<int>(number));
}

}  // namespace yoke::detail
