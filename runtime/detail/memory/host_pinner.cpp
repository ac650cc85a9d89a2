#include "yoke/runtime/detail/memory/host_pinner.hpp"

#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/memory/host_memory.hpp"
#include "yoke/runtime/detail/schedule/watchdog.hpp"

namespace yoke::detail {

void HostPinner::start(const Backend& device) {
  const std::scoped_lock lock(mutex_);
  if (device_ != nullptr) return;
  device_ = &device;
  for (Listed& each : listed_) each.registration = device.pin(each.memory, each.bytes);
}

bool HostPinner::pins(bool is_secret) const {
  const Backend* device = device_;
  return expects_cuda_ || (device != nullptr && (!is_secret || device->worker().kind == WorkerKind::cuda));
}

std::shared_ptr<void> HostPinner::allocate(std::size_t bytes) {
  if (const Backend* device = device_) return device->allocate_pinned(bytes);
  std::shared_ptr<void> mapping = map_without_children(bytes);
  if (!mapping) return nullptr;
  void* memory = mapping.get();
  return {memory, [mapping = std::move(mapping), registration = pin(memory, bytes)](void* /*memory*/) mutable {
            registration.reset();
            mapping.reset();
          }};
}

std::shared_ptr<void> HostPinner::pin(void* memory, std::size_t bytes) {
  const BlockingCall locking;
  std::unique_lock lock(mutex_);
  if (const Backend* device = device_) {
    lock.unlock();
    return device->pin(memory, bytes);
  }
  const auto entry = listed_.insert(listed_.end(), Listed{memory, bytes});
  lock.unlock();
  return {memory, [this, entry](void* /*memory*/) {
            if (is_forked_child()) return;
            const BlockingCall unlisting;
            std::list<Listed> taken;  // destroyed after the lock, since that may wait for a device's kernels
            const std::scoped_lock list_lock(mutex_);
            taken.splice(taken.end(), listed_, entry);
          }};
}

}  // namespace yoke::detail
