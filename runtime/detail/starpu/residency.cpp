#include "yoke/runtime/detail/starpu/residency.hpp"

#include "yoke/runtime/detail/starpu/storage.hpp"

namespace yoke::detail {

std::vector<Range> resident_items(const Launch& launch, unsigned node) {
  const bool has_neighbours =
      std::ranges::any_of(launch.arguments, [](const Argument& each) { return each.neighbours != nullptr; });
  std::vector<Range> items;
  for (const Argument& argument : launch.arguments) {
    if (argument.item_bytes == 0 || (argument.access == Access::write && !has_neighbours) || !items.empty()) continue;
    for (const Footprint& held : argument.storage->resident(node)) {
      const Range inside = items_within(argument, held);
      const bool usable = footprint_of(argument, inside) == held || argument.storage->unified() != nullptr;
      if (!inside.empty() && usable) items.push_back(inside);
    }
  }
  std::ranges::sort(items, {}, &Range::begin);
  return items;
}

}  // namespace yoke::detail
