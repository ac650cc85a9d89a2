// The table of `yoke bench --sides`, which sets the default beside each side alone.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "yoke/workloads/workload.hpp"

namespace yoke {

/// One row of the table.
struct SidesRow {
  const Workload* workload = nullptr;
  std::string size{};
  bool verifies_each_side = true;  ///< Otherwise only the default is verified, if that is.
  bool verifies_default = true;
};

/// Returns a workload's rows. `size` is empty for the small and the large one, "small", "large", or a size of the
/// workload's own. Large sizes are larger if the runtime has an accelerator. A workload that is not built in has no
/// rows but for a size of its own.
std::vector<SidesRow> sides_rows(const Workload& workload, const std::string& size, const Runtime& runtime);

/// Returns "cpus" if there are CPU workers, and the name of each open device.
std::vector<std::string> side_names(const Runtime& runtime);

/// Times one row with the request's seed and parameters, and returns the object that docs/commands.md describes. A
/// failure is in its "error", and is not thrown. Call Runtime::wait_for_devices first.
nlohmann::ordered_json measure_sides(Runtime& runtime, const SidesRow& row, const RunRequest& request,
                                     std::size_t rounds);

/// Says how the figures are measured.
std::string sides_method();

}  // namespace yoke
