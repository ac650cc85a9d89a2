// A StreamingJob's sums. Each views its input as four axes: those before the summed one, that one, the outer axes after
// it, and the packed ones.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/paillier/detail/indexing.hpp"
#include "yoke/workloads/paillier/detail/stream/streaming_job.hpp"

namespace yoke::paillier {
namespace {

using modular::Word;

Shape as_four_axes(const TensorDescription& description, std::size_t axis) {
  const AroundAxis around(description.outer_shape(), axis);
  return {around.before, around.length, around.after, description.run_length()};
}

// Bin numbers are read with a word of fraction, so that one which has any is refused and not rounded. The next word of
// the mantissa is then the number itself, as a machine integer.
Encoding bin_encoding(Kind /*kind*/) {
  return Encoding::declare(Kind::real, Role::multiplier, {.exponent = -16, .bound = mpq_class(std::uint64_t{1} << 32)});
}

std::vector<std::int64_t> bin_numbers(Runtime& runtime, const Plain& bins, std::size_t first_row, std::size_t bin_count,
                                      const std::string& name) {
  constexpr std::size_t kBinsInPiece = std::size_t{1} << 17;
  std::vector<std::int64_t> numbers(bins.size());
  for_each_piece(runtime, numbers.size(), kBinsInPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      const std::span<const Word> words = bins.words(i);
      numbers[i] = static_cast<std::int64_t>(words[1]);
      if (words[0] == 0 && std::cmp_less(numbers[i], bin_count)) continue;
      throw std::invalid_argument(
          fmt::format("{}: row {}, counting from 0, has a bin that is not a whole number below {}", name,
                      first_row + i / bins.shape()[1], bin_count));
    }
  });
  return numbers;
}

}  // namespace

Encoding StreamingJob::encoding_of_sums(const TensorDescription& description, std::size_t terms) const {
  // Summing an empty tensor with that many terms gives the encoding, and costs nothing.
  TensorDescription none{{0, terms, 1}, description.encoding, description.packing};
  none.packing.axes = std::min<std::size_t>(none.packing.axes, 1);
  return evaluator_.sum(evaluator_.import_rows(std::move(none), {}), 1).encoding();
}

Report StreamingJob::sum(const FileOperand& in, std::optional<std::ptrdiff_t> axis) {
  depends_on("command", "paillier sum");
  depends_on("--axis", axis ? std::to_string(*axis) : "");
  const std::unique_ptr<EncryptedInput> input = open_sole_operand(in);
  TensorDescription from = input->description();
  if (!axis && from.packing.axes != 0 && from.outer_shape().empty()) {
    throw std::invalid_argument("a tensor cannot be summed along packed axes");
  }
  if (!axis) from.shape = with_packed_axes(from, {count_of(from.outer_shape())});
  const std::size_t summed = outer_axis(from, axis.value_or(0));
  const Shape view = as_four_axes(from, summed);
  encoding_of_sums(from, view[1]);
  Shape shape = from.shape;
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(summed));
  resume();
  EncryptedOutput output = open_output(shape, from.packing);

  // A tile is wide enough that what is read lies in long contiguous ranges, and leaves room for several terms of each
  // sum.
  const std::size_t slots = from.packing.slots;
  const std::size_t tile = std::max(sizes_.small / std::max<std::size_t>(view[1], 1),
                                    std::min(view[2] * from.run_ciphertexts(), sizes_.small / 8));
  const auto most_terms = [&](const Subarray& sums) {
    return sizes_.small / std::max<std::size_t>(1, sums.extent[0] * sums.extent[2] * divide_up(sums.extent[3], slots));
  };
  const auto part = [&](Subarray subarray, Range along, OperandRows& operands) {
    subarray.first[1] = along.begin;
    subarray.extent[1] = along.size();
    return evaluator_.sum(input->read(view, subarray, operands[0]), 1);
  };
  write_ciphertexts(
      {.view = {view[0], 1, view[2], view[3]}, .most = tile, .unit = slots, .terms = view[1], .most_terms = most_terms},
      output, part);
  return finish(count_of(view));
}

