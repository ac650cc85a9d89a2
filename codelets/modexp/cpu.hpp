#pragma once

#include <span>

#include "yoke/codelets/modexp/shape.hpp"
#include "yoke/codelets/montgomery/path.hpp"

namespace yoke::modexp {

using montgomery::Word;

/// results = bases ^ exponents mod moduli, row by row, with one row in each SIMD lane.
void power_on_cpu(const montgomery::Path& path, const Shape& shape, std::span<const Word> bases,
                  std::span<const Word> exponents, std::span<const Word> moduli, std::span<Word> results);

}  // namespace yoke::modexp
