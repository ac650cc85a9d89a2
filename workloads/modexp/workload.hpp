#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::modexp {

const Workload& workload();

}  // namespace yoke::modexp
