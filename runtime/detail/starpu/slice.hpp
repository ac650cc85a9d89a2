// A StarPU data interface for a run of bytes, or a box of them. Unlike StarPU's vector, it counts copies, and outlives
// a device's failure to allocate or copy: StarPU is told that all went well, and each node's copy records whether it
// really has the data.
#pragma once

#include <starpu.h>

#include <functional>
#include <vector>

#include "yoke/runtime/detail/memory/footprint.hpp"
#include "yoke/runtime/detail/memory/lost_ranges.hpp"
#include "yoke/runtime/detail/memory/pinned_pool.hpp"
#include "yoke/runtime/detail/starpu/memory_nodes.hpp"
#include "yoke/runtime/launch.hpp"

namespace yoke::detail {

inline starpu_data_access_mode starpu_mode(Access access) {
  if (access == Access::read) return STARPU_R;
  return access == Access::write ? STARPU_W : STARPU_RW;
}

/// Some bytes of a buffer under one StarPU handle.
struct Segment {
  /// Returns true if the device with this memory node holds a current copy, or is fetching one.
  bool is_on(unsigned node) const;

  Footprint bytes;                        ///< a device's copy has the rows one after another
  starpu_data_handle_t handle = nullptr;  ///< null once the segment is retired
  std::size_t users = 0;                  ///< the chunks that use it and have not settled
  std::uint64_t device_nodes = 0;         ///< a bit for each device's memory node that may hold a copy
  bool may_be_stale = false;              ///< a device may have written it since the host last fetched the buffer
};

/// Registers some bytes of the buffer that starts at `host`. `traffic`, `lost_ranges` and `pinned`, which is the block
/// at `host` or null, must live as long as the handle can be copied. The copies of a secret are zeroed before their
/// memory is freed or used again.
starpu_data_handle_t register_slice(std::byte* host, const Footprint& bytes, Traffic& traffic, LostRanges& lost_ranges,
                                    PinnedBlock* pinned, bool secret);

/// Registers a handle with no host memory, and no contents until a task writes it.
starpu_data_handle_t register_empty_slice(std::size_t bytes, Traffic& traffic, bool secret);

/// Returns where a task's buffer lies on the worker that runs it.
Memory slice_memory(void* interface);

/// Returns false if the worker has no memory for a task's buffer, or if the task `reads` and the data has not come.
bool slice_is_usable(void* interface, bool reads);

/// Records that a task has written the buffer, or has queued the kernels that will.
void mark_slice_written(void* interface);

/// Parts a handle from its host memory, so that no later copy reads or writes that.
void discard_slice(starpu_data_handle_t handle);

/// Without blocking, takes the handles on the host in this mode, after their earlier tasks; later tasks wait until all
/// have arrived. Then `done` is called, on any thread and perhaps at once.
void gather_on_host(std::vector<starpu_data_handle_t> handles, starpu_data_access_mode mode,
                    std::function<void()> done);

}  // namespace yoke::detail
