// A job for every kind of worker from one piece of source, for items on which a group of threads works together. On a
// CPU the group is one thread. All of a group's threads must make the same calls of those marked "together".
#pragma once

#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "yoke/runtime/cpu_path.hpp"
#include "yoke/runtime/item_kernel.hpp"

// The host's side of runtime/group_dialect.cl.
#define YOKE_LOCAL
#define YOKE_FUNCTION static
/// A loop over k from 0 to `count`, whose turns the group's threads share. One k always falls to the same thread.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define YOKE_EACH(k, count) for (yoke_u64 k = 0, k##_end = (count); k < k##_end; ++k)

constexpr yoke_u32 yoke_thread() { return 0; }
/// Returns the threads in the group, which are at most 128.
constexpr yoke_u32 yoke_threads() { return 1; }
/// Together: what each thread has written becomes visible to the group.
inline void yoke_sync() {}
constexpr yoke_u64 yoke_least(yoke_u64 a, yoke_u64 b) { return a < b ? a : b; }
constexpr yoke_i32 yoke_abs(yoke_i32 value) { return value < 0 ? -value : value; }
inline yoke_u64 yoke_double_bits(double value) { return std::bit_cast<yoke_u64>(value); }
inline double yoke_bits_double(yoke_u64 bits) { return std::bit_cast<double>(bits); }

