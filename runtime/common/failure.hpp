// Turns whatever a user's code throws into a message.
#pragma once

#include <exception>
#include <optional>
#include <string>

namespace yoke {

/// Runs `step`, and returns the message of what it throws, or nothing if it returns.
template <class Step>
std::optional<std::string> failure_of(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const std::exception& error) {
    return *error.what() != '\0' ? error.what() : "it threw an exception with no message";
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

}  // namespace yoke
