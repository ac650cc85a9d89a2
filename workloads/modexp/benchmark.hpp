#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::modexp {

/// Workload::benchmark, at these sizes in bits.
nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, const std::vector<std::size_t>& sizes,
                                 std::size_t rounds);

}  // namespace yoke::modexp
