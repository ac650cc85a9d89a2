#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <starpu.h>

#include <unordered_map>

#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/cache.hpp"
#include "yoke/runtime/detail/shared_library.hpp"
#include "yoke/runtime/phase_timer.hpp"

namespace yoke::detail {
namespace {

void check(cudaError_t status, const std::string& call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next, innocent chunk would report it
  throw std::runtime_error(call + " failed: " + cudaGetErrorString(status));
}

/// The calls that load and launch code compiled at run time. They live in the driver, which a node may not have.
struct DriverApi {
  SharedLibrary library{{"libcuda.so.1"}};
  decltype(&cuModuleLoadData) load = YOKE_FIND(library, cuModuleLoadData);
  decltype(&cuModuleUnload) unload = YOKE_FIND(library, cuModuleUnload);
  decltype(&cuModuleGetFunction) get_function = YOKE_FIND(library, cuModuleGetFunction);
  decltype(&cuLaunchKernel) launch = YOKE_FIND(library, cuLaunchKernel);
  decltype(&cuCtxGetCurrent) get_context = YOKE_FIND(library, cuCtxGetCurrent);
  decltype(&cuCtxSetCurrent) set_context = YOKE_FIND(library, cuCtxSetCurrent);
  decltype(&cuGetErrorString) error_string = YOKE_FIND(library, cuGetErrorString);

  void check(CUresult status, const std::string& call) const {
    if (status == CUDA_SUCCESS) return;
    const char* text = nullptr;
    error_string(status, &text);
    throw std::runtime_error(call + " failed: " + (text != nullptr ? text : "unknown CUDA error"));
  }
};

const DriverApi& driver() {
  static const DriverApi api;
  return api;
}

// For calls from the user's thread, whose current device must neither be opened, if it was not chosen, nor changed.
cudaError_t on_device(int number, const std::function<cudaError_t()>& call) {
  CUcontext before = nullptr;
  driver().get_context(&before);
  cudaError_t status = cudaSetDevice(number);
  if (status == cudaSuccess) status = call();
  if (status != cudaSuccess) cudaGetLastError();
  driver().set_context(before);
  return status;
}

class CudaBackend : public Backend {
 public:
  CudaBackend(const Worker& worker, int number)
      : Backend(worker), number_(number), stream_(starpu_cuda_get_local_stream()) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
    architecture_ = properties.major * 10 + properties.minor;
  }

  cudaStream_t cuda_stream() const override { return stream_; }

  void clear_error() override { cudaGetLastError(); }

  void when_drained(std::function<void()> done) override {
    check(cudaGetLastError(), "a kernel launch");  // a <<<...>>> launch reports in no other way
    const auto call = [](void* data) {
      (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(data)))();
    };
    check(cudaLaunchHostFunc(stream_, call, new std::function(std::move(done))), "cudaLaunchHostFunc");
  }

  std::string fault() override {
    const cudaError_t status = cudaStreamQuery(stream_);
    if (status == cudaSuccess || status == cudaErrorNotReady) return "";
    return std::string("a kernel failed while it ran: ") + cudaGetErrorString(status);
  }

  std::shared_ptr<void> allocate_pinned(std::size_t bytes) const override {
    void* memory = nullptr;
    if (!on_this_device([&] { return cudaHostAlloc(&memory, bytes, cudaHostAllocPortable); })) return nullptr;
    return {memory, [this](void* pinned) { on_this_device([&] { return cudaFreeHost(pinned); }); }};
  }

  std::shared_ptr<void> pin(void* memory, std::size_t bytes) const override {
    if (!on_this_device([&] { return cudaHostRegister(memory, bytes, cudaHostRegisterPortable); })) return nullptr;
    return {memory, [this](void* pinned) { on_this_device([&] { return cudaHostUnregister(pinned); }); }};
  }

 private:
  struct Loaded {
    std::shared_ptr<CUmod_st> module;
    CUfunction function = nullptr;
  };

  bool on_this_device(const std::function<cudaError_t()>& call) const {
    return on_device(number_, call) == cudaSuccess;
  }

  void enqueue(const Kernel& kernel, Grid grid, std::span<const Value> arguments) override {
    if (grid.groups > std::numeric_limits<int>::max() || grid.group_size > worker().max_group_size) {
      throw std::runtime_error(fmt::format("kernel '{}' asks for {} groups of {} threads, beyond the device's limits",
                                           kernel.name, grid.groups, grid.group_size));
    }
    std::vector<void*> addresses;
    for (const Value& argument : arguments) addresses.push_back(const_cast<void*>(argument.address));
    driver().check(driver().launch(compiled(kernel), static_cast<unsigned>(grid.groups), 1, 1,
                                   static_cast<unsigned>(grid.group_size), 1, 1, 0, stream_, addresses.data(), nullptr),
                   "cuLaunchKernel(" + kernel.name + ")");
  }

