// Reads a TextKernel's parameters, and wraps its text for the devices' generator and for the host's compiler.
#pragma once

#include "yoke/runtime/kernel_text.hpp"
#include "yoke/runtime/text_kernel.hpp"

namespace yoke::detail {

/// Returns the text with a blank for each comment.
std::string blank_comments(std::string_view text);

/// Throws std::invalid_argument, quoting the declaration, if one is malformed or its name is taken.
std::vector<TextKernel::Parameter> parse_parameters(std::string_view list);

/// Throws std::invalid_argument if the body or the generated source already has a meaning for this name.
void require_free_name(std::string_view name);

/// Returns the type's name in the dialect.
std::string_view spelling_of(NumberType type);

/// Throws std::invalid_argument for a type of under 32 bits.
FoldType fold_type_of(const TextKernel::Parameter& parameter);

/// How one parameter is folded in a launch.
struct TextFold {
  Fold fold = Fold::sum;
  std::size_t size = 0;  ///< the buffer's elements, or 0 if it is not folded

  auto operator<=>(const TextFold&) const = default;
};

/// What is generated from. There is a fold for each parameter.
struct TextVariant {
  const TextKernel::Source& source;
  std::span<const TextKernel::Parameter> parameters;
  std::span<const TextFold> folds;
};

/// Returns the item kernel. After the source's own parameters it has a yoke_u64 for each pointer that is not folded:
/// the elements of an item, or 0 if the buffer is not split.
KernelText text_for_devices(const TextVariant& variant);

/// An argument is a number's address, a folded buffer's part, or where the whole buffer would start.
using HostChunk = void(std::uint64_t first, std::uint64_t count, void* const* arguments);

/// Returns C++ that defines the HostChunk `yoke_chunk`.
std::string text_for_host(const TextVariant& variant);

}  // namespace yoke::detail
