#include "yoke/runtime/plugins.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "yoke/partitioners/plugin.hpp"
#include "yoke/partitioners/registry.hpp"

namespace yoke {
namespace {

constexpr const char* kNeedsTheCommand =
    "it adds a workload or calls yoke's library, so only the yoke command can load it; for any other program, and for "
    "Python, put its partitioners in a plugin of their own";

void* open_plugin(const std::string& path, bool exports_library) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) throw std::invalid_argument("there is no such file");
  // Given a bare name, dlopen would search the system's folders.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const std::string why = dlerror();
  const std::size_t symbol = why.rfind("undefined symbol: ");
  if (symbol == std::string::npos || why.find("4yoke", symbol) == std::string::npos)
    throw std::invalid_argument("cannot load it as a shared library: " + why);
  if (!exports_library) throw std::invalid_argument(kNeedsTheCommand);
  throw std::invalid_argument(
      fmt::format("it was built for another version of yoke than this, {}, or with another standard library; build it "
                  "again with this yoke's headers ({})",
                  YOKE_VERSION, why.substr(symbol)));
}

template <class Function>
Function* plugin_function(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw std::invalid_argument("it is not a yoke plugin: it has no YOKE_PLUGIN(...) line");
  return reinterpret_cast<Function*>(address);
}

std::vector<plugin::Policy> policies_of(void* library) {
  const std::uint32_t version = plugin_function<std::uint32_t()>(library, "yoke_plugin_version")();
  if (version != plugin::kVersion) {
    throw std::invalid_argument(
        fmt::format("it has interface version {}, and this yoke needs {}; build it again with this yoke's headers",
                    version, plugin::kVersion));
  }
  if (plugin_function<std::uint64_t()>(library, "yoke_plugin_layout")() != plugin::layout()) {
    throw std::invalid_argument(
        "its types are laid out differently; build it again with this yoke's headers and standard library");
  }
  std::vector<plugin::Policy> policies;
  plugin_function<void(std::vector<plugin::Policy>*)>(library, "yoke_plugin_policies")(&policies);
  return policies;
}

// Returns the names of the plugin's partitioners.
std::vector<std::string> register_plugin(void* library, const std::function<void(const Workload&)>& add_workload) {
  constexpr const char* kWorkloads = "yoke_plugin_workloads";
  const bool has_workloads = dlsym(library, kWorkloads) != nullptr;
  if (has_workloads && !add_workload) throw std::invalid_argument(kNeedsTheCommand);
  std::vector<std::string> names;
  if (!has_workloads || dlsym(library, "yoke_plugin_version") != nullptr) {
    for (const plugin::Policy& policy : policies_of(library)) {
      register_partitioner(policy.name, policy.make);
      names.push_back(policy.name);
    }
  }
  if (!has_workloads) return names;
  std::vector<const Workload*> workloads;
  plugin_function<void(std::vector<const Workload*>*)>(library, kWorkloads)(&workloads);
  for (const Workload* workload : workloads) add_workload(*workload);
  return names;
}

}  // namespace

std::vector<std::string> load_plugins(const std::vector<std::string>& paths,
                                      const std::function<void(const Workload&)>& add_workload) {
  static std::mutex mutex;
  static std::map<void*, std::vector<std::string>> loaded;  // each library's partitioners
  std::vector<std::string> names;
  for (const std::string& path : paths) {
    try {
      const std::scoped_lock lock(mutex);
      void* library = open_plugin(path, static_cast<bool>(add_workload));
      if (!loaded.contains(library)) loaded.emplace(library, register_plugin(library, add_workload));
      for (const std::string& name : loaded.at(library)) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    } catch (const std::exception& error) {
      throw std::invalid_argument(fmt::format("plugin {}: {}", path, error.what()));
    }
  }
  return names;
}

}  // namespace yoke
