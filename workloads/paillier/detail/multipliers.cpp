#include "yoke/workloads/paillier/detail/multipliers.hpp"

#include <mutex>

#include "yoke/workloads/common/each_piece.hpp"

namespace yoke::paillier {
namespace {

std::size_t longest_magnitude(Runtime& runtime, const Plain& plain) {
  constexpr std::size_t kMagnitudesInPiece = 8192;
  std::mutex mutex;
  std::size_t longest = 1;
  for_each_piece(runtime, plain.size(), kMagnitudesInPiece, [&](Range piece) {
    std::size_t bits = 1;
    for (std::size_t i = piece.begin; i < piece.end; ++i) bits = std::max(bits, plain.magnitude(i).bits());
    const std::scoped_lock lock(mutex);
    longest = std::max(longest, bits);
  });
  return longest;
}

// Halves the range of units until each part fits RunOptions::working_bytes, or is a single unit.
modular::IndexedRows compute_within_memory(const CombinationInputs& inputs, const Combiner& combiner,
                                           std::size_t blocks, Range units) {
  std::size_t bytes = 0;
  for (std::size_t unit = units.begin; unit < units.end; ++unit)
    bytes += combiner.bytes_for(inputs.combination.terms[unit / blocks].size());
  if (bytes <= inputs.runner.options().working_bytes || units.size() == 1) return combiner.compute(units);
  const std::size_t middle = units.begin + units.size() / 2;
  modular::IndexedRows both{
      inputs.arithmetic.take(inputs.runner, compute_within_memory(inputs, combiner, blocks, {units.begin, middle})),
      inputs.arithmetic.take(inputs.runner, compute_within_memory(inputs, combiner, blocks, {middle, units.end})),
      {}};
  for (std::uint32_t i = 0; i < both.first.count(); ++i) both.places.push_back(i);
  for (std::uint32_t i = 0; i < both.second.count(); ++i) both.places.push_back(modular::kSecondInput + i);
  return both;
}

}  // namespace

SignedRows with_inverses(const modular::BatchArithmetic& arithmetic, modular::Runner& runner,
                         const modular::Rows& rows) {
  try {
    return {rows, arithmetic.invert(runner, rows)};
  } catch (const modular::NoInverse&) {
    throw std::invalid_argument("a ciphertext shares a factor with n, so no encryption made it");
  }
}

modular::Rows combine_rows(const modular::BatchArithmetic& arithmetic, modular::Runner& runner,
                           const modular::Rows& rows, const Plain& multipliers, const Combination& combination,
                           bool variable_time) {
  const std::size_t sets = combination.terms.size();
  modular::Indices places(sets * combination.outputs, modular::kNoRow);
  if (places.empty() || combination.terms.indices.empty()) return arithmetic.take(runner, rows, rows, places);

  const SignedRows bases = with_inverses(arithmetic, runner, rows);
  const std::size_t bits =
      variable_time ? longest_magnitude(runner.runtime(), multipliers) : bits_in(multipliers.encoding().limit);
  const CombinationInputs inputs{arithmetic, runner, bases, multipliers, combination, bits};
  std::unique_ptr<Combiner> combiner = make_table_combiner(inputs);
  if (variable_time) {
    std::unique_ptr<Combiner> buckets = make_bucket_combiner(inputs);
    if (buckets->cost() < combiner->cost()) combiner = std::move(buckets);
  }

  const std::size_t padded = round_up(combination.outputs, combiner->outputs_in_unit());
  const std::size_t blocks = padded / combiner->outputs_in_unit();
  const modular::IndexedRows results = compute_within_memory(inputs, *combiner, blocks, {0, sets * blocks});
  for (std::size_t set = 0; set < sets; ++set) {
    for (std::size_t output = 0; output < combination.outputs; ++output) {
      places[combination.by_output ? output * sets + set : set * combination.outputs + output] =
          results.places[set * padded + output];
    }
  }
  return arithmetic.take(runner, results.first, results.second, places);
}

}  // namespace yoke::paillier
