#include "yoke/tests/support/stand_ins.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "yoke/codelets/montgomery/columns.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/codelets/montgomery/double_lanes.hpp"
#include "yoke/codelets/montgomery/ifma_lanes.hpp"

namespace yoke::test {
namespace {

using namespace montgomery;

// Not inlined: the paths unroll so far that inlining every lane would take minutes to compile under a sanitizer.
#define STAND_IN [[gnu::noinline]] static

template <std::size_t Lanes>
struct PlainVector {
  using Vec = std::array<Word, Lanes>;
  static constexpr std::size_t kLanes = Lanes;

  template <class Operation>
  static Vec each(Operation operation) {
    Vec result;
    for (std::size_t i = 0; i < Lanes; ++i) result[i] = std::bit_cast<Word>(operation(i));
    return result;
  }
  STAND_IN Vec load(const Word* from) {
    if (reinterpret_cast<std::uintptr_t>(from) % sizeof(Vec) != 0) std::abort();  // as the real load would fault
    return each([&](std::size_t i) { return from[i]; });
  }
  STAND_IN void store(Word* to, Vec v) { std::memcpy(to, v.data(), sizeof v); }
  STAND_IN Vec mask_equal(const Word* values, Word wanted) {
    return each([&](std::size_t i) { return values[i] == wanted ? ~Word{0} : 0; });
  }
  STAND_IN Vec merge(Vec into, Vec v, Vec mask) {
    return each([&](std::size_t i) { return into[i] | (v[i] & mask[i]); });
  }
};

struct PlainAvx2 : PlainVector<4> {
  static double real(Word bits) { return std::bit_cast<double>(bits); }
  STAND_IN Vec splat(double value) {
    return each([&](std::size_t /*i*/) { return value; });
  }
  STAND_IN Vec add(Vec a, Vec b) {
    return each([&](std::size_t i) { return real(a[i]) + real(b[i]); });
  }
  STAND_IN Vec sub(Vec a, Vec b) {
    return each([&](std::size_t i) { return real(a[i]) - real(b[i]); });
  }
  STAND_IN Vec fma(Vec a, Vec b, Vec c) {
    return each([&](std::size_t i) { return std::fma(real(a[i]), real(b[i]), real(c[i])); });
  }
};

// VPMADD52LUQ and VPMADD52HUQ multiply the low 52 bits of each operand, and add a half of the 104-bit product.
struct PlainIfma : PlainVector<8> {
  static constexpr Word kMask = (Word{1} << 52) - 1;
  static __uint128_t product(Word a, Word b) { return __uint128_t{a & kMask} * (b & kMask); }
  STAND_IN Vec add(Vec a, Vec b) {
    return each([&](std::size_t i) { return a[i] + b[i]; });
  }
  STAND_IN Vec sub(Vec a, Vec b) {
    return each([&](std::size_t i) { return a[i] - b[i]; });
  }
  STAND_IN Vec broadcast(Word limb) {
    return each([&](std::size_t /*i*/) { return limb; });
  }
  STAND_IN Vec add_low52(Vec sum, Vec a, Vec b) {
    return each([&](std::size_t i) { return sum[i] + (static_cast<Word>(product(a[i], b[i])) & kMask); });
  }
  STAND_IN Vec add_high52(Vec sum, Vec a, Vec b) {
    return each([&](std::size_t i) { return sum[i] + static_cast<Word>(product(a[i], b[i]) >> 52); });
  }
  STAND_IN Vec low52(Vec v) {
    return each([&](std::size_t i) { return v[i] & kMask; });
  }
  STAND_IN Vec above52(Vec v) {
    return each([&](std::size_t i) { return v[i] >> 52; });
  }
};

constexpr Path kNarrowAvx2 = Columns<DoubleLanes<PlainAvx2, 4>>::path("avx2 stand-in, four lanes");
constexpr Path kAvx2 = Columns<DoubleLanes<Paired<PlainAvx2>, 2>>::path("avx2 stand-in", &kNarrowAvx2);
constexpr Path kIfma = Columns<IfmaLanes<PlainIfma>>::path("avx512-ifma stand-in");

}  // namespace

std::vector<const Path*> all_paths() {
  std::vector<const Path*> paths = runnable_paths();
  paths.insert(paths.end(), {&kAvx2, &kIfma});
  return paths;
}

}  // namespace yoke::test
