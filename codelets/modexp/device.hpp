#pragma once

#include <cstdint>

#include "yoke/codelets/modexp/shape.hpp"
#include "yoke/runtime/device.hpp"

namespace yoke::modexp {

/// How the kernel lays a number over threads. limb_bits * limbs * team is a multiple of 64, and covers the modulus.
struct Layout {
  std::size_t limb_bits = 32;  ///< 64 needs a team of 1, and a compiler with 128-bit integers
  std::size_t limbs = 8;       ///< in each thread
  std::size_t team = 1;        ///< threads that share a number: a power of two up to 32
  std::size_t group = 128;     ///< threads in a group: a multiple of the team, and on CUDA of 32
};

Layout default_layout(const Worker& device, std::size_t words);

Kernel make_kernel(const Layout& layout);

/// The rows that keep every compute unit busy.
std::size_t rows_to_fill(const Worker& device, const Layout& layout);

void power_on_device(Device& device, const Layout& layout, const Shape& shape, DeviceSpan<const std::uint64_t> bases,
                     DeviceSpan<const std::uint64_t> exponents, DeviceSpan<const std::uint64_t> moduli,
                     DeviceSpan<std::uint64_t> results);

}  // namespace yoke::modexp
