// A job for every kind of worker from one piece of source, for items on which a group of threads works together. On a
// CPU the group is one thread. All of a group's threads must make the same calls of those marked "together".
#pragma once

#include <atomic>
#include <bit>
#include <cstring>

#include "yoke/runtime/item_kernel.hpp"

namespace yoke::host {

/// A group's fold puts turn k into lane k % kLanes, and then halves the lanes, however many threads it has.
inline constexpr std::size_t kLanes = 128;

template <Fold Kind, class T, class Turn>
[[gnu::always_inline]] inline T folded_turns(yoke_u64 count, const Turn& turn) {
  alignas(64) std::array<T, kLanes> lanes;
  lanes.fill(identity<Kind, T>());
  for (yoke_u64 done = 0; done < count; done += kLanes) {
    const yoke_u64 busy = std::min<yoke_u64>(kLanes, count - done);
    for (yoke_u64 lane = 0; lane < busy; ++lane) lanes[lane] = combined<Kind>(lanes[lane], turn(done + lane));
  }
  const T result = halved<Kind, kLanes>(lanes.data());
  return Kind == Fold::sum ? result + 0 : result;  // a sum of nothing is 0, and not -0
}

/// The types that a device's folds know by name.
namespace lane_types {
// NOLINTBEGIN(readability-identifier-naming)
using of_float = float;
using of_double = double;
using of_yoke_i32 = yoke_i32;
using of_yoke_u32 = yoke_u32;
using of_yoke_i64 = yoke_i64;
using of_yoke_u64 = yoke_u64;
// NOLINTEND(readability-identifier-naming)
}  // namespace lane_types

template <class T>
inline constexpr bool kFitsWord = !std::is_floating_point_v<T> && sizeof(T) <= sizeof(yoke_u32);

}  // namespace yoke::host

// The host's side of runtime/group_dialect.cl, and of the groups' folds in runtime/folds.cl.
#define YOKE_LOCAL
/// A loop over k from 0 to `count`, whose turns the group's threads share. One k always falls to the same thread.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define YOKE_EACH(k, count) for (yoke_u64 k = 0, k##_end = (count); k < k##_end; ++k)

constexpr yoke_u32 yoke_thread() { return 0; }
/// Returns the threads in the group, which are at most 128.
constexpr yoke_u32 yoke_threads() { return 1; }
/// Together: what each thread has written becomes visible to the group.
inline void yoke_sync() {}
template <class A, class B>
constexpr yoke_u64 yoke_least(A a, B b) {
  static_assert(!std::is_floating_point_v<A> && !std::is_floating_point_v<B>, "yoke_least compares unsigned integers");
  return std::min(static_cast<yoke_u64>(a), static_cast<yoke_u64>(b));
}
template <class T>
constexpr yoke_i32 yoke_abs(T value) {
  static_assert(yoke::host::kFitsWord<T>, "yoke_abs takes a 32-bit integer");
  return static_cast<yoke_i32>(value) < 0 ? -static_cast<yoke_i32>(value) : static_cast<yoke_i32>(value);
}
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

/// Together, in a kernel's body: declares `result`, which every thread gets, as the sum, the least or the greatest of
/// the last argument for each k below `count`. `T` is float, double, yoke_i32, yoke_u32, yoke_i64 or yoke_u64. The
/// threads share the turns as in YOKE_EACH, and the result has the same bits on every worker.
#define YOKE_GROUP_SUM(T, result, k, count, ...) YOKE_DETAIL_GROUP_FOLD(sum, T, result, k, count, __VA_ARGS__)
#define YOKE_GROUP_MINIMUM(T, result, k, count, ...) YOKE_DETAIL_GROUP_FOLD(minimum, T, result, k, count, __VA_ARGS__)
#define YOKE_GROUP_MAXIMUM(T, result, k, count, ...) YOKE_DETAIL_GROUP_FOLD(maximum, T, result, k, count, __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define YOKE_DETAIL_GROUP_FOLD(fold, T, result, k, count, ...)                           \
  T result = yoke::host::folded_turns<yoke::Fold::fold, yoke::host::lane_types::of_##T>( \
      (static_cast<void>(scratch), count), [&]([[maybe_unused]] yoke_u64 k) { return static_cast<T>(__VA_ARGS__); })
// NOLINTEND(bugprone-macro-parentheses)

