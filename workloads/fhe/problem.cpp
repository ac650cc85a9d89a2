#include "yoke/workloads/fhe/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "yoke/formats/io/secret.hpp"

namespace yoke::fhe {
namespace {

using stencil::Boundary;
using stencil::Coefficients;
using stencil::Tap;
using stencil::Triple;

constexpr double kLeastNumber = 1e-150;
constexpr double kMostNumber = 1e30;
// For values of this size or more, the usual tolerance is at most about 1e-4 of a value.
constexpr double kLeastOrdinary = 0x1p-7;

void require_number(double value, std::string_view what) {
  if (value >= kLeastNumber && value <= kMostNumber) return;
  throw std::invalid_argument(fmt::format("{} must be from {} to {}", what, kLeastNumber, kMostNumber));
}

bool is_symmetric_with_reach_one(const std::vector<Tap>& taps) {
  for (const Tap& tap : taps) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      Triple mirrored = tap.offset;
      mirrored[axis] = -mirrored[axis];
      const auto twin = std::ranges::find(taps, mirrored, &Tap::offset);
      if (std::abs(tap.offset[axis]) > 1 || twin == taps.end() || twin->weight != tap.weight) return false;
    }
  }
  return true;
}

// These conditions keep every cell from 0 to 1, without which no bound on the error would hold.
void check_reaction(const Equation& equation, double total) {
  require_number(equation.reaction, "the reaction's rate");
  if (equation.coefficients != Coefficients::none) throw std::invalid_argument("a reaction takes no coefficients");
  if (equation.range > 1) throw std::invalid_argument("with a reaction, cells must lie from 0 to 1");
  if (total > 1 + 1e-12 || std::ranges::min(equation.weights.values) < 0 ||
      equation.reaction > equation.taps[0].weight) {
    throw std::invalid_argument(
        "a reaction needs weights that are not negative and add up to at most 1, and a rate of at most the centre's");
  }
}

}  // namespace

Equation::Equation(const Problem& problem) : Problem(problem) {
  if (boundary != Boundary::zero && boundary != Boundary::periodic && boundary != Boundary::fixed) {
    throw std::invalid_argument(fmt::format("an encrypted stencil's boundary must be zero, periodic or fixed, not {}",
                                            stencil::to_string(boundary)));
  }
  const stencil::Operator step(shape, weights, boundary);
  size = step.size;
  radius = step.radius;
  if (std::ranges::count(shape, 0) != 0) throw std::invalid_argument("the grid has no cells");
  if (steps == 0 || steps > kMostSteps)
    throw std::invalid_argument(fmt::format("there must be 1 to {} steps, not {}", kMostSteps, steps));
  require_number(range, "the range");
  require_number(coefficient_range, "the coefficients' range");
  if (coefficients == Coefficients::none && (encrypts_coefficients || coefficient_range != 1))
    throw std::invalid_argument("there are no coefficients to encrypt, or to have a range");

  const std::size_t centre = weights.values.size() / 2;
  taps = {{{}, weights.values[centre], centre}};
  std::ranges::copy_if(step.taps, std::back_inserter(taps), [&](const Tap& tap) { return tap.index != centre; });
  for (const Tap& tap : taps) weight_sum_ += std::abs(tap.weight);
  if (reaction != 0) check_reaction(*this, weight_sum_);
  taps[0].weight += reaction;
  growth = growth_with(coefficient_range);

  const double reference = result_size() >= kLeastOrdinary ? 1 : result_size();
  tolerance = problem.tolerance.value_or(std::max(kUsualTolerance * reference, kLeastNumber));
  require_number(tolerance, "the tolerance");

  // A single step reads the zeros that the client puts outside the grid, and needs neither reflection nor masks.
  const bool must_stay_zero = boundary == Boundary::zero && steps > 1;
  const bool is_uniform = coefficients == Coefficients::none;
  reflects = must_stay_zero && is_uniform && reaction == 0 && is_symmetric_with_reach_one(taps);
  has_fields = !is_uniform || boundary == Boundary::fixed || (must_stay_zero && !reflects);
}

double Equation::growth_with(double factor_range) const {
  return std::max((weight_sum_ + reaction) * factor_range, boundary == Boundary::fixed ? 1.0 : 0.0);
}

// Weights of zero give exactly zero, so they ask for no more precision.
double Equation::result_size(double cell_range, double factor_range) const {
  return weight_sum_ == 0 ? cell_range : cell_range * std::pow(std::min(growth_with(factor_range), 1.0), steps);
}

stencil::Shape Equation::coefficient_shape() const {
  stencil::Shape sides = coefficients == Coefficients::per_weight ? weights.shape : stencil::Shape{};
  sides.insert(sides.end(), shape.begin(), shape.end());
  return sides;
}

bool Equation::keeps_its_value(const Triple& at) const {
  for (std::size_t axis = 0; axis < 3 && boundary == Boundary::fixed; ++axis) {
    if (at[axis] < radius[axis] || at[axis] >= size[axis] - radius[axis]) return true;
  }
  return false;
}

// The bits of magnitudes are in the order of their values, with NaN last.
double magnitude_of(const Source& values, std::size_t count) {
  formats::SecretVector<double> part;
  std::int64_t largest = 0;
  for (std::size_t first = 0; first < count; first += part.size()) {
    part.resize(std::min<std::size_t>(count - first, 1 << 16));
    values(first, part);
    for (const double value : part) {
      const std::int64_t shortfall = largest - std::bit_cast<std::int64_t>(std::abs(value));
      largest -= shortfall & shortfall >> 63;
    }
  }
  return std::bit_cast<double>(largest);
}

double largest_magnitude(const Source& values, std::size_t count) {
  const auto checked = [&](std::size_t first, std::span<double> part) {
    values(first, part);
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (!std::isfinite(part[i])) throw std::invalid_argument(fmt::format("element {} is not finite", first + i));
    }
  };
  return magnitude_of(checked, count);
}

double rounded_up(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::isfinite(value) ? std::ldexp(std::ceil(std::ldexp(fraction, bits)), exponent - bits) : value;
}

double grid_range_for(double largest) {
  return rounded_up(largest == 0 || largest >= kLeastOrdinary ? std::max(largest, 1.0) : largest, 1);
}

double coefficient_range_for(double largest) { return largest == 0 ? 1 : rounded_up(largest, 4); }

}  // namespace yoke::fhe
