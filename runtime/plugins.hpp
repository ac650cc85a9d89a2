// Loads the shared libraries that --plugin and YOKE_PLUGIN name.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace yoke {

class Workload;

/// Loads each file for the life of the process, registers its partitioners, and returns their names. A file that is
/// loaded already only has its names returned. Any thread may call it. Throws std::invalid_argument for a file that is
/// no plugin, was built for another version of yoke, or offers a name that is taken.
///
/// A plugin's workloads call the library in the program that loads them, so that program must export it, as the yoke
/// command does. It passes register_workload as `add_workload`. Without that, such a plugin is refused.
std::vector<std::string> load_plugins(const std::vector<std::string>& paths,
                                      const std::function<void(const Workload&)>& add_workload = {});

}  // namespace yoke
