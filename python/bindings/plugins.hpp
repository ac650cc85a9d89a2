// The plugins that this process has loaded. The GIL guards them.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "yoke/runtime/plugins.hpp"

namespace yoke::python {

/// Returns the names of their partitioners, which join a sweep's default list.
inline std::vector<std::string>& plugin_policies() {
  static std::vector<std::string> names;
  return names;
}

/// Loads a plugin and returns its partitioners' names. Throws what load_plugins() throws.
inline std::vector<std::string> load_plugin(const std::string& path) {
  std::vector<std::string> names = load_plugins({path});
  for (const std::string& name : names) {
    if (std::ranges::count(plugin_policies(), name) == 0) plugin_policies().push_back(name);
  }
  return names;
}

/// Loads a plugin unless an earlier call of this has. It is cheap then, and indifferent to a later chdir().
inline void load_plugin_once(const std::string& path) {
  static std::set<std::string> loaded;
  if (loaded.contains(path)) return;
  load_plugin(path);
  loaded.insert(path);
}

}  // namespace yoke::python
