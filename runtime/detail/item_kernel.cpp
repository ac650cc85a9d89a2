#include <fmt/format.h>

#include <bit>

#include "embedded/folds.hpp"
#include "embedded/group_dialect.hpp"
#include "yoke/runtime/detail/kernel_source.hpp"

namespace yoke {
namespace detail {
namespace {

/// How a chunk's leaves are dealt to groups, each of which takes an aligned span of 2^levels.
struct Spans {
  yoke_u64 groups;
  yoke_u32 levels;

  std::size_t scratch_bytes(std::size_t elements) const { return elements * groups * (levels + 1) * 8; }
};

Spans spans_of(const Worker& worker, Range items) {
  constexpr std::size_t kGroupsPerUnit = 32;  // that many groups of a leaf's threads fill a multiprocessor
  const auto spans = [&](yoke_u32 levels) {
    return Spans{((items.end - 1) / host::kLeaf >> levels) - (items.begin / host::kLeaf >> levels) + 1, levels};
  };
  yoke_u32 levels = 0;
  while (spans(levels).groups > kGroupsPerUnit * std::max<std::size_t>(1, worker.compute_units)) ++levels;
  return spans(levels);
}

std::string dialect_for_folds(std::size_t threads) {
  return fmt::format("#line 1 \"<yoke>\"\n#define YOKE_GROUP_THREADS {}\n{}\n{}", threads, embedded::group_dialect,
                     embedded::folds);
}

// Queues the second kernel of each fold, which all item kernels share.
void fold_groups(Device& device, Range items, const Spans& spans, const DeviceSpan<yoke_u8>& scratch,
                 const std::vector<DeviceFold>& folds) {
  static KernelVariants kernels;
  const std::size_t threads = group_threads(device.worker(), 128);
  for (const DeviceFold& fold : folds) {
    const std::vector key{static_cast<std::size_t>(fold.role.fold), static_cast<std::size_t>(fold.role.type), threads};
    const Kernel& kernel = kernels.find(key, [&] {
      return Kernel("yoke_fold_groups",
                    fmt::format("#define YOKE_NUMBER {}\n#define YOKE_OF yoke_{}_of\n#define YOKE_IS_ORDERED {:d}\n{}",
                                fold.type(), fold.fold(), fold.is_ordered(), dialect_for_folds(threads)));
    });
    const std::array values{Device::value_of(items.begin),
                            Device::value_of(items.end),
                            Device::value_of(spans.groups),
                            Device::value_of(spans.levels),
                            Device::value_of(scratch),
                            Device::value_of(fold.row),
                            fold.part};
    device.launch(kernel, {fold.size, threads}, values);
  }
}

std::vector<Device::Value> values_after(std::vector<Device::Value> leading, std::span<const KernelArgument> arguments) {
  for (const KernelArgument& argument : arguments) leading.push_back(argument.value);
  return leading;
}

}  // namespace

std::size_t fold_scratch_bytes(const Worker& worker, Range items, std::size_t elements) {
  return spans_of(worker, items).scratch_bytes(elements);
}

}  // namespace detail

class ItemKernel::Variants {
 public:
  explicit Variants(KernelText text) : source(std::move(text)) {}

  /// `threads` matters only with folds.
  const Kernel& kernel_for(const std::vector<detail::DeviceFold>& folds, std::size_t threads, bool claiming) {
    std::vector<std::size_t> key{claiming ? 1U : 0U, folds.empty() ? 0 : threads};
    for (const detail::DeviceFold& fold : folds) key.push_back(fold.size);
    return kernels_.find(key, [&] {
      const std::string text = fmt::format(
          "{}{}YOKE_KERNEL void {}({}{}{}) {{\n{}}}", folds.empty() ? "" : detail::dialect_for_folds(threads),
          source.item_function("const yoke_u64 first, const yoke_u64 i"), source.name(),
          claiming ? "YOKE_WORKLIST" : "yoke_u64 yoke_first, yoke_u64 yoke_end",
          folds.empty() ? "" : ", yoke_u64 yoke_groups, yoke_u32 yoke_levels, YOKE_GLOBAL yoke_u8* yoke_scratch",
          source.entry_parameters(), entry_body(folds, claiming));
      return claiming ? Kernel::claiming(source.name(), text) : Kernel(source.name(), text);
    });
  }

  const detail::KernelSource source;

