// Checks that a launch's arguments agree with each other, and that they fit a device.
#pragma once

#include "yoke/runtime/launch.hpp"

namespace yoke::detail {

/// Returns the launch's number of items. Throws std::invalid_argument, naming the buffer, if its arguments make no
/// sense together.
std::size_t count_items(const Launch& launch);

/// Returns the most items that a chunk on this device may have, in explicit memory. Throws std::runtime_error if not
/// even one fits.
std::size_t most_items_on(const Worker& device, const Launch& launch);

}  // namespace yoke::detail
