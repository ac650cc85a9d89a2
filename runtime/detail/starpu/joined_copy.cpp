#include "yoke/runtime/detail/starpu/joined_copy.hpp"

#include <algorithm>

#include "yoke/runtime/detail/backend.hpp"

namespace yoke::detail {

JoinedCopy::JoinedCopy(Storage& storage, Range bytes, const std::vector<const Segment*>& pieces)
    : handle_(register_empty_slice(bytes.size(), storage.traffic, storage.secret())) {
  for (const Segment* piece : pieces) {
    const Range held = piece->bytes.extent();
    wanted_.push_back({std::max(bytes.begin, held.begin) - held.begin, std::min(bytes.end, held.end) - held.begin});
  }
}

void JoinedCopy::fill(Backend& device, void** interfaces) const {
  void* whole = *interfaces;
  void* target = slice_memory(whole).address;
  std::size_t filled = 0;
  for (const Range part : wanted_) {
    device.copy(target, filled, slice_memory(*++interfaces).address, part);
    filled += part.size();
  }
  mark_slice_written(whole);
}

}  // namespace yoke::detail
