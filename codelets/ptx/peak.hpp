#pragma once

#include "yoke/codelets/ptx/layout.hpp"
#include "yoke/runtime/device.hpp"

namespace yoke::ptx {

/// Measures how many products of two limbs a CUDA device could form in a second, if it ran nothing but the algorithm's
/// multiplier instructions: one IMAD.WIDE for each in carry_chain, and three FP64 operations in double_fma.
double peak_limb_products(Device& device, Algorithm algorithm);

}  // namespace yoke::ptx
