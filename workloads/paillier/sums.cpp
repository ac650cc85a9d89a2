// The Evaluator's sums. A sum of plaintexts is a product of ciphertexts.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/modular/batch_arithmetic.hpp"
#include "yoke/workloads/paillier/detail/indexing.hpp"
#include "yoke/workloads/paillier/evaluator.hpp"

namespace yoke::paillier {
namespace {

using modular::kNoRow;
using modular::kSecondInput;

/// Brent and Kung's scan: pair neighbours, scan the pairs, and fill in between. Three products a row.
modular::Rows running_products(const modular::BatchArithmetic& arithmetic, modular::Runner& runner,
                               const modular::Rows& rows, const AroundAxis& whole) {
  if (whole.length <= 1 || rows.count() == 0) return rows;
  AroundAxis halved = whole;
  halved.length /= 2;
  const auto for_each = [&](const AroundAxis& shape, const auto& pair_at) {
    modular::Indices pairs;
    for (std::size_t outer = 0; outer < shape.before; ++outer) {
      for (std::size_t i = 0; i < shape.length; ++i) {
        for (std::size_t inner = 0; inner < shape.after; ++inner) {
          const auto [first, second] = pair_at(outer, i, inner);
          pairs.insert(pairs.end(), {first, second});
        }
      }
    }
    return pairs;
  };
  const modular::Indices neighbours = for_each(halved, [&](std::size_t outer, std::size_t i, std::size_t inner) {
    return std::pair(whole.index(outer, 2 * i, inner), whole.index(outer, 2 * i + 1, inner));
  });
  const modular::Rows of_pairs =
      running_products(arithmetic, runner, arithmetic.multiply_pairs(runner, rows, rows, neighbours), halved);
  return arithmetic.multiply_pairs(
      runner, rows, of_pairs, for_each(whole, [&](std::size_t outer, std::size_t i, std::size_t inner) {
        return std::pair(i == 0 ? kNoRow : kSecondInput + halved.index(outer, (i - 1) / 2, inner),
                         i % 2 == 0 ? whole.index(outer, i, inner) : kNoRow);
      }));
}

/// Returns the ciphertexts that each bin of each feature sums, by a counting sort. No bin is past `bin_count`.
modular::IndexSets terms_by_bin(Runtime& runtime, const AroundAxis& around, std::span<const std::int64_t> bins,
                                std::size_t features, std::size_t bin_count) {
  constexpr std::size_t kTermsInPiece = std::size_t{1} << 16;
  const std::size_t sets_of_feature = bin_count * around.after;
  const std::size_t piece = divide_up(kTermsInPiece, std::max<std::size_t>(1, around.length * around.after));
  const auto each_term = [&](Range part, const auto& visit) {
    for (std::size_t row = 0; row < around.length; ++row) {
      for (std::size_t feature = part.begin; feature < part.end; ++feature) {
        const std::int64_t bin = bins[row * features + feature];
        if (bin < 0) continue;
        const std::size_t first = (feature - part.begin) * sets_of_feature + bin * around.after;
        for (std::size_t inner = 0; inner < around.after; ++inner) visit(first + inner, around.index(0, row, inner));
      }
    }
  };
  // Each piece of the features counts in memory of its own, since neighbours' counters would share cache lines.
  modular::IndexSets sets;
  sets.starts.resize(features * sets_of_feature + 1);
  for_each_piece(runtime, features, piece, [&](Range part) {
    std::vector<std::size_t> sizes(part.size() * sets_of_feature);
    each_term(part, [&](std::size_t set, std::uint32_t /*row*/) { ++sizes[set]; });
    std::ranges::copy(sizes, sets.starts.data() + part.begin * sets_of_feature + 1);
  });
  std::partial_sum(sets.starts.begin(), sets.starts.end(), sets.starts.begin());
  sets.indices.resize(sets.starts.back());
  for_each_piece(runtime, features, piece, [&](Range part) {
    std::vector<std::size_t> next(sets.starts.data() + part.begin * sets_of_feature,
                                  sets.starts.data() + part.end * sets_of_feature);
    each_term(part, [&](std::size_t set, std::uint32_t row) { sets.indices[next[set]++] = row; });
  });
  return sets;
}

}  // namespace

TensorDescription Evaluator::sum_of(const Tensor& tensor, Shape shape, std::size_t terms) const {
  return result_of("the sum", tensor, std::move(shape), tensor.encoding().limit * terms, tensor.encoding().exponent);
}

Tensor Evaluator::sum_sets(TensorDescription sums, const Tensor& tensor, const modular::IndexSets& sets) const {
  const modular::Rows rows = aligned(tensor).rows;
  return {key(), std::move(sums), arithmetic().take(*runner_, arithmetic().products(*runner_, rows, rows, sets))};
}

Tensor Evaluator::sum(const Tensor& tensor, std::optional<std::ptrdiff_t> axis) const {
  const TensorDescription& from = tensor.description;
  if (!axis && from.packing.axes != 0 && from.outer_shape().empty())
    throw std::invalid_argument("a tensor cannot be summed along packed axes");
  if (!axis) return sum(reshape(tensor, with_packed_axes(from, {count_of(from.outer_shape())})), 0);

  const std::size_t along = outer_axis(from, *axis);
  const AroundAxis around(raw_shape(from), along);
  Shape shape = from.shape;
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(along));
  TensorDescription sums = sum_of(tensor, std::move(shape), around.length);
  modular::IndexSets sets;
  for (std::size_t outer = 0; outer < around.before; ++outer) {
    for (std::size_t inner = 0; inner < around.after; ++inner, sets.end_set()) {
      for (std::size_t i = 0; i < around.length; ++i) sets.indices.push_back(around.index(outer, i, inner));
    }
  }
  return sum_sets(std::move(sums), tensor, sets);
}

Tensor Evaluator::cumsum(const Tensor& tensor, std::ptrdiff_t axis) const {
  const AroundAxis around(raw_shape(tensor.description), outer_axis(tensor.description, axis));
  TensorDescription sums = sum_of(tensor, tensor.shape(), around.length);
  return {key(), std::move(sums), running_products(arithmetic(), *runner_, aligned(tensor).rows, around)};
}

Tensor Evaluator::sum_by_bin(const Tensor& tensor, std::span<const std::int64_t> bins, const Shape& bins_shape,
                             std::size_t bin_count) const {
  const AroundAxis around(raw_shape(tensor.description), outer_axis(tensor.description, 0));
  if (bins_shape.empty() || bins_shape.size() > 2 || bins_shape[0] != around.length ||
      bins.size() != count_of(bins_shape)) {
    throw std::invalid_argument(fmt::format("bins for shape {0} have shape ({1},) or ({1}, features), not {2}",
                                            to_string(tensor.shape()), around.length, to_string(bins_shape)));
  }
  const std::size_t features = bins_shape.size() == 2 ? bins_shape[1] : 1;
  Shape shape = tensor.shape();
  shape[0] = bin_count;
  if (bins_shape.size() == 2) shape.insert(shape.begin(), features);
  TensorDescription sums = sum_of(tensor, std::move(shape), around.length);

  for (std::size_t i = 0; i < bins.size(); ++i) {
    if (std::cmp_less(bins[i], bin_count)) continue;
    throw std::invalid_argument(fmt::format("row {} has a bin number that is not below {}", i / features, bin_count));
  }
  return sum_sets(std::move(sums), tensor, terms_by_bin(runner_->runtime(), around, bins, features, bin_count));
}

}  // namespace yoke::paillier
