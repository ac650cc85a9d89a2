// Copies a slab's words within a device, and large arrays to and from one.
#pragma once

#include <algorithm>

#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

const Kernel& copy_words_kernel();

/// These copy `words` of `from` to the place `to_first` in `to`. The two may be one array, if the places do not
/// overlap.
template <class From>
void copy_words(Device& device, DeviceSpan<SlabWord> to, std::uint64_t to_first, DeviceSpan<From> from, Range words) {
  device.launch(copy_words_kernel(), device.grid_for(words.size()), to, to_first, from, std::uint64_t{words.begin},
                std::uint64_t{words.size()});
}
inline void copy_words(std::span<SlabWord> to, std::size_t to_first, std::span<const SlabWord> from, Range words) {
  std::ranges::copy(from.subspan(words.begin, words.size()), to.subspan(to_first).begin());
}

/// A driver copies pageable memory on one thread, and pinning an array for one trip costs more still. So a large array
/// is staged: all cores copy it piece by piece through two small pinned buffers. Returns true if that pays here.
bool pays_to_stage(const SlabContext& context, const Side& device, std::size_t words);

/// These stage a whole array, wait for that, and add their jobs to the report. The buffer's own memory on the host
/// stays untouched.
void staged_upload(const SlabContext& context, const Side& device, std::span<const SlabWord> from,
                   Buffer<SlabWord>& to);
void staged_download(const SlabContext& context, const Side& device, const Buffer<SlabWord>& from,
                     std::span<SlabWord> to);

}  // namespace yoke::detail
