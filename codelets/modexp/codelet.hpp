#pragma once

#include <cstdint>
#include <optional>

#include "yoke/codelets/modexp/device.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/runtime/codelet.hpp"

namespace yoke::modexp {

/// Overrides the choice of implementation, for tests and tuning.
struct Variant {
  const montgomery::Path* path = nullptr;
  std::optional<Setting> setting{};  ///< for devices, in place of the tuned or default one
};

/// results = bases ^ exponents mod moduli, for odd moduli. The buffers hold rows as `shape` describes, and one row
/// where it says shared. Throws std::invalid_argument if they do not.
Launch power(const Shape& shape, const Buffer<std::uint64_t>& bases, const Buffer<std::uint64_t>& exponents,
             const Buffer<std::uint64_t>& moduli, Buffer<std::uint64_t>& results, const Variant& variant = {});

/// The rows of this size that fill a worker.
std::size_t min_chunk(const Worker& worker, std::size_t words, const Variant& variant = {});

}  // namespace yoke::modexp
