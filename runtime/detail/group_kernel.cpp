#include "yoke/runtime/group_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "embedded/folds.hpp"
#include "embedded/group_dialect.hpp"
#include "yoke/runtime/detail/kernel_source.hpp"

namespace yoke::detail {
namespace {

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
constexpr std::string_view kDealtStart = "const yoke_u32 yoke_own = (yoke_u32)yoke_group_id() / yoke_parts;";
constexpr std::string_view kDealtLoop =
    "for (yoke_u64 yoke_i = yoke_begin + yoke_own; yoke_i < yoke_end; yoke_i += yoke_slots)";
constexpr std::string_view kClaimingStart =
    "const yoke_u64 yoke_first = 0, yoke_first_step = 0;\n"
    "  const yoke_u32 yoke_own = (yoke_u32)yoke_group_id(), yoke_parts = 1;";
constexpr std::string_view kClaimingLoop = "YOKE_EACH_CLAIMED_ROUND(yoke_i)";

/// Where a fold's values wait in scratch memory, until an item kernel folds them. A floating-point sum has a row of
/// values for each item, and any other fold a running one for each slot.
struct FoldRows {
  yoke_u64 offset;
  Range items;
};

// The item kernel's own scratch memory lies before the rows, and it asks for less than the group kernel did.
void fold_rows(Device& device, const DeviceFold& fold, const FoldRows& rows, const DeviceSpan<yoke_u8>& scratch) {
  static std::mutex mutex;
  static std::map<std::pair<Fold, FoldType>, ItemKernel> kernels;
  std::unique_lock lock(mutex);
  const std::pair key{fold.role.fold, fold.role.type};
  if (!kernels.contains(key)) {
    kernels.emplace(key, KernelText{"yoke_fold_rows",
                                    "YOKE_GLOBAL const yoke_u8* rows, yoke_u64 at, yoke_u64 size, s",
                                    fmt::format("{{ for (yoke_u64 e = 0; e < size; ++e) s[e] = ((YOKE_GLOBAL const "
                                                "{}*)(rows + at))[i * size + e]; }}",
                                                fold.type()),
                                    {{}, {}, {}, fold.role}});
  }
  const ItemKernel& kernel = kernels.at(key);
  lock.unlock();
  kernel.launch(device, rows.items,
                std::array{for_device(scratch), for_device(rows.offset), for_device(fold.size),
                           KernelArgument{fold.part, fold.size}});
}

}  // namespace

void check_spread(const Spreading& spread) {
  if (spread.steps == 0 || spread.steps > std::numeric_limits<yoke_u32>::max() || spread.parts == 0)
    throw std::invalid_argument("a spread item needs from 1 to 2^32 - 1 steps, and 1 part or more");
}

class GroupKernel::Variants {
 public:
  Variants(KernelText text, bool is_spread) : source(std::move(text)), is_spread_(is_spread) {
    source.check_sums_of_group();
  }

  // A group's size is a constant in the text, so that the compiler can count and unroll the turns of YOKE_EACH.
  const Kernel& kernel_for(const std::vector<DeviceFold>& folds, std::size_t threads, bool claiming) {
    std::vector<std::size_t> key{claiming ? 1U : 0U, threads};
    for (const DeviceFold& fold : folds) key.push_back(fold.size);
    return kernels_.find(key, [&] {
      const std::vector<Kernel::Define> defines{{"YOKE_GROUP_THREADS", threads}};
      const std::string text = text_for(folds, claiming);
      return claiming ? Kernel::claiming(source.name(), text, defines) : Kernel(source.name(), text, defines);
    });
  }

  const KernelSource source;

