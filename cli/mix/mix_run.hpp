// Runs the lines of a planned mix, each on a thread of its own, on one runtime.
#pragma once

#include "yoke/cli/mix/mix_plan.hpp"

namespace yoke::cli {

/// Runs at most `at_once` lines at a time, says how each ended, and finishes the session with their joint report.
/// Returns the exit status of the first line in the file that failed, or 0.
int run_mix(const MixPlan& plan, ComputeSession& session, const ComputeArguments& options, std::size_t at_once);

}  // namespace yoke::cli
