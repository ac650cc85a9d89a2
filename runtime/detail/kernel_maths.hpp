// Takes from runtime/maths.cl what a device needs for one kernel.
#pragma once

#include <string>
#include <string_view>

namespace yoke::detail {

/// On a device, a macro puts this before the name of each function that is offered.
inline constexpr std::string_view kMathsPrefix = "yoke_maths_";

/// Returns the text that gives a source the functions and constants that it names, which is empty if it names none. It
/// needs nothing before it.
std::string maths_for(std::string_view source);

}  // namespace yoke::detail
