#include "yoke/codelets/ptx/layout.hpp"

#include <bit>

namespace yoke::ptx {

bool Layout::valid() const {
  const auto within = [](std::size_t value, std::size_t most) { return value >= 1 && value <= most; };
  return std::has_single_bit(team) && team <= 32 && within(limbs, 64) &&
         (algorithm != Algorithm::carry_chain || limbs % 2 == 0) && within(unroll, limbs) && limbs % unroll == 0 &&
         within(block, 1024) && block % 32 == 0 && within(resident, 32) && shared_bytes() <= std::size_t{48} * 1024 &&
         words() != 0;
}

}  // namespace yoke::ptx
