// Codelet describes one operation, with a function for each kind of worker.
#pragma once

#include <tuple>

#include "yoke/runtime/launch.hpp"

namespace yoke {

namespace detail {

/// How a codelet's parameter reaches its functions. A plain value is kept, and passed to every chunk.
template <class T>
struct Parameter {
  using OnHost = const T&;
  using OnDevice = const T&;

  Parameter(const T& given, Launch& /*launch*/) : value(given) {}  // NOLINT(modernize-pass-by-value)
  OnHost on_host(std::span<const Memory> /*memory*/) const { return value; }
  OnDevice on_device(std::span<const Memory> /*memory*/) const { return value; }

  T value;
};

/// A buffer becomes a span of the chunk's part.
template <class T, Access Mode>
struct Parameter<BufferArgument<T, Mode>> {
  using Element = std::conditional_t<Mode == Access::read, const T, T>;
  using OnHost = std::span<Element>;
  using OnDevice = DeviceSpan<Element>;

  Parameter(const BufferArgument<T, Mode>& given, Launch& launch) : slot(launch.arguments.size()) {
    launch.arguments.push_back(given.argument);
    launch.arguments.back().element = kElementType<T>;
  }
  OnHost on_host(std::span<const Memory> memory) const {
    return {static_cast<Element*>(memory[slot].address), memory[slot].bytes / sizeof(T)};
  }
  OnDevice on_device(std::span<const Memory> memory) const {
    return {memory[slot].address, memory[slot].bytes / sizeof(T), memory[slot].unified};
  }

  std::size_t slot;
};

/// A stride becomes a number.
template <>
struct Parameter<Stride> {
  using OnHost = std::uint64_t;
  using OnDevice = std::uint64_t;

  Parameter(const Stride& given, Launch& launch) : stride(given) { launch.strides.push_back(given); }
  OnHost on_host(std::span<const Memory> /*memory*/) const { return stride.in_array; }
  OnDevice on_device(std::span<const Memory> memory) const {
    return std::ranges::any_of(memory, &Memory::unified) ? stride.in_array : stride.packed;
  }

  Stride stride;
};

template <class T>
inline constexpr bool kIsBuffer = requires(const T& given) { detail::Argument{given.argument}; };

}  // namespace detail

/// One operation on a range of items. Its parameters are plain values, Strides, and In, Out, InOut or Reduce buffers.
/// Workers of a kind that has no function take no part in the job. Functions run on several threads at once; what one
/// throws fails the job.
template <class... Parameters>
struct Codelet {
  using CpuFunction = std::function<void(Range, typename detail::Parameter<Parameters>::OnHost...)>;
  using DeviceFunction = std::function<void(Device&, Range, typename detail::Parameter<Parameters>::OnDevice...)>;
  using ClaimingFunction = std::function<void(Device&, Worklist&, typename detail::Parameter<Parameters>::OnDevice...)>;

  /// The label of the codelet's jobs, in reports and errors, and for partitioners that remember costs.
  std::string name;
  CpuFunction cpu{};
  DeviceFunction device{};  ///< for OpenCL and CUDA, unless one of the next two is given
  DeviceFunction opencl{};
  DeviceFunction cuda{};
  std::function<std::size_t(const Worker&)> min_chunk{};  ///< the fewest items that fill a worker
  /// The function for the `shared` partitioner, which launches one kernel that claims items until none is left. It sees
  /// whole buffers.
  ClaimingFunction claiming{};
  Origin origin = Origin::program;

  /// Binds the arguments. Plain values are copied, and buffers must live until the launch is submitted.
  Launch operator()(const Parameters&... given) const {
    Launch launch;
    launch.label = name;
    launch.min_chunk = min_chunk;
    launch.origin = origin;
    launch.arguments.reserve((std::size_t{0} + ... + detail::kIsBuffer<Parameters>));
    using Bound = std::tuple<detail::Parameter<Parameters>...>;
    const auto bound = std::make_shared<const Bound>(Bound{detail::Parameter<Parameters>(given, launch)...});

    if (cpu) {
      launch.cpu = [function = cpu, bound](Range range, std::span<const detail::Memory> memory) {
        std::apply([&](const auto&... each) { function(range, each.on_host(memory)...); }, *bound);
      };
    }
    const auto for_device = [&](const DeviceFunction& function) -> detail::DeviceFunction {
      if (!function) return {};
      return [function, bound](Device& target, Range range, std::span<const detail::Memory> memory) {
        std::apply([&](const auto&... each) { function(target, range, each.on_device(memory)...); }, *bound);
      };
    };
    launch.opencl = for_device(opencl ? opencl : device);
    launch.cuda = for_device(cuda ? cuda : device);
    if (claiming) {
      launch.claiming = [function = claiming, bound](Device& target, Worklist& list,
                                                     std::span<const detail::Memory> memory) {
        std::apply([&](const auto&... each) { function(target, list, each.on_device(memory)...); }, *bound);
      };
    }
    return launch;
  }
};

}  // namespace yoke
