#include "yoke/runtime/options.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "yoke/partitioners/parse_number.hpp"

namespace yoke {
namespace {

template <class Choice>
Choice one_of(std::string_view text, const char* what, std::initializer_list<Choice> choices) {
  std::string names;
  for (const Choice choice : choices) {
    if (text == to_string(choice)) return choice;
    names.append(names.empty() ? "" : ", ").append(to_string(choice));
  }
  throw std::invalid_argument(fmt::format("unknown {} '{}'; choose from {}", what, text, names));
}

}  // namespace

MemoryMode parse_memory_mode(std::string_view text) {
  return one_of(text, "memory mode", {MemoryMode::explicit_copies, MemoryMode::unified});
}

Placement parse_placement(std::string_view text) {
  return one_of(text, "placement", {Placement::home, Placement::interleaved});
}

Verify parse_verify(std::string_view text) {
  return one_of(text, "extent of verification", {Verify::none, Verify::sample, Verify::all});
}

std::size_t parse_cpus(std::string_view text, std::string_view option, std::string_view devices) {
  constexpr std::size_t kMostCpus = 256;
  const std::optional<std::size_t> cpus = parse_number<std::size_t>(text);
  if (!cpus || *cpus > kMostCpus) {
    throw std::invalid_argument(
        fmt::format("{} must be a whole number from 0 to {}, not '{}'", option, kMostCpus, text));
  }
  if (*cpus == 0 && (devices == "auto" || devices.find("cpu") != std::string_view::npos)) {
    throw std::invalid_argument(fmt::format("{} must be 1 or more; for no CPU workers, leave cpu out of {}", option,
                                            option.starts_with("--") ? "--devices" : "YOKE_DEVICES"));
  }
  return *cpus;
}

double parse_seconds(std::string_view text, std::string_view option) {
  const std::optional<double> seconds = parse_number<double>(text);
  if (!seconds || !std::isfinite(*seconds))
    throw std::invalid_argument(fmt::format("{} must be a number, not '{}'", option, text));
  if (*seconds < 0 || *seconds > 1e9) throw std::invalid_argument(fmt::format("{} must be from 0 to 1e9", option));
  return *seconds;
}

}  // namespace yoke
