// Makes the directories of outputs, and leaves none behind that stayed empty.
#pragma once

#include <string>
#include <vector>

namespace yoke::formats {

/// Directories that are made for outputs. Those that are still empty at the end are removed again.
class NewDirectories {
 public:
  NewDirectories() = default;
  NewDirectories(const NewDirectories&) = delete;
  NewDirectories& operator=(const NewDirectories&) = delete;
  ~NewDirectories();

  /// Makes the directory, and those above it, unless it exists. Throws std::invalid_argument if that fails.
  void make(const std::string& directory);

 private:
  std::vector<std::string> made_;  // Inner ones come first.
};

}  // namespace yoke::formats
