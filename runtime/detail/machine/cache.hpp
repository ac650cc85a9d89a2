// The directory where compiled kernels, tuned settings and StarPU's calibration are kept.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::detail {

/// Returns $YOKE_CACHE_DIR, $XDG_CACHE_HOME/yoke and ~/.cache/yoke, as far as those variables are set.
std::vector<std::filesystem::path> named_cache_directories();

/// Returns the first of them that can be written; failing that, a temporary directory that is removed at exit. Throws
/// std::runtime_error if there is not even that.
const std::filesystem::path& cache_directory();
bool cache_is_temporary();

/// Returns the SHA-256 of the data, in hex.
std::string digest(std::string_view data);

/// Returns the file's bytes, or nothing if it cannot be opened.
std::optional<std::string> read_file(const std::filesystem::path& path);

/// A cache entry carries its checksum, and a damaged one reads as absent. Storing is atomic, even among
/// machines that share the directory; it returns false, and leaves the old entry, if it fails.
std::optional<std::string> load_cached(const std::filesystem::path& path);
bool store_cached(const std::filesystem::path& path, std::string_view data);

}  // namespace yoke::detail
