// What a codelet sees of an OpenCL or CUDA worker.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "yoke/partitioners/range.hpp"
#include "yoke/partitioners/worker.hpp"

// The types behind cudaStream_t and cl_command_queue, declared here so that neither header is needed.
struct CUstream_st;
struct _cl_command_queue;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace yoke {

/// Elements in a device's memory.
template <class T>
class DeviceSpan {
 public:
  DeviceSpan(void* address, std::size_t size, bool unified = false)
      : address_(address), size_(size), unified_(unified) {}

  std::size_t size() const { return size_; }
  /// Returns true for a buffer in unified memory.
  bool unified() const { return unified_; }
  /// Returns the device pointer on CUDA, and the SVM pointer on OpenCL in unified memory.
  T* data() const { return static_cast<T*>(address_); }
  /// Returns the cl_mem on OpenCL in explicit memory. The elements start at its offset 0.
  void* const& handle() const { return address_; }

 private:
  void* address_;
  std::size_t size_;
  bool unified_;
};

/// A kernel in the dialect of runtime/dialect.cl, or in PTX. Each device compiles it at first use, so Device::launch,
/// and not a constructor, reports a kernel that does not build.
struct Kernel {
  /// A constant for a kernel's source, written exactly and with its type. An integer is usable in #if. A std::size_t is
  /// taken for a count and written bare, so it is an `int` if it fits one; pass an `unsigned long long` for a yoke_u64.
  /// A NaN loses its sign and payload. Throws std::invalid_argument if the name is not an identifier.
  struct Define {
    Define(std::string_view identifier, int value);
    Define(std::string_view identifier, unsigned value);
    Define(std::string_view identifier, long value);
    Define(std::string_view identifier, unsigned long value);
    Define(std::string_view identifier, long long value);
    Define(std::string_view identifier, unsigned long long value);
    Define(std::string_view identifier, float value);
    Define(std::string_view identifier, double value);

    std::string name;
    std::string text;  ///< the value, which reads the same in C++, OpenCL C and CUDA
  };

  /// `entry_point` names a YOKE_KERNEL function in `source`. Each define becomes a #define before the source. Errors
  /// count lines from the top of the source, or from a `#line N "file"` in it. Lines of the file "<yoke>" are not
  /// shown.
  Kernel(std::string entry_point, std::string_view source, const std::vector<Define>& defines = {});
  /// Makes a kernel from PTX text, which only CUDA workers can launch.
  static Kernel from_ptx(std::string entry_point, std::string ptx);
  /// Makes a kernel from the bytes that an offline compiler made for a device, such as an FPGA's .aocx file. Only
  /// OpenCL workers can launch it.
  static Kernel from_binary(std::string entry_point, std::string binary);
  /// Makes a kernel that takes its items from a Worklist. The source may use the macros of runtime/claims.cl.
  static Kernel claiming(std::string entry_point, std::string_view source, const std::vector<Define>& defines = {});

  std::string name;
  std::string text;               ///< the defines, the dialect and the source; or the PTX, or the binary
  std::size_t source_offset = 0;  ///< where the source starts in `text`
  bool is_ptx = false;
  bool is_binary = false;
  bool claims = false;
  std::string digest;  ///< the hash of the name and the text as they were made, which keys caches

 private:
  Kernel() = default;
};

/// The size of a launch. One with no groups does nothing.
struct Grid {
  std::size_t groups = 0;
  std::size_t group_size = 0;  ///< threads in each group, from 1 to Worker::max_group_size
  /// Local memory for each group beside what the kernel declares, up to Worker::group_memory_bytes. Only CUDA has it.
  std::size_t group_memory_bytes = 0;
};

/// A batch's shared counter, as one device's kernel sees it.
class Worklist {
 public:
  /// The two arguments of YOKE_WORKLIST.
  struct Arguments {
    DeviceSpan<std::uint32_t> counter;
    DeviceSpan<std::uint32_t> log;
  };

  virtual ~Worklist() = default;

  /// Returns the items in the whole batch, which are fewer than 2^31.
  virtual std::size_t items() const = 0;

