#include "yoke/codelets/stencil/setting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "yoke/runtime/tuning.hpp"

namespace yoke::stencil {
namespace {

struct StoredField {
  const char* name;
  std::int64_t Blocking::* member;
  std::int64_t most;
  bool is_power_of_two;
};

// The tiers are not stored, since they follow from the threads and the lanes.
constexpr std::array kStoredFields{StoredField{"steps", &Blocking::steps, kMostLaunchSteps, false},
                                   StoredField{"rows", &Blocking::rows, kMostPatchCells, true},
                                   StoredField{"columns", &Blocking::columns, kMostPatchCells, true},
                                   StoredField{"lanes", &Blocking::lanes, 1024, true},
                                   StoredField{"threads", &Blocking::threads, 1024, true},
                                   StoredField{"resident", &Blocking::resident, 32, false}};

}  // namespace

nlohmann::json to_json(const Blocking& blocking) {
  nlohmann::json json;
  for (const StoredField& field : kStoredFields) json[field.name] = blocking.*field.member;
  return json;
}

std::optional<Blocking> blocking_from(const nlohmann::json& json, const Update& update) {
  Blocking blocking;
  for (const StoredField& field : kStoredFields) {
    if (!json.contains(field.name) || !json.at(field.name).is_number_integer()) return std::nullopt;
    const auto value = json.at(field.name).get<std::int64_t>();
    if (value < 1 || value > field.most) return std::nullopt;
    if (field.is_power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(value))) return std::nullopt;
    blocking.*field.member = value;
  }
  if (blocking.lanes > blocking.threads || blocking.rows * blocking.columns > kMostPatchCells) return std::nullopt;
  if (update.axes == 3) blocking.tiers = blocking.threads / blocking.lanes;
  // A tile must be larger than its border, which is rounded up to whole packs, or to whole patches where an axis folds.
  const std::int64_t unit_x = folds(update.boundaries[2]) ? blocking.columns : pack_of(update, blocking);
  const std::int64_t unit_y = folds(update.boundaries[1]) ? blocking.rows : 1;
  if (blocking.lanes * blocking.columns <= 2 * (blocking.steps + unit_x - 1)) return std::nullopt;
  if (update.axes == 3 ? blocking.steps > 4 || blocking.tiers * blocking.rows <= 2 * (blocking.steps + unit_y - 1)
                       : blocking.rows != 1) {
    return std::nullopt;
  }
  return blocking;
}

std::string tuning_name(const Update& update) {
  return fmt::format("stencil-{}d-{}", update.axes, update.cell_bytes == 4 ? "float" : "double");
}

Blocking chosen_blocking(const Worker& device, const Update& update, std::int64_t most_steps) {
  const std::optional<Blocking> stored =
      is_like_heat(update) ? blocking_from(recall_tuning(device, tuning_name(update)), update) : std::nullopt;
  if (!stored) return default_blocking(device, update, most_steps);
  Blocking blocking = *stored;
  blocking.steps = std::min(blocking.steps, most_steps);
  // It was measured with its own steps and with no watch.
  if (blocking.steps != stored->steps || update.is_watched) blocking.resident = resident_groups(update, blocking);
  return blocking;
}

}  // namespace yoke::stencil
