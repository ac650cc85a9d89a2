#include "yoke/runtime/detail/backend.hpp"

#include <algorithm>

#include "yoke/runtime/phase_timer.hpp"

namespace yoke::detail {

void* Backend::loaded_kernel(const Kernel& kernel, const std::string& key,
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
