// Files whose loss cannot be made good, which no output replaces unasked.
#pragma once

#include <string>
#include <string_view>

namespace yoke::formats {

inline constexpr std::string_view kBlindingStateMagic = "YOKERSAB";
inline constexpr std::string_view kBlindingStateContent = "a blinding state";
inline constexpr std::string_view kFheKeyKind = "fhe-key";

/// "a key" for PEM, pheutil's JSON, yoke fhe's keys or a SEAL secret key, "a blinding state", or empty
/// for any other regular file.
std::string_view precious_content_of(const std::string& path);

}  // namespace yoke::formats
