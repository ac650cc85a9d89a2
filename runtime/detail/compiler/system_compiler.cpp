#include "yoke/runtime/detail/compiler/system_compiler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <iterator>
#include <sstream>

#include "yoke/runtime/cpu_path.hpp"
#include "yoke/runtime/detail/compiler/descriptor.hpp"
#include "yoke/runtime/detail/compiler_log.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/host_code.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t kLongestCompilerLog = std::size_t{1} << 16;

std::optional<std::string> find_program(const std::string& name) {
  const auto can_run = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return can_run(name) ? std::optional(name) : std::nullopt;
  // An empty entry, which to a shell is the working directory, is passed over.
  std::istringstream folders(environment("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && can_run(path)) return path;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_without_compiler(const std::string& why) {
  throw NoCompiler(fmt::format(
      "a kernel must be compiled for the CPU, and {}. Install g++ or clang++, or set YOKE_CXX to a C++20 compiler. "
      "Or run the program once on a node that has a compiler and the same instruction set ({}), with YOKE_CACHE_DIR "
      "set to a directory that both nodes can read",
      why, to_string(cpu_path())));
}

// A variable may hold several words, as in "ccache g++". They are split at spaces, and nothing in them is expanded.
std::vector<std::string> compiler_command() {
  for (const char* variable : {"YOKE_CXX", "CXX"}) {
    const std::string value = environment(variable);
    std::istringstream text(value);
    std::vector<std::string> words{std::istream_iterator<std::string>(text), {}};
    if (words.empty()) continue;
    if (const std::optional<std::string> path = find_program(value)) return {*path};
    const std::optional<std::string> path = find_program(words.front());
    if (!path) refuse_without_compiler(fmt::format("{} is '{}', which is no program here", variable, value));
    words.front() = *path;
    return words;
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (const std::optional<std::string> path = find_program(name)) return {*path};
  }
  refuse_without_compiler("there is no C++ compiler on the PATH and no copy in the cache");
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// An error in the source follows its line and column. One in an option, or the linker's, has no such place. A missing
// header or a full disk is a "fatal error".
bool blames_source(std::string_view log) {
  for (std::size_t at = 1; (at = log.find(": error: ", at)) != std::string_view::npos; ++at) {
    if (log[at - 1] >= '0' && log[at - 1] <= '9') return true;
  }
  return false;
}

/// A running compiler. It has a process group of its own, so that its passes can be stopped with it.
class CompilerProcess {
 public:
  /// The compiler's temporary files go to `scratch`.
  CompilerProcess(std::vector<std::string> command, const std::filesystem::path& scratch) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(command.front(), errno);
    output_ = Descriptor(ends[0]);
    const Descriptor compilers_end(ends[1]);

    std::vector<std::string> variables{"LC_ALL=C", "TMPDIR=" + scratch.string()};
    for (const std::string& name : environment_names()) {
      if (name != "LC_ALL" && name != "TMPDIR") variables.push_back(name + "=" + environment(name));
    }
    const std::vector<char*> arguments = pointers_to(command);
    const std::vector<char*> settings = pointers_to(variables);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, compilers_end.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, compilers_end.number(), STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);  // A compiler that ignored it could not wait for its passes.
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int error = posix_spawn(&id_, arguments.front(), &actions, &attributes, arguments.data(), settings.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail_to_start(command.front(), error);
  }
  CompilerProcess(const CompilerProcess&) = delete;
  CompilerProcess& operator=(const CompilerProcess&) = delete;
  ~CompilerProcess() {
    if (has_ended(WNOHANG)) return;
    kill(-id_, SIGKILL);
    while (!has_ended(0)) {
    }
  }

  /// Waits for the end, and returns what the compiler printed. The pipe's end is not awaited, since a daemon that the
  /// compiler starts, or a child that another thread forks, may keep it open.
  std::string wait(const std::function<void()>& tell) {
    std::string log;
    for (bool is_over = false; !is_over;) {
      tell();
      is_over = has_ended(output_.is_open() ? WNOHANG : 0);
      pollfd watched{output_.number(), POLLIN, 0};
      while (output_.is_open() && ::poll(&watched, 1, is_over ? 0 : 20) > 0) {
        std::array<char, 4096> bytes{};
        const ssize_t count = read(output_.number(), bytes.data(), bytes.size());
        if (count <= 0) output_ = Descriptor();
        if (count > 0 && log.size() < kLongestCompilerLog) log.append(bytes.data(), static_cast<std::size_t>(count));
        tell();
      }
    }
    return log;
  }

  /// Returns the status as waitpid() gives it. It is 0 in a program that ignores SIGCHLD, where none is kept.
  int status() const { return status_; }

 private:
  [[noreturn]] static void fail_to_start(const std::string& program, int error) {
    throw std::runtime_error(fmt::format("cannot start the compiler {}: {}", program, std::strerror(error)));
  }

  bool has_ended(int options) {
    if (!is_reaped_) {
      const pid_t ended = waitpid(id_, &status_, options);
      is_reaped_ = ended == id_ || (ended < 0 && errno != EINTR);
    }
    return is_reaped_;
  }

  pid_t id_ = 0;
  Descriptor output_;
  int status_ = 0;
  bool is_reaped_ = false;
};

}  // namespace

PrivateDirectory::PrivateDirectory() {
  for (const std::string& parent : {environment("TMPDIR"), std::string("/tmp"), cache_directory().string()}) {
    std::string name = parent + "/yoke-compiler-XXXXXX";
    if (parent.empty() || mkdtemp(name.data()) == nullptr) continue;
    path_ = std::filesystem::absolute(name);
    return;
  }
  throw std::runtime_error("found no directory for the compiler to write to; set TMPDIR to one");
}

PrivateDirectory::~PrivateDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::vector<std::string> host_compiler_options() {
  // Without errno and traps, a loop with square roots or branches can be vectorised. No result changes by that.
  std::vector<std::string> options{"-std=c++20",
                                   "-O3",
                                   "-ffp-contract=off",
                                   "-fno-math-errno",
                                   "-fno-trapping-math",
                                   "-fsigned-char",
                                   "-fno-exceptions",
                                   "-fno-rtti",
                                   "-fno-strict-aliasing",
                                   "-Werror=return-type",
                                   "-fPIC",
                                   "-shared",
                                   "-pipe",
                                   "-fno-semantic-interposition",
                                   "-Wl,-z,defs"};
#ifdef __x86_64__
  if (cpu_path() >= CpuPath::avx2) options.insert(options.end(), {"-mavx2", "-mfma"});
  if (cpu_path() >= CpuPath::avx512) {
    options.insert(options.end(), {"-mavx512f", "-mavx512dq", "-mprefer-vector-width=512"});
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
      options.insert(options.end(), {"-mavx512vl", "-mavx512bw"});
  }
#endif
  return options;
}

std::string run_host_compiler(std::string_view source, const std::vector<std::string>& options,
                              const std::function<void()>& poll) {
  std::vector<std::string> command = compiler_command();
  const std::string compiler = command.front();
  const PrivateDirectory scratch;
  const std::string input = scratch.path() / "source.cpp";
  const std::string output = scratch.path() / "code.so";
  const std::string text = "#line 1 \"source\"\n" + std::string(source) + "\n";
  const SourceMap map(text);
  if (!Descriptor(open(input.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)).write_all(map.text()))
    throw std::runtime_error(fmt::format("cannot write {}: {}", input, std::strerror(errno)));
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {input, "-o", output});

  CompilerProcess process(std::move(command), scratch.path());
  const std::string log = process.wait(poll);
  const int status = process.status();
  if (std::string code = read_file(output).value_or(""); status == 0 && !code.empty()) return code;
  if (blames_source(log))
    throw std::invalid_argument("the source does not compile for the CPU:\n" + map.errors_in(log));
  const std::string end = WIFSIGNALED(status)
                              ? fmt::format("was ended by signal {}", WTERMSIG(status))
                              : fmt::format("made no code, and left with status {}", WEXITSTATUS(status));
  throw std::runtime_error(
      fmt::format("the compiler {} {}. It must take C++20 and GCC's options; YOKE_CXX names another\n{}", compiler, end,
                  log.substr(0, 2000)));
}

}  // namespace yoke::detail
