#include "yoke/workloads/stencil/detail/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "yoke/codelets/stencil/device.hpp"
#include "yoke/codelets/stencil/setting.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/machine.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::stencil {
namespace {

Operator heat_on(const Shape& shape) {
  return {shape, preset("heat", shape.size()).value_or(Weights{}), Boundary::zero};
}

/// Returns a square or a cube that is far larger than the device's cache, and takes at most a quarter of its memory.
Shape timed_shape(const Worker& device, std::size_t axes, std::size_t cell_bytes) {
  constexpr std::size_t kCellsForUnit = std::size_t{1} << 19;
  const std::size_t bytes = std::min(device.memory_bytes / 8, device.max_allocation_bytes);
  const std::size_t cells = std::min(device.compute_units * kCellsForUnit, bytes / cell_bytes);
  const auto side = static_cast<std::size_t>(std::pow(cells, 1 / static_cast<double>(axes)));
  Shape shape(axes, std::max<std::size_t>(side / 16, 1) * 16);
  return shape;
}

template <class T>
class Blockings : public SearchSpace {
 public:
  Blockings(Runtime& runtime, const Worker& device, std::size_t axes)
      : runtime_(runtime),
        device_(device),
        checked_(heat_on(axes == 2 ? Shape{24, 1100} : Shape{6, 72, 136})),
        timed_(heat_on(timed_shape(device, axes, sizeof(T)))),
        update_(update_of<T>(timed_)) {}

  std::string problem() const override { return tuning_name(update_); }

  std::vector<nlohmann::json> starting_points() const override {
    return {to_json(default_blocking(device_, update_)), to_json(chosen_blocking(device_, update_))};
  }

  std::vector<nlohmann::json> neighbours(const nlohmann::json& setting) const override {
    const Blocking from = parsed(setting);
    std::vector<nlohmann::json> near;
    const auto vary = [&](std::int64_t Blocking::* member, std::int64_t less, std::int64_t more) {
      for (const std::int64_t value : {less, more}) {
        Blocking next = from;
        next.*member = value;
        if (value < 1 || std::cmp_greater(next.threads, device_.max_group_size)) continue;
        if (member != &Blocking::resident) next.resident = resident_groups(update_, next);
        if (blocking_from(to_json(next), update_)) near.push_back(to_json(next));
      }
    };
    const std::int64_t stride = std::max<std::int64_t>(from.steps / 4, 1);
    vary(&Blocking::steps, from.steps - stride, from.steps + stride);
    vary(&Blocking::resident, from.resident - 1, from.resident + 1);
    for (const auto member : {&Blocking::columns, &Blocking::rows, &Blocking::lanes, &Blocking::threads}) {
      vary(member, from.*member / 2, from.*member * 2);
    }
    return near;
  }

  bool is_right(const nlohmann::json& setting) override {
    const Blocking blocking = parsed(setting);
    const Buffer<T> result = advance(checked_, blocking, seeded(checked_), 1).first;
    const auto steps = static_cast<std::size_t>(blocking.steps);
    return std::ranges::equal(result.read(),
                              reference<T>(runtime_, checked_, steps, {0, checked_.shape[0]}, seeded_grid<T>(1)));
  }

  double rate(const nlohmann::json& setting) override {
    constexpr std::size_t kLaunches = 8;
    if (grid_.size() == 0) grid_ = seeded(timed_);
    const Blocking blocking = parsed(setting);
    const auto updates = static_cast<double>(grid_.size() * kLaunches * static_cast<std::size_t>(blocking.steps));
    return updates / advance(timed_, blocking, grid_, kLaunches).second;
  }

 private:
  Blocking parsed(const nlohmann::json& setting) const {
    return blocking_from(setting, update_).value_or(default_blocking(device_, update_));
  }

  Buffer<T> seeded(const Operator& step) const {
    Buffer<T> grid = runtime_.buffer<T>(step.shape[0] * step.row_size(), HostMemory::pageable);
    seeded_grid<T>(1)(0, grid.write());
    return grid;
  }

  /// Makes the blocking's steps from the same grid in each launch. Returns the result and the launches' seconds.
  std::pair<Buffer<T>, double> advance(const Operator& step, const Blocking& blocking, const Buffer<T>& grid,
                                       std::size_t launches) const {
    const BlockedKernel kernel(device_, update_of<T>(step), blocking);
    const Pass pass{.rows = {0, step.shape[0]}, .steps = static_cast<std::size_t>(blocking.steps)};
    double seconds = 0;
    const Codelet<In<T>, Out<T>> timed{
        .name = "stencil-kernel",
        .device =
            [&](Device& device, Range /*range*/, DeviceSpan<const T> before, DeviceSpan<T> after) {
              // Heat has no constants and no notes, so any arrays stand for them.
              const PassArrays<DeviceSpan, T> arrays{before, after, before, after};
              kernel.run(device, pass, arrays);  // This launch compiles it.
              seconds = device.seconds_of([&] {
                for (std::size_t launch = 0; launch < launches; ++launch) kernel.run(device, pass, arrays);
              });
            },
        .origin = Origin::library};
    Buffer<T> result = runtime_.buffer<T>(grid.size(), HostMemory::pageable);
    runtime_.run(timed(whole(grid), out(result, result.size())).on({device_.name}));
    return {std::move(result), seconds};
  }

  Runtime& runtime_;
  const Worker& device_;
  Operator checked_, timed_;
  Update update_;
  Buffer<T> grid_;  // It is made for the first timing, so that only one search's grid is in memory at a time.
};

}  // namespace

std::vector<std::unique_ptr<SearchSpace>> blocking_searches(Runtime& runtime, const Worker& device) {
  const bool has_doubles = device.kind != WorkerKind::opencl || runtime.machine().has(device, "fp64");
  std::vector<std::unique_ptr<SearchSpace>> searches;
  for (const std::size_t axes : {2U, 3U}) {
    searches.push_back(std::make_unique<Blockings<float>>(runtime, device, axes));
    if (has_doubles) searches.push_back(std::make_unique<Blockings<double>>(runtime, device, axes));
  }
  return searches;
}

}  // namespace yoke::stencil
