#include "yoke/tests/cuda/support.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/machine.hpp"

namespace yoke::test {

bool on_stand_in() {
  const bool loaded = dlsym(RTLD_DEFAULT, "yoke_cuda_stand_in") != nullptr;
  const char* path = std::getenv("LD_LIBRARY_PATH");
  if (!loaded && path != nullptr && std::string_view(path).find("/cuda-stand-in") != std::string_view::npos) {
    throw std::runtime_error("the CUDA stand-in is on LD_LIBRARY_PATH, and was not loaded");  // or all would skip
  }
  return loaded;
}

std::size_t cuda_device_count() {
  Machine machine;
  detail::survey_cuda(machine);
  if (on_stand_in() && machine.devices.empty()) throw std::runtime_error("the stand-in failed: " + machine.no_cuda);
  return std::ranges::count_if(machine.devices, &DeviceInfo::usable);
}

}  // namespace yoke::test