 private:
  std::string text_for(const std::vector<DeviceFold>& folds, bool claiming) const {
    std::string offsets;
    std::string before;
    std::string before_item;
    std::string after_item;
    for (const DeviceFold& fold : folds) {
      const auto add = [&](std::string& text, std::string_view pattern) {
        text +=
            fmt::format(fmt::runtime(pattern), fmt::arg("fold", fold.fold()), fmt::arg("T", fold.type()),
                        fmt::arg("s", fold.name), fmt::arg("size", fold.size),
                        fmt::arg("each", fmt::format("for (yoke_u32 yoke_e = 0; yoke_e < {}; ++yoke_e)", fold.size)),
                        fmt::arg("cell", fmt::format("yoke_rows_{}[{} * {} + yoke_e]", fold.name,
                                                     fold.is_ordered() ? "yoke_i" : "yoke_own", fold.size)));
      };
      add(offsets, ", yoke_u64 yoke_at_{s}");
      add(before, "YOKE_GLOBAL {T}* const yoke_rows_{s} = (YOKE_GLOBAL {T}*)(yoke_scratch + yoke_at_{s});\n");
      if (!fold.is_ordered()) add(before, "if (yoke_thread() == 0) {each} {cell} = yoke_{fold}_start({T});\n");
      before_item += fold.private_array();
      add(after_item,
          "{each} {{\n{T} yoke_all = {s}[yoke_e];\n"
          "if (yoke_threads() > 1) YOKE_FOLD_LANES({fold}, {T}, yoke_all, yoke_k, yoke_threads(), {s}[yoke_e])\n");
      add(after_item, fold.is_ordered() ? "if (yoke_thread() == 0) {cell} = yoke_all;\n}}\n"
                                        : "if (yoke_thread() == 0) {cell} = yoke_{fold}_of({cell}, yoke_all);\n}}\n");
    }
    const bool has_lanes = !folds.empty() || source.mentions("YOKE_GROUP_SUM") ||
                           source.mentions("YOKE_GROUP_MINIMUM") || source.mentions("YOKE_GROUP_MAXIMUM");
    const std::string item = source.item_function(
        fmt::format("const yoke_u64 first, const yoke_u64 i, YOKE_LOCAL yoke_u32* fast, YOKE_GLOBAL yoke_u8* scratch, "
                    "const yoke_share {}{}",
                    is_spread_ ? "share" : "yoke_whole", has_lanes ? ", YOKE_LOCAL yoke_u64* yoke_lanes" : ""));
    return fmt::format(
        "#line 1 \"<yoke>\"\n{}\n{}{}"
        "YOKE_KERNEL void {}({}, yoke_u64 yoke_end_step, yoke_u64 yoke_stride,\n"
        "    YOKE_GLOBAL yoke_u8* yoke_scratch{}{}) {{\n"
        "  YOKE_LOCAL_ARRAY yoke_u32 yoke_fast[{}];\n"
        "  {}\n  {}\n{}"
        "  {} {{\n"
        "    yoke_share yoke_work = {{(yoke_u32)yoke_first_step, (yoke_u32)yoke_group_id() % yoke_parts, "
        "yoke_parts}};\n"
        "{}"
        "    do {{\n"
        "      yoke_item(yoke_first, yoke_i, yoke_fast, yoke_scratch + yoke_own * yoke_stride, yoke_work{}{});\n"
        "      yoke_sync();\n"
        "    }} while (++yoke_work.step < yoke_end_step);\n"
        "{}"
        "  }}\n"
        "}}",
        embedded::group_dialect, has_lanes ? embedded::folds : "", item, source.name(),
        claiming ? "YOKE_WORKLIST" : kDealtParameters, offsets, source.entry_parameters(), kFastWords,
        has_lanes ? "YOKE_LOCAL_ARRAY yoke_u64 yoke_lanes[YOKE_LANES];" : "", claiming ? kClaimingStart : kDealtStart,
        before, claiming ? kClaimingLoop : kDealtLoop, before_item, has_lanes ? ", yoke_lanes" : "", source.names(),
        after_item);
  }

  bool is_spread_;
  KernelVariants kernels_;
};

GroupKernel::GroupKernel(KernelText text, bool is_spread)
    : variants_(std::make_shared<Variants>(std::move(text), is_spread)) {}

void GroupKernel::check(std::span<const KernelArgument> arguments) const { variants_->source.folds(arguments); }

void GroupKernel::launch(Device& device, Range items, Worklist* worklist, const Spreading& spread,
                         std::span<const KernelArgument> arguments) const {
  const std::vector<DeviceFold> folds = variants_->source.folds(arguments);
  const Worker& worker = device.worker();
  const std::size_t threads = group_threads(worker, host::kLanes);
  const std::size_t filling = filling_groups(worker);
  const std::size_t slots = std::min({items.size(), filling, fitting_items(worker, spread)});
  if (slots == 0) return;
  const auto parts = static_cast<yoke_u32>(worklist != nullptr ? 1 : std::min(spread.parts, filling / slots));
  const Kernel& kernel = variants_->kernel_for(folds, threads, worklist != nullptr);

  const std::size_t stride = scratch_stride(spread);
  std::size_t bytes = std::max<std::size_t>(8, slots * stride);
  std::vector<FoldRows> rows;
  for (const DeviceFold& fold : folds) {
    rows.push_back({0, fold.is_ordered() ? items : Range{0, slots}});
    bytes = std::max(bytes, fold_scratch_bytes(worker, rows.back().items, fold.size));
  }
  for (std::size_t i = 0; i < folds.size(); ++i)
    rows[i].offset = std::exchange(bytes, bytes + rows[i].items.size() * folds[i].size * 8);
  const auto scratch = device.scratch<yoke_u8>(bytes);

  const auto queue = [&](const auto&... leading) {
    std::vector values{Device::value_of(leading)..., Device::value_of(stride), Device::value_of(scratch)};
    for (const FoldRows& each : rows) values.push_back(Device::value_of(each.offset));
    for (const KernelArgument& argument : arguments) values.push_back(argument.value);
    device.launch(kernel, {slots * parts, threads}, values);
  };
  if (worklist != nullptr) {
    const Worklist::Arguments shared = worklist->open(slots, 1);
    queue(shared.counter, shared.log, spread.steps);
  } else if (parts == 1) {
    queue(items.begin, std::size_t{0}, items.size(), slots, parts, std::size_t{0}, spread.steps);
  } else {
    // No group waits for another, so where several share an item, only the end of a launch can end a step.
    for (std::size_t begin = 0; begin < items.size(); begin += slots) {
      for (std::size_t step = 0; step < spread.steps; ++step)
        queue(items.begin, begin, std::min(items.size(), begin + slots), slots, parts, step, step + 1);
    }
  }
  for (std::size_t i = 0; i < folds.size(); ++i) fold_rows(device, folds[i], rows[i], scratch);
}

std::size_t GroupKernel::min_chunk(const Worker& worker, const Spreading& spread) {
  if (!worker.is_accelerator()) return worker.compute_units;
  return std::min(divide_up(filling_groups(worker), spread.parts), fitting_items(worker, spread));
}

}  // namespace yoke::detail
