// Gives each output one writer, among a launcher's tasks that cannot talk to each other.
#pragma once

#include "yoke/cli/common/descriptor.hpp"
#include "yoke/runtime/common/launcher.hpp"

namespace yoke::cli {

/// srun with no MPI, or with one that the library does not know, starts tasks that each run the whole command. They
/// have only the file system in common, so a task claims an output with a hidden file beside it. At its end it moves
/// the claim into an extended attribute of the output, for tasks that start late. On a file system without
/// such attributes, the hidden file stays.
class OutputClaims {
 public:
  /// Throws std::invalid_argument if another task of the launch is writing, or has written, one of the outputs.
  OutputClaims(const Command& command, const LauncherTask& task);
  OutputClaims(const OutputClaims&) = delete;
  OutputClaims& operator=(const OutputClaims&) = delete;
  ~OutputClaims();

 private:
  struct Claim {
    std::string output;
    std::string marker;
  };

  void claim(const std::string& output);
  std::string signature() const { return launch_ + ' ' + task_; }

  std::string launch_;
  std::string task_;
  std::vector<Claim> claims_;
};

}  // namespace yoke::cli
