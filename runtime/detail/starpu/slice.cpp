#include "yoke/runtime/detail/starpu/slice.hpp"

#include <fmt/format.h>

#include <cstring>
#include <memory>
#include <utility>

#include "yoke/runtime/detail/starpu/device_pool.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {
namespace {

/// One memory node's copy.
struct Slice {
  std::uintptr_t address;  // a pointer, or a cl_mem; 0 until allocated, and if the device had no memory
  Footprint bytes;         // in the buffer
  Traffic* traffic;
  bool secret;
  LostRanges* lost_ranges = nullptr;  // the buffer's; null for a handle that is part of no buffer
  PinnedBlock* pinned = nullptr;      // the buffer's host memory, if that is from the pool
  Slice* on_host = nullptr;
  // On a device, this says that the last copy to it, or write, took place. On the host, it says that no device has
  // written since the last copy or write there.
  bool has_data = false;

  // StarPU copies the whole struct as bytes. Access is atomic, since CPU workers that write side by side set the flag
  // at once.
  std::atomic_ref<bool> filled() { return std::atomic_ref(has_data); }
};

// StarPU allocates on a device, and copies to and from it, only on a device's thread.
Backend& this_device() { return *WorkerThread::current()->backend(); }

Slice& as_slice(void* interface) { return *static_cast<Slice*>(interface); }

std::size_t size_of(starpu_data_handle_t handle) {
  return as_slice(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM)).bytes.size();
}

void register_handle(starpu_data_handle_t handle, int first_node, void* interface) {
  for (unsigned node = 0; node < STARPU_MAXNODES; ++node) {
    Slice& slice = as_slice(starpu_data_get_interface_on_node(handle, node));
    slice = as_slice(interface);
    slice.on_host = &as_slice(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM));
    slice.has_data = static_cast<int>(node) == first_node;
    if (!slice.has_data) slice.address = 0;
  }
}

starpu_ssize_t allocate(void* interface, unsigned node) {
  Slice& slice = as_slice(interface);
  slice.filled() = false;
  if (is_host_node(node)) {
    slice.address = starpu_malloc_on_node(node, slice.bytes.size());
    return slice.address != 0 ? static_cast<starpu_ssize_t>(slice.bytes.size()) : -ENOMEM;
  }

  Backend& device = this_device();
  slice.address = DevicePool::on(node).take(slice.bytes.size(), !WorkerThread::current()->kernel_running());
  if (slice.address == 0) {
    ++device.failed_allocations;
    if (!device.out_of_memory) return -ENOMEM;
    device.record_failure(
        {fmt::format("it has no memory for {} bytes, which another program may be holding", slice.bytes.size())});
  }
  return static_cast<starpu_ssize_t>(slice.bytes.size());
}

void deallocate(void* interface, unsigned node) {
  Slice& slice = as_slice(interface);
  slice.filled().exchange(false);  // an exchange shows ThreadSanitizer the order that StarPU's spin lock keeps
  if (slice.address == 0) return;
  if (!is_host_node(node)) {
    DevicePool::on(node).give_back(slice.address, slice.bytes.size(), slice.secret);
  } else {  // where a handle with no host memory was evicted to
    if (slice.secret) explicit_bzero(slice_memory(interface).address, slice.bytes.size());
    starpu_free_on_node(node, slice.address, slice.bytes.size());
  }
}

/// Calls `start` to make or begin a copy, and records its bytes, or the loss of the data if it fails. Returns false if
/// no copy was started.
template <class Start>
bool copy_slice(void* from, unsigned from_node, void* to, unsigned to_node, const Start& start) {
  Slice& source = as_slice(from);
  Slice& target = as_slice(to);
  bool started = false;
  if (source.filled() && target.address != 0) {
    if (target.pinned != nullptr && is_host_node(to_node)) target.pinned->touch(target.bytes.extent());
    const NodeCopy request{slice_memory(from).address, from_node, slice_memory(to).address, to_node, source.bytes};
    const std::optional<std::string> error = failure_of([&] { start(request); });
    if (error) this_device().record_failure({*error});
    started = !error;
  }
  if (started) {
    source.traffic->out[from_node] += source.bytes.size();
    source.traffic->in[to_node] += source.bytes.size();
  }

  const bool is_buffer_memory = &target == target.on_host && target.lost_ranges != nullptr;
  if (is_buffer_memory && !started && !target.filled()) {
    const Backend& device = this_device();
    const std::string cause =
        fmt::format("{} held the only current copy, and {}", device.worker().name, device.last_error());
    target.bytes.for_each_row([&](Range row) { target.lost_ranges->add(row, cause); });
  }
  target.filled() = started || is_buffer_memory;
  return started;
}

bool copy_by_device(void* from, unsigned from_node, void* to, unsigned to_node, void* channel) {
  return copy_slice(from, from_node, to, to_node, [&](const NodeCopy& request) {
    this_device().start_copy(request, channel, [wakeup = WorkerThread::current()->wakeup()] { wakeup->notify(); });
    ++this_device().started_copies;
  });
}

int copy_on_opencl(void* from, unsigned from_node, void* to, unsigned to_node, cl_event* event) {
  return copy_by_device(from, from_node, to, to_node, static_cast<void*>(event)) ? -EAGAIN : 0;
}

