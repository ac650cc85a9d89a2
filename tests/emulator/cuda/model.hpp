// The stand-in's second mode, a modelled H100: its size, its costs, and the counts that it writes at exit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace yoke::stand_in {

/// True when YOKE_STAND_IN_MODEL names a file for the counts. It is read once.
bool is_modelled();

/// The card's own figures were measured. Those of the host's link and the latencies are assumed.
namespace h100 {
inline constexpr int kMultiprocessors = 132;
inline constexpr std::size_t kMemoryBytes = std::size_t{80} << 30;
inline constexpr double kMemoryBytesPerSecond = 3e12;  ///< reads and writes together
inline constexpr double kPinnedBytesPerSecond = 50e9;
inline constexpr double kPageableBytesPerSecond = 10e9;
inline constexpr double kLaunchSeconds = 4e-6;
inline constexpr double kCopySeconds = 5e-6;         ///< on top of the time for the bytes
inline constexpr double kDriverStartSeconds = 0.15;  ///< cuInit, within a process's first call
inline constexpr double kContextSeconds = 0.25;
inline constexpr double kTeardownSeconds = 0.1;  ///< for each context, however the process ends
}  // namespace h100

enum class Counted : std::uint8_t {
  device_allocation,
  pinned_allocation,
  managed_allocation,
  registration,
  pageable_copy,
  pinned_copy,
  device_copy,
  host_callback,
  driver_start,
  context,
};

/// A kernel that has run on the model.
struct ModelledLaunch {
  std::string kernel;
  std::size_t blocks = 0;
  std::size_t block_threads = 0;
  std::size_t rows = 0;
  std::size_t bits = 0;           ///< of a row
  double products = 0;            ///< Montgomery products, of all rows
  double arithmetic_seconds = 0;  ///< that those take at the whole card's rate
  double seconds = 0;             ///< that it held the card, with its latency and its idle threads
};

/// These do nothing unless the device is modelled. Any thread may call them.
void count(Counted what);
void count(const ModelledLaunch& launch);
/// Counts a call that blocks its caller, and sleeps for that long.
void count_and_wait(Counted what, double seconds);
/// Adds the calling thread's CPU time to the stand-in's own, which a real card would not cost the host.
void count_this_thread();

}  // namespace yoke::stand_in
