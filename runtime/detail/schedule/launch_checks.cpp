#include "yoke/runtime/detail/schedule/launch_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "yoke/runtime/detail/memory/footprint.hpp"
#include "yoke/runtime/detail/starpu/storage.hpp"

namespace yoke::detail {
namespace {

/// The checks of one argument, which name it when they refuse it.
class ArgumentCheck {
 public:
  ArgumentCheck(const Launch& launch, std::size_t index)
      : launch_(launch), index_(index), argument_(launch.arguments[index]) {}

  [[noreturn]] void refuse(const std::string& why) const {
    throw std::invalid_argument(fmt::format("codelet '{}': buffer {} {}", launch_.label, index_ + 1, why));
  }

  /// Returns the argument's number of items, if it sets one.
  std::optional<std::size_t> items() const {
    if (!argument_.storage || argument_.storage->closed) refuse("was moved from or destroyed");
    const std::size_t bytes = argument_.storage->bytes();
    if (const auto& neighbours = argument_.neighbours) {
      if (neighbours->least_length > bytes / argument_.element_bytes)
        refuse(fmt::format("has {} items, and its rows name {}", bytes / argument_.element_bytes,
                           neighbours->least_length));
      return neighbours->items;
    }
    if (const auto& box = argument_.box) {
      if (box->shape()[0] * box->array_stride(0) > bytes / argument_.element_bytes)
        refuse("is smaller than the array of its box");
      require_strides(*box);
      if (argument_.item_rows == 0) return std::nullopt;
      if (box->packed_stride(0) == 0) refuse("has a box whose rows are empty");
      return divide_up(box->size(0), argument_.item_rows);
    }
    if (argument_.item_bytes == 0) return std::nullopt;
    if (const auto& tiling = argument_.tiling) {
      if (tiling->elements().end > bytes / argument_.element_bytes) refuse("ends before its tiling does");
      return tiling->items();
    }
    if (bytes % argument_.item_bytes != 0) refuse("is not a whole number of items");
    return bytes / argument_.item_bytes;
  }

  // Parts of one buffer are copied apart, so they must be the same or share no byte.
  void compare_with_earlier() const {
    for (const Argument& other : std::span(launch_.arguments).first(index_)) {
      if (other.storage != argument_.storage) continue;
      const bool has_parts = (other.tiling || other.box) && (argument_.tiling || argument_.box);
      if (has_parts && !footprint_of(other).overlaps(footprint_of(argument_))) continue;
      if (other.access != Access::read || argument_.access != Access::read)
        refuse("is written, so it can be passed only once, or in parts that do not overlap; use inout");
      const bool is_same = other.item_bytes == argument_.item_bytes && !other.tiling && !argument_.tiling &&
                           !other.neighbours && !argument_.neighbours &&
                           footprint_of(other) == footprint_of(argument_) &&
                           footprint_of(other, {0, 1}) == footprint_of(argument_, {0, 1});
      if (!is_same)
        refuse("is passed twice, cut in different ways; pass it once as whole(), and index it from range.begin");
    }
  }

 private:
  // A kernel that took the array's own stride would be right on a CPU, and wrong on a device.
  void require_strides(const Box& box) const {
    for (std::size_t axis = 0; axis + 1 < box.shape().size(); ++axis) {
      const Stride needed = stride(box, axis);
      if (needed.in_array == needed.packed || box.size(axis) <= 1) continue;
      if (std::ranges::count(launch_.strides, needed) == 0)
        refuse(
            fmt::format("is a box whose stride on axis {} differs by worker, so pass stride(box, {}) too", axis, axis));
    }
  }

  const Launch& launch_;
  std::size_t index_;
  const Argument& argument_;
};

}  // namespace

std::size_t count_items(const Launch& launch) {
  std::optional<std::size_t> items = launch.items;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const ArgumentCheck check(launch, i);
    const std::optional<std::size_t> own = check.items();
    check.compare_with_earlier();
    if (items && own && *items != *own) check.refuse(fmt::format("holds {} items, where the job has {}", *own, *items));
    if (own) items = own;
  }
  if (!items) {
    throw std::invalid_argument(
        fmt::format("codelet '{}' splits no buffer, so give the number of items with over()", launch.label));
  }
  return *items;
}

// StarPU hangs on a task that is larger than the device's memory, and aborts on a buffer past OpenCL's largest.
std::size_t most_items_on(const Worker& device, const Launch& launch) {
  constexpr std::size_t kChunksAtOnce = 3;  // one arriving, one running and one leaving
  std::size_t shared = 0;
  std::size_t per_item = 0;
  std::size_t most = std::numeric_limits<std::size_t>::max();
  for (const Argument& argument : launch.arguments) {
    std::size_t piece = argument.item_bytes;
    if (piece == 0) piece = argument.reduction ? argument.reduction->part_bytes : footprint_of(argument).size();
    if (piece > device.max_allocation_bytes) {
      throw std::runtime_error(fmt::format("codelet '{}' needs {} bytes in one piece, and {} allocates at most {}",
                                           launch.label, piece, device.name, device.max_allocation_bytes));
    }
    if (argument.item_bytes != 0) {
      most = std::min(most, device.max_allocation_bytes / piece);
      per_item += piece;
    } else if (argument.reduction) {
      shared += kChunksAtOnce * piece;
    } else {
      shared += argument.neighbours ? 2 * piece : piece;  // a replica, and the pieces that fill it
    }
  }
  const std::size_t least = shared + kChunksAtOnce * per_item;
  if (least > device.memory_bytes) {
    throw std::runtime_error(fmt::format("codelet '{}' needs {} bytes of device memory, and {} has {}", launch.label,
                                         least, device.name, device.memory_bytes));
  }
  return per_item == 0 ? most : std::min(most, (device.memory_bytes - shared) / (kChunksAtOnce * per_item));
}

}  // namespace yoke::detail