  void* reserve_scratch(std::size_t bytes) override {
    if (bytes > scratch_bytes_) {
      check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");  // a queued kernel may be using the old area
      scratch_.reset();
      scratch_bytes_ = 0;
      void* memory = nullptr;
      check(cudaMalloc(&memory, bytes), fmt::format("cudaMalloc({} bytes of scratch)", bytes));
      scratch_.reset(memory);
      scratch_bytes_ = bytes;
    }
    return scratch_.get();
  }

  CUfunction compiled(const Kernel& kernel) {
    const std::string key = kernel.name + '\n' + kernel.text;
    if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second.function;

    const auto start = std::chrono::steady_clock::now();
    const auto path = cache_directory() / "cuda" / fmt::format("{}-{}-{}", CUDART_VERSION, architecture_, digest(key));
    std::optional<std::string> cubin = load_cached(path);
    if (!cubin) {
      cubin = compile_for_cuda(kernel, architecture_).cubin;
      store_cached(path, *cubin);
    }
    CUmodule module = nullptr;
    driver().check(driver().load(&module, cubin->data()), "cuModuleLoadData(" + kernel.name + ")");
    Loaded loaded{{module, driver().unload}};
    driver().check(driver().get_function(&loaded.function, module, kernel.name.c_str()),
                   "cuModuleGetFunction(" + kernel.name + ")");
    compile_seconds += seconds_since(start);
    return kernels_.emplace(key, std::move(loaded)).first->second.function;
  }

  int number_;
  cudaStream_t stream_;
  int architecture_ = 0;
  std::unordered_map<std::string, Loaded> kernels_;
  std::unique_ptr<void, cudaError_t (*)(void*)> scratch_{nullptr, cudaFree};
  std::size_t scratch_bytes_ = 0;
};

DeviceInfo describe(int number) {
  DeviceInfo info;
  info.number = static_cast<unsigned>(number);
  Worker& worker = info.worker;
  worker.kind = WorkerKind::cuda;
  worker.name = fmt::format("cuda{}", number);
  cudaDeviceProp properties{};
  if (const cudaError_t status = cudaGetDeviceProperties(&properties, number); status != cudaSuccess) {
    info.unusable = std::string("cudaGetDeviceProperties failed: ") + cudaGetErrorString(status);
    return info;
  }
  worker.model = properties.name;
  worker.compute_units = static_cast<std::size_t>(properties.multiProcessorCount);
  worker.min_chunk = worker.compute_units * 512;
  worker.memory_bytes = worker.max_allocation_bytes = properties.totalGlobalMem;
  worker.max_group_size = static_cast<std::size_t>(properties.maxThreadsPerBlock);
  info.version = fmt::format("sm_{}{}", properties.major, properties.minor);
  for (const char byte : properties.uuid.bytes) info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.capabilities = {"fp64"};
  if (properties.managedMemory != 0) info.capabilities.emplace_back("managed-memory");
  if (properties.hostNativeAtomicSupported != 0) info.capabilities.emplace_back("system-atomics");

  int mode = cudaComputeModeDefault;
  cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, number);
  if (number >= STARPU_MAXCUDADEVS) {
    info.unusable = fmt::format("StarPU was built for at most {} CUDA devices", STARPU_MAXCUDADEVS);
  } else if (mode == cudaComputeModeProhibited) {
    info.unusable = "its compute mode is Prohibited";
  } else if (CUDART_VERSION >= 13000 && properties.major * 10 + properties.minor < 75) {
    info.unusable = "CUDA 13 needs sm_75 or later; build yoke with CUDA 12, or use the card through OpenCL";
  }
  return info;
}

}  // namespace

void survey_cuda(Machine& machine) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    int driver_version = 0;
    const bool has_toolkit = cudaDriverGetVersion(&driver_version) == cudaSuccess;
    cudaGetLastError();
    machine.no_cuda = driver_version == 0 ? "no NVIDIA driver is installed"
                                          : std::string("CUDA found no GPU: ") + cudaGetErrorString(status);
    if (!has_toolkit) machine.no_cuda = cudaGetErrorString(status);  // the bundle's fallback library gives the cause
    return;
  }
  for (int number = 0; number < count; ++number) machine.devices.push_back(describe(number));
}

void open_cuda_device(unsigned number) {
  const cudaError_t status = on_device(static_cast<int>(number), [] {
    // The few calls that wait for the device must sleep, not spin. A program's own earlier choice may stand.
    if (cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync) != cudaSuccess) cudaGetLastError();
    return cudaFree(nullptr);
  });
  if (status == cudaSuccess) return;
  throw std::runtime_error(fmt::format("cuda:{} cannot be opened: {}; name the other devices in --devices", number,
                                       cudaGetErrorString(status)));
}

std::unique_ptr<Backend> make_cuda_backend(const Worker& worker, unsigned number) {
  return std::make_unique<CudaBackend>(worker, static_cast<int>(number));
}

}  // namespace yoke::detail
