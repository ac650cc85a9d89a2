#include "yoke/runtime/host_code.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <atomic>
#include <cstring>

#include "yoke/runtime/detail/compiler/code_cache.hpp"
#include "yoke/runtime/detail/compiler/system_compiler.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"

namespace yoke {
namespace {

// dlopen() returns any library that it has loaded under the same name, and descriptors' numbers are used again. So each
// load spells its path in a new way, with a serial number's bits as "./" and "/".
std::string fresh_path_to(const detail::Descriptor& file) {
  static std::atomic<std::uint64_t> loads = 0;
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = ++loads; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.number());
}

// The code is loaded from a copy of the bytes that were checked. The cache can then be on a noexec file system, and can
// change while the code runs. Returns null, and sets `why`, if it cannot be loaded.
std::shared_ptr<void> load_host_code(std::string_view code, std::string& why) {
  const auto load = [&](const detail::Descriptor& file, const std::string& path) {
    const bool is_written = file.write_all(code);
    void* library = is_written ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    if (library != nullptr) return std::shared_ptr<void>(library, dlclose);
    why = is_written ? dlerror() : std::strerror(errno);
    return std::shared_ptr<void>();
  };
  const detail::Descriptor in_memory(memfd_create("yoke-host-code", MFD_CLOEXEC));
  if (std::shared_ptr<void> library = load(in_memory, fresh_path_to(in_memory))) return library;
  // Some systems have no /proc, or forbid running a file in memory.
  const detail::PrivateDirectory folder;
  const std::string path = folder.path() / "code.so";
  return load(detail::Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0700)), path);
}

// The compiler is no part of the key, so that a node without one finds the code.
std::string host_code_key(std::string_view source, const std::vector<std::string>& options) {
  utsname system{};
  uname(&system);
  return detail::digest(fmt::format("{} {}\n{}", system.machine, fmt::join(options, " "), source));
}

}  // namespace

HostCode::HostCode(std::string_view source, const std::function<void()>& poll) {
  const std::function<void()> tell = poll ? poll : [] {};
  const std::vector<std::string> options = detail::host_compiler_options();
  const std::string key = host_code_key(source, options);
  std::string why;
  // An entry that does not load, such as one for a newer C library, is made again.
  const auto load_entry = [&] {
    if (const std::optional<std::string> code = detail::find_host_code(key)) library_ = load_host_code(*code, why);
    return library_ != nullptr;
  };
  if (load_entry()) return;
  const detail::HostCodeWriter writer(key, tell);
  if (load_entry()) return;

  was_cached_ = false;
  const std::string code = detail::run_host_compiler(source, options, tell);
  library_ = load_host_code(code, why);
  if (!library_) throw std::runtime_error("cannot load the code that was compiled for the CPU: " + why);
  writer.store(code);
}

void* HostCode::address_of(const std::string& name) const {
  void* address = dlsym(library_.get(), name.c_str());
  if (address == nullptr) throw std::invalid_argument("the compiled source has no extern \"C\" function " + name);
  return address;
}

}  // namespace yoke
