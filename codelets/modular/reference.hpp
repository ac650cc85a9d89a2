#pragma once

#include "yoke/codelets/modular/batch.hpp"
#include "yoke/codelets/modular/program.hpp"

namespace yoke::modular {

/// What a program means, in plain GMP, for any radix. It is not constant-time, and only checks the others.
void run_reference(const Program& program, Radix radix, const Strides& strides, const Arrays<HostSpan>& arrays);

}  // namespace yoke::modular
