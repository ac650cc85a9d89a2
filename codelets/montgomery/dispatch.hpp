#pragma once

#include <vector>

#include "yoke/codelets/montgomery/path.hpp"

namespace yoke::montgomery {

/// The paths that this CPU can run, fastest first.
std::vector<const Path*> runnable_paths();

/// The fastest, or the one that YOKE_CPU_PATH names. Throws std::invalid_argument if this CPU cannot run that.
const Path& chosen_path();

}  // namespace yoke::montgomery
