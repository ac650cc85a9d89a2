#include "yoke/workloads/modexp/problems.hpp"

#include <random>

namespace yoke::modexp {

mpz_class reference(const Problems& problems, std::size_t row) {
  mpz_class result;
  if (problems.modulus(row) == 1) return result;
  mpz_powm(result.get_mpz_t(), problems.bases[row].get_mpz_t(), problems.exponent(row).get_mpz_t(),
           problems.modulus(row).get_mpz_t());
  return result;
}

Problems random_problems(std::size_t rows, std::size_t bits, std::uint64_t seed) {
  std::mt19937_64 generator(seed);  // the standard fixes its output, so a seed means the same everywhere
  std::vector<std::uint64_t> words((bits + 63) / 64);
  const auto full_length = [&] {
    for (std::uint64_t& word : words) word = generator();
    mpz_class value;
    mpz_import(value.get_mpz_t(), words.size(), -1, sizeof(std::uint64_t), 0, 0, words.data());
    mpz_tdiv_r_2exp(value.get_mpz_t(), value.get_mpz_t(), bits);
    mpz_setbit(value.get_mpz_t(), bits - 1);
    return value;
  };

  Problems problems;
  for (std::size_t row = 0; row < rows; ++row) {
    problems.moduli.emplace_back(full_length() | 1);
    problems.exponents.push_back(full_length());
    const mpz_class high = full_length() << bits;
    problems.bases.emplace_back((high + full_length()) % problems.moduli.back());
  }
  return problems;
}

Problems awkward_problems(std::size_t bits) {
  Problems problems = random_problems(11, bits, bits);
  const mpz_class ones = (mpz_class(1) << bits) - 1;
  for (mpz_class& exponent : problems.exponents) exponent &= (mpz_class(1) << 100) - 1;
  problems.moduli[0] = problems.moduli[1] = problems.bases[2] = ones;
  problems.bases[0] = ones - 1;
  problems.bases[3] = problems.exponents[4] = 0;
  problems.bases[5] = -problems.bases[5] * ones;
  problems.moduli[6] = ones - 1;
  return problems;
}

Sample with_answers(Problems problems) {
  Sample sample{std::move(problems), {}};
  for (std::size_t row = 0; row < sample.problems.size(); ++row)
    sample.answers.push_back(reference(sample.problems, row));
  return sample;
}

Sample random_sample(std::size_t bits, std::uint64_t seed) {
  return with_answers(random_problems(kDistinctRows, bits, seed));
}

}  // namespace yoke::modexp
