// A StreamingJob's operations on two operands.

#include <fmt/format.h>

#include <algorithm>

#include "yoke/workloads/paillier/detail/indexing.hpp"
#include "yoke/workloads/paillier/detail/stream/streaming_job.hpp"

namespace yoke::paillier {
namespace {

// A multiplier is much shorter than a ciphertext, so a block's memory holds this many times more of them.
constexpr std::size_t kMultipliersPerCiphertext = 16;
// A partial product shares its squarings among its terms, so it should have this many.
constexpr std::size_t kLeastTerms = 32;

// Returns an operand's view: its shape with as many axes as the result has, and then with the packed ones as a single
// axis.
Shape view_for(const TensorDescription& result, Shape shape, bool is_packed) {
  shape.insert(shape.begin(), result.shape.size() - shape.size(), 1);
  if (result.packing.axes == 0) return shape;
  const std::size_t run = TensorDescription{shape, {}, result.packing}.run_length();
  if (run != result.run_length() && (is_packed || run != 1))
    throw std::invalid_argument("a packed axis cannot be broadcast");
  shape.resize(shape.size() - result.packing.axes);
  shape.push_back(run);
  return shape;
}

// Checkpoints hold these names, so they never change.
std::string_view stored_command(Elementwise operation) {
  switch (operation) {
    case Elementwise::add:
      return "paillier elementwise 0";
    case Elementwise::subtract:
      return "paillier elementwise 1";
    case Elementwise::multiply:
      return "paillier elementwise 2";
  }
  throw std::logic_error("an operation has no stored name");
}

}  // namespace

Report StreamingJob::elementwise(Elementwise operation, const FileOperand& a, const FileOperand& b) {
  depends_on("command", stored_command(operation));
  std::array<Input, 2> inputs = open_pair(a, b, operation == Elementwise::multiply ? Role::multiplier : Role::value);
  TensorDescription whole{broadcast(inputs[0].shape(), inputs[1].shape())};
  const bool is_swapped = !inputs[0].encrypted;
  const Input& first = inputs[is_swapped ? 1 : 0];
  const Input& second = inputs[is_swapped ? 0 : 1];
  whole.packing = first.encrypted->description().packing;
  if (second.encrypted && second.encrypted->description().packing != whole.packing) {
    throw std::invalid_argument("only tensors that are packed alike can be added");
  }
  const bool is_packed = whole.packing.axes != 0;
  const Shape view = view_for(whole, whole.shape, is_packed);
  const Shape first_view = view_for(whole, first.shape(), is_packed);
  const Shape second_view = view_for(whole, second.shape(), is_packed && second.encrypted);
  if (is_packed && operation == Elementwise::multiply && second_view.back() != 1) {
    throw std::invalid_argument("a multiplier must have length 1 on packed axes");
  }

  resume();
  EncryptedOutput output = open_output(whole.shape, whole.packing);
  const auto compute = [&](const Subarray& tile, Range /*terms*/, OperandRows& operands) {
    const bool subtracts = operation == Elementwise::subtract;
    const Tensor x = first.encrypted->read(first_view, broadcast_source(first_view, tile), operands[0]);
    if (second.encrypted) {
      const Tensor y = second.encrypted->read(second_view, broadcast_source(second_view, tile), operands[1]);
      return subtracts ? evaluator_.subtract(x, y) : evaluator_.add(x, y);
    }
    const Plain y = second.plain->read(second_view, broadcast_source(second_view, tile));
    if (operation == Elementwise::multiply) return evaluator_.multiply(x, y);
    if (subtracts && !is_swapped) return evaluator_.subtract(x, y);
    return evaluator_.add(subtracts ? evaluator_.negate(x) : x, y);
  };
  write_ciphertexts(plan_of_elements(view, whole.packing), output, compute);
  return finish(count_of(view));
}

Report StreamingJob::matmul(const FileOperand& a, const FileOperand& b) {
  depends_on("command", "paillier matmul");
  const std::array<Input, 2> inputs = open_pair(a, b, Role::multiplier);
  const Shape& left = inputs[0].shape();
  const Shape& right = inputs[1].shape();
  if (left.empty() || left.size() > 2 || right.empty() || right.size() > 2 || left.back() != right.front()) {
    throw std::invalid_argument(fmt::format(
        "shapes {} and {} have no matrix product: each needs one or two axes, and the inner lengths must agree",
        to_string(left), to_string(right)));
  }
  const bool left_is_encrypted = inputs[0].encrypted != nullptr;
  const EncryptedInput& encrypted = *inputs[left_is_encrypted ? 0 : 1].encrypted;
  outer_axis(encrypted.description(), left_is_encrypted ? -1 : 0);
  const Packing packing = encrypted.description().packing;

  const std::size_t inner = left.back();
  const Shape view{left.size() == 2 ? left[0] : 1, right.size() == 2 ? right[1] : 1};
  const Shape left_view{view[0], inner};
  const Shape right_view{inner, view[1]};
  Shape shape(left.begin(), left.end() - 1);
  shape.insert(shape.end(), right.begin() + 1, right.end());
  resume();
  EncryptedOutput output = open_output(shape, packing);

  // A tile of the result is a sum of partial products, each of as many terms as keep both operands within a block.
  const std::size_t all_columns = std::max<std::size_t>(1, divide_up(view[1], packing.slots));
  const auto terms_for = [&](std::size_t tile) {
    const std::size_t columns = std::min(tile, all_columns);
    const std::size_t rows = std::max<std::size_t>(1, std::min(tile / columns, view[0]));
    return std::min(sizes_.large / (left_is_encrypted ? rows : columns),
                    kMultipliersPerCiphertext * sizes_.large / (left_is_encrypted ? columns : rows));
  };
  std::size_t tile = sizes_.large;
  while (tile > 1 && terms_for(tile) < std::min(inner, kLeastTerms)) tile /= 2;
  // The Evaluator keeps partial sums for each result, whose memory grows with the terms of one call.
  const std::size_t results = std::clamp<std::size_t>(view[0] * all_columns, 1, tile);
  const std::size_t terms = std::min(terms_for(tile), std::max(kLeastTerms, 64 * sizes_.large / results));

  const auto part = [&](const Subarray& sums, Range along, OperandRows& operands) {
    const Subarray left_part{{sums.first[0], along.begin}, {sums.extent[0], along.size()}};
    const Subarray right_part{{along.begin, sums.first[1]}, {along.size(), sums.extent[1]}};
    return left_is_encrypted ? evaluator_.matmul(encrypted.read(left_view, left_part, operands[0]),
                                                 inputs[1].plain->read(right_view, right_part), options_.method)
                             : evaluator_.matmul(inputs[0].plain->read(left_view, left_part),
                                                 encrypted.read(right_view, right_part, operands[0]), options_.method);
  };
  write_ciphertexts({.view = view,
                     .most = tile,
                     .unit = packing.slots,
                     .in_flight = sizes_.large_in_flight,
                     .terms = inner,
                     .most_terms = [terms](const Subarray& /*tile*/) { return terms; },
                     .least_terms = 8 * kLeastTerms},
                    output, part);
  return finish(count_of(view));
}

}  // namespace yoke::paillier
