// What mpirun, srun and their kin tell a process about the others that they started.
#pragma once

#include <optional>
#include <string>

namespace yoke {

struct LauncherTask {
  std::size_t index = 0;
  /// This is the same for all tasks that were started together. It differs between launches where the launcher or the
  /// batch system names them, and is otherwise empty.
  std::string launch;
};

/// Returns nothing, unless a launcher has started this process as one of several. They need not be MPI's ranks: a
/// launcher and an MPI library that share no protocol make each of them rank 0 of 1. Ask before MPI starts, since it
/// gives each such process variables of its own.
std::optional<LauncherTask> launcher_task();

}  // namespace yoke
