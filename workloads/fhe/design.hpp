// The choices that a plan records, and the error and the modulus that follow from them.
#pragma once

#include "yoke/workloads/ckks/batch.hpp"
#include "yoke/workloads/fhe/offsets.hpp"

namespace yoke::fhe {

enum class Method : std::uint8_t {
  packed,  ///< a tile is one polynomial's coefficients, and a round is one product
  mop,     ///< a ciphertext holds one position of many slices, and each step is weighted sums
  mfp,     ///< a ciphertext holds one neighbour of many cells, and a round is one weighted sum
};

std::string_view name_of(Method method);
Method parse_method(std::string_view text);

struct Design {
  Method method = Method::mop;
  std::size_t degree = ckks::kLeastDegree;
  std::vector<ckks::Residue> primes{};  ///< of up to 30 bits, with the special one last
  std::size_t round_steps = 1;          ///< between refreshes; the last round may have fewer
  Triple core{1, 1, 1};                 ///< the cells of a slice that have results
  Triple halo{};                        ///< of a packed tile
  bool folded = false;                  ///< see Equation::groups
  double scale = 1;
  double weight_scale = 1;
  double field_scale = 1;
};

/// Products of data need slots. Scalar weights do not, and then all N coefficients hold cells.
inline bool uses_slots(const Equation& equation) { return equation.has_fields || equation.reaction != 0; }

/// Refuses a method that cannot compute this equation at any size.
void require_applicable(const Equation& equation, Method method);

/// One round as the server computes it: `repeats` times, the sum over groups of a field times weighted taps.
struct Recipe {
  Recipe(const Equation& equation, const Design& design, std::size_t round_steps);

  std::size_t steps;
  std::size_t repeats = 1;
  std::vector<Group> groups;
  double growth = 0;         ///< of an error, in one repeat
  double lost = 0;           ///< as in Composed
  double largest_field = 1;  ///< in magnitude
};

/// That of a full round, and then that of the last if it is shorter.
std::vector<Recipe> recipes_for(const Equation& equation, const Design& design);

/// One repeat's fixed-point arithmetic.
struct Step {
  double weight_scale;
  std::size_t dropped_primes;
  ckks::Form result;
};

/// Bounds on what rounding and encryption add to a value, before the division by its scale. The chance that a value
/// passes the second is below 2^-60.
struct Noise {
  Noise(const Equation& equation, std::size_t degree);

  double encoding;
  double encryption;
  double field;
};

struct Forecast {
  Forecast(const Equation& equation, const Design& design, const std::vector<Recipe>& recipes);

  std::vector<std::vector<Step>> steps;  ///< by recipe
  std::vector<double> magnitudes;        ///< the most that a decrypted value may be, after each round
  double error = 0;
  double modulus_bits = 0;  ///< that the data primes need together
  bool encodes = true;      ///< whether everything that is encoded fits 61 bits
};

}  // namespace yoke::fhe
