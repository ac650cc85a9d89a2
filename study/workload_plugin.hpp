// The include of a plugin that adds workloads to `yoke run` and `yoke sweep`. Such a plugin links no yoke library, and
// calls the one in the yoke command, so it must be built with that command's headers.
#pragma once

#include <string_view>
#include <tuple>

#include "yoke/study/plugin.hpp"
#include "yoke/workloads/function_workload.hpp"
#include "yoke/workloads/job_runner.hpp"

namespace yoke::plugin {

/// The release whose library a plugin's workloads call.
inline constexpr std::string_view kRelease = "0.1.0";

/// Returns a hash of the release, and of the sizes of the types that a workload shares with the library.
constexpr std::uint64_t library_layout() {
  std::uint64_t hash = layout();
  for (const char letter : kRelease) hash = 1021 * hash + static_cast<unsigned char>(letter);
  for (const std::size_t size :
       {sizeof(RuntimeOptions), sizeof(RunOptions), sizeof(RunRequest), sizeof(Report), sizeof(Runtime), sizeof(Job),
        sizeof(Launch), sizeof(detail::Argument), sizeof(detail::Reduction), sizeof(Kernel), sizeof(JobModel),
        sizeof(JobRunner), sizeof(FunctionWorkload), sizeof(Trial)}) {
    hash = 1021 * hash + size;
  }
  return hash;
}

/// The library defines this for its own layout alone, and a plugin refers to it. So the system's loader refuses a
/// plugin of any other layout before that has run any code.
template <std::uint64_t Layout>
struct [[gnu::visibility("default")]] Library {
  static void require();
};
template <>
void Library<library_layout()>::require();

/// Returns the addresses of copies of the workloads, which last until the process ends. `Tag` is a type of the plugin's
/// own, so that two plugins never share the copies.
template <class Tag, class... Given>
std::vector<const Workload*> keep(Tag /*tag*/, Given... given) {
  Library<library_layout()>::require();
  static const std::tuple<Given...> kept(std::move(given)...);
  return std::apply([](const auto&... each) { return std::vector<const Workload*>{&each...}; }, kept);
}

}  // namespace yoke::plugin

/// Exports a plugin's workloads. Write it once, at file scope, with or without YOKE_PLUGIN:
///   YOKE_WORKLOADS(yoke::FunctionWorkload("mine", function), MyWorkload(), ...)
#define YOKE_WORKLOADS(...)                                                                                         \
  namespace {                                                                                                       \
  struct YokePluginTag {};                                                                                          \
  }                                                                                                                 \
  extern "C" [[gnu::visibility("default")]] void yoke_plugin_workloads(std::vector<const ::yoke::Workload*>* all) { \
    *all = ::yoke::plugin::keep(YokePluginTag{}, __VA_ARGS__);                                                      \
  }
