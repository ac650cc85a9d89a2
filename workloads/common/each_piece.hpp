// Shares a loop on the host among the job's cores, and keeps the order of its errors.
#pragma once

#include "yoke/runtime/runtime.hpp"

namespace yoke {

/// Cuts `count` items into ranges of `piece`, which is 1 or more, and calls `body` for each, on several threads. A lone
/// piece, even an empty one, runs on the caller's thread. If some pieces throw, this throws what the earliest did.
void for_each_piece(Runtime& runtime, std::size_t count, std::size_t piece, const std::function<void(Range)>& body);

}  // namespace yoke