/// What a group is to do of its item, in a YOKE_SPREAD_KERNEL: one step of one part, where `parts` groups share the
/// item.
struct yoke_share {  // NOLINT(readability-identifier-naming)
  yoke_u32 step, part, parts;
};
/// These bound the group's part of `count` turns, which must be under 2^48. A part may be empty.
constexpr yoke_u64 yoke_part_begin(yoke_share share, yoke_u64 count) { return count * share.part / share.parts; }
constexpr yoke_u64 yoke_part_end(yoke_share share, yoke_u64 count) { return count * (share.part + 1) / share.parts; }
/// A loop over the group's part of `count` turns. With YOKE_EACH_OF_PART its threads share them, and with
/// YOKE_ALL_OF_PART each thread takes them all.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define YOKE_ALL_OF_PART(k, share, count) \
  for (yoke_u64 k = yoke_part_begin(share, count), k##_end = yoke_part_end(share, count); k < k##_end; ++k)
#define YOKE_EACH_OF_PART(k, share, count) YOKE_ALL_OF_PART(k, share, count)
// NOLINTEND(bugprone-macro-parentheses)

/// Adds atomically among the group's threads. Like all atomics here, it returns the value before.
inline yoke_u32 yoke_group_add(yoke_u32* address, yoke_u32 value) { return yoke_atomic_add(address, value); }
/// Together: the sum of all threads' values, through one word of `fast`.
inline yoke_u32 yoke_group_sum(yoke_u32* /*word*/, yoke_u32 value) { return value; }
/// Together: the sum of the earlier threads' values, through a word of `fast` for each thread.
inline yoke_u32 yoke_sum_before(yoke_u32* /*words*/, yoke_u32 /*value*/) { return 0; }
/// Together: copies elements, which may overlap if they move to higher addresses, and then syncs.
inline void yoke_move_up(yoke_u64* to, const yoke_u64* from, yoke_u64 count) {
  if (count != 0) std::memmove(to, from, count * sizeof(yoke_u64));
}

/// These are atomic among all items of the job, for a buffer passed as anywhere().
inline yoke_u32 yoke_global_add(yoke_u32* address, yoke_u32 value) {
  return std::atomic_ref(*address).fetch_add(value, std::memory_order_relaxed);
}
template <class Unsigned>
Unsigned yoke_global_min(Unsigned* address, std::type_identity_t<Unsigned> value) {
  const std::atomic_ref word(*address);
  Unsigned before = word.load(std::memory_order_relaxed);
  while (value < before && !word.compare_exchange_weak(before, value, std::memory_order_relaxed)) {
  }
  return before;
}
inline yoke_u64 yoke_global_min64(yoke_u64* address, yoke_u64 value) { return yoke_global_min(address, value); }

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Defines the type `Name` from structs, enums and YOKE_FUNCTIONs that several kernels use.
#define YOKE_KERNEL_HELPERS(Name, ...)                         \
  struct Name {                                                \
    static constexpr std::string_view kHelpers = #__VA_ARGS__; \
    __VA_ARGS__                                                \
  }

/// Defines the type `Name` as YOKE_ITEM_KERNEL does, with `i` and `first`. The body also has the group's own
/// uninitialised memory: `fast`, of yoke::kFastWords words on the chip, and `scratch`, of the bytes that the launch
/// asks for.
#define YOKE_GROUP_KERNEL(Name, parameters, ...)                                                             \
  YOKE_DETAIL_GROUP_KERNEL(yoke::detail::NoHelpers, Name, yoke_whole, #parameters, #__VA_ARGS__, parameters, \
                           __VA_ARGS__)
#define YOKE_GROUP_KERNEL_WITH(Helpers, Name, parameters, ...) \
  YOKE_DETAIL_GROUP_KERNEL(Helpers, Name, yoke_whole, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)

/// Defines a group kernel whose items a device may spread over several groups each, when there are too few to fill it.
/// The body also has `share`, and runs once for each step and part: see yoke::Spreading. A step sees all that the
/// earlier steps of its item wrote, except in `fast`. An item's groups have one `scratch`, and yoke_atomic_add holds
/// among them.
#define YOKE_SPREAD_KERNEL(Name, parameters, ...) \
  YOKE_DETAIL_GROUP_KERNEL(yoke::detail::NoHelpers, Name, share, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)
#define YOKE_SPREAD_KERNEL_WITH(Helpers, Name, parameters, ...) \
  YOKE_DETAIL_GROUP_KERNEL(Helpers, Name, share, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)

// The macros above turn the source into text, before the host's definitions of the dialect replace any of it.
#define YOKE_DETAIL_GROUP_KERNEL(Helpers, Name, share_name, parameter_text, body_text, parameters, ...)             \
  struct Name : Helpers {                                                                                           \
    static constexpr std::string_view kName = #Name, kParameters = parameter_text, kBody = body_text,               \
                                      kShareName = #share_name;                                                     \
    static void item([[maybe_unused]] yoke_u64 first, [[maybe_unused]] yoke_u64 i, [[maybe_unused]] yoke_u32* fast, \
                     [[maybe_unused]] yoke_u8* scratch, [[maybe_unused]] yoke_share share_name,                     \
                     YOKE_DETAIL_UNWRAP parameters) __VA_ARGS__                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace yoke {

inline constexpr std::size_t kFastWords = 1024;

/// The size of each group's `scratch`, which is aligned for any number.
struct Scratch {
  std::size_t bytes = 0;
};

/// How the items of a YOKE_SPREAD_KERNEL are divided. A CPU takes each item whole, through all its steps.
struct Spreading {
  Scratch scratch{};  ///< for each item
  std::size_t steps =
      1;  ///< in each item, from 1 to 2^32 - 1; a step begins when all parts of the one before have ended
  std::size_t parts = 1;  ///< the most groups that are worth giving to one item, 1 or more

  /// Returns the `parts` for an item whose longest loop has this many short turns, which gives each thread eight.
  static constexpr std::size_t parts_for(std::size_t turns) { return turns == 0 ? 1 : divide_up(turns, 1024); }
};

namespace detail {

struct NoHelpers {
  static constexpr std::string_view kHelpers{};
};

template <class Source>
constexpr bool kIsSpread = Source::kShareName == "share";

/// The device kernels of one YOKE_GROUP_KERNEL or YOKE_SPREAD_KERNEL.
class GroupKernels {
 public:
  struct Text {
    std::string_view name, helpers, share_name, parameters, body;
  };
  /// One launch, which takes some of a chunk's items through some steps.
  struct Pass {
    Range items;
    Range steps;
  };
  struct Plan {
    const Kernel& kernel;
    Grid grid;
    std::size_t slots;   ///< the items that are in work at once
    yoke_u32 parts;      ///< the groups of each
    std::size_t stride;  ///< bytes between the slots' shares of `scratch`
    DeviceSpan<yoke_u8> scratch;
    std::vector<Pass> passes;
  };

  explicit GroupKernels(const Text& text) : text_(text) {}
  Plan plan(Device& device, std::size_t items, const Spreading& spread, bool claiming);
  /// Returns the items whose groups fill the worker.
  static std::size_t min_chunk(const Worker& worker, const Spreading& spread);

 private:
  const Kernel& kernel_for(std::size_t threads, bool claiming);

  Text text_;
  std::mutex mutex_;
  std::map<std::pair<std::size_t, bool>, Kernel> kernels_;  // by the arguments of kernel_for, made at first use
};

/// Throws std::invalid_argument unless the steps and parts are in their ranges.
void check_spread(const Spreading& spread);

template <class Source, class... Values>
[[gnu::flatten]] void run_portably(Range items, std::size_t steps, yoke_u8* scratch, Values... values) {
  alignas(64) std::array<yoke_u32, kFastWords> fast;
  for (std::size_t i = 0; i < items.size(); ++i) {
    for (yoke_u32 step = 0; step < (kIsSpread<Source> ? steps : 1); ++step)
      Source::item(items.begin, i, fast.data(), scratch, {step, 0, 1}, values...);
  }
}

#ifdef __x86_64__
template <class Source, class... Values>
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(Range items, std::size_t steps, yoke_u8* scratch,
                                                         Values... values) {
  run_portably<Source>(items, steps, scratch, values...);
}
#endif

template <class Source, class... Values>
auto chosen_loop() -> void (*)(Range, std::size_t, yoke_u8*, Values...) {
#ifdef __x86_64__
  if (cpu_path() >= CpuPath::avx2) return run_with_avx2<Source, Values...>;
#endif
  return run_portably<Source, Values...>;
}

#if __has_cpp_attribute(gnu::noipa)
#define YOKE_DETAIL_ONE_COPY [[gnu::noipa]]  // GCC clones a function that is only noinline
#else
#define YOKE_DETAIL_ONE_COPY [[gnu::noinline]]
#endif

// The parameters have the kernel's own types, so that every caller runs one compiled function.
template <class Source, class... Values>
YOKE_DETAIL_ONE_COPY void run_as(void (* /*item*/)(yoke_u64, yoke_u64, yoke_u32*, yoke_u8*, yoke_share, Values...),
                                 Range items, const Spreading& spread, std::type_identity_t<Values>... values) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would fill it
  const auto memory = std::make_unique_for_overwrite<yoke_u8[]>(spread.scratch.bytes);
  chosen_loop<Source, Values...>()(items, spread.steps, memory.get(), values...);
}

template <class Given>
using KernelValue = decltype(as_kernel_value(std::declval<typename Parameter<Given>::OnHost>()));

template <class Source, class... Given>
Launch launch_of(const Spreading& shape, const Given&... given) {
  static_assert(std::is_same_v<decltype(Source::item),
                               void(yoke_u64, yoke_u64, yoke_u32*, yoke_u8*, yoke_share, KernelValue<Given>...)>,
                "the arguments must have exactly the kernel's types, and only a buffer that is read is const");
  static GroupKernels kernels(
      {Source::kName, Source::kHelpers, Source::kShareName, Source::kParameters, Source::kBody});
  static const Codelet<Spreading, Given...> codelet{
      .name = std::string(Source::kName),
      .cpu = [](Range range, const Spreading& spread,
                auto... values) { run_as<Source>(Source::item, range, spread, as_kernel_value(values)...); },
      .device =
          [](Device& device, Range range, const Spreading& spread, const auto&... values) {
            const auto plan = kernels.plan(device, range.size(), spread, false);
            for (const GroupKernels::Pass& pass : plan.passes) {
              device.launch(plan.kernel, plan.grid, range.begin, pass.items.begin, pass.items.end, plan.slots,
                            plan.parts, pass.steps.begin, pass.steps.end, plan.stride, plan.scratch, values...);
            }
          },
      .claiming =
          [](Device& device, Worklist& worklist, const Spreading& spread, const auto&... values) {
            const auto plan = kernels.plan(device, worklist.items(), spread, true);
            const Worklist::Arguments shared = worklist.open(plan.grid.groups, 1);
            device.launch(plan.kernel, plan.grid, shared.counter, shared.log, spread.steps, plan.stride, plan.scratch,
                          values...);
          }};
  Launch launch = codelet(shape, given...);
  launch.min_chunk = [shape](const Worker& worker) { return GroupKernels::min_chunk(worker, shape); };
  return launch;
}

}  // namespace detail

/// Runs items on this thread, as a CPU worker would. A pointer that is split by item points at that of items.begin.
template <class Source, class... Values>
void run_items(Range items, Scratch scratch, Values... values) {
  detail::run_as<Source>(Source::item, items, {scratch}, values...);
}

/// Runs items of a YOKE_SPREAD_KERNEL through their steps, in the same way.
template <class Source, class... Values>
void run_steps(Range items, const Spreading& spread, Values... values) {
  static_assert(detail::kIsSpread<Source>, "only a YOKE_SPREAD_KERNEL has steps");
  detail::run_as<Source>(Source::item, items, spread, values...);
}

/// Returns the launch of a YOKE_GROUP_KERNEL. Give a buffer argument for each pointer among its parameters, and a value
/// of exactly the parameter's type for each other one.
template <class Source, class... Given>
Launch group_launch(Scratch scratch, const Given&... given) {
  static_assert(!detail::kIsSpread<Source>, "a YOKE_SPREAD_KERNEL needs spread_launch");
  return detail::launch_of<Source>({scratch}, given...);
}

/// Returns the launch of a YOKE_SPREAD_KERNEL, in the same way. Throws std::invalid_argument if the steps or the parts
/// are out of range.
template <class Source, class... Given>
Launch spread_launch(const Spreading& spread, const Given&... given) {
  static_assert(detail::kIsSpread<Source>, "a YOKE_GROUP_KERNEL needs group_launch");
  detail::check_spread(spread);
  return detail::launch_of<Source>(spread, given...);
}

/// Returns the launch of a YOKE_GROUP_KERNEL that needs no `scratch`.
template <class Source, class... Given>
Launch group_launch(const Given&... given) {
  return group_launch<Source>(Scratch{}, given...);
}

}  // namespace yoke
