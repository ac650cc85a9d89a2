#include "yoke/runtime/common/launcher.hpp"

#include <array>
#include <cstdlib>

#include "yoke/partitioners/parse_number.hpp"

namespace yoke {
namespace {

struct TaskVariables {
  const char* index;
  const char* count;  ///< empty where the launcher gives none
};

// The innermost launcher comes first, since mpirun starts its daemons with srun. A batch script has SLURM_PROCID and
// SLURM_NTASKS too, and only srun sets the step's count.
constexpr std::array kTaskVariables{TaskVariables{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                    TaskVariables{"PMI_RANK", "PMI_SIZE"},
                                    TaskVariables{"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                                    TaskVariables{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                                    TaskVariables{"PALS_RANKID", ""},
                                    TaskVariables{"ALPS_APP_PE", ""},
                                    TaskVariables{"PMIX_RANK", ""}};

constexpr std::array kLaunchVariables{"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT", "PMIX_NAMESPACE",
                                      "PMI_JOBID",    "FLUX_JOB_ID",   "PALS_APID",           "ALPS_APP_ID",
                                      "PBS_JOBID",    "LSB_JOBID"};

std::string launcher_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::optional<LauncherTask> launcher_task() {
  bool is_said_to_be_alone = false;
  for (const TaskVariables& names : kTaskVariables) {
    const auto index = parse_number<std::size_t>(launcher_variable(names.index));
    const auto count = parse_number<std::size_t>(launcher_variable(names.count));
    is_said_to_be_alone = is_said_to_be_alone || count == 1;
    const bool has_others = *names.count == '\0' ? !is_said_to_be_alone : count > 1;
    if (!index || !has_others) continue;
    LauncherTask task{*index, ""};
    for (const char* name : kLaunchVariables) {
      if (const std::string value = launcher_variable(name); !value.empty()) task.launch += name + ('=' + value);
    }
    return task;
  }
  return std::nullopt;
}

}  // namespace yoke
