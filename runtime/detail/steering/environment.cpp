// The options that YOKE_* variables give to a program's runtime.
#include <fmt/format.h>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/machine/selection.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke {

RuntimeOptions RuntimeOptions::unsteered() {
  return {.devices = "auto",
          .cpus = 0,
          .memory = MemoryMode::explicit_copies,
          .placement = Placement::home,
          .device_timeout_seconds = 600,
          .verify = Verify::none,
          .partitioner = "adaptive",
          .plugins = {},
          .report = "",
          .trace = ""};
}

namespace from_environment {
namespace {

// Returns what `parse` makes of the variable, or the member's default if it is unset or empty.
template <class Value, class Parse>
Value variable_or_default(const char* name, Value RuntimeOptions::* member, const Parse& parse) {
  const std::string text = detail::environment(name);
  if (text.empty()) return RuntimeOptions::unsteered().*member;
  try {
    return parse(text);
  } catch (const std::invalid_argument& error) {
    if (std::string_view(error.what()).starts_with(name)) throw;
    throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace

std::string devices() {
  return variable_or_default("YOKE_DEVICES", &RuntimeOptions::devices, [](const std::string& text) {
    RuntimeOptions options = RuntimeOptions::unsteered();
    options.devices = text;
    const detail::Selection checked(options);
    return text;
  });
}

std::size_t cpus(std::string_view devices) {
  return variable_or_default("YOKE_CPUS", &RuntimeOptions::cpus,
                             [&](const std::string& text) { return parse_cpus(text, "YOKE_CPUS", devices); });
}

MemoryMode memory() { return variable_or_default("YOKE_MEMORY", &RuntimeOptions::memory, parse_memory_mode); }

Placement placement() { return variable_or_default("YOKE_PLACEMENT", &RuntimeOptions::placement, parse_placement); }

double device_timeout() {
  return variable_or_default("YOKE_DEVICE_TIMEOUT", &RuntimeOptions::device_timeout_seconds,
                             [](const std::string& text) { return parse_seconds(text, "YOKE_DEVICE_TIMEOUT"); });
}

Verify verify() { return variable_or_default("YOKE_VERIFY", &RuntimeOptions::verify, parse_verify); }

std::string partitioner() {
  return variable_or_default("YOKE_PARTITIONER", &RuntimeOptions::partitioner, std::identity{});
}

std::vector<std::string> plugins() {
  return variable_or_default("YOKE_PLUGIN", &RuntimeOptions::plugins,
                             [](const std::string& text) { return std::vector{text}; });
}

std::string report() { return detail::environment("YOKE_REPORT"); }

std::string trace() { return detail::environment("YOKE_TRACE"); }

}  // namespace from_environment
}  // namespace yoke
