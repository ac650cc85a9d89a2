#include "yoke/codelets/stencil/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "embedded/stencil.hpp"
#include "yoke/codelets/stencil/setting.hpp"

namespace yoke::stencil {
namespace {

Kernel blocked_kernel(const Worker& device, const Update& update, const Blocking& blocking) {
  const std::string_view real = update.cell_bytes == 4 ? "float" : "double";
  const std::int64_t pack = pack_of(update, blocking);
  // An offset counts cells in a plane, or in a line and its halos. One of 32 bits saves registers.
  const bool is_small = update.size[1] * update.size[2] < std::int64_t{1} << 30;
  const std::string source = fmt::format(
      "typedef {0} real;\ntypedef {0}{1} real_vector;\ntypedef {2} offset;\n#define UPDATE {3}\n#line 1\n{4}", real,
      pack == 1 ? "" : std::to_string(pack), is_small ? "yoke_u32" : "yoke_i64", update.statements, embedded::stencil);
  const auto count = [](auto value) { return static_cast<std::size_t>(value); };
  return {"stencil",
          source,
          {{"LINE", count(update.axes == 1)},
           {"RZ", count(update.radius[0])},
           {"RY", count(update.radius[1])},
           {"RX", count(update.radius[2])},
           {"PERIODIC", count(update.boundary == Boundary::periodic)},
           {"FIXED", count(update.boundary == Boundary::fixed)},
           {"FIELDS", count(update.fields)},
           {"CARRIED", count(update.carried)},
           {"STEPS", count(blocking.steps)},
           {"ROWS", count(blocking.rows)},
           {"COLUMNS", count(blocking.columns)},
           {"TIERS", count(blocking.tiers)},
           {"LANES", count(blocking.lanes)},
           {"THREADS", count(blocking.threads)},
           {"RESIDENT", count(blocking.resident)},
           {"PACK", count(pack)},
           {"SHUFFLES", count(device.kind == WorkerKind::cuda && blocking.lanes <= 32 && blocking.threads >= 32)}}};
}

}  // namespace

BlockedKernel::BlockedKernel(const Worker& device, Update update, const Blocking& blocking)
    : update_(std::move(update)),
      blocking_(fitted(blocking, device, update_)),
      kernel_(blocked_kernel(device, update_, blocking_)) {}

template <class T>
void BlockedKernel::run(Device& device, const Pass& pass, const PassArrays<DeviceSpan, T>& arrays) const {
  if (pass.rows.empty()) return;
  const std::int64_t begin = pass.origin + static_cast<std::int64_t>(pass.rows.begin);
  const std::int64_t end = pass.origin + static_cast<std::int64_t>(pass.rows.end);
  const Cover cover = cover_of(device.worker(), update_, blocking_, end - begin, static_cast<std::int64_t>(pass.steps));
  const auto narrow = [](auto value) { return static_cast<std::int32_t>(value); };
  device.launch(kernel_, {static_cast<std::size_t>(cover.groups), static_cast<std::size_t>(blocking_.threads)},
                arrays.in, arrays.out, arrays.constants, update_.size[0], update_.size[1], update_.size[2], pass.origin,
                begin, end, narrow(pass.steps), narrow(cover.planes), narrow(cover.border_y), narrow(cover.border_x),
                static_cast<std::uint32_t>(cover.down), static_cast<std::uint32_t>(cover.across));
}

template <class T>
DeviceStencil<T>::DeviceStencil(const Operator& step, std::size_t most_steps)
    : update_(update_of<T>(step)), most_steps_(most_steps) {}

template <class T>
Blocking DeviceStencil<T>::blocking_for(const Worker& device) const {
  Blocking blocking = chosen_blocking(device, update_);
  // For each step, a strip passes through two radii of planes beside its own, which must not dwarf a short grid.
  auto most = static_cast<std::int64_t>(most_steps_);
  if (update_.radius[0] != 0) most = std::min(most, update_.size[0] / (2 * update_.radius[0]));
  if (most < blocking.steps) {
    blocking.steps = std::max<std::int64_t>(most, 1);
    blocking.resident = resident_groups(update_, blocking);
  }
  return blocking;
}

template <class T>
std::size_t DeviceStencil<T>::most_steps(const Worker& device) const {
  return static_cast<std::size_t>(blocking_for(device).steps);
}

template <class T>
void DeviceStencil<T>::run(Device& device, const Pass& pass, const PassArrays<DeviceSpan, T>& arrays) const {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const BlockedKernel>& kept = kernels_[device.worker().name];
  if (!kept || std::cmp_less(kept->blocking().steps, pass.steps)) {
    // The blocking may have changed since most_steps() was asked, if the device has been opened or tuned meanwhile.
    Blocking blocking = blocking_for(device.worker());
    blocking.steps = std::max(blocking.steps, static_cast<std::int64_t>(pass.steps));
    kept = std::make_shared<const BlockedKernel>(device.worker(), update_, blocking);
  }
  const std::shared_ptr<const BlockedKernel> kernel = kept;
  lock.unlock();
  kernel->run(device, pass, arrays);
}

template void BlockedKernel::run(Device&, const Pass&, const PassArrays<DeviceSpan, float>&) const;
template void BlockedKernel::run(Device&, const Pass&, const PassArrays<DeviceSpan, double>&) const;
template class DeviceStencil<float>;
template class DeviceStencil<double>;

}  // namespace yoke::stencil
