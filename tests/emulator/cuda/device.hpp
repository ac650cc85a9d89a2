// An emulated GPU, with its one context.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "yoke/tests/emulator/cuda/errors.hpp"
#include "yoke/tests/emulator/cuda/stream.hpp"

namespace yoke::stand_in {

/// A number from the environment.
int setting(const char* name, int otherwise);

/// A device and its one context.
class Device {
 public:
  explicit Device(int index);

  /// Makes the context at the first call, and returns the device.
  Device& open();

  /// Throws the fault, if a kernel has had one. It lasts until reset().
  void check();
  bool has_fault();
  void set_fault(const Error& error);
  void reset();

  std::shared_ptr<Stream> make_stream();
  void synchronize();
  /// Books an engine for work that is ready at that time, and returns when the work will end.
  Stream::Clock::time_point reserve(Engine engine, Stream::Clock::time_point ready, Stream::Clock::duration length);

  const int number;
  const cudaDeviceProp properties;
  const std::shared_ptr<Stream> default_stream;
  std::atomic<std::size_t> allocated_bytes = 0;
  std::atomic<unsigned> flags = 0;

 private:
  void drain();

  std::once_flag opened_;
  std::mutex mutex_;
  std::optional<Error> fault_;
  std::vector<std::weak_ptr<Stream>> streams_;
  std::array<Stream::Clock::time_point, static_cast<std::size_t>(Engine::end)> booked_until_{};
};

int device_count();
Device& find_device(int number);

/// The calling thread's context, which may be null.
Device*& context();
/// The same for the runtime's calls, which take device 0 if there is none. Throws the device's fault.
Device& current_device();

/// A cudaStream_t points to one of these.
using StreamHandle = std::shared_ptr<Stream>;
/// Throws the fault of the stream's device.
StreamHandle find_stream(cudaStream_t handle);

}  // namespace yoke::stand_in
