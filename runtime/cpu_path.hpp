// The instruction set that every codelet's CPU code uses, chosen once for the process.
#pragma once

#include <cstdint>
#include <string_view>

namespace yoke {

/// Each includes those before it. A codelet takes the widest code that it has up to the chosen path.
enum class CpuPath : std::uint8_t {
  portable,
  avx2,         ///< with FMA
  avx512,       ///< F and DQ
  avx512_ifma,  ///< with the 52-bit multiplier, which only big numbers use
};

/// As YOKE_CPU_PATH spells it.
std::string_view to_string(CpuPath path);

/// The widest that this CPU can run.
CpuPath widest_cpu_path();

/// The widest, or the one that YOKE_CPU_PATH names. Throws std::invalid_argument if this CPU cannot run that.
CpuPath cpu_path();

}  // namespace yoke
