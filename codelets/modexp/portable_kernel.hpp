// The kernel of modexp.cl, which any device runs.
#pragma once

#include <vector>

#include "yoke/runtime/device.hpp"

namespace yoke::modexp {

/// How the kernel lays a number over threads. limb_bits * limbs * team is a multiple of 64, and covers the modulus.
struct Layout {
  std::size_t limb_bits = 32;  ///< 64 needs a team of 1, and a compiler with 128-bit integers
  std::size_t limbs = 8;       ///< in each thread
  std::size_t team = 1;        ///< threads that share a number: a power of two up to 32
  std::size_t group = 128;     ///< threads in a group: a multiple of the team, and on CUDA of 32
  std::size_t resident = 1;    ///< groups launched for each compute unit, up to 32

  std::size_t words() const { return limb_bits * limbs * team / 64; }
  bool valid() const;
  bool operator==(const Layout&) const = default;
};

Layout default_layout(const Worker& device, std::size_t words);

/// Layouts for this size that differ in one respect, not all of them valid.
std::vector<Layout> neighbours(const Layout& layout, std::size_t words);

/// One that `claims` takes its rows from a Worklist, whose arguments come last.
Kernel make_kernel(const Layout& layout, bool claims = false);
/// The same for another kernel, whose `body` follows montgomery.cl and groups.cl.
Kernel make_kernel(const std::string& entry_point, std::string_view body, const Layout& layout, bool claims);

}  // namespace yoke::modexp
