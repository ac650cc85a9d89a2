#include "yoke/runtime/detail/compiler/code_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <random>
#include <thread>

#include "yoke/runtime/detail/machine/cache.hpp"

namespace yoke::detail {
namespace {

constexpr off_t kLargestHostCode = off_t{1} << 28;
// A holder of the lock may have been stopped, as by Ctrl-Z.
constexpr std::chrono::seconds kLongestWaitForCompiler{30};

// Users who share a cache each have a folder in it.
std::filesystem::path host_code_folder(const std::filesystem::path& cache) {
  return cache / fmt::format("host-code-{}", geteuid());
}

// The checks are of the open file, so that nobody can put another in its place after them. With O_NONBLOCK, opening a
// named pipe does not hang.
Descriptor open_if_private(int parent, const std::string& name, mode_t type, struct stat& status) {
  Descriptor file(openat(parent, name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  const bool is_private = file.is_open() && fstat(file.number(), &status) == 0 && (status.st_mode & S_IFMT) == type &&
                          status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_private ? std::move(file) : Descriptor();
}

Descriptor open_host_code_folder(const std::filesystem::path& cache) {
  struct stat status{};
  return open_if_private(AT_FDCWD, host_code_folder(cache), S_IFDIR, status);
}

// The checksum covers the key, so that an entry is void under any other name.
std::string host_code_checksum(const std::string& key, std::string_view code) { return digest(key + digest(code)); }

std::optional<std::string> read_host_code(const std::filesystem::path& cache, const std::string& key) {
  const Descriptor folder = open_host_code_folder(cache);
  if (!folder.is_open()) return std::nullopt;
  struct stat status{};
  const Descriptor file = open_if_private(folder.number(), key, S_IFREG, status);
  if (!file.is_open() || status.st_size > kLargestHostCode) return std::nullopt;
  std::string stored(static_cast<std::size_t>(status.st_size), '\0');
  if (read(file.number(), stored.data(), stored.size()) != status.st_size) return std::nullopt;
  std::string code = stored.substr(std::min(stored.size(), digest("").size()));
  return stored.starts_with(host_code_checksum(key, code)) ? std::optional(std::move(code)) : std::nullopt;
}

}  // namespace

std::optional<std::string> find_host_code(const std::string& key) {
  // The search ends at the cache in use. Those before it were passed over because they cannot be written.
  for (const std::filesystem::path& cache : named_cache_directories()) {
    if (cache == cache_directory()) break;
    if (std::optional<std::string> code = read_host_code(cache, key)) return code;
  }
  return read_host_code(cache_directory(), key);
}

HostCodeWriter::HostCodeWriter(std::string key, const std::function<void()>& poll) : key_(std::move(key)) {
  mkdir(host_code_folder(cache_directory()).c_str(), S_IRWXU);
  folder_ = open_host_code_folder(cache_directory());
  if (!folder_.is_open()) return;
  lock_ = Descriptor(
      openat(folder_.number(), (key_ + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForCompiler;
  while (lock_.is_open() && flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline) {
    poll();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

// The lock only saves work, so it does no harm that a newcomer may lock a new file while others hold this one.
HostCodeWriter::~HostCodeWriter() {
  if (!lock_.is_open()) return;
  unlinkat(folder_.number(), (key_ + ".lock").c_str(), 0);
  flock(lock_.number(), LOCK_UN);  // Closing would not be enough if another thread has forked.
}

void HostCodeWriter::store(std::string_view code) const {
  if (!folder_.is_open()) return;
  std::random_device random;  // process numbers repeat among machines and containers
  const std::string partial = fmt::format("{}.{:08x}{:08x}", key_, random(), random());
  const int folder = folder_.number();
  const bool is_written = Descriptor(openat(folder, partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))
                              .write_all(host_code_checksum(key_, code).append(code));
  if (!is_written || renameat(folder, partial.c_str(), folder, key_.c_str()) != 0) unlinkat(folder, partial.c_str(), 0);
}

}  // namespace yoke::detail
