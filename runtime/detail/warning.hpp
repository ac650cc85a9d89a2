// Gives a warning to RuntimeOptions::warn, or to standard error.
#pragma once

#include <cstdio>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::detail {

/// What the user's function throws is dropped, since no job is to blame for it.
inline void give_warning(const RuntimeOptions& options, const std::string& text) {
  if (options.warn) {
    failure_of([&] { options.warn(text); });
  } else {
    std::fputs(("yoke: warning: " + text + "\n").c_str(), stderr);
  }
}

}  // namespace yoke::detail
