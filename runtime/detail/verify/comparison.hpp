// Compares a device's results with the CPU function's.
#pragma once

#include <optional>
#include <span>

#include "yoke/runtime/element_type.hpp"

namespace yoke::detail {

/// Returns the offset of the first element that differs between two arrays of one length, if any does. Bits must match,
/// except that padding is ignored and NaNs match each other. A struct's members are not known, so there only the NaNs
/// that invalid operations give match each other.
std::optional<std::size_t> first_difference(const ElementType& type, std::span<const std::byte> a,
                                            std::span<const std::byte> b);

}  // namespace yoke::detail
