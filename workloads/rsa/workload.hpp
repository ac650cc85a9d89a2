#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::rsa {

const Workload& workload();

}  // namespace yoke::rsa
