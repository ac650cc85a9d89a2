#include "yoke/runtime/detail/slabs/device_copies.hpp"

#include <algorithm>

#include "yoke/runtime/codelet.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t kStagedPieceWords = (std::size_t{8} << 20) / sizeof(SlabWord);

// The pieces of one array, and the pinned buffers that they take turns in.
class Staging {
 public:
  Staging(const SlabContext& context, const Side& device, std::size_t words)
      : context_(context),
        device_(device),
        words_(words),
        piece_words_(divide_up(words, divide_up(words, kStagedPieceWords))),
        buffers_{context.runtime.buffer<SlabWord>(piece_words_), context.runtime.buffer<SlabWord>(piece_words_)} {}

  std::size_t pieces() const { return divide_up(words_, piece_words_); }
  Range place_of(std::size_t piece) const {
    return {piece * piece_words_, std::min((piece + 1) * piece_words_, words_)};
  }
  Buffer<SlabWord>& buffer_of(std::size_t piece) { return buffers_[piece % 2]; }

  template <class To>
  void copy_on_device(const To& to, std::size_t to_first, const Buffer<SlabWord>& from, Range words) {
    const StridedCopies run = run_of_words(to_first, words);
    const Codelet<To, In<SlabWord>> copy{
        .name = context_.codelet->name + " staging",
        .cpu = [=](Range /*range*/, std::span<SlabWord> target,
                   std::span<const SlabWord> source) { copy_strided(target, source, run); },
        .device = [=](Device& on, Range /*range*/, DeviceSpan<SlabWord> target,
                      DeviceSpan<const SlabWord> source) { copy_strided(on, target, source, run); }};
    jobs_.push_back(context_.submit_on(device_, copy(to, whole(from))));
  }

  void copy_on_host(SlabWord* to, const SlabWord* from, std::size_t words) const {
    constexpr std::size_t kPartWords = 65536;
    context_.runtime.parallel_for(divide_up(words, kPartWords), [&](Range parts) {
      const std::size_t first = parts.begin * kPartWords;
      std::copy_n(from + first, std::min(parts.end * kPartWords, words) - first, to + first);
    });
  }

  void finish() const {
    for (const Job& job : jobs_) context_.report.add_work(job.wait());
  }

 private:
  const SlabContext& context_;
  const Side& device_;
  std::size_t words_, piece_words_;
  std::array<Buffer<SlabWord>, 2> buffers_;
  std::vector<Job> jobs_;
};

}  // namespace

const Kernel& copy_words_kernel() {
  static const Kernel kernel("copy_words", R"(
    YOKE_KERNEL void copy_words(YOKE_GLOBAL yoke_u32* to, yoke_u64 to_first, yoke_u64 to_stride,
                                YOKE_GLOBAL const yoke_u32* from, yoke_u64 from_first, yoke_u64 from_stride,
                                yoke_u64 width, yoke_u64 count) {
      const yoke_u64 i = yoke_global_id();
      if (i >= count) return;
      const yoke_u64 row = i < width ? 0 : i / width;
      const yoke_u64 word = i - row * width;
      to[to_first + row * to_stride + word] = from[from_first + row * from_stride + word];
    })");
  return kernel;
}

// Pinning the two buffers costs about as much as the slow copy of several pieces.
bool pays_to_stage(const SlabContext& context, const Side& device, std::size_t words) {
  const Worker& worker = device.workers.front();
  return words >= 8 * kStagedPieceWords && worker.is_accelerator() && !worker.shares_host_memory && !device.streams &&
         context.runtime.options().memory == MemoryMode::explicit_copies;
}

void staged_upload(const SlabContext& context, const Side& device, std::span<const SlabWord> from,
                   Buffer<SlabWord>& to) {
  Staging staging(context, device, from.size());
  for (std::size_t piece = 0; piece < staging.pieces(); ++piece) {
    const Range place = staging.place_of(piece);
    Buffer<SlabWord>& pinned = staging.buffer_of(piece);
    staging.copy_on_host(pinned.write().data(), &from[place.begin], place.size());
    // The first job claims to write the whole array, so that its zeros are not sent.
    if (piece == 0) {
      staging.copy_on_device(out(to, to.size()), place.begin, pinned, {0, place.size()});
    } else {
      staging.copy_on_device(inout(to, to.size()), place.begin, pinned, {0, place.size()});
    }
  }
  staging.finish();
}

void staged_download(const SlabContext& context, const Side& device, const Buffer<SlabWord>& from,
                     std::span<SlabWord> to) {
  Staging staging(context, device, to.size());
  const auto request = [&](std::size_t piece) {
    if (piece >= staging.pieces()) return;
    Buffer<SlabWord>& pinned = staging.buffer_of(piece);
    staging.copy_on_device(out(pinned, pinned.size()).copied_back(), 0, from, staging.place_of(piece));
  };
  request(0);
  for (std::size_t piece = 0; piece < staging.pieces(); ++piece) {
    request(piece + 1);
    const Range place = staging.place_of(piece);
    staging.copy_on_host(&to[place.begin], staging.buffer_of(piece).read().data(), place.size());
  }
  staging.finish();
}

}  // namespace yoke::detail
