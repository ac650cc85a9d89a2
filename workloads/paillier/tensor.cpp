#include "yoke/workloads/paillier/tensor.hpp"

#include <fmt/format.h>

#include "yoke/workloads/paillier/residues.hpp"

namespace yoke::paillier {

Tensor reshape(const Tensor& tensor, Shape shape) {
  const std::size_t packed = tensor.description.packing.axes;
  if (count_of(shape) != count_of(tensor.shape())) {
    throw std::invalid_argument(fmt::format("shape {} cannot become {}", to_string(tensor.shape()), to_string(shape)));
  }
  if (shape.size() < packed ||
      !std::ranges::equal(std::span(shape).last(packed), std::span(tensor.shape()).last(packed))) {
    throw std::invalid_argument("a tensor's packed axes cannot be reshaped");
  }
  Tensor reshaped = tensor;
  reshaped.description.shape = std::move(shape);
  return reshaped;
}

Tensor as_raw(const Tensor& tensor) {
  return {tensor.key, {raw_shape(tensor.description), Encoding::raw(tensor.key)}, tensor.rows, tensor.is_fresh};
}

modular::Indices ciphertext_indices(const Description& description, std::span<const std::uint32_t> outer) {
  const auto run = static_cast<std::uint32_t>(description.run_ciphertexts());
  modular::Indices indices;
  indices.reserve(outer.size() * run);
  for (const std::uint32_t index : outer) {
    for (std::uint32_t i = 0; i < run; ++i) indices.push_back(index * run + i);
  }
  return indices;
}

Shape with_packed_axes(const Description& description, Shape outer) {
  const std::span<const std::size_t> packed = std::span(description.shape).last(description.packing.axes);
  outer.insert(outer.end(), packed.begin(), packed.end());
  return outer;
}

std::size_t outer_axis(const Description& description, std::ptrdiff_t axis) {
  const std::size_t found = axis_of(description.shape, axis);
  if (found + description.packing.axes >= description.shape.size())
    throw std::invalid_argument(fmt::format("axis {} is packed", axis));
  return found;
}

}  // namespace yoke::paillier
