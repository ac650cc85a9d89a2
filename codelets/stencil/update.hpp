// What the device kernel does to a cell, as source text. stencil.cl and its blocking know nothing of weights.
#pragma once

#include <string>

#include "yoke/codelets/stencil/operator.hpp"

namespace yoke::stencil {

/// The statements that run for each cell whenever a plane arrives. They set RESULT, which is the cell's next value in
/// the plane that lies radius[0] behind the arriving one, and they may use these macros:
///
///   AT(dy, dx)         a neighbour in the arriving plane
///   CARRY(index)       one of the cell's `carried` variables, which keep what is needed of earlier planes
///   FIELD(index, lag)  one of the cell's constants, in the plane that lies `lag` behind the arriving one
///   CHANGES(lag)       false if the cell in that plane belongs to a fixed boundary
struct Update {
  std::string statements;
  std::int64_t carried = 0;
  std::int64_t fields = 0;
  std::int64_t terms = 0;       ///< the neighbours that a cell reads, as a measure of the work
  std::int64_t cell_bytes = 0;  ///< 4 for float, and 8 for double
  Boundary boundary = Boundary::zero;

  /// The grid as the kernel sees it. Axes of length 1 after the first are left out, so that lanes lie along a long one.
  /// Two axes are z and x, and one is x.
  std::int64_t axes = 0;
  Triple size{1, 1, 1};
  Triple radius{};
};

/// Returns the update that adds a stencil's products in their usual order. T is float or double.
template <class T>
Update update_of(const Operator& step);

}  // namespace yoke::stencil
