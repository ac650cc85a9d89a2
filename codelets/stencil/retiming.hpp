// Turns a formula into statements for a kernel through which a grid's planes stream.
#pragma once

#include "yoke/codelets/stencil/update.hpp"

namespace yoke::stencil {

/// Returns the expression for a node that reads no array, given the variables that hold its operands.
std::string node_text(const Node& node, const std::array<std::string, 3>& operands, std::int64_t cell_bytes);

/// Computes each node either as soon as its planes have arrived or all of them last, whichever keeps fewer values.
Stream stream_of(const Problem& problem);

}  // namespace yoke::stencil
