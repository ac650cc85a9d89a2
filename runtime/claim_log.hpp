// The words of Worklist::Arguments::log, for a kernel that claims without runtime/claims.cl. For each claim it takes 1
// from log[kAllowed], and ends if that was not above 0 as a signed number. It then adds log[kClaim] to the counter,
// system-wide. If the counter was below log[kItems], it stores that at log[kEntries + log[kCount]++].
#pragma once

#include <cstddef>

namespace yoke::claim_log {

inline constexpr std::size_t kItems = 0;
inline constexpr std::size_t kClaim = 1;  ///< a multiple of the round
inline constexpr std::size_t kRound = 2;
inline constexpr std::size_t kCount = 3;
inline constexpr std::size_t kAllowed = 4;  ///< the claims that this launch may still make
inline constexpr std::size_t kEntries = 5;

}  // namespace yoke::claim_log
