#include "yoke/codelets/stencil/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "embedded/stencil.hpp"
#include "embedded/stencil_direct.hpp"
#include "embedded/stencil_shared.hpp"
#include "embedded/stencil_windows.hpp"
#include "yoke/codelets/stencil/formula.hpp"
#include "yoke/codelets/stencil/setting.hpp"

namespace yoke::stencil {
namespace {

/// Returns the local memory that a launch must ask for, since a CUDA kernel may declare only 48 KiB.
std::size_t memory_at_launch(const Worker& device, const Exchange& exchange) {
  return device.kind == WorkerKind::cuda && exchange.bytes > 48 << 10 ? static_cast<std::size_t>(exchange.bytes) : 0;
}

// OpenCL promises 1024 bytes of arguments, and a program's numbers may take half of them.
constexpr std::int64_t kMostNumberBytes = 512;
static_assert(Program::kMostInputs * sizeof(double) <= 2 * kMostNumberBytes, "one launch must store all the others");

/// Returns how many of a program's numbers are arguments of its kernel. Only doubles can be too many.
std::int64_t numbers_given(const Worker& device, const Update& update) {
  if (device.kind == WorkerKind::cuda) return update.numbers;
  return std::min(update.numbers, kMostNumberBytes / update.cell_bytes);
}

/// Queues a copy of the pass's numbers from `first` to `end` into the device's working memory, and returns that.
DeviceSpan<double> stored_numbers(Device& device, const Pass& pass, std::int64_t first, std::int64_t end) {
  constexpr std::size_t kCount = kMostNumberBytes / sizeof(double);
  static const Kernel kStore("stencil_numbers", R"(
      typedef struct { double number[COUNT]; } Numbers;
      YOKE_KERNEL void stencil_numbers(YOKE_GLOBAL Numbers* stored, Numbers given) { *stored = given; })",
                             {{"COUNT", kCount}});
  std::array<double, kCount> numbers{};
  for (std::int64_t index = first; index < end; ++index)
    numbers.at(static_cast<std::size_t>(index - first)) = number_in(pass, static_cast<std::size_t>(index));
  const DeviceSpan<double> stored = device.scratch<double>(kCount);
  device.launch(kStore, {1, 1}, stored, numbers);
  return stored;
}

/// Returns a macro whose value for `i` is a member of that array. The kernel's unrolled loops fold it away.
template <class Value>
std::string table_macro(std::string_view name, const std::vector<Stream::Array>& arrays,
                        Value Stream::Array::* member) {
  std::string text = fmt::format("#define {}(i) (", name);
  for (std::size_t i = 0; i < arrays.size(); ++i) text += fmt::format("(i) == {} ? {} : ", i, arrays[i].*member);
  return text + "0)\n";
}

std::string streaming_source(const Stream& stream) {
  std::string windows;
  for (std::size_t i = 0; i < stream.windows.size(); ++i) {
    std::int64_t reach_y = 0;
    std::int64_t reach_x = 0;
    for (const auto& [dy, dx] : stream.windows[i].offsets) {
      reach_y = std::max(reach_y, std::abs(dy));
      reach_x = std::max(reach_x, std::abs(dx));
    }
    windows += fmt::format(" DO({}, {}, {}, {})", i, stream.windows[i].source, reach_y, reach_x);
  }
  return table_macro("INDEX", stream.arrays, &Stream::Array::index) +
         table_macro("LAG", stream.arrays, &Stream::Array::lag) +
         table_macro("IS_MASKED", stream.arrays, &Stream::Array::is_masked) +
         fmt::format("#define EACH_WINDOW(DO){}\n#define FOLD_Z {}\n#define UPDATE {}\n{}#line 1\n{}", windows,
                     stream.fold, stream.statements, embedded::stencil_windows, embedded::stencil);
}

Kernel blocked_kernel(const Worker& device, const Update& update, const Blocking& blocking) {
  const bool is_float = update.cell_bytes == 4;
  const std::int64_t pack = pack_of(update, blocking);
  // An offset counts cells in a plane, or in a line and its halos. One of 32 bits saves registers.
  const bool is_small = update.size[1] * update.size[2] < std::int64_t{1} << 30;
  const std::string source = fmt::format(
      "typedef {0} real;\ntypedef {0}{1} real_vector;\ntypedef {2} offset;\n{3}{4}", is_float ? "float" : "double",
      pack == 1 ? "" : std::to_string(pack), is_small ? "yoke_u32" : "yoke_i64", embedded::stencil_shared,
      blocking.streams ? streaming_source(update.stream)
                       : fmt::format("#define UPDATE {}\n#line 1\n{}", update.direct, embedded::stencil_direct));

  std::vector<Kernel::Define> defines{is_float ? Kernel::Define("LARGEST", std::numeric_limits<float>::max())
                                               : Kernel::Define("LARGEST", std::numeric_limits<double>::max())};
  const auto define = [&](const std::string& name, auto value) { defines.emplace_back(name, static_cast<int>(value)); };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    define(fmt::format("R{}", "ZYX"[axis]), update.radius[axis]);
    define(fmt::format("BOUNDARY_{}", "ZYX"[axis]), update.boundaries[axis]);
  }
  define("LINE", update.axes == 1);
  define("FIELDS", update.fields());
  define("CONSTANTS", update.constants);
  define("NUMBERS", numbers_given(device, update));
  define("MORE_NUMBERS", numbers_given(device, update) < update.numbers);
  define("WATCHED", update.is_watched);
  define("MARKS", Watch::kMarks);
  define("BROKE_MARK", Watch::kBrokeMark);
  define("MOVED_MARK", Watch::kMovedMark);
  define("STEPS", blocking.steps);
  define("ROWS", blocking.rows);
  define("COLUMNS", blocking.columns);
  define("TIERS", blocking.tiers);
  define("LANES", blocking.lanes);
  define("THREADS", blocking.threads);
  define("RESIDENT", blocking.resident);
  if (!blocking.streams) {
    // A second copy of a long formula, for the cells that need no tests, would double the compiler's time.
    constexpr std::size_t kMostCopiedNodes = 512;
    define("HAS_INTERIOR", update.formula.nodes.size() <= kMostCopiedNodes);
    return {"stencil", source, defines};
  }

