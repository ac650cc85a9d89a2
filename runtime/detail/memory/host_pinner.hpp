// Pins host memory for a device, at once or when the device opens.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

namespace yoke::detail {

class Backend;

/// Before a CUDA card is open, memory stays pageable and is listed, and opening the card pins it where it lies. Any
/// thread may call it, and it must outlive what it returns.
class HostPinner {
 public:
  /// Says that a CUDA card may open later. Call it before any other thread has the pinner.
  void expect_cuda() { expects_cuda_ = true; }
  /// Pins what is listed, and all later memory, through this device. Only the first call has an effect.
  void start(const Backend& device);

  /// Returns true if memory is pinned now or may be later. OpenCL's pinned memory is the driver's, of which a forked
  /// child might get a copy that nothing wipes, so it never holds a secret.
  bool pins(bool is_secret) const;

  /// These are as Backend::allocate_pinned and Backend::pin. Call them only if pins() is true.
  std::shared_ptr<void> allocate(std::size_t bytes);
  std::shared_ptr<void> pin(void* memory, std::size_t bytes);

 private:
  struct Listed {
    void* memory;
    std::size_t bytes;
    std::shared_ptr<void> registration{};
  };

  bool expects_cuda_ = false;
  std::atomic<const Backend*> device_ = nullptr;
  std::mutex mutex_;  // held while the list is pinned, so that none of its memory is freed meanwhile
  std::list<Listed> listed_;
};

}  // namespace yoke::detail
