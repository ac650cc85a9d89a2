// Stops a program at a chosen write, when preloaded:
//
//   LD_PRELOAD=libfaulty_disk.so FAULTY_DISK=KIND:N yoke ...
//
// It counts, from 1, the calls that write, flush, rename or remove a file below the working directory. Ahead of the Nth
// it says so on standard error, and then:
//
//   kill, term, int, usr1   sends the process that signal
//   full                    fails with ENOSPC, as does every later write and flush
//   count                   does nothing, and at exit prints how many calls there were
//
// With the kind `unreadable`, it counts calls of pread there instead, and the Nth alone fails with EIO.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

namespace {

namespace fs = std::filesystem;

struct Plan {
  Plan() {
    const char* variable = std::getenv("FAULTY_DISK");
    const std::string text = variable != nullptr ? variable : "none:0";
    kind = text.substr(0, text.find(':'));
    call = std::stoul(text.substr(kind.size() + 1));
  }
  ~Plan() {
    if (kind == "count") std::fprintf(stderr, "faulty_disk: %zu calls\n", calls.load());
  }

  std::string kind;
  std::size_t call = 0;
  std::atomic<std::size_t> calls = 0;
  std::string directory = fs::current_path() / "";
};

Plan plan;

// True if the call is to fail.
bool disk_fails(const fs::path& path, bool is_read = false) {
  if (is_read != (plan.kind == "unreadable")) return false;
  std::error_code ignored;
  if (plan.call == 0 || !fs::absolute(path, ignored).string().starts_with(plan.directory)) return false;
  const std::size_t call = ++plan.calls;
  if (call == plan.call && plan.kind != "count") {
    std::fputs("faulty_disk: struck\n", stderr);
    const std::map<std::string, int> signals{{"kill", SIGKILL}, {"term", SIGTERM}, {"int", SIGINT}, {"usr1", SIGUSR1}};
    if (signals.contains(plan.kind)) kill(getpid(), signals.at(plan.kind));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // so that the signal lands here
  }
  errno = is_read ? EIO : ENOSPC;
  return is_read ? call == plan.call : plan.kind == "full" && call >= plan.call;
}

bool disk_fails(int descriptor, bool is_read = false) {
  std::error_code ignored;
  const fs::path path = fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  return path.is_absolute() && disk_fails(path, is_read);
}

}  // namespace

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
extern "C" {

// AddressSanitizer refuses to start behind a preloaded library.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }

ssize_t write(int file, const void* bytes, std::size_t count) {
  return disk_fails(file) ? -1 : REAL(write)(file, bytes, count);
}

ssize_t pwrite(int file, const void* bytes, std::size_t count, off_t offset) {
  return disk_fails(file) ? -1 : REAL(pwrite)(file, bytes, count, offset);
}

ssize_t pread(int file, void* bytes, std::size_t count, off_t offset) {
  return disk_fails(file, true) ? -1 : REAL(pread)(file, bytes, count, offset);
}

int fsync(int file) { return disk_fails(file) ? -1 : REAL(fsync)(file); }

int fdatasync(int file) { return disk_fails(file) ? -1 : REAL(fdatasync)(file); }

int rename(const char* from, const char* to) noexcept { return disk_fails(from) ? -1 : REAL(rename)(from, to); }

int remove(const char* path) noexcept {
  disk_fails(path);
  return REAL(remove)(path);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
