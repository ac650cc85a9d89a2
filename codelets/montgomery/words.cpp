#include "yoke/codelets/montgomery/words.hpp"

#include <gmp.h>

#include <bit>
#include <type_traits>

// GMP documents mpn_add_n, mpn_sub_n, mpn_lshift and mpn_cnd_add_n as side-channel silent.
static_assert(std::is_same_v<mp_limb_t, yoke::montgomery::Word> && GMP_NAIL_BITS == 0);

namespace yoke::montgomery {
namespace {

mp_size_t size_of(std::span<const Word> x) { return static_cast<mp_size_t>(x.size()); }

}  // namespace

Word negated_inverse(Word m) {
  Word inverse = m;  // right to 3 bits, and each Newton step doubles that
  for (int step = 0; step < 5; ++step) inverse *= 2 - m * inverse;
  return 0 - inverse;
}

void reduce_once(std::span<Word> x, Word overflow, const Word* m) {
  const Word borrow = mpn_sub_n(x.data(), x.data(), m, size_of(x));
  mpn_cnd_add_n(borrow & (overflow ^ 1), x.data(), x.data(), m, size_of(x));
}

void double_mod(std::span<Word> x, const Word* m) { reduce_once(x, mpn_lshift(x.data(), x.data(), size_of(x), 1), m); }

void add_mod(std::span<Word> x, const Word* y, const Word* m) {
  reduce_once(x, mpn_add_n(x.data(), x.data(), y, size_of(x)), m);
}

void negate_mod_if(Word flag, std::span<Word> x, const Word* m) {
  // m + 1 + ~x is m - x, which is m itself for x = 0.
  const Word mask = ~mask_if_zero(flag);
  Wide sum = flag;
  for (Word& word : x) {
    sum += Wide{word ^ mask} + (*m++ & mask);
    word = static_cast<Word>(sum);
    sum >>= 64;
  }
  reduce_once(x, 0, m - x.size());
}

void to_limbs(const Path& path, Limbs limbs, Word* lane, std::span<const Word> number) {
  Word carry = 0;
  for (std::size_t i = 0; i < limbs.count; ++i) {
    Word limb = bits_at(number, i * limbs.bits, limbs.bits) + carry;
    if (path.signed_doubles) {
      carry = (limb + (Word{1} << (limbs.bits - 1))) >> limbs.bits;  // the upper half borrows from the next limb
      limb = std::bit_cast<Word>(static_cast<double>(static_cast<std::int64_t>(limb - (carry << limbs.bits))));
    }
    lane[i * path.lanes] = limb;
  }
}

void from_limbs(const Path& path, Limbs limbs, std::span<Word> number, const Word* lane, const Word* m) {
  // Adds the limbs into a signed window that moves up a word at a time.
  __int128_t window = 0;
  std::size_t next = 0;
  const auto next_word = [&](std::size_t index) {
    for (; next < limbs.count && next * limbs.bits < 64 * (index + 1); ++next) {
      const Word stored = lane[next * path.lanes];
      const auto limb = path.signed_doubles ? static_cast<std::int64_t>(std::bit_cast<double>(stored))
                                            : static_cast<std::int64_t>(stored);
      window += static_cast<__int128_t>(static_cast<Wide>(limb) << (next * limbs.bits % 64));
    }
    const auto word = static_cast<Word>(window);
    window >>= 64;
    return word;
  };
  for (std::size_t i = 0; i < number.size(); ++i) number[i] = next_word(i);

  const Word above = next_word(number.size());  // all ones for a negative value; 1 for one past 2^(64 * size)
  if (path.signed_doubles) {
    mpn_cnd_add_n(above & 1, number.data(), number.data(), m, size_of(number));
  } else {
    reduce_once(number, above, m);
  }
}

}  // namespace yoke::montgomery
