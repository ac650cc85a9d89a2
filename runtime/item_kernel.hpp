// A codelet for every kind of worker from one piece of source, for work in which items are independent.
#pragma once

#include "yoke/runtime/cpu_path.hpp"
#include "yoke/runtime/kernel_text.hpp"
#include "yoke/runtime/maths.cl"

#define YOKE_DETAIL_UNWRAP(...) __VA_ARGS__

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Defines the type `Name` from a parenthesised parameter list and a body, which is compiled as C++, OpenCL C and
/// CUDA. The body handles item `i` of its chunk; `first + i` is that item's place in the batch.
#define YOKE_ITEM_KERNEL(Name, parameters, ...) \
  YOKE_DETAIL_ITEM_KERNEL(yoke::detail::KernelBase, Name, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)
/// `Base` is a type from one of the next three macros, and the body may use what that holds.
#define YOKE_ITEM_KERNEL_WITH(Base, Name, parameters, ...) \
  YOKE_DETAIL_ITEM_KERNEL(Base, Name, #parameters, #__VA_ARGS__, parameters, __VA_ARGS__)

/// Defines the type `Name` from the names of the host's constants: constexpr numbers, macros that stand for one, and
/// enumerators. A device gets each with its exact value and type. The names must have no `::`.
#define YOKE_KERNEL_CONSTANTS(Name, ...)                                           \
  struct Name : yoke::detail::KernelBase {                                         \
    static void add_to(yoke::KernelText& yoke_text) {                              \
      constexpr std::tuple kYokeValues{__VA_ARGS__};                               \
      yoke_text.constants = yoke::detail::constants_of(#__VA_ARGS__, kYokeValues); \
    }                                                                              \
  }

/// Defines the type `Name` from structs, enums and YOKE_FUNCTIONs that several kernels use.
#define YOKE_KERNEL_HELPERS(Name, ...) YOKE_DETAIL_HELPERS(yoke::detail::KernelBase, Name, #__VA_ARGS__, __VA_ARGS__)
/// `Name` also holds the constants and helpers of `Base`.
#define YOKE_KERNEL_HELPERS_WITH(Base, Name, ...) YOKE_DETAIL_HELPERS(Base, Name, #__VA_ARGS__, __VA_ARGS__)

// The macros above turn the source into text, before the host's definitions of the dialect replace any of it.
#define YOKE_DETAIL_HELPERS(Base, Name, helper_text, ...)                          \
  struct Name : Base {                                                             \
    static void add_to(yoke::KernelText& yoke_text) {                              \
      Base::add_to(yoke_text);                                                     \
      yoke_text.helpers += yoke::detail::located(helper_text, __FILE__, __LINE__); \
    }                                                                              \
    __VA_ARGS__                                                                    \
  }
#define YOKE_DETAIL_TEXT(Name, parameter_text, body_text) \
  static constexpr yoke::detail::SourceText kYokeText { #Name, parameter_text, body_text, __FILE__, __LINE__ }
#define YOKE_DETAIL_ITEM_KERNEL(Base, Name, parameter_text, body_text, parameters, ...) \
  struct Name : Base {                                                                  \
    YOKE_DETAIL_TEXT(Name, parameter_text, body_text);                                  \
    static void item([[maybe_unused]] yoke_u64 first, [[maybe_unused]] yoke_u64 i,      \
                     YOKE_DETAIL_UNWRAP parameters) __VA_ARGS__                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace yoke {

namespace detail {

/// What every kernel, and every set of helpers or constants, derives from.
struct KernelBase : yoke_maths {
  static void add_to(KernelText& /*text*/) {}
};

struct SourceText {
  std::string_view name, parameters, body, file;
  std::size_t line;

  constexpr std::string_view declarations() const { return parameters.substr(1, parameters.size() - 2); }
};

template <class... Values>
std::vector<Kernel::Define> constants_of(std::string_view names, const std::tuple<Values...>& values) {
  std::vector<Kernel::Define> constants;
  const auto add = [&]<class T>(T value) {
    std::string_view name = declaration_at(names, constants.size());
    name = name.substr(0, name.find_last_not_of(' ') + 1).substr(name.find_first_not_of(' '));
    // A Define takes a std::size_t for a count, and here it must keep its type.
    constants.emplace_back(name, std::conditional_t<std::is_same_v<T, std::size_t>, unsigned long long, T>{value});
  };
  std::apply([&](auto... each) { (add(+each), ...); }, values);
  return constants;
}

template <class Given>
inline constexpr KernelText::Role kRole{};
template <class T>
inline constexpr KernelText::Role kRole<Reduce<T>>{KernelText::Role::Kind::reduced};
template <Fold Kind, class T>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes an enum template argument for a cast
inline constexpr KernelText::Role kRole<FoldArgument<Kind, T>>{KernelText::Role::Kind::folded, Kind, fold_type<T>()};

template <class... Given>
inline constexpr bool kHasFolds = ((kRole<Given>.kind == KernelText::Role::Kind::folded) || ...);

template <class Source, class... Given>
KernelText text_of() {
  constexpr SourceText kText = Source::kYokeText;
  KernelText text{.name = std::string(kText.name),
                  .parameters = std::string(kText.declarations()),
                  .body = std::string(kText.body),
                  .roles = {kRole<Given>...},
                  .file = std::string(kText.file),
                  .line = kText.line};
  Source::add_to(text);
  return text;
}

/// These turn what a codelet's CPU function gets for the parameter at `Index` into an argument of host::each_item.
template <class Source, std::size_t Index, class T>
T for_host(const T& value) {
  return value;
}
template <class Source, std::size_t Index, class T>
T* for_host(const std::span<T>& span) {
  return span.data();
}
template <class Source, std::size_t Index, Fold Kind, class T>
auto for_host(const host::FoldPart<Kind, T>& folded) {
  constexpr SourceText kText = Source::kYokeText;
  constexpr std::size_t kUsed = elements_named(kText.body, name_in(declaration_at(kText.declarations(), Index)));
  return host::FoldPart<Kind, T, kUsed>{folded.part, folded.size};
}

/// The type of the kernel's parameter for an argument.
template <class Given>
struct KernelValue {
  using Type = decltype(for_host<void, 0>(std::declval<typename Parameter<Given>::OnHost>()));
};
template <Fold Kind, class T>
struct KernelValue<FoldArgument<Kind, T>> {
  using Type = T*;
};

template <class T>
KernelArgument for_device(const T& value) {
  return {Device::value_of(value)};
}
inline KernelArgument for_device(const DeviceFoldPart& folded) { return {Device::value_of(folded.part), folded.size}; }

template <class T>
KernelArgument for_check(const T& /*value*/) {
  return {};
}
template <Fold Kind, class T>
KernelArgument for_check(const host::FoldPart<Kind, T>& folded) {
  return {{}, folded.size};
}

template <class Loop, class... Values>
[[gnu::flatten]] void run_portably(Values... values) {
  Loop::run(values...);
}

#ifdef __x86_64__
template <class Loop, class... Values>
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(Values... values) {
  Loop::run(values...);
}
#endif

/// Returns Loop::run, compiled for the widest instructions that cpu_path() allows.
template <class Loop, class... Values>
auto chosen_loop() -> void (*)(Values...) {
#ifdef __x86_64__
  if (cpu_path() >= CpuPath::avx2) return run_with_avx2<Loop, Values...>;
#endif
  return run_portably<Loop, Values...>;
}

template <class Loop, class... Values>
void run_chosen(Values... values) {
  chosen_loop<Loop, Values...>()(values...);
}

template <class Source>
struct ItemLoop {
  template <class... Values>
  [[gnu::always_inline]] static void run(Range items, Values... values) {
    const auto item = [first = items.begin](yoke_u64 i, auto... own)
                          __attribute__((always_inline, flatten)) { Source::item(first, i, own...); };
    host::each_item(item, items.begin, items.size(), values...);
  }
};

/// Runs a loop on what a codelet's CPU function got. `leading` goes before the kernel's arguments.
template <class Source, class Loop, std::size_t... Index, class... Values>
void run_on_host(std::index_sequence<Index...> /*indices*/, const auto& leading, const Values&... values) {
  run_chosen<Loop>(leading, for_host<Source, Index>(values)...);
}

}  // namespace detail

/// Returns the codelet of a YOKE_ITEM_KERNEL. `Parameters` match its parameters, with a buffer type such as In<float>
/// or Sum<double> for each pointer. Throws as the constructor of ItemKernel does.
template <class Source, class... Parameters>
Codelet<Parameters...> item_codelet() {
  static const ItemKernel kernel(detail::text_of<Source, Parameters...>());
  return {
      .name = std::string(Source::kYokeText.name),
      .cpu =
          [](Range range, const auto&... values) {
            if constexpr (detail::kHasFolds<Parameters...>) kernel.check(std::array{detail::for_check(values)...});
            detail::run_on_host<Source, detail::ItemLoop<Source>>(std::index_sequence_for<Parameters...>{}, range,
                                                                  values...);
          },
      .device = [](Device& device, Range range,
                   const auto&... values) { kernel.launch(device, range, std::array{detail::for_device(values)...}); },
      .claiming =
          [](Device& device, Worklist& worklist, const auto&... values) {
            kernel.claim(device, worklist, std::array{detail::for_device(values)...});
          }};
}

/// Returns the launch of a YOKE_ITEM_KERNEL. Give a buffer argument for each pointer among its parameters, and a value
/// of exactly the parameter's type for each other one. Throws as item_codelet() does.
template <class Source, class... Given>
Launch item_launch(const Given&... given) {
  static_assert(
      std::is_same_v<decltype(Source::item), void(yoke_u64, yoke_u64, typename detail::KernelValue<Given>::Type...)>,
      "the arguments must have exactly the kernel's types, and only a buffer that is read is const");
  static const Codelet<Given...> codelet = item_codelet<Source, Given...>();
  return codelet(given...);
}

}  // namespace yoke
