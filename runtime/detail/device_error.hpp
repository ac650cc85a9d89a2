// The error that blames a device, and so lets other workers take over.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace yoke::detail {

/// A device has failed to allocate, build, launch or copy, so another worker may succeed. Whatever else a codelet
/// throws is taken for its own mistake, which every worker would repeat.
class DeviceError : public std::runtime_error {
 public:
  /// Says what can no longer be expected to work on the device.
  enum class Scope : std::uint8_t { codelet, everything };

  explicit DeviceError(const std::string& what, Scope scope = Scope::everything)
      : std::runtime_error(what), scope_(scope) {}

  Scope scope() const { return scope_; }

 private:
  Scope scope_;
};

/// A device's compiler has refused a kernel's source. The launch's Origin decides whether other workers take over.
class SourceError : public DeviceError {
 public:
  explicit SourceError(const std::string& what) : DeviceError(what, Scope::codelet) {}
};

/// Returns what `build` returns. An error, such as a missing compiler, becomes a DeviceError for this codelet
/// alone, since the device's other kernels may be in a cache.
template <class Build>
auto building_kernel(const Build& build) {
  try {
    return build();
  } catch (const DeviceError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw DeviceError(error.what(), DeviceError::Scope::codelet);
  }
}

}  // namespace yoke::detail
