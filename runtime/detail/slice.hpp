// A StarPU data interface for a run of bytes. Unlike StarPU's vector, it counts copies and failed allocations.
#pragma once

#include <starpu.h>

#include <array>
#include <atomic>
#include <functional>
#include <vector>

#include "yoke/runtime/launch.hpp"

namespace yoke::detail {

inline starpu_data_access_mode starpu_mode(Access access) {
  if (access == Access::read) return STARPU_R;
  return access == Access::write ? STARPU_W : STARPU_RW;
}

/// Bytes copied to and from each memory node.
struct Traffic {
  std::array<std::atomic<std::size_t>, STARPU_MAXNODES> in{};
  std::array<std::atomic<std::size_t>, STARPU_MAXNODES> out{};
};

/// `traffic` must live as long as the handle can be copied. With no `host` memory, it has no contents until a task
/// writes it. The copies of a secret are zeroed before they are freed.
starpu_data_handle_t register_slice(void* host, std::size_t bytes, Traffic& traffic, bool secret);

/// What a task's buffer holds on the worker that runs it.
Memory slice_memory(void* interface);

/// How often an allocation on this node has failed. StarPU evicts and tries again without end.
std::size_t failed_allocations(unsigned node);

/// Without blocking, takes the handles on the host in this mode, after their earlier tasks; later tasks wait until all
/// have arrived. Then `done` is called, on any thread and perhaps at once.
void gather_on_host(std::vector<starpu_data_handle_t> handles, starpu_data_access_mode mode,
                    std::function<void()> done);

}  // namespace yoke::detail
