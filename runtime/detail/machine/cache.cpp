#include "yoke/runtime/detail/machine/cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#include "yoke/runtime/detail/machine/process.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

// Permissions do not show a full disk or an exceeded quota, and StarPU aborts on those too.
bool can_write_in(const fs::path& directory) {
  std::error_code ignored;
  fs::create_directories(directory, ignored);
  std::string name = directory / "probe-XXXXXX";
  const int file = mkstemp(name.data());
  if (file < 0) return false;
  const bool written = write(file, "x", 1) == 1;
  const bool closed = close(file) == 0;
  unlink(name.c_str());
  return written && closed;
}

// Another user's job, or one under sudo, may have made the folders inside.
bool can_cache_in(const fs::path& directory) {
  if (!can_write_in(directory)) return false;
  return std::ranges::none_of(std::array{"starpu", "pocl"}, [&](const char* folder) {
    return access((directory / folder).c_str(), R_OK | W_OK | X_OK) != 0 && errno != ENOENT;
  });
}

class CacheDirectory {
 public:
  CacheDirectory() {
    for (const fs::path& named : named_cache_directories()) {
      path_ = named;
      if (can_cache_in(path_)) return;
    }
    for (const std::string& parent : {environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
      std::string name = parent + "/yoke-XXXXXX";
      if (parent.empty() || !can_write_in(parent) || mkdtemp(name.data()) == nullptr) continue;
      path_ = name;
      temporary_ = true;
      return;
    }
    throw std::runtime_error("found no directory to write to; set YOKE_CACHE_DIR to one");
  }
  CacheDirectory(const CacheDirectory&) = delete;
  CacheDirectory& operator=(const CacheDirectory&) = delete;
  ~CacheDirectory() { remove_if_temporary(); }

  void remove_if_temporary() const {
    std::error_code ignored;
    if (temporary_ && !is_forked_child()) fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }
  bool temporary() const { return temporary_; }

 private:
  fs::path path_;
  bool temporary_ = false;
};

constexpr std::size_t kDigestLength = std::size_t{2} * SHA256_DIGEST_LENGTH;

const CacheDirectory& the_directory() {
  static const CacheDirectory directory;
  // A run that a signal stops leaves by quick_exit.
  [[maybe_unused]] static const int registered = std::at_quick_exit([] { directory.remove_if_temporary(); });
  return directory;
}

}  // namespace

std::vector<fs::path> named_cache_directories() {
  std::vector<fs::path> named;
  for (const auto& [variable, below] :
       {std::pair{"YOKE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/yoke"}, {"HOME", "/.cache/yoke"}}) {
    // A home that is missing may only be unmounted, and is not ours to make.
    const bool is_missing = std::string_view(variable) == "HOME" && access(environment(variable).c_str(), F_OK) != 0;
    if (!environment(variable).empty() && !is_missing) named.emplace_back(environment(variable) + below);
  }
  return named;
}

const fs::path& cache_directory() { return the_directory().path(); }

bool cache_is_temporary() { return the_directory().temporary(); }

std::string digest(std::string_view data) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(), bytes.data());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::optional<std::string> read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::optional<std::string> load_cached(const fs::path& path) {
  const std::string stored = read_file(path).value_or("");
  if (stored.size() < kDigestLength) return std::nullopt;
  std::string data = stored.substr(kDigestLength);
  return stored.starts_with(digest(data)) ? std::optional(std::move(data)) : std::nullopt;
}

bool store_cached(const fs::path& path, std::string_view data) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  std::random_device random;  // process numbers repeat among machines and containers
  const fs::path partial = fmt::format("{}.{:08x}{:08x}", path.string(), random(), random());
  std::ofstream file(partial, std::ios::binary);
  file << digest(data) << data;
  file.close();
  if (file) fs::rename(partial, path, error);
  const bool stored = file && !error;
  if (!stored) fs::remove(partial, error);
  return stored;
}

}  // namespace yoke::detail
