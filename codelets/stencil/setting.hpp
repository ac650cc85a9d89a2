// The blocking that `yoke tune` stores for a device, and which stencils use it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "yoke/codelets/stencil/blocking.hpp"

namespace yoke::stencil {

nlohmann::json to_json(const Blocking& blocking);

/// Returns none unless the JSON is a blocking that the kernel can have for this update.
std::optional<Blocking> blocking_from(const nlohmann::json& json, const Update& update);

/// Returns the name of the stored blocking for such axes and cells, such as "stencil-2d-double".
std::string tuning_name(const Update& update);

/// Returns the stored blocking if there is one and the update is like heat, which it was measured with. Otherwise it
/// returns the default. `most_steps` is 1 or more.
Blocking chosen_blocking(const Worker& device, const Update& update, std::int64_t most_steps = kMostLaunchSteps);

}  // namespace yoke::stencil
