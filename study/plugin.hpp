// The one include of a plugin: a shared library of partitioners that `yoke --plugin` loads. It links no yoke library.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "yoke/partitioners/balancer.hpp"
#include "yoke/partitioners/partitioner.hpp"

namespace yoke::plugin {

/// The version of the plugin interface, which must go up when Partitioner, or a type that it uses, changes. yoke
/// refuses a plugin of another version.
inline constexpr std::uint32_t kVersion = 2;

/// The text after the colon in NAME:PARAMETER, if there is one.
using Parameter = std::optional<std::string_view>;

/// A partitioner that a plugin offers, under the name that --partitioner takes.
struct Policy {
  std::string name;
  /// Makes a new partitioner. Throws std::invalid_argument for a bad parameter.
  std::function<std::unique_ptr<Partitioner>(Parameter)> make;
};

/// Returns a hash of the shared types' sizes. It differs between yoke and a plugin that was built with another standard
/// library or its debug mode, and yoke then refuses the plugin.
constexpr std::uint64_t layout() {
  std::uint64_t hash = 0;
  for (const std::size_t size :
       {sizeof(Policy), sizeof(Worker), sizeof(Batch), sizeof(Timing), sizeof(Load), sizeof(Progress), sizeof(GridSide),
        sizeof(GridShare), sizeof(GridProgress), sizeof(IntervalTiming), sizeof(Cut)}) {
    hash = 1021 * hash + size;
  }
  return hash;
}

/// Offers the partitioner `Class` under `name`. If the class has a constructor from a Parameter, that gets the
/// parameter. Otherwise it is default-constructed, and giving a parameter is an error.
template <class Class>
Policy policy(const std::string& name) {
  return {name, [name](Parameter parameter) -> std::unique_ptr<Partitioner> {
            if constexpr (std::is_constructible_v<Class, Parameter>) {
              return std::make_unique<Class>(parameter);
            } else {
              if (parameter) throw std::invalid_argument(name + " takes no parameter");
              return std::make_unique<Class>();
            }
          }};
}

}  // namespace yoke::plugin

/// Exports a plugin's policies. Write it once, at file scope:
///   YOKE_PLUGIN(yoke::plugin::policy<Mine>("mine"), ...)
#define YOKE_PLUGIN(...)                                                                                  \
  extern "C" {                                                                                            \
  [[gnu::visibility("default")]] std::uint32_t yoke_plugin_version() { return ::yoke::plugin::kVersion; } \
  [[gnu::visibility("default")]] std::uint64_t yoke_plugin_layout() { return ::yoke::plugin::layout(); }  \
  [[gnu::visibility("default")]] void yoke_plugin_policies(std::vector<::yoke::plugin::Policy>* all) {    \
    *all = {__VA_ARGS__};                                                                                 \
  }                                                                                                       \
  }