  const Stream& stream = update.stream;
  const Exchange exchange = exchange_of(device, update, blocking);
  const auto fields = std::span(stream.arrays).first(update.formula.results.size());
  define("ARRAYS", stream.arrays.size());
  define("MOST_LAG", std::ranges::max(fields, {}, &Stream::Array::lag).lag);
  define("WINDOWS", stream.windows.size());
  define("CARRIED", stream.carried);
  define("PACK", pack);
  define("TURNS", turns_of(device, update, blocking));
  // Where an axis folds, these say where its last cell lies in a patch.
  if (folds(update.boundaries[1])) define("LAST_Y", (update.size[1] - 1) % blocking.rows);
  if (folds(update.boundaries[2])) define("LAST_X", (update.size[2] - 1) % blocking.columns);
  define("SHUFFLES", exchange.shuffles);
  define("SKIPPED_ROWS", exchange.skipped_rows);
  define("MARGIN", exchange.margin);
  define("SHARED_CELLS", exchange.cells);
  define("SHARED_AT_LAUNCH", memory_at_launch(device, exchange) != 0);
  return {"stencil", source, defines};
}

/// Returns the members of the kernel's struct Given.
template <class T>
std::vector<T> given_for(std::int64_t numbers, const Blocking& blocking, const Pass& pass) {
  std::vector<T> given{static_cast<T>(Watch::of(pass).until.value_or(-1))};
  for (std::int64_t step = 0; step < blocking.steps; ++step)
    given.push_back(static_cast<T>(pass.first_step + static_cast<std::uint64_t>(step)));
  for (std::int64_t index = 0; index < numbers; ++index)
    given.push_back(static_cast<T>(number_in(pass, static_cast<std::size_t>(index))));
  given.push_back(0);  // C has no empty arrays.
  return given;
}

}  // namespace

BlockedKernel::BlockedKernel(const Worker& device, Update update, const Blocking& blocking)
    : update_(std::move(update)),
      blocking_(fitted(blocking, device, update_)),
      kernel_(blocked_kernel(device, update_, blocking_)) {}

