#include "yoke/runtime/detail/slice.hpp"

#include <cstring>
#include <memory>
#include <utility>

#include "yoke/runtime/detail/retired.hpp"

namespace yoke::detail {
namespace {

/// One memory node's copy.
struct Slice {
  std::uintptr_t address;  // a pointer, or a cl_mem; 0 until allocated
  std::size_t bytes;
  Traffic* traffic;
  bool secret;
};

std::array<std::atomic<std::size_t>, STARPU_MAXNODES> allocation_failures{};

Slice& as_slice(void* interface) { return *static_cast<Slice*>(interface); }

std::size_t size_of(starpu_data_handle_t handle) {
  return as_slice(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM)).bytes;
}

void register_handle(starpu_data_handle_t handle, int home, void* interface) {
  for (unsigned node = 0; node < STARPU_MAXNODES; ++node) {
    Slice& slice = as_slice(starpu_data_get_interface_on_node(handle, node));
    slice = as_slice(interface);
    if (static_cast<int>(node) != home) slice.address = 0;
  }
}

starpu_ssize_t allocate(void* interface, unsigned node) {
  // On CUDA a free stalls the pipeline, so they are done rarely and many at a time.
  const std::size_t patience = starpu_node_get_kind(node) == STARPU_CUDA_RAM ? std::size_t{1} << 30 : 0;
  RetiredMemory& retired = RetiredMemory::on(node);
  if (retired.bytes() > patience) retired.free();

  Slice& slice = as_slice(interface);
  slice.address = starpu_malloc_on_node(node, slice.bytes);
  if (slice.address == 0 && retired.bytes() != 0) {
    retired.free();
    slice.address = starpu_malloc_on_node(node, slice.bytes);
  }
  if (slice.address != 0) return static_cast<starpu_ssize_t>(slice.bytes);
  ++allocation_failures[node];
  return -ENOMEM;
}

void deallocate(void* interface, unsigned node) {
  Slice& slice = as_slice(interface);
  if (starpu_node_get_kind(node) != STARPU_CPU_RAM) {
    RetiredMemory::on(node).add(slice.address, slice.bytes, slice.secret);
  } else {  // where a handle with no host memory was evicted to
    if (slice.secret) explicit_bzero(slice_memory(interface).address, slice.bytes);
    starpu_free_on_node(node, slice.address, slice.bytes);
  }
  slice.address = 0;
}

int copy(void* from, unsigned from_node, void* to, unsigned to_node, void* channel) {
  const Slice& source = as_slice(from);
  source.traffic->out[from_node] += source.bytes;
  source.traffic->in[to_node] += source.bytes;
  return starpu_interface_copy(source.address, 0, from_node, as_slice(to).address, 0, to_node, source.bytes, channel);
}

starpu_data_interface_ops* operations() {
  static starpu_data_copy_methods methods{};
  static starpu_data_interface_ops ops = [] {
    methods.any_to_any = copy;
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

starpu_data_handle_t register_slice(void* host, std::size_t bytes, Traffic& traffic, bool secret) {
  Slice slice{reinterpret_cast<std::uintptr_t>(host), bytes, &traffic, secret};
  starpu_data_handle_t handle = nullptr;
  starpu_data_register(&handle, host != nullptr ? STARPU_MAIN_RAM : -1, &slice, operations());
  return handle;
}

Memory slice_memory(void* interface) {
  const Slice& slice = as_slice(interface);
  return {reinterpret_cast<void*>(slice.address), slice.bytes};  // NOLINT(performance-no-int-to-ptr)
}

std::size_t failed_allocations(unsigned node) { return allocation_failures[node]; }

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
