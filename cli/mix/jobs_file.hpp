// Reads the JOBS of `yoke mix`, and splits its commands into words as a shell would, with nothing expanded.
#pragma once

#include <string>
#include <vector>

namespace yoke::cli {

inline constexpr std::size_t kMostMixCommands = 10'000;
inline constexpr std::size_t kLongestMixCommand = std::size_t{64} << 10;  ///< bytes, with its continued lines

struct JobsFile {
  struct Line {
    std::size_t number = 0;            ///< where the command starts, from 1
    std::vector<std::string> words{};  ///< without the program's name
  };

  std::string name;  ///< as messages give it
  std::vector<Line> lines;
};

/// "-" is standard input. Throws std::invalid_argument with the file, the line and the cause. No message quotes a line,
/// since it may hold a secret.
JobsFile read_jobs_file(const std::string& path);

}  // namespace yoke::cli
