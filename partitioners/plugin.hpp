// What a plugin of partitioners and the program that loads it must agree on. A plugin includes study/plugin.hpp.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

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

}  // namespace yoke::plugin
