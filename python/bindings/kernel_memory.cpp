#include "yoke/python/bindings/kernel_memory.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace yoke::python {
namespace {

// A large array gets huge pages, as NumPy's do.
std::byte* allocate_resident(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool is_large = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePage : 64, std::max<std::size_t>(bytes, 1)) != 0) throw std::bad_alloc();
  if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(memory);
}

}  // namespace

ResidentMemory::ResidentMemory(std::size_t bytes) : bytes_(bytes), memory_(allocate_resident(bytes), std::free) {}

Buffer<std::byte>& ResidentMemory::on(Runtime& runtime) {
  const std::scoped_lock lock(mutex_);
  if (loss_) throw std::runtime_error(*loss_);
  return buffer_ ? *buffer_ : buffer_.emplace(runtime.wrap(on_host()));
}

void ResidentMemory::fetch() {
  const std::scoped_lock lock(mutex_);
  if (loss_) throw std::runtime_error(*loss_);
  if (buffer_) buffer_->read();
}

void ResidentMemory::open_to_write() {
  const std::scoped_lock lock(mutex_);
  if (buffer_) buffer_->write();
  loss_.reset();
}

void ResidentMemory::release_buffers(bool keep) {
  const std::scoped_lock lock(mutex_);
  try {
    if (keep && buffer_) buffer_->read();
  } catch (const std::runtime_error& error) {
    loss_ = error.what();
  }
  buffer_.reset();
}

}  // namespace yoke::python
