// Objects that keep buffers between calls, and when it is safe to destroy them.
#pragma once

#include <memory>
#include <utility>

namespace yoke::python {

/// An object that keeps buffers between calls, and must release them before the runtime stops. It may be destroyed
/// later than it is dropped, and without the GIL, so it must own its memory and hold no Python object.
class BufferOwner {
 public:
  virtual ~BufferOwner() = default;
  /// Releases every buffer, while no call runs. With `keep` the object will be used again, so it saves what it needs.
  virtual void release_buffers(bool keep) = 0;
};

void register_owner(BufferOwner* owner);
void destroy_owner(BufferOwner* owner);

/// Makes a BufferOwner that the shared runtime knows of for as long as it lives. Any thread may drop it, with the GIL
/// or without.
template <class T, class... Arguments>
std::shared_ptr<T> make_buffer_owner(Arguments&&... arguments) {
  std::shared_ptr<T> owner(new T(std::forward<Arguments>(arguments)...), destroy_owner);
  register_owner(owner.get());
  return owner;
}

/// Has every owner release its buffers. Call it while no call runs. Throws what an owner throws.
void release_all_buffers(bool keep);

/// Makes destroy_owner() do nothing from now on. It is for a forked child, whose copy of any lock may be held for good.
void abandon_owners();

/// Delays the destruction of owners while it lives. Make and destroy it with the GIL.
///
/// A buffer's destructor waits for the engine's lock, which a worker holds while it waits for a Python partitioner. So
/// while one may run, no Python code may destroy a buffer: not the partitioner's own garbage collection, and not a
/// thread that holds the GIL or some other lock that the partitioner needs.
class DelayedDestruction {
 public:
  DelayedDestruction();
  DelayedDestruction(const DelayedDestruction&) = delete;
  DelayedDestruction& operator=(const DelayedDestruction&) = delete;
  ~DelayedDestruction();
};

/// Destroys the owners that were delayed. Call it where a call may wait for the engine.
void destroy_delayed_owners();

}  // namespace yoke::python
