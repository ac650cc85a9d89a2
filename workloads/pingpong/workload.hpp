#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::pingpong {

const Workload& workload();

}  // namespace yoke::pingpong
