#include "yoke/runtime/group_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "embedded/group_dialect.hpp"

namespace yoke::detail {
namespace {

// A CPU's OpenCL runs a group's threads in turn, which only keeps its compiler from vectorising. Oclgrind is a CPU that
// poses as a discrete card, and gets whole groups so that it can find their races.
bool has_one_thread_groups(const Worker& worker) { return worker.is_host_cpu && worker.shares_host_memory; }

std::size_t filling_groups(const Worker& device) {
  constexpr std::size_t kGroupsPerUnit = 16;  // that many groups of 128 threads fill a multiprocessor
  return (has_one_thread_groups(device) ? 1 : kGroupsPerUnit) * device.compute_units;
}

std::size_t scratch_stride(const Spreading& spread) { return round_up(spread.scratch.bytes, 256); }

// Returns the most items whose scratch the device is asked to hold at once.
std::size_t fitting_items(const Worker& device, const Spreading& spread) {
  constexpr std::size_t kMostScratchBytes = std::size_t{512} << 20;
  const std::size_t room = std::min({kMostScratchBytes, device.max_allocation_bytes, device.memory_bytes / 16});
  return std::max<std::size_t>(1, room / std::max<std::size_t>(1, scratch_stride(spread)));
}

// A dealt kernel's neighbouring groups share a slot, which takes one item after another.
constexpr std::string_view kDealtParameters =
    "yoke_u64 yoke_first, yoke_u64 yoke_begin, yoke_u64 yoke_end, yoke_u64 yoke_slots, yoke_u32 yoke_parts, "
    "yoke_u64 yoke_first_step";
constexpr std::string_view kDealtLoop =
    "const yoke_u32 yoke_own = (yoke_u32)yoke_group_id() / yoke_parts;\n"
    "  for (yoke_u64 yoke_i = yoke_begin + yoke_own; yoke_i < yoke_end; yoke_i += yoke_slots)";
constexpr std::string_view kClaimingLoop =
    "const yoke_u64 yoke_first = 0, yoke_first_step = 0;\n"
    "  const yoke_u32 yoke_own = (yoke_u32)yoke_group_id(), yoke_parts = 1;\n"
    "  YOKE_EACH_CLAIMED_ROUND(yoke_i)";

}  // namespace

void check_spread(const Spreading& spread) {
  if (spread.steps == 0 || spread.steps > std::numeric_limits<yoke_u32>::max() || spread.parts == 0)
    throw std::invalid_argument("a spread item needs from 1 to 2^32 - 1 steps, and 1 part or more");
}

// A group's size is a constant in the text, so that the compiler can count and unroll the turns of YOKE_EACH.
const Kernel& GroupKernels::kernel_for(std::size_t threads, bool claiming) {
  const std::scoped_lock lock(mutex_);
  const std::pair key{threads, claiming};
  if (const auto made = kernels_.find(key); made != kernels_.end()) return made->second;

  const std::string_view parameters = text_.parameters.substr(1, text_.parameters.size() - 2);
  const std::string source = fmt::format(
      "{0}\n{1}\n"
      "YOKE_FUNCTION void yoke_item(const yoke_u64 first, const yoke_u64 i, YOKE_LOCAL yoke_u32* fast,\n"
      "                             YOKE_GLOBAL yoke_u8* scratch, const yoke_share {2}, {3}) {4}\n"
      "YOKE_KERNEL void {5}({6}, yoke_u64 yoke_end_step, yoke_u64 yoke_stride, YOKE_GLOBAL yoke_u8* yoke_scratch,\n"
      "                     {3}) {{\n"
      "  YOKE_LOCAL_ARRAY yoke_u32 yoke_fast[{7}];\n"
      "  {8} {{\n"
      "    yoke_share yoke_work = {{(yoke_u32)yoke_first_step, (yoke_u32)yoke_group_id() % yoke_parts, yoke_parts}};\n"
      "    do {{\n"
      "      yoke_item(yoke_first, yoke_i, yoke_fast, yoke_scratch + yoke_own * yoke_stride, yoke_work{9});\n"
      "      yoke_sync();\n"
      "    }} while (++yoke_work.step < yoke_end_step);\n"
      "  }}\n"
      "}}",
      embedded::group_dialect, text_.helpers, text_.share_name, parameters, text_.body, text_.name,
      claiming ? "YOKE_WORKLIST" : kDealtParameters, kFastWords, claiming ? kClaimingLoop : kDealtLoop,
      names_in(parameters));
  const std::string name(text_.name);
  const std::vector<Kernel::Define> defines{{"YOKE_GROUP_THREADS", threads}};
  return kernels_.emplace(key, claiming ? Kernel::claiming(name, source, defines) : Kernel(name, source, defines))
      .first->second;
}

GroupKernels::Plan GroupKernels::plan(Device& device, std::size_t items, const Spreading& spread, bool claiming) {
  const Worker& worker = device.worker();
  const std::size_t threads = has_one_thread_groups(worker) ? 1 : device.grid_for(1).group_size;
  const std::size_t filling = filling_groups(worker);
  const std::size_t slots = std::min({items, filling, fitting_items(worker, spread)});
  const std::size_t parts = claiming || slots == 0 ? 1 : std::min(spread.parts, filling / slots);

  // No group waits for another, so where several share an item, only the end of a launch can end a step.
  std::vector<Pass> passes;
  if (parts == 1) {
    passes.push_back({{0, items}, {0, spread.steps}});
  } else {
    for (std::size_t begin = 0; begin < items; begin += slots) {
      for (std::size_t step = 0; step < spread.steps; ++step)
        passes.push_back({{begin, std::min(items, begin + slots)}, {step, step + 1}});
    }
  }
  const std::size_t stride = scratch_stride(spread);
  return {kernel_for(threads, claiming),
          {slots * parts, threads},
          slots,
          static_cast<yoke_u32>(parts),
          stride,
          device.scratch<yoke_u8>(std::max<std::size_t>(1, slots * stride)),
          std::move(passes)};
}

std::size_t GroupKernels::min_chunk(const Worker& worker, const Spreading& spread) {
  if (!worker.is_accelerator()) return worker.compute_units;
  return std::min(divide_up(filling_groups(worker), spread.parts), fitting_items(worker, spread));
}

}  // namespace yoke::detail
