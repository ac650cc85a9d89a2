#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::paillier {

/// Each main operation's rate on one core and on all workers, beside GMP on one core.
nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t bits, std::size_t rounds);

}  // namespace yoke::paillier
