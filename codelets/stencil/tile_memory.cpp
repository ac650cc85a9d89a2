#include "yoke/codelets/stencil/tile_memory.hpp"

#include <sys/mman.h>

namespace yoke::stencil {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// Zeros, which take memory only where they are touched.
struct ScratchMapping {
  ScratchMapping() = default;
  ScratchMapping(const ScratchMapping&) = delete;
  ScratchMapping& operator=(const ScratchMapping&) = delete;
  ~ScratchMapping() { release(); }

  void release() {
    if (bytes != 0) munmap(address, std::exchange(bytes, 0));
  }

  void* address = nullptr;
  std::size_t bytes = 0;
};

}  // namespace

void* thread_scratch(std::size_t bytes) {
  thread_local ScratchMapping scratch;
  // One more huge page leaves room to start at a multiple of that size.
  if (const std::size_t wanted = round_up(bytes, kHugePageBytes) + kHugePageBytes; scratch.bytes < wanted) {
    scratch.release();
    scratch.address = mmap(nullptr, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (scratch.address == MAP_FAILED) throw std::bad_alloc();
    scratch.bytes = wanted;
    madvise(scratch.address, wanted, MADV_HUGEPAGE);
  }
  return static_cast<char*>(scratch.address) + (0 - reinterpret_cast<std::uintptr_t>(scratch.address)) % kHugePageBytes;
}

}  // namespace yoke::stencil
