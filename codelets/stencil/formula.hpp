// Rewrites formulas for kernels, and prints their operations in the C that CPUs and devices share.
#pragma once

#include "yoke/codelets/stencil/operator.hpp"

namespace yoke::stencil {

/// For each of a kernel's three axes, the operator's axis that lies along it, or kNoAxis.
using AxisMap = std::array<std::size_t, 3>;
inline constexpr std::size_t kNoAxis = 3;

/// Returns how many pieces cover a length.
inline std::int64_t pieces(std::int64_t length, std::int64_t piece) { return (length + piece - 1) / piece; }

/// Returns the values on a kernel's axes, with `absent` where it has none.
template <class Value>
std::array<Value, 3> on_axes(const std::array<Value, 3>& values, const AxisMap& axes, Value absent) {
  std::array<Value, 3> moved{absent, absent, absent};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axes[axis] != kNoAxis) moved[axis] = values[axes[axis]];
  }
  return moved;
}

/// Returns true if a fixed boundary covers the whole grid, so that a step changes nothing.
bool is_all_boundary(const Operator& step);

/// Returns true if a read at this offset gives 0 wherever it is made, since it leaves the grid along an axis of length
/// 1 that a kernel lacks.
bool reads_zero_off_axes(const Operator& step, const AxisMap& axes, const Triple& offset);

/// Returns the step's formula with its offsets on a kernel's axes, and without the nodes that no result needs. The axes
/// that are left out must have length 1. A read along one becomes a literal 0 or a read of the cell itself, as its
/// boundary says.
Formula formula_on(const Operator& step, const AxisMap& axes);

/// Returns a literal in hexadecimal, rounded to a type of 4 or 8 bytes.
std::string literal_text(double value, std::size_t cell_bytes);

/// Returns the expression for a node that has operands, given the names of variables that hold them. It suits a number
/// or one of GCC's vectors. The source must define ZERO, ONE, ABS(a) and SQRT(a) for that type.
std::string operation_text(Node::Kind kind, const std::array<std::string, 3>& operands);

/// Returns, for each field, how many rows before and after a slab `steps` steps depend on.
std::vector<std::array<std::size_t, 2>> rows_read(const Operator& step, std::size_t steps);

}  // namespace yoke::stencil
