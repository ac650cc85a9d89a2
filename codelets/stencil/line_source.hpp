// Writes the C++ of a program's loop over one line of cells.
#pragma once

#include "yoke/codelets/stencil/cpu_plan.hpp"

namespace yoke::stencil {

/// Returns source for HostCode that defines `line`, a LineFunction. `numbers` is how many the program has.
std::string line_source(const CpuPlan& plan, std::size_t numbers);

}  // namespace yoke::stencil
