// Copies a slab's words within a device, and large arrays to and from one.
#pragma once

#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

const Kernel& copy_words_kernel();

/// Queues the copies on a device. The two arrays may be one, if the places do not overlap.
template <class From>
void copy_strided(Device& device, DeviceSpan<SlabWord> to, DeviceSpan<From> from, const StridedCopies& copies) {
  for (const StridedCopy& copy : copies) {
    const std::uint64_t words = copy.width * copy.rows;
    device.launch(copy_words_kernel(), device.grid_for(words), to, std::uint64_t{copy.to},
                  std::uint64_t{copy.to_stride}, from, std::uint64_t{copy.from}, std::uint64_t{copy.from_stride},
                  std::uint64_t{copy.width}, words);
  }
}

/// Returns the copy of one run of `words` to the place `to`.
inline StridedCopies run_of_words(std::size_t to, Range words) {
  return {{.to = to, .from = words.begin, .width = words.size()}};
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
