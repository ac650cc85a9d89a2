#include "yoke/formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <random>

#include "yoke/formats/precious.hpp"

namespace yoke::formats {
namespace {

namespace fs = std::filesystem;

bool is_file_of(int descriptor, const struct stat& file) {
  struct stat open{};
  return fstat(descriptor, &open) == 0 && open.st_dev == file.st_dev && open.st_ino == file.st_ino;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, OutputOptions options) : options_(options), name_(path) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (path.empty() || path == "-") {
    name_ = "standard output";
    file_ = dup(STDOUT_FILENO);
  } else if (exists && (is_file_of(STDOUT_FILENO, existing) || is_file_of(STDERR_FILENO, existing))) {
    // /dev/stdout may lead to a job's log, which must be added to and not replaced.
    file_ = dup(is_file_of(STDOUT_FILENO, existing) ? STDOUT_FILENO : STDERR_FILENO);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    file_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (exists && options.replace == Replace::nothing) {
    refuse_existing();
  } else if (const auto content = exists && options.replace != Replace::anything ? precious_content_of(path) : "";
             !content.empty()) {
    throw std::invalid_argument(
        fmt::format("{}: it holds {}, so it is not overwritten; delete it first if you mean that", path, content));
  } else if (!exists || access(path.c_str(), W_OK) == 0) {
    open_beside_target();
    if (file_ >= 0 && (exists || options.is_private))
      fchmod(file_, options.is_private ? 0600 : existing.st_mode & 0777);
  }
  if (file_ < 0) throw std::invalid_argument(fmt::format("{}: cannot write: {}", name_, std::strerror(errno)));
}

void OutputFile::open_beside_target() {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(name_), error);  // replace what a link points to
  target_ = error ? fs::absolute(name_) : target;
  const fs::path directory = fs::path(target_).parent_path();
  temporary_ = directory / fmt::format(".yoke-{:08x}.partial", std::random_device()());

  const mode_t mode = options_.is_private ? 0600 : 0666;
  if (fs::exists("/proc/self/fd", error)) file_ = open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (file_ >= 0) return;
  file_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  named_ = file_ >= 0;
}

OutputFile::~OutputFile() {
  close(file_);
  if (named_) unlink(temporary_.c_str());
}

void OutputFile::fail() const {
  throw std::runtime_error(fmt::format("{}: cannot write: {}", name_, std::strerror(errno)));
}

void OutputFile::refuse_existing() const {
  throw std::invalid_argument(
      fmt::format("{}: already exists, and is overwritten only with --force, or overwrite=True in a program", name_));
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_, bytes.data(), bytes.size()));
    if (written < 0) fail();
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void OutputFile::commit() {
  if (target_.empty()) return;
  if (fsync(file_) != 0) fail();
  const std::string self = fmt::format("/proc/self/fd/{}", file_);
  if (!named_ && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) fail();
  named_ = true;
  rename_to_target();
  named_ = false;
}

void OutputFile::rename_to_target() {
  const char* from = temporary_.c_str();
  if (options_.replace != Replace::nothing) {
    if (rename(from, target_.c_str()) != 0) fail();
    return;
  }
  if (renameat2(AT_FDCWD, from, AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) == 0) return;
  // NFS lacks that flag, and its link() is as safe.
  if (errno != EEXIST && link(from, target_.c_str()) == 0) {
    unlink(from);
    return;
  }
  if (errno == EEXIST) refuse_existing();
  fail();
}

}  // namespace yoke::formats
