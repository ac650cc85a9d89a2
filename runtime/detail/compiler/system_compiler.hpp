// Finds the system's C++ compiler and runs it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace yoke::detail {

/// A directory that only this user can enter, which is removed with all that it holds.
class PrivateDirectory {
 public:
  /// Makes it in $TMPDIR, /tmp or the cache. Throws std::runtime_error if none of them can be written.
  PrivateDirectory();
  PrivateDirectory(const PrivateDirectory&) = delete;
  PrivateDirectory& operator=(const PrivateDirectory&) = delete;
  ~PrivateDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Returns the options for a shared library for cpu_path(). They name every instruction set that the code may use, so
/// two nodes that get the same options can run each other's code.
std::vector<std::string> host_compiler_options();

/// Returns the bytes of the shared library that the compiler makes of `source`. It takes `poll`, and throws, as
/// HostCode does.
std::string run_host_compiler(std::string_view source, const std::vector<std::string>& options,
                              const std::function<void()>& poll);

}  // namespace yoke::detail
