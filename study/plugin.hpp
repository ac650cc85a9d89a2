// The one include of a plugin: a shared library of partitioners that `yoke --plugin` loads. It links no yoke library.
#pragma once

#include <stdexcept>
#include <type_traits>

#include "yoke/partitioners/plugin.hpp"

namespace yoke::plugin {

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
