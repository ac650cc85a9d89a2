// Products of powers by Pippenger's bucket method. For each place of a digit, terms are multiplied into the bucket of
// their digit's magnitude. Running products then raise each bucket to its own number, and Horner's rule joins the
// places.

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/paillier/detail/multipliers.hpp"

namespace yoke::paillier {
namespace {

constexpr unsigned kWidestBucketWindow = 12;

class BucketCombiner : public Combiner {
 public:
  explicit BucketCombiner(const CombinationInputs& inputs) : inputs_(inputs), digits_(inputs.bits, 2) {
    for (unsigned window = 3; window <= kWidestBucketWindow; ++window) {
      if (cost_with({inputs.bits, window}) < cost_with(digits_)) digits_ = {inputs.bits, window};
    }
  }

  double cost() const override { return cost_with(digits_); }
  std::size_t outputs_in_unit() const override { return 1; }
  std::size_t bytes_for(std::size_t terms) const override {
    return digits_.count *
           (16 * terms + (digits_.half() + terms / 4) * inputs_.arithmetic.words() * sizeof(modular::Word));
  }

  modular::IndexedRows compute(Range units) const override {
    const modular::BatchArithmetic& arithmetic = inputs_.arithmetic;
    modular::Runner& runner = inputs_.runner;
    const modular::IndexedRows buckets =
        arithmetic.products(runner, inputs_.bases.rows, inputs_.bases.inverses, sort_terms(units));

    const std::size_t half = digits_.half();
    const std::size_t places = units.size() * digits_.count;
    const auto weighing = arithmetic.routine(fmt::format("weigh-{}", half),
                                             [&](modular::Program& program) { write_weighted_product(program); });
    const auto lists = runner.lists_of(buckets.places, half, half);
    const modular::Rows sums =
        runner.run(*weighing, places,
                   {buckets.first.buffer.get(), buckets.second.buffer.get(), &lists, nullptr, {.list = 1 + half}});

    modular::Indices in_order(places);
    std::iota(in_order.begin(), in_order.end(), 0);
    const modular::Rows results = arithmetic.shifted_products(runner, sums, in_order, digits_.count, digits_.window);
    in_order.resize(units.size());
    return {results, results, std::move(in_order)};
  }

 private:
  // The cost is in products. A listed row must be converted, which makes its product cost half as much again.
  double cost_with(const SignedDigits& digits) const {
    return static_cast<double>(digits.count) *
           (1.5 * inputs_.combination.mean_terms() + 3.5 * static_cast<double>(digits.half()) + digits.window);
  }

  /// Returns the terms of each bucket of each unit, by place and then from the largest digit down.
  modular::IndexSets sort_terms(Range units) const {
    constexpr std::size_t kTermsInPiece = 4096;
    const std::size_t piece = divide_up(kTermsInPiece, 1 + static_cast<std::size_t>(inputs_.combination.mean_terms()));
    std::vector<modular::IndexSets> pieces(units.size() / piece + 1);
    for_each_piece(inputs_.runner.runtime(), units.size(), piece, [&](Range part) {
      pieces[part.begin / piece] = sort_piece({units.begin + part.begin, units.begin + part.end});
    });
    modular::IndexSets buckets;
    for (const modular::IndexSets& more : pieces) {
      for (const std::size_t end : std::span(more.starts).subspan(1))
        buckets.starts.push_back(buckets.indices.size() + end);
      buckets.indices.insert(buckets.indices.end(), more.indices.begin(), more.indices.end());
    }
    return buckets;
  }

  /// Does the same on one thread.
  modular::IndexSets sort_piece(Range units) const {
    const Combination& combination = inputs_.combination;
    const std::size_t half = digits_.half();
    modular::IndexSets buckets;
    formats::SecretVector<std::uint16_t> digits;
    for (std::size_t unit = units.begin; unit < units.end; ++unit) {
      const std::size_t set = unit / combination.outputs;
      const std::span<const std::uint32_t> terms = combination.terms[set];
      digits.resize(terms.size() * digits_.count);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        const std::size_t multiplier =
            combination.multiplier(combination.terms.starts[set] + i, unit % combination.outputs);
        digits_.write(inputs_.multipliers.words(multiplier), &digits[i * digits_.count]);
      }
      const auto each_term = [&](const auto& visit) {
        for (std::size_t i = 0; i < digits.size(); ++i) {
          const std::size_t first = i % digits_.count * half;
          if (digits[i] < half) visit(first + digits[i], modular::kSecondInput + terms[i / digits_.count]);
          if (digits[i] > half) visit(first + 2 * half - digits[i], terms[i / digits_.count]);
        }
      };
      formats::SecretVector<std::size_t> next(digits_.count *
                                              half);  // each bucket's size, and then its next free place
      each_term([&](std::size_t bucket, std::uint32_t /*row*/) { ++next[bucket]; });
      for (std::size_t& place : next)
        buckets.starts.push_back(buckets.starts.back() + std::exchange(place, buckets.starts.back()));
      buckets.indices.resize(buckets.starts.back());
      each_term([&](std::size_t bucket, std::uint32_t row) { buckets.indices[next[bucket]++] = row; });
    }
    return buckets;
  }

  // Programs the product of all of one place's buckets, each to the power of its digit.
  void write_weighted_product(modular::Program& program) const {
    const std::size_t running = program.new_slots(1);
    const std::size_t total = program.new_slots(1);
    program.load(program.one());
    program.put(running);
    program.put(total);
    const std::size_t loop = program.steps.size();
    program.load(program.listed_row());
    program.multiply(modular::Program::slot(running));
    program.put(running);
    program.multiply(modular::Program::slot(total));
    program.put(total);
    program.again_from(loop);
    // The buckets were used as they are stored, and each use left the form's scale in place of an R.
    const auto uses = static_cast<std::int64_t>(digits_.half() * (digits_.half() + 1) / 2);
    program.multiply(program.constant({1, uses, (1 - uses) * program.scale_of(modular::Form::montgomery), true}));
    program.store();
  }

  CombinationInputs inputs_;
  SignedDigits digits_;
};

}  // namespace

std::unique_ptr<Combiner> make_bucket_combiner(const CombinationInputs& inputs) {
  return std::make_unique<BucketCombiner>(inputs);
}

}  // namespace yoke::paillier
