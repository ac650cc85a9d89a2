// The workload "stencil", and the generated grids that it shares with fhe-stencil and the benchmarks.
#pragma once

#include "yoke/workloads/stencil/stencil.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::stencil {

const Workload& workload();

/// What --size and --weights ask of a generated run.
struct Generated {
  Shape shape;
  Weights weights;
};
/// Reads those options. One number is the side of a square. Throws std::invalid_argument for a bad value.
Generated generated_in(const RunRequest& request, const std::string& usual_size);

/// Returns an endless array of numbers in [-1, 1), which is the same on every rank. T is float or double.
template <class T>
Source<T> seeded_grid(std::uint64_t seed);

/// The cells of a program's seeded array lie within `spread` of `middle`.
struct SeededRange {
  double middle = 0;
  double spread = 1;
};
using SeededRanges = std::map<std::string, SeededRange>;

/// Advances a seeded grid. If the request asks, it compares the first steps with the reference. It is collective.
template <class T>
Report run_generated(Runtime& runtime, const Operator& step, std::size_t steps, const RunRequest& request,
                     const SeededRanges& ranges = {});

}  // namespace yoke::stencil
