// Reads what `yoke run stencil` and its sweeps are to advance. See docs/sweep.md.
#pragma once

#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::stencil {

struct SeededJob {
  std::string label;  ///< This is as in JobModel.
  Operator step;
  SeededRanges ranges{};
};

/// Reads --size, --boundary, and either --weights or --program with --numbers. Throws std::invalid_argument for a bad
/// value or program.
SeededJob seeded_job_in(const RunRequest& request);

}  // namespace yoke::stencil
