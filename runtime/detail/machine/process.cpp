#include "yoke/runtime/detail/machine/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace yoke::detail {
namespace {

// Every submission asks whether the process has forked, and getpid() is a system call. The first to ask is the
// original.
std::atomic<bool> has_original_process = false;
std::atomic<bool> has_forked = false;
// This comes before the handlers of the library's users, which may ask.
[[maybe_unused]] const int fork_handler_added =
    pthread_atfork(nullptr, nullptr, [] { has_forked = has_original_process.load(); });

void assign(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

}  // namespace

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::vector<std::string> environment_names() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

ScopedEnvironment::~ScopedEnvironment() {
  for (const auto& [name, value] : originals_) assign(name, value);
}

void ScopedEnvironment::set(const std::string& name, const std::optional<std::string>& value) {
  const char* original = std::getenv(name.c_str());
  originals_.try_emplace(name, original != nullptr ? std::optional<std::string>(original) : std::nullopt);
  assign(name, value);
}

void ScopedEnvironment::set_default(const std::string& name, const std::string& value) {
  if (environment(name).empty()) set(name, value);
}

ScopedSignalHandlers::ScopedSignalHandlers() {
  for (std::size_t number = 1; number < actions_.size(); ++number) {
    sigaction(static_cast<int>(number), nullptr, &actions_[number]);
  }
}

ScopedSignalHandlers::~ScopedSignalHandlers() {
  for (std::size_t number = 1; number < actions_.size(); ++number) {
    if (number != SIGKILL && number != SIGSTOP) sigaction(static_cast<int>(number), &actions_[number], nullptr);
  }
}

bool is_forked_child() {
  if (!has_original_process) has_original_process = true;
  return has_forked;
}

void require_original_process() {
  if (is_forked_child()) {
    throw std::runtime_error(
        "yoke cannot run in a process that was forked after a runtime started; fork first, or exec a new process");
  }
}

}  // namespace yoke::detail