#ifdef STARPU_USE_CUDA
int copy_on_cuda(void* from, unsigned from_node, void* to, unsigned to_node, cudaStream_t stream) {
  copy_by_device(from, from_node, to, to_node, stream);
  return -EAGAIN;  // even after a failure, since StarPU has made an event, which it frees only after waiting for it
}
#endif

// Only a StarPU that was built without asynchronous copies calls this.
int copy_by_starpu(void* from, unsigned from_node, void* to, unsigned to_node, void* channel) {
  int status = 0;
  copy_slice(from, from_node, to, to_node, [&](const NodeCopy& request) {
    std::size_t packed = 0;
    request.bytes.for_each_row([&](Range row) {
      const auto offset_on = [&](unsigned node) {
        return is_host_node(node) ? row.begin - request.bytes.begin : packed;
      };
      status = starpu_interface_copy(as_slice(from).address, offset_on(from_node), from_node, as_slice(to).address,
                                     offset_on(to_node), to_node, row.size(), channel);
      packed += row.size();
    });
  });
  return status;
}

starpu_data_interface_ops* operations() {
  static starpu_data_copy_methods methods{};
  static starpu_data_interface_ops ops = [] {
    methods.any_to_any = copy_by_starpu;
    methods.ram_to_opencl_async = methods.opencl_to_ram_async = copy_on_opencl;
#ifdef STARPU_USE_CUDA
    methods.ram_to_cuda_async = methods.cuda_to_ram_async = methods.cuda_to_cuda_async = copy_on_cuda;
#endif
    starpu_data_interface_ops made{};
    made.register_data_handle = register_handle;
    made.allocate_data_on_node = allocate;
    made.free_data_on_node = deallocate;
    made.copy_methods = &methods;
    made.get_size = size_of;
    made.footprint = [](starpu_data_handle_t handle) { return static_cast<std::uint32_t>(size_of(handle)); };
    made.compare = [](void* a, void* b) { return static_cast<int>(as_slice(a).bytes == as_slice(b).bytes); };
    made.interfaceid = STARPU_UNKNOWN_INTERFACE_ID;
    made.interface_size = sizeof(Slice);
    // Chunks rarely repeat a size, so StarPU's cache of freed allocations would only grow until the device was full.
    // This also keeps it from handing an evicted secret's memory to another handle.
    made.dontcache = 1;
    return made;
  }();
  return &ops;
}

struct Gathering {
  std::vector<starpu_data_handle_t> handles;
  std::function<void()> done;
  std::atomic<std::size_t> missing;

  static void arrive(void* data) {
    if (--static_cast<Gathering*>(data)->missing != 0) return;
    const std::unique_ptr<Gathering> whole(static_cast<Gathering*>(data));
    for (starpu_data_handle_t handle : whole->handles) starpu_data_release_on_node(handle, STARPU_MAIN_RAM);
    whole->done();
  }
};

}  // namespace

// The bit is set for every device that dmda might have chosen, and outlasts an eviction, so StarPU is asked too.
bool Segment::is_on(unsigned node) const {
  return (device_nodes >> node & 1) != 0 && starpu_data_is_on_node(handle, node) != 0;
}

starpu_data_handle_t register_slice(std::byte* host, const Footprint& bytes, Traffic& traffic, LostRanges& lost_ranges,
                                    PinnedBlock* pinned, bool secret) {
  const auto address = reinterpret_cast<std::uintptr_t>(host + bytes.begin);
  Slice slice{address, bytes, &traffic, secret, &lost_ranges, pinned};
  starpu_data_handle_t handle = nullptr;
  starpu_data_register(&handle, STARPU_MAIN_RAM, &slice, operations());
  return handle;
}

starpu_data_handle_t register_empty_slice(std::size_t bytes, Traffic& traffic, bool secret) {
  Slice slice{0, Range{0, bytes}, &traffic, secret};
  starpu_data_handle_t handle = nullptr;
  starpu_data_register(&handle, -1, &slice, operations());
  return handle;
}

Memory slice_memory(void* interface) {
  const Slice& slice = as_slice(interface);
  const std::size_t bytes = &slice == slice.on_host ? slice.bytes.extent().size() : slice.bytes.size();
  return {reinterpret_cast<void*>(slice.address), bytes};  // NOLINT(performance-no-int-to-ptr)
}

bool slice_is_usable(void* interface, bool reads) {
  Slice& slice = as_slice(interface);
  return slice.address != 0 && (slice.filled() || !reads);
}

void mark_slice_written(void* interface) {
  Slice& slice = as_slice(interface);
  if (&slice != slice.on_host) slice.on_host->filled() = false;
  slice.filled() = true;
}

void discard_slice(starpu_data_handle_t handle) {
  Slice& on_host = as_slice(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM));
  on_host.address = 0;
  on_host.lost_ranges = nullptr;
  on_host.filled() = false;
}

void gather_on_host(std::vector<starpu_data_handle_t> handles, starpu_data_access_mode mode,
                    std::function<void()> done) {
  const std::size_t count = handles.size();
  auto* gathering = new Gathering{std::move(handles), std::move(done), count + 1};  // +1 keeps it alive in the loop
  for (starpu_data_handle_t handle : gathering->handles) {
    starpu_data_acquire_on_node_cb(handle, STARPU_MAIN_RAM, mode, Gathering::arrive, gathering);
  }
  Gathering::arrive(gathering);
}

}  // namespace yoke::detail