 private:
  // The body is a function, so that a `return` in it ends one item and no more.
  std::string entry_body(const std::vector<detail::DeviceFold>& folds, bool claiming) const {
    std::string before;
    std::string item;
    std::string after_item;
    std::string after_leaf;
    std::string after;
    for (const detail::DeviceFold& fold : folds) {
      const auto add = [&](std::string& text, std::string_view pattern) {
        text += fmt::format(fmt::runtime(pattern), fmt::arg("fold", fold.fold()), fmt::arg("T", fold.type()),
                            fmt::arg("s", fold.name), fmt::arg("size", fold.size), fmt::arg("row", fold.row),
                            fmt::arg("values", fmt::format("yoke_values_{}", fold.name)));
        text += '\n';
      };
      add(before, "YOKE_LOCAL_ARRAY {T} {values}[{size} * YOKE_LEAF];");
      item += fold.private_array();
      add(after_item, "for (yoke_u32 yoke_e = 0; yoke_e < {size}; ++yoke_e) {values}[yoke_e * YOKE_LEAF + yoke_k] =");
      if (fold.is_ordered()) {
        add(after_item, "{s}[yoke_e];");
        add(after_leaf, "YOKE_END_LEAF({T}, {values}, {size}, yoke_into_{s}, {row})");
      } else {
        add(before, "YOKE_START_PLACES({fold}, {T}, {values}, {size})");
        add(after_item, "yoke_{fold}_of({values}[yoke_e * YOKE_LEAF + yoke_k], {s}[yoke_e]);");
        add(after, "YOKE_END_PLACES({fold}, {T}, {values}, {size}, {row})");
      }
    }
    item += fmt::format("yoke_item({}, yoke_i{});\n{}", claiming ? "0" : "yoke_first", source.names(), after_item);
    if (claiming) {
      return fmt::format(
          "{}YOKE_EACH_CLAIMED_ROUND(yoke_first) {{\nconst yoke_u64 yoke_k = yoke_local_id(), yoke_i = yoke_first + "
          "yoke_k;\nif (yoke_i < yoke_claimed_end) {{\n{}}}\n}}\n{}",
          before, item, after);
    }
    if (folds.empty())
      return fmt::format("const yoke_u64 yoke_i = yoke_global_id();\nif (yoke_i < yoke_end - yoke_first) {}", item);
    return fmt::format(
        "{}YOKE_EACH_LEAF {{\nYOKE_EACH_PLACE(yoke_k) {{\n"
        "const yoke_u64 yoke_i = yoke_leaf * YOKE_LEAF + yoke_k - yoke_first;\n{}}}\n{}}}\n{}",
        before, item, after_leaf, after);
  }

  detail::KernelVariants kernels_;
};

ItemKernel::ItemKernel(KernelText text) : variants_(std::make_shared<Variants>(std::move(text))) {}

void ItemKernel::check(std::span<const KernelArgument> arguments) const { variants_->source.folds(arguments); }

void ItemKernel::launch(Device& device, Range items, std::span<const KernelArgument> arguments) const {
  const std::vector<detail::DeviceFold> folds = variants_->source.folds(arguments);
  if (items.empty()) return;
  const std::size_t threads = detail::group_threads(device.worker(), host::kLeaf);
  const Kernel& kernel = variants_->kernel_for(folds, threads, false);
  std::vector values{Device::value_of(items.begin), Device::value_of(items.end)};
  if (folds.empty())
    return device.launch(kernel, device.grid_for(items.size()), detail::values_after(std::move(values), arguments));

  const detail::Spans spans = detail::spans_of(device.worker(), items);
  const auto scratch = device.scratch<yoke_u8>(spans.scratch_bytes(folds.back().row + folds.back().size));
  values.insert(values.end(),
                {Device::value_of(spans.groups), Device::value_of(spans.levels), Device::value_of(scratch)});
  device.launch(kernel, {spans.groups, threads}, detail::values_after(std::move(values), arguments));
  detail::fold_groups(device, items, spans, scratch, folds);
}

void ItemKernel::claim(Device& device, Worklist& worklist, std::span<const KernelArgument> arguments) const {
  const std::vector<detail::DeviceFold> folds = variants_->source.folds(arguments);
  if (std::ranges::any_of(folds, &detail::DeviceFold::is_ordered))
    throw std::invalid_argument("claims come in no order, and a floating-point sum has a fixed one");
  const Worker& worker = device.worker();
  Grid grid = device.grid_for(std::min(worklist.items(), 2 * worker.min_chunk));
  grid.groups = std::max(grid.groups, worker.compute_units);  // on a CPU device, a group is a thread
  if (!folds.empty()) grid.group_size = std::bit_floor(std::min(grid.group_size, host::kLeaf));
  const Kernel& kernel = variants_->kernel_for(folds, grid.group_size, true);
  const Worklist::Arguments shared = worklist.open(grid.groups, grid.group_size);
  std::vector values{Device::value_of(shared.counter), Device::value_of(shared.log)};
  if (folds.empty()) return device.launch(kernel, grid, detail::values_after(std::move(values), arguments));

  const detail::Spans spans{grid.groups, 0};
  const auto scratch = device.scratch<yoke_u8>(spans.scratch_bytes(folds.back().row + folds.back().size));
  values.insert(values.end(),
                {Device::value_of(spans.groups), Device::value_of(spans.levels), Device::value_of(scratch)});
  device.launch(kernel, grid, detail::values_after(std::move(values), arguments));
  detail::fold_groups(device, {0, worklist.items()}, spans, scratch, folds);
}

}  // namespace yoke