/// Adds atomically among the group's threads. Like all atomics here, it returns the value before.
template <class T>
yoke_u32 yoke_group_add(yoke_u32* address, T value) {
  return yoke_atomic_add(address, value);
}
/// Together: the sum of all threads' values, through one word of `fast`.
template <class T>
yoke_u32 yoke_group_sum(yoke_u32* /*word*/, T value) {
  static_assert(yoke::host::kFitsWord<T>,
                "yoke_group_sum adds 32-bit integers; for others write YOKE_GROUP_SUM(double, total, k, count, value)");
  return static_cast<yoke_u32>(value);
}
/// Together: the sum of the earlier threads' values, through a word of `fast` for each thread.
template <class T>
yoke_u32 yoke_sum_before(yoke_u32* /*words*/, T /*value*/) {
  static_assert(yoke::host::kFitsWord<T>, "yoke_sum_before adds 32-bit integers");
  return 0;
}
/// Together: copies elements, which may overlap if they move to higher addresses, and then syncs.
inline void yoke_move_up(yoke_u64* to, const yoke_u64* from, yoke_u64 count) {
  if (count != 0) std::memmove(to, from, count * sizeof(yoke_u64));
}

/// These are atomic among all items of the job, for a buffer passed as anywhere().
template <class T>
yoke_u32 yoke_global_add(yoke_u32* address, T value) {
  static_assert(!std::is_floating_point_v<T>, "atomics add 32-bit integers");
  return std::atomic_ref(*address).fetch_add(static_cast<yoke_u32>(value), std::memory_order_relaxed);
}
template <class Unsigned, class T>
Unsigned yoke_global_min(Unsigned* address, T given) {
  static_assert(std::is_integral_v<Unsigned> && !std::is_floating_point_v<T> && sizeof(T) <= sizeof(Unsigned),
                "an atomic minimum is of integers that fit its word; for others, pass the buffer as yoke::minimum()");
  const auto value = static_cast<Unsigned>(given);
  const std::atomic_ref word(*address);
  Unsigned before = word.load(std::memory_order_relaxed);
  while (value < before && !word.compare_exchange_weak(before, value, std::memory_order_relaxed)) {
  }
  return before;
}
template <class T>
yoke_u64 yoke_global_min64(yoke_u64* address, T value) {
  return yoke_global_min(address, value);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Defines the type `Name` as YOKE_ITEM_KERNEL does, with `i` and `first`. The body also has the group's own
/// uninitialised memory: `fast`, of yoke::kFastWords words on the chip, and `scratch`, of the bytes that the launch
/// asks for.
#define YOKE_GROUP_KERNEL(Name, parameters, ...)                                                              \
  YOKE_DETAIL_GROUP_KERNEL(yoke::detail::KernelBase, Name, yoke_whole, #parameters, #__VA_ARGS__, parameters, \
                           __VA_ARGS__)
#define YOKE_GROUP_KERNEL_WITH(Base, Name, parameters, ...) \
  YOKE_DETAIL_GROUP_KERNEL(Base, Name, yoke_whole, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)

/// Defines a group kernel whose items a device may spread over several groups each, when there are too few to fill it.
/// The body also has `share`, and runs once for each step and part: see yoke::Spreading. A step sees all that the
/// earlier steps of its item wrote, except in `fast`. An item's groups have one `scratch`, and yoke_atomic_add holds
/// among them.
#define YOKE_SPREAD_KERNEL(Name, parameters, ...) \
  YOKE_DETAIL_GROUP_KERNEL(yoke::detail::KernelBase, Name, share, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)
#define YOKE_SPREAD_KERNEL_WITH(Base, Name, parameters, ...) \
  YOKE_DETAIL_GROUP_KERNEL(Base, Name, share, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)

// The macros above turn the source into text, before the host's definitions of the dialect replace any of it.
#define YOKE_DETAIL_GROUP_KERNEL(Base, Name, share_name, parameter_text, body_text, parameters, ...)                \
  struct Name : Base {                                                                                              \
    YOKE_DETAIL_TEXT(Name, parameter_text, body_text);                                                              \
    static constexpr std::string_view kShareName = #share_name;                                                     \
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

template <class Source>
constexpr bool kIsSpread = Source::kShareName == "share";

/// The device side of one YOKE_GROUP_KERNEL or YOKE_SPREAD_KERNEL. Its calls throw as those of ItemKernel do.
class GroupKernel {
 public:
  GroupKernel(KernelText text, bool is_spread);

  /// Queues a chunk's items, or with a worklist the kernel that claims from all.
  void launch(Device& device, Range items, Worklist* worklist, const Spreading& spread,
              std::span<const KernelArgument> arguments) const;
  void check(std::span<const KernelArgument> arguments) const;
  /// Returns the items whose groups fill the worker.
  static std::size_t min_chunk(const Worker& worker, const Spreading& spread);

 private:
  class Variants;
  std::shared_ptr<Variants> variants_;
};

/// Throws std::invalid_argument unless the steps and parts are in their ranges.
void check_spread(const Spreading& spread);

struct GroupChunk {
  Range items;
  std::size_t steps;
  yoke_u8* scratch;
};

template <class Source>
struct GroupLoop {
  template <class... Values>
  [[gnu::always_inline]] static void run(GroupChunk chunk, Values... values) {
    alignas(64) std::array<yoke_u32, kFastWords> fast;
    const auto item = [chunk, &fast](yoke_u64 i, auto... own) __attribute__((always_inline, flatten)) {
      for (yoke_u32 step = 0; step < (kIsSpread<Source> ? chunk.steps : 1); ++step)
        Source::item(chunk.items.begin, i, fast.data(), chunk.scratch, {step, 0, 1}, own...);
    };
    host::each_item(item, chunk.items.begin, chunk.items.size(), values...);
  }
};

#if __has_cpp_attribute(gnu::noipa)
#define YOKE_DETAIL_ONE_COPY [[gnu::noipa]]  // GCC clones a function that is only noinline
#else
#define YOKE_DETAIL_ONE_COPY [[gnu::noinline]]
#endif

template <class Source, class... Values>
YOKE_DETAIL_ONE_COPY void run_groups(Range items, const Spreading& spread, const Values&... values) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would fill it
  const auto memory = std::make_unique_for_overwrite<yoke_u8[]>(spread.scratch.bytes);
  run_on_host<Source, GroupLoop<Source>>(std::index_sequence_for<Values...>{},
                                         GroupChunk{items, spread.steps, memory.get()}, values...);
}

// The values take the kernel's own types, so that every caller runs one compiled function.
template <class Source, class... Values>
void run_as(void (* /*item*/)(yoke_u64, yoke_u64, yoke_u32*, yoke_u8*, yoke_share, Values...), Range items,
            const Spreading& spread, std::type_identity_t<Values>... values) {
  run_groups<Source>(items, spread, values...);
}

template <class Source, class... Given>
Launch launch_of(const Spreading& shape, const Given&... given) {
  static_assert(std::is_same_v<decltype(Source::item), void(yoke_u64, yoke_u64, yoke_u32*, yoke_u8*, yoke_share,
                                                            typename KernelValue<Given>::Type...)>,
                "the arguments must have exactly the kernel's types, and only a buffer that is read is const");
  static const GroupKernel kernel(text_of<Source, Given...>(), kIsSpread<Source>);
  static const Codelet<Spreading, Given...> codelet{
      .name = std::string(Source::kYokeText.name),
      .cpu =
          [](Range range, const Spreading& spread, const auto&... values) {
            if constexpr (kHasFolds<Given...>) {
              kernel.check(std::array{for_check(values)...});
              run_groups<Source>(range, spread, values...);
            } else {
              run_as<Source>(Source::item, range, spread, for_host<Source, 0>(values)...);
            }
          },
      .device =
          [](Device& device, Range range, const Spreading& spread, const auto&... values) {
            kernel.launch(device, range, nullptr, spread, std::array{for_device(values)...});
          },
      .claiming =
          [](Device& device, Worklist& worklist, const Spreading& spread, const auto&... values) {
            kernel.launch(device, {0, worklist.items()}, &worklist, spread, std::array{for_device(values)...});
          }};
  Launch launch = codelet(shape, given...);
  launch.min_chunk = [shape](const Worker& worker) { return GroupKernel::min_chunk(worker, shape); };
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
/// of exactly the parameter's type for each other one. Each thread has its own private array of a sum(), minimum() or
/// maximum(). Throws as item_codelet() does, and unless the body uses each sum() only under `if (yoke_thread() == 0)`,
/// or for integers inside YOKE_EACH.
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
  static_assert(!detail::kHasFolds<Given...>, "sum(), minimum() and maximum() need whole items: use a group kernel");
  detail::check_spread(spread);
  return detail::launch_of<Source>(spread, given...);
}

/// Returns the launch of a YOKE_GROUP_KERNEL that needs no `scratch`.
template <class Source, class... Given>
Launch group_launch(const Given&... given) {
  return group_launch<Source>(Scratch{}, given...);
}

}  // namespace yoke
