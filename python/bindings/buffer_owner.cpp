#include "yoke/python/bindings/buffer_owner.hpp"

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "yoke/python/bindings/gil.hpp"

namespace yoke::python {
namespace {

struct Owners {
  /// The instance is never destroyed, since Python's objects may outlive statics.
  static Owners& get() {
    static auto* const instance = new Owners;
    return *instance;
  }

  // This is held while buffers are destroyed, so that none outlives the runtime. Its holder may wait for the engine.
  std::mutex buffers_mutex;
  // This guards the next three members. It is taken after the other, and its holder waits for nothing.
  std::mutex lists_mutex;
  std::set<BufferOwner*> live;
  std::vector<BufferOwner*> dropped;
  std::size_t delays = 0;
  std::atomic<bool> has_dropped = false;
  bool is_abandoned = false;
};

bool may_destroy_owners() { return !Owners::get().is_abandoned && !forked_during_call(); }

// Hold Owners::buffers_mutex.
void destroy_dropped(Owners& owners) {
  std::unique_lock lock(owners.lists_mutex);
  const std::vector<BufferOwner*> dropped = std::exchange(owners.dropped, {});
  owners.has_dropped = false;
  lock.unlock();
  for (const BufferOwner* owner : dropped) delete owner;
}

}  // namespace

void register_owner(BufferOwner* owner) {
  Owners& owners = Owners::get();
  const std::scoped_lock lock(owners.lists_mutex);
  owners.live.insert(owner);
}

void destroy_owner(BufferOwner* owner) {
  if (!may_destroy_owners()) return;
  Owners& owners = Owners::get();
  {
    const std::scoped_lock lock(owners.lists_mutex);
    owners.live.erase(owner);
    owners.dropped.push_back(owner);
    owners.has_dropped = true;
    // A delay begins only under the GIL, so none can begin while this thread holds that and waits below.
    if (owners.delays != 0) return;
  }
  destroy_delayed_owners();
}

void destroy_delayed_owners() {
  Owners& owners = Owners::get();
  if (!owners.has_dropped) return;
  const std::scoped_lock lock(owners.buffers_mutex);
  destroy_dropped(owners);
}

void release_all_buffers(bool keep) {
  Owners& owners = Owners::get();
  const std::scoped_lock lock(owners.buffers_mutex);
  // An owner that is dropped after this copy stays whole until the lock is free.
  std::unique_lock lists_lock(owners.lists_mutex);
  const std::set<BufferOwner*> live = owners.live;
  lists_lock.unlock();
  for (BufferOwner* owner : live) owner->release_buffers(keep);
  destroy_dropped(owners);
}

void abandon_owners() { Owners::get().is_abandoned = true; }

DelayedDestruction::DelayedDestruction() {
  const std::scoped_lock lock(Owners::get().lists_mutex);
  ++Owners::get().delays;
}

DelayedDestruction::~DelayedDestruction() {
  if (!may_destroy_owners()) return;
  std::unique_lock lock(Owners::get().lists_mutex);
  const bool is_last = --Owners::get().delays == 0;
  lock.unlock();
  if (is_last) destroy_delayed_owners();
}

}  // namespace yoke::python
