// StarPU's memory nodes: the host's memory is one, and each device's memory is another.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "yoke/runtime/detail/memory/footprint.hpp"

namespace yoke::detail {

inline constexpr unsigned kHostNode = 0;
/// A set of nodes is a 64-bit mask, with a bit for each.
inline constexpr unsigned kMostNodes = 64;

/// The bytes of one buffer that have been copied to and from each node.
struct Traffic {
  std::array<std::atomic<std::size_t>, kMostNodes> in{};
  std::array<std::atomic<std::size_t>, kMostNodes> out{};
};

/// A copy that StarPU has asked for. On OpenCL, a device's address is a cl_mem.
struct NodeCopy {
  void* from;
  unsigned from_node;
  void* to;
  unsigned to_node;
  Footprint bytes;  ///< as they lie on the host, where the address is that of the first; a device has them packed
};

bool is_host_node(unsigned node);

/// Returns the number of a node's device among the devices of its kind.
int device_number_of(unsigned node);

/// Allocates through StarPU, which counts the bytes against the node's limit. Returns 0 if they do not fit.
std::uintptr_t allocate_on_node(unsigned node, std::size_t bytes);

/// Counts bytes that the caller allocates itself against the node's limit. Returns false if they do not fit.
bool reserve_on_node(unsigned node, std::size_t bytes);
/// Undoes reserve_on_node() after the caller's allocation has failed.
void cancel_reservation(unsigned node, std::size_t bytes);

}  // namespace yoke::detail
