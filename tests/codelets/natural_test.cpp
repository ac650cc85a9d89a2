// The host's own arithmetic for modular programs: their constants, and random numbers.
#include <array>
#include <set>

#include "yoke/codelets/modular/program.hpp"
#include "yoke/tests/support/catch.hpp"

namespace yoke::test {

TEST_CASE("natural: a program's constants agree with GMP for powers of two of any size and sign") {
  for (const mp_bitcnt_t bits : {64U, 130U, 1024U}) {
    const mpz_class m = (mpz_class(1) << bits) - 189;
    modular::Program program{modular::Modulus(modular::Natural::from_mpz(m))};
    const auto longest = static_cast<std::int64_t>(256 * program.modulus.words());  // that one division reduces
    for (const std::int64_t power :
         {0L, 1L, 63L, 64L, longest, longest + 1, 2 * longest + 3, 1'000'003L, -1L, -4097L}) {
      mpz_class expected = 2;
      mpz_powm(expected.get_mpz_t(), expected.get_mpz_t(), mpz_class(power).get_mpz_t(), m.get_mpz_t());
      CHECK(program.constant_for(program.constant({5, 0, power}).a, {}).to_mpz() == 5 * expected % m);
    }
  }
}

TEST_CASE("natural: random rows take every value from 1 to m - 1 and no other, and never repeat a draw") {
  constexpr std::size_t kRows = 1000;
  std::vector<modular::Word> rows(2 * kRows, 99);
  modular::random_below(rows, 2, 5);
  std::set<std::array<modular::Word, 2>> seen;
  for (std::size_t i = 0; i < kRows; ++i) seen.insert({rows[2 * i], rows[2 * i + 1]});
  CHECK(seen == std::set<std::array<modular::Word, 2>>{{1, 0}, {2, 0}, {3, 0}, {4, 0}});

  modular::random_below(rows, 2, modular::Natural::from_mpz(mpz_class(5) << 100));
  seen.clear();
  for (std::size_t i = 0; i < kRows; ++i) seen.insert({rows[2 * i], rows[2 * i + 1]});
  CHECK(seen.size() == kRows);
  CHECK(std::ranges::all_of(seen, [](const auto& row) { return row[1] < modular::Word{5} << 36; }));
}

}  // namespace yoke::test
