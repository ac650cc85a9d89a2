#include "yoke/formats/io/new_directories.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

namespace yoke::formats {

NewDirectories::~NewDirectories() {
  for (const std::string& directory : made_) rmdir(directory.c_str());
}

void NewDirectories::make(const std::string& directory) {
  std::error_code error;
  std::vector<std::string> missing;
  for (std::filesystem::path path = directory; path.has_relative_path(); path = path.parent_path()) {
    if (!exists(std::filesystem::symlink_status(path, error))) missing.push_back(path);
  }
  std::filesystem::create_directories(directory, error);
  // A name such as new/../old is missing at first, and then leads to a directory that was there.
  if (directory.find("..") == std::string::npos) made_.insert(made_.begin(), missing.begin(), missing.end());
  if (error) throw std::invalid_argument(fmt::format("{}: cannot make this directory: {}", directory, error.message()));
}

}  // namespace yoke::formats
