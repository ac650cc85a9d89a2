#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::stencil {

const Workload& workload();

}  // namespace yoke::stencil
