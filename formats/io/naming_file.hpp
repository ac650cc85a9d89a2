// Says which file an objection to some input is about.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace yoke::formats {

/// Returns what `make` does. If that throws std::invalid_argument, it is thrown again as "FILE: cause".
template <class Make>
auto naming_file(const std::string& name, const Make& make) {
  try {
    return make();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace yoke::formats
