#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::himeno {

const Workload& workload();

}  // namespace yoke::himeno
