#pragma once

#include "yoke/workloads/chai/problem.hpp"

namespace yoke::chai {

/// Workload::benchmark. Unless the request has a size or a file, `size` grows until oneTBB takes a tenth of a second.
nlohmann::ordered_json benchmark(Runtime& runtime, const Description& about, const RunRequest& request, Size size,
                                 std::size_t rounds);

}  // namespace yoke::chai
