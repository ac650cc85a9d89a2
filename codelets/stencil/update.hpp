// What the device kernels do to a cell, as source text. The kernels and their blocking know nothing of formulas.
#pragma once

#include <set>
#include <string>

#include "yoke/codelets/stencil/operator.hpp"

namespace yoke::stencil {

/// Returns true for a boundary beyond which cells of the same end are read again.
inline bool folds(Boundary boundary) {
  return boundary == Boundary::nearest || boundary == Boundary::reflect || boundary == Boundary::mirror;
}

/// A step as the kernels see it. Axes of length 1 after the first are left out, so that lanes lie along a long one. Two
/// axes are z and x, and one is x.
struct Problem {
  Formula formula;
  std::int64_t constants = 0;
  std::int64_t numbers = 0;
  std::int64_t cell_bytes = 0;  ///< 4 for float, and 8 for double
  bool is_watched = false;      ///< The kernel sets the marks of Watch.

  std::int64_t axes = 0;
  Triple size{1, 1, 1};
  Triple radius{};
  std::array<Boundary, 3> boundaries{};  ///< An axis of radius 0 has `zero`.

  std::int64_t fields() const { return std::ssize(formula.results); }
};

/// How stencil.cl computes a formula while planes arrive. That file defines the macros which the statements use.
struct Stream {
  /// An array whose planes pass from step to step. The fields come first, and then some constant arrays.
  struct Array {
    std::int64_t index = 0;  ///< among the fields or the constant arrays
    std::int64_t lag = 0;    ///< Its planes arrive so far behind the front, since nothing needs them sooner.
    bool is_masked = false;  ///< It is read beyond a zero boundary.
  };
  /// A plane in which cells read their neighbours.
  struct Window {
    std::string source;                             ///< the variable that has a cell's own value
    std::set<std::array<std::int64_t, 2>> offsets;  ///< along y and x
  };

  std::vector<Array> arrays;
  std::vector<Window> windows;
  std::string fold;        ///< These statements apply a boundary that folds z to the planes that have arrived.
  std::string statements;  ///< These replace each array's arriving cell with the one that arrives at the next step.

  std::int64_t carried = 0;       ///< the values that each step keeps of a cell's earlier planes
  std::int64_t only_passed = 0;   ///< those of them that serve only the next step's constants
  std::int64_t fetched = 0;       ///< the constant arrays that each step loads for itself
  std::int64_t most_at_once = 0;  ///< the intermediate values that are needed at one time
};

struct Update : Problem {
  Stream stream;
  std::string direct;  ///< the statements for stencil_direct.cl, which read the grid's memory

  std::int64_t reads = 0;       ///< the values that a cell reads from arrays
  std::int64_t operations = 0;  ///< the arithmetic instructions for a cell, roughly
};

/// T is float or double. A program is always watched, and weights only `with_marks`.
template <class T>
Update update_of(const Operator& step, bool with_marks = false);

}  // namespace yoke::stencil
