// The memory behind a yoke.array.
#pragma once

#include <mutex>
#include <optional>

#include "yoke/python/bindings/shared_runtime.hpp"

namespace yoke::python {

/// Bytes on the host, with a buffer over them from a kernel's first use until the runtime stops. Use it without the
/// GIL.
class ResidentMemory : public BufferOwner {
 public:
  /// The contents are undefined. Throws std::bad_alloc.
  explicit ResidentMemory(std::size_t bytes);

  /// Returns the host's copy, which is current after fetch() or open_to_write() and until the next job.
  std::span<std::byte> on_host() const { return {memory_.get(), bytes_}; }

  /// Returns the buffer, for a call that holds a lease on this runtime. Throws as fetch() does.
  Buffer<std::byte>& on(Runtime& runtime);
  /// Waits for the jobs that write it. Throws std::runtime_error if one has failed since open_to_write().
  void fetch();
  /// Waits for the jobs that use it, and drops the devices' copies.
  void open_to_write();

  void release_buffers(bool keep) override;

 private:
  std::size_t bytes_;
  std::unique_ptr<std::byte, void (*)(void*)> memory_;
  std::mutex mutex_;
  std::optional<Buffer<std::byte>> buffer_;
  std::optional<std::string> loss_;  // why the contents were void when the last runtime stopped
};

}  // namespace yoke::python
