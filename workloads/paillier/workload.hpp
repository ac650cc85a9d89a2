#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::paillier {

const Workload& workload();

}  // namespace yoke::paillier
