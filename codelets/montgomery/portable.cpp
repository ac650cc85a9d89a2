#include "yoke/codelets/montgomery/columns.hpp"
#include "yoke/codelets/montgomery/words.hpp"

namespace yoke::montgomery {
namespace {

/// One number at a time, in unsigned limbs narrow enough that a column's sum fits 128 bits with no carry flag.
class PortableLanes {
 public:
  using Vec = Word;
  using Sum = Wide;
  using Carry = Wide;
  static constexpr std::size_t kLanes = 1;
  static constexpr std::size_t kBlock = 2;
  static constexpr bool kSignedDoubles = false;

  // A column has up to count + 1 terms below 2^(2 * bits), so 60 bits serve 254 limbs and 59 bits 1022.
  static Limbs limbs_for(std::size_t modulus_bits) {
    const unsigned bits = modulus_bits + 2 <= std::size_t{254} * 60 ? 60 : 59;
    return {(modulus_bits + 2 + bits * kBlock - 1) / (bits * kBlock) * kBlock, bits};
  }

  explicit PortableLanes(unsigned bits) : bits_(bits), mask_((Word{1} << bits) - 1) {}

  static Vec load(const Word* from) { return *from; }
  static void store(Word* to, Vec v) { *to = v; }
  static Vec broadcast(Word limb) { return limb; }
  static Vec add(Vec a, Vec b) { return a + b; }
  static Vec sub(Vec a, Vec b) { return a - b; }
  static Vec mask_equal(const Word* values, Word wanted) { return mask_if_zero(*values ^ wanted); }
  static Vec merge(Vec into, Vec v, Vec mask) { return into | (v & mask); }

  // The operations are those of DoubleLanes.
  static Sum zero() { return 0; }
  static Sum resume(Vec column) { return column; }
  static void add_product(Sum& sum, Vec a, Vec b) { sum += Wide{a} * b; }
  static void twice(Sum& sum) { sum += sum; }
  Vec column(Sum sum, Carry& carry) const { return limb(sum, carry); }

  Vec limb(Sum sum, Carry& carry) const {
    sum += carry;
    carry = sum >> (bits_ & 63);
    return static_cast<Word>(sum) & mask_;
  }

  Vec cancel(Sum sum, Carry& carry, Vec inverse, Vec m0) const {
    const Vec digit = static_cast<Word>(sum + carry) * inverse & mask_;
    limb(sum + Wide{digit} * m0, carry);
    return digit;
  }

 private:
  unsigned bits_;
  Word mask_;
};

}  // namespace

constinit const Path kPortablePath = Columns<PortableLanes>::path("portable");

}  // namespace yoke::montgomery
