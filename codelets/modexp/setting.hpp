#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <variant>

#include "yoke/codelets/modexp/portable_kernel.hpp"
#include "yoke/codelets/ptx/layout.hpp"

namespace yoke::modexp {

inline constexpr unsigned kWidestWindow = 7;

/// All that can be tuned in a device's exponentiation.
struct Setting {
  std::variant<Layout, ptx::Layout> layout;  ///< of the portable kernel, or of the generated one
  unsigned window = 5;                       ///< the widest; short exponents get a narrower one

  /// True when it is valid, holds moduli of this many words, and is of a kind that the device can launch.
  bool suits(const Worker& device, std::size_t words) const;
  bool operator==(const Setting&) const = default;
};

Setting default_setting(const Worker& device, std::size_t words);

/// What `yoke tune` remembered for this device and size, or else the default.
Setting chosen_setting(const Worker& device, std::size_t words);
std::string tuning_name(std::size_t words);

nlohmann::json to_json(const Setting& setting);
/// Empty if a field is missing or of the wrong type.
std::optional<Setting> setting_from(const nlohmann::json& json);

}  // namespace yoke::modexp
