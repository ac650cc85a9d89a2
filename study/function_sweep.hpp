// Sweeps a function of your own in one call:
//   yoke::study::sweep("saxpy", [](yoke::Runtime& runtime) { ...; runtime.run(launch); }, "results");
#pragma once

#include "yoke/study/sweep.hpp"
#include "yoke/workloads/function_workload.hpp"

namespace yoke::study {

/// Runs a sweep, and writes results.csv, report.html and summary.json into `directory`, which is made if it is absent.
/// It prints the failed cases on standard error, after a summary unless YOKE_QUIET is 1.
///
/// An axis that `options` leaves empty comes from its variable, as for `yoke sweep`: YOKE_PARTITIONER, YOKE_CPUS,
/// YOKE_MEMORY or YOKE_PLACEMENT. YOKE_PLUGIN's partitioners join the default ones. Throws as Sweep's constructor does,
/// and std::invalid_argument, before any run, for a bad variable or a directory that cannot be written.
SweepResult sweep(const Workload& workload, const std::string& directory, SweepOptions options = {});

/// Sweeps a function that FunctionWorkload takes, as above. A case fails if no job of its run left the choice of the
/// partitioner open, since there would be nothing to compare.
SweepResult sweep(const FunctionWorkload& workload, const std::string& directory, SweepOptions options = {});

template <class Function>
  requires std::constructible_from<FunctionWorkload, std::string, Function>
SweepResult sweep(const std::string& name, Function function, const std::string& directory, SweepOptions options = {}) {
  return sweep(FunctionWorkload(name, std::move(function)), directory, std::move(options));
}

}  // namespace yoke::study
