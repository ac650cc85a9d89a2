#include "yoke/codelets/montgomery/dispatch.hpp"

#include "yoke/runtime/cpu_path.hpp"

namespace yoke::montgomery {
namespace {

std::vector<const Path*> paths_up_to([[maybe_unused]] CpuPath widest) {
  std::vector<const Path*> paths;
#ifdef __x86_64__
  if (widest >= CpuPath::avx512_ifma) paths.push_back(&kIfmaPath);
  if (widest >= CpuPath::avx2) paths.push_back(&kAvx2Path);
#endif
  paths.push_back(&kPortablePath);
  return paths;
}

}  // namespace

std::vector<const Path*> runnable_paths() { return paths_up_to(widest_cpu_path()); }

const Path& chosen_path() {
  static const Path* const chosen = paths_up_to(cpu_path()).front();
  return *chosen;
}

}  // namespace yoke::montgomery
