#include "yoke/codelets/montgomery/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace yoke::montgomery {

std::vector<const Path*> runnable_paths() {
  std::vector<const Path*> paths;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512ifma")) paths.push_back(&kIfmaPath);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) paths.push_back(&kAvx2Path);
#endif
  paths.push_back(&kPortablePath);
  return paths;
}

const Path& chosen_path() {
  static const Path* const chosen = [] {
    const char* variable = std::getenv("YOKE_CPU_PATH");
    const std::string wanted = variable != nullptr ? variable : "";
    std::string names;
    for (const Path* path : runnable_paths()) {
      if (wanted.empty() || wanted == path->name) return path;
      names.append(names.empty() ? "" : ", ").append(path->name);
    }
    throw std::invalid_argument("YOKE_CPU_PATH is '" + wanted + "', and this CPU can run: " + names);
  }();
  return *chosen;
}

}  // namespace yoke::montgomery
