// What `yoke tune stencil` searches: the steps in a launch, and the shapes of a tile and of a thread's patch.
#pragma once

#include <memory>

#include "yoke/runtime/runtime.hpp"
#include "yoke/workloads/search.hpp"

namespace yoke::stencil {

/// Returns the searches for heat with two and three axes, in float and, if the device has it, in double.
std::vector<std::unique_ptr<SearchSpace>> blocking_searches(Runtime& runtime, const Worker& device);

}  // namespace yoke::stencil