  /// Prepares the one launch, whose `groups` each do `round` items at a time. Throws std::invalid_argument unless that
  /// is from 1 to 2^28 items at once, since every group's last claim overshoots a counter of 32 bits. Throws
  /// std::logic_error if it is called twice.
  virtual Arguments open(std::size_t groups, std::size_t round) = 0;
};

/// The positions of the words in Worklist::Arguments::log, for a kernel that claims without runtime/claims.cl.
///
/// For each claim the kernel subtracts 1 from log[kAllowed], and ends if that was not above 0 as a signed number. It
/// then adds log[kClaim] to the counter, with a system-wide atomic. If the counter was below log[kItems], the kernel
/// stores that value at log[kEntries + log[kCount]++].
namespace claim_log {
inline constexpr std::size_t kItems = 0;    ///< the items in the batch
inline constexpr std::size_t kClaim = 1;    ///< the items in one claim, a multiple of log[kRound]
inline constexpr std::size_t kRound = 2;    ///< the items that a group does at a time
inline constexpr std::size_t kCount = 3;    ///< the claims logged so far
inline constexpr std::size_t kAllowed = 4;  ///< the claims that this launch may still make
inline constexpr std::size_t kEntries = 5;  ///< from here on, the first item of each claim
}  // namespace claim_log

/// Work given to a Device is queued, not waited for. The runtime notices when the queue has drained.
class Device {
 public:
  /// One argument of a kernel. It points to what it was made from, which must last until launch() has returned.
  struct Value {
    const void* address;
    std::size_t bytes;
    bool unified = false;  ///< `address` is that of a pointer into unified memory
  };

  /// These make an argument from a plain value, from a plain value's bytes, and from a DeviceSpan.
  template <class T>
  static Value value_of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "pass plain values and DeviceSpans");
    return {&value, sizeof(T)};
  }
  static Value value_of_bytes(std::span<const std::byte> bytes) { return {bytes.data(), bytes.size()}; }
  template <class T>
  static Value value_of(const DeviceSpan<T>& span) {
    return {static_cast<const void*>(&span.handle()), sizeof(void*), span.unified()};
  }

  virtual ~Device() = default;

  virtual const Worker& worker() const = 0;

  /// Queues a kernel. Arguments are DeviceSpans, and values of exactly the kernel's types. Throws std::runtime_error
  /// naming the call that failed, with the compiler's log if the kernel does not build. Under a partitioner that does
  /// not wait for devices, it also throws while the kernel is compiled in the background, and the chunk is dealt again.
  template <class... Arguments>
    requires(!(std::is_convertible_v<const Arguments&, std::span<const Value>> || ...))
  void launch(const Kernel& kernel, Grid grid, const Arguments&... arguments) {
    const std::array<Value, sizeof...(Arguments)> values{value_of(arguments)...};
    launch(kernel, grid, std::span<const Value>(values));
  }

  /// Does the same with a list of arguments that is made at run time.
  void launch(const Kernel& kernel, Grid grid, std::span<const Value> arguments) {
    if (grid.groups != 0) enqueue(kernel, grid, arguments);
  }

  /// Returns a grid of at least this many threads, in groups of up to 128.
  Grid grid_for(std::size_t threads) const {
    const std::size_t group_size = worker().max_group_size < 128 ? worker().max_group_size : 128;
    return {divide_up(threads, group_size), group_size};
  }

  /// Returns `count` elements of uninitialised working memory. A worker has one such area, which the next call reuses.
  /// Throws std::runtime_error if the device cannot allocate it.
  template <class T>
  DeviceSpan<T> scratch(std::size_t count) {
    return {reserve_scratch(count * sizeof(T)), count};
  }

  /// Waits for what `work` queues, and returns the device's time for it in seconds. A kernel's first launch also
  /// compiles it.
  virtual double seconds_of(const std::function<void()>& work) = 0;

  /// These return the worker's own stream or queue, for kernels and libraries that are launched directly. Each is null
  /// on the other kind of device.
  virtual CUstream_st* cuda_stream() const { return nullptr; }
  virtual _cl_command_queue* opencl_queue() const { return nullptr; }

 protected:
  virtual void enqueue(const Kernel& kernel, Grid grid, std::span<const Value> arguments) = 0;
  virtual void* reserve_scratch(std::size_t bytes) = 0;
};

struct CudaBinary {
  std::string cubin;
  std::string log;  ///< includes the assembler's count of registers and spills
};

/// Compiles a kernel in the dialect to machine code for a CUDA architecture (90 for sm_90), which needs no GPU. Throws
/// std::runtime_error with the compiler's log, for a kernel in PTX, or when this build has no CUDA.
CudaBinary compile_for_cuda(const Kernel& kernel, int architecture);

bool built_with_cuda();

}  // namespace yoke