Report StreamingJob::cumsum(const FileOperand& in, std::ptrdiff_t axis) {
  depends_on("command", "paillier cumsum");
  depends_on("--axis", std::to_string(axis));
  const std::unique_ptr<EncryptedInput> input = open_sole_operand(in);
  const TensorDescription& from = input->description();
  const Shape view = as_four_axes(from, outer_axis(from, axis));
  const Encoding encoding = encoding_of_sums(from, view[1]);
  resume();
  EncryptedOutput output = open_output(from.shape, from.packing);

  // Where a block stops short of the axis's end, its last sums wait here for the block that continues them.
  formats::SpooledFile carried(input->name());
  carried.append(std::exchange(resumed_.held, {}));
  const std::size_t row_words = 2 * evaluator_.key().words();
  const auto running_sums = [&](const Subarray& subarray, Range /*terms*/, OperandRows& operands) {
    Tensor sums = evaluator_.cumsum(input->read(view, subarray, operands[0]), 1);
    const std::size_t offset = (subarray.first[2] * from.run_ciphertexts() + subarray.first[3] / from.packing.slots) *
                               row_words * sizeof(Word);
    if (subarray.first[1] != 0) {
      TensorDescription before{sums.shape(), encoding_of_sums(from, subarray.first[1]), sums.description.packing};
      before.shape[1] = 1;
      std::vector<Word> rows(before.ciphertexts() * row_words);
      carried.read(offset, formats::writable_chars_of<Word>(rows));
      sums = evaluator_.add(sums, evaluator_.import_rows(std::move(before), rows));
    }
    if (subarray.first[1] + subarray.extent[1] < view[1]) {
      const std::span<const Word> rows = sums.rows.read();
      carried.write(offset, formats::chars_of(rows.last(rows.size() / subarray.extent[1])));
    }
    sums.description.encoding = encoding;
    return sums;
  };
  write_ciphertexts({.view = view, .most = sizes_.large, .unit = from.packing.slots, .in_flight = 1}, output,
                    running_sums, &carried);
  return finish(count_of(view));
}

Report StreamingJob::sum_by_bin(const FileOperand& in, const FileOperand& bins, std::size_t bin_count) {
  depends_on("command", "paillier bins");
  depends_on("--count", std::to_string(bin_count));
  const std::unique_ptr<EncryptedInput> input = open_sole_operand(in);
  const PlainInput numbers(runtime_, open_file(bins), bin_encoding, options_.table);
  if (numbers.precision().rounded != 0)
    throw std::invalid_argument(fmt::format("{}: a bin is not a whole number", numbers.name()));
  const TensorDescription& from = input->description();
  const Shape view = as_four_axes(from, outer_axis(from, 0));
  const std::size_t rows = view[1];
  if (numbers.shape().empty() || numbers.shape().size() > 2 || numbers.shape()[0] != rows) {
    throw std::invalid_argument(fmt::format("{0}: bins for shape {1} have shape ({2},) or ({2}, features), not {3}",
                                            numbers.name(), to_string(from.shape), rows, to_string(numbers.shape())));
  }
  encoding_of_sums(from, rows);
  const std::size_t features = numbers.shape().size() == 2 ? numbers.shape()[1] : 1;
  Shape shape = from.shape;
  shape[0] = bin_count;
  if (numbers.shape().size() == 2) shape.insert(shape.begin(), features);
  resume();
  EncryptedOutput output = open_output(shape, from.packing);

  // Every block pays a few products for each bin, so it needs many rows for each, and holds a whole result.
  constexpr std::size_t kLeastRowsPerBin = 256;
  const std::size_t row_ciphertexts = view[2] * from.run_ciphertexts();
  const std::size_t per_row = std::max<std::size_t>(1, row_ciphertexts * divide_up(features, 8));
  const std::size_t most_rows =
      std::clamp(kLeastRowsPerBin * std::min(bin_count, rows), sizes_.small / per_row, sizes_.large / per_row);
  const bool has_large_result = bin_count > sizes_.large / std::max<std::size_t>(1, features * row_ciphertexts);
  const auto part = [&](const Subarray& /*tile*/, Range along, OperandRows& operands) {
    const std::size_t first = along.begin;
    const std::size_t count = along.size();
    const Plain which = numbers.read({rows, features}, {{first, 0}, {count, features}});
    const Tensor block = input->read({rows, view[2], view[3]}, {{first, 0, 0}, {count, view[2], view[3]}}, operands[0]);
    return evaluator_.sum_by_bin(block, bin_numbers(runtime_, which, first, bin_count, numbers.name()), which.shape(),
                                 bin_count);
  };
  // The result is not cut, so the plan sees it as one element.
  BlockPlan plan{.view = {1}, .terms = rows, .most_terms = [most_rows](const Subarray& /*tile*/) { return most_rows; }};
  if (has_large_result) plan.in_flight = 1;
  write_ciphertexts(plan, output, part);
  return finish(count_of(view));
}

}  // namespace yoke::paillier
