// The inner loops of Montgomery arithmetic for one instruction set, behind a table of functions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace yoke::montgomery {

using Word = std::uint64_t;

/// How a number is cut: `count` limbs of `bits` bits. The Montgomery radix R is 2^(count * bits).
struct Limbs {
  std::size_t count;
  unsigned bits;
};

/// One modulus per lane. Limb i of lane l of any number is at [i * lanes + l].
struct Moduli {
  Limbs limbs;
  const Word* values;
  const Word* inverses;  ///< -1/m mod 2^bits, as one limb
  Word* scratch;         ///< room for three numbers
};

/// Results are congruent to the true value, and lie in (-m, m) for signed limbs and in [0, 2m) otherwise. Operands
/// are such results, or one of them is below R/4. `out` may be an operand. No branch or address depends on a limb.
struct Path {
  const char* name;
  std::size_t lanes;
  bool signed_doubles;  ///< a limb is a double in [-2^(bits-1), 2^(bits-1)], not an unsigned integer
  Limbs (*limbs_for)(std::size_t modulus_bits);
  void (*multiply)(const Moduli& moduli, Word* out, const Word* a, const Word* b);
  void (*square)(const Moduli& moduli, Word* out, const Word* a);
  /// Gives each lane the table entry that its index names, reading every entry. `entries` is even.
  void (*select)(Limbs limbs, Word* out, const Word* table, std::size_t entries, const Word* indices);
  const Path* narrower;  ///< the same arithmetic on fewer lanes, for the end of a chunk; may be null
};

inline constexpr std::size_t kMaxLanes = 8;

extern const Path kPortablePath;
#ifdef __x86_64__
extern const Path kAvx2Path;
extern const Path kIfmaPath;
#endif

}  // namespace yoke::montgomery
