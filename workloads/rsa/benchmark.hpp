#pragma once

#include "yoke/workloads/workload.hpp"

namespace yoke::rsa {

/// Private and public operations with a key of this length, beside OpenSSL's on the same core.
nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t bits, std::size_t rounds);

}  // namespace yoke::rsa
