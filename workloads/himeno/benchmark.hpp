#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::himeno {

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds);

}  // namespace yoke::himeno
