// The plain values of a run of tiles: by tile, then ciphertext, then lane. Lanes past the last slice hold 0.
#pragma once

#include "yoke/workloads/ckks/evaluator.hpp"
#include "yoke/workloads/fhe/plan.hpp"

namespace yoke::fhe {

using Lanes = formats::SecretVector<double>;

/// An array's elements, and what errors call it.
struct NamedSource {
  Source read;
  std::string name;
};

/// Outside the grid a cell is wrapped, reflected or 0. Round 0 refuses a value outside the plan's range.
Lanes input_lanes(Runtime& runtime, const Plan& plan, std::size_t round, const NamedSource& grid, Range tiles);

/// By position and then group: coefficients times masks. For mfp, each cell's weights for the whole round.
Lanes field_lanes(Runtime& runtime, const Plan& plan, std::size_t round, const NamedSource& coefficients, Range tiles);

/// The values must outlive the result.
ckks::Messages messages_of(const Plan& plan, const ckks::Parameters& parameters, std::span<const double> lanes);

}  // namespace yoke::fhe
