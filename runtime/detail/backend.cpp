#include "yoke/runtime/detail/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/detail/compile_errors.hpp"
#include "yoke/runtime/launch.hpp"

namespace yoke::detail {
namespace {

// Returns what `load` returns, and records any error for which the driver is not to blame. If that `is_reported`, it is
// thrown again as the codelet's own.
template <class Load>
auto recording_compile_error(const Worker& device, const std::string& label, bool is_reported, const Load& load) {
  try {
    return load();
  } catch (const KernelNotReady&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (dynamic_cast<const DeviceError*>(&error) != nullptr && dynamic_cast<const SourceError*>(&error) == nullptr)
      throw;
    const std::string message = fmt::format("codelet '{}' failed on {}: {}", label, device.name, error.what());
    CompileErrors::of_process().add(device.index, label, message, is_reported);
    if (!is_reported) throw;  // the launch that collects it may be a library's
    throw std::runtime_error(error.what());
  }
}

}  // namespace

void* Backend::loaded_kernel(const Kernel& kernel, const std::string& key,
                             const std::function<KernelLoader::Load(bool in_background)>& make_load) {
  if (running_launch == nullptr || running_launch->origin == Origin::library)
    return find_or_load(kernel, key, make_load);
  const auto make_recorded_load = [this, &make_load](bool in_background) -> KernelLoader::Load {
    if (!in_background) return make_load(false);
    CompileErrors::of_process().expect();
    return [device = worker_, label = running_launch->label, load = make_load(true)] {
      return recording_compile_error(device, label, false, load);
    };
  };
  const std::string& label = running_launch->label;
  void* loaded =
      recording_compile_error(worker_, label, true, [&] { return find_or_load(kernel, key, make_recorded_load); });
  CompileErrors::of_process().note_success(worker_.index, label);
  return loaded;
}

void* Backend::find_or_load(const Kernel& kernel, const std::string& key,
                            const std::function<KernelLoader::Load(bool in_background)>& make_load) {
  if (awaited_load) throw KernelNotReady(kernel.name);  // the codelet has caught the first, and must launch no more
  if (void* found = kernels_.find(key)) return found;
  if (deferring == Deferring::always || (deferring == Deferring::until_launched && !launched)) {
    awaited_load = kernels_.load_in_background(key, make_load(true));
    if (awaited_load) throw KernelNotReady(kernel.name);
  }
  const auto start = std::chrono::steady_clock::now();
  void* loaded = kernels_.load_now(key, make_load(false));
  compile_seconds += seconds_since(start);
  return loaded;
}

void* Backend::reserve_scratch(std::size_t bytes) {
  if (bytes > scratch_bytes_) {
    wipe_scratch();
    scratch_ = nullptr;
    scratch_bytes_ = 0;
    try {
      scratch_ = replace_scratch(bytes);
    } catch (const DeviceError&) {
      free_unused_memory();
      scratch_ = replace_scratch(bytes);
    }
    scratch_bytes_ = bytes;
  }
  if (sees_secrets) secret_scratch_bytes_ = std::max(secret_scratch_bytes_, bytes);
  return scratch_;
}

void Backend::wipe_scratch() {
  if (secret_scratch_bytes_ != 0) zero(scratch_, secret_scratch_bytes_);
  secret_scratch_bytes_ = 0;
}

}  // namespace yoke::detail