template <class T>
void BlockedKernel::run(Device& device, const Pass& pass, const PassArrays<DeviceSpan, T>& arrays) const {
  if (pass.rows.empty()) return;
  const auto in_grid = [&](std::size_t row) { return pass.origin + static_cast<std::int64_t>(row); };
  const std::int64_t begin = in_grid(pass.rows.begin);
  const std::int64_t end = in_grid(pass.rows.end);
  const bool is_watched = Watch::of(pass).is_on && arrays.marks.size() != 0;
  const std::array<std::int64_t, 9> places{update_.size[0],
                                           update_.size[1],
                                           update_.size[2],
                                           pass.origin,
                                           begin,
                                           end,
                                           in_grid(pass.own_rows.begin),
                                           in_grid(is_watched ? pass.own_rows.end : pass.own_rows.begin),
                                           static_cast<std::int64_t>(pass.first_mark)};
  const Cover cover = cover_of(device.worker(), update_, blocking_, end - begin, static_cast<std::int64_t>(pass.steps));
  const auto narrow = [](auto value) { return static_cast<std::int32_t>(value); };
  const std::array counts{narrow(pass.steps),     narrow(cover.planes), narrow(cover.border_y),
                          narrow(cover.border_x), narrow(cover.down),   narrow(cover.across)};
  const std::int64_t numbers = numbers_given(device.worker(), update_);
  const std::vector<T> given = given_for<T>(numbers, blocking_, pass);

  // Where nothing is marked, any array stands for the marks.
  std::vector arguments{Device::value_of(arrays.in), Device::value_of(arrays.out), Device::value_of(arrays.constants),
                        is_watched ? Device::value_of(arrays.marks) : Device::value_of(arrays.out)};
  for (const std::int64_t& place : places) arguments.push_back(Device::value_of(place));
  for (const std::int32_t& count : counts) arguments.push_back(Device::value_of(count));
  arguments.push_back(Device::value_of_bytes(std::as_bytes(std::span(given))));
  DeviceSpan<double> more_numbers(nullptr, 0);
  if (numbers < update_.numbers) {
    more_numbers = stored_numbers(device, pass, numbers, update_.numbers);
    arguments.push_back(Device::value_of(more_numbers));
  }
  device.launch(kernel_,
                {static_cast<std::size_t>(cover.groups), static_cast<std::size_t>(blocking_.threads),
                 memory_at_launch(device.worker(), exchange_of(device.worker(), update_, blocking_))},
                arguments);
}

template <class T>
DeviceStencil<T>::DeviceStencil(const Operator& step, std::size_t most_steps)
    : update_(update_of<T>(step)),
      watched_(update_.is_watched ? update_ : update_of<T>(step, true)),
      most_steps_(static_cast<std::int64_t>(std::min<std::size_t>(most_steps, kMostLaunchSteps))) {
  // For each step, a strip passes through two radii of planes beside its own, which must not dwarf a short grid.
  if (update_.radius[0] != 0) most_steps_ = std::min(most_steps_, update_.size[0] / (2 * update_.radius[0]));
  most_steps_ = std::max<std::int64_t>(most_steps_, 1);
}

template <class T>
std::size_t DeviceStencil<T>::most_steps(const Worker& device) const {
  return static_cast<std::size_t>(chosen_blocking(device, update_, most_steps_).steps);
}

template <class T>
void DeviceStencil<T>::run(Device& device, const Pass& pass, const PassArrays<DeviceSpan, T>& arrays) const {
  const Update& update = Watch::of(pass).is_on ? watched_ : update_;
  std::unique_lock lock(mutex_);
  std::shared_ptr<const BlockedKernel>& kept = kernels_[{device.worker().name, update.is_watched}];
  if (!kept || std::cmp_less(kept->blocking().steps, pass.steps)) {
    // most_steps() may have said more before the device was opened or tuned, and it does not count the watch.
    const auto steps = static_cast<std::int64_t>(std::max(most_steps(device.worker()), pass.steps));
    Blocking blocking = chosen_blocking(device.worker(), update, most_steps_);
    if (blocking.steps < steps) blocking = blocking_with_steps(device.worker(), update, steps);
    kept = std::make_shared<const BlockedKernel>(device.worker(), update, blocking);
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
