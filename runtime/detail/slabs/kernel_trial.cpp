#include "yoke/runtime/detail/slabs/kernel_trial.hpp"

#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/detail/slabs/device_copies.hpp"

namespace yoke::detail {

// Gives a job's one item to the device, unless that is not ready.
class KernelTrial::Policy : public Partitioner {
 public:
  bool waits_for_devices() const override { return false; }
  void start(const Batch& batch) override { lacks_device = count_devices(batch.workers) == 0; }
  std::size_t next(const Worker& worker, const Progress& progress) override {
    return worker.is_device() || lacks_device || progress.loads.back().is_preparing ? 1 : 0;
  }

  bool lacks_device = false;  // the runtime has left it out, for an earlier failure
};

KernelTrial::KernelTrial(const SlabContext& context, const Side& device, const Side& cpus, std::size_t steps)
    : context_(context), device_index_(device.workers.front().index), policy_(std::make_shared<Policy>()) {
  const GridLayout& layout = context.layout;
  const std::size_t reach = steps * context.codelet->halo;
  const std::size_t before = layout.periodic ? reach : 0;
  const Pass pass{.rows = {before, before + 1},
                  .origin = -static_cast<std::int64_t>(before),
                  .steps = steps,
                  .own_rows = {before, before + 1},
                  .parameters = context.parameters};
  const auto array_of = [&](std::size_t per_row) {
    return context.runtime.buffer<SlabWord>(std::max<std::size_t>((before + 1 + reach) * per_row, 1),
                                            HostMemory::pageable);
  };
  cells_ = array_of(layout.row_size);
  next_ = array_of(layout.row_size);
  constants_ = array_of(layout.constants_per_row);
  notes_ = array_of(layout.notes_per_row);
  marks_ =
      context.runtime.buffer<SlabWord>(std::max<std::size_t>(steps * layout.marks_per_step, 1), HostMemory::pageable);

  using Words = DeviceSpan<SlabWord>;
  using Constant = DeviceSpan<const SlabWord>;
  using Trial = Codelet<In<SlabWord>, Out<SlabWord>, In<SlabWord>, Out<SlabWord>, Out<SlabWord>>;
  const auto add = [&](Trial::DeviceFunction function) {
    const Trial trial{.name = context.codelet->name + " trial",
                      .cpu = [](const auto&... /*unused*/) {},
                      .device = std::move(function)};
    launches_.push_back(trial(whole(cells_), out(next_, next_.size()), whole(constants_), out(notes_, notes_.size()),
                              out(marks_, marks_.size()))
                            .on({cpus.workers.front().name, device.workers.front().name}));
  };
  add([codelet = context.codelet, pass](Device& on, Range /*range*/, Constant cells, Words next, Constant constants,
                                        Words notes, Words marks) {
    codelet->device(on, pass, {cells, next, constants, notes, marks});
  });
  add([](Device& on, Range /*range*/, Constant cells, Words next, Constant /*constants*/, Words /*notes*/,
         Words /*marks*/) { copy_strided(on, next, cells, run_of_words(0, {0, 1})); });
  start_try();
}

void KernelTrial::start_try() {
  for (const Launch& launch : launches_) jobs_.push_back(context_.submit(launch, policy_));
}

SideState KernelTrial::poll() {
  // The jobs end in order, since they share a partitioner.
  if (!jobs_.empty() && jobs_.back().wait_for(std::chrono::milliseconds(0))) {
    std::vector<Launch> left;
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      const Report done = jobs_[i].wait();
      context_.report.faults.insert(context_.report.faults.end(), done.faults.begin(), done.faults.end());
      has_failed_ = has_failed_ || !done.faults.empty() || policy_->lacks_device;
      if (done.workers[device_index_].items == 0) left.push_back(std::move(launches_[i]));
    }
    launches_ = std::move(left);
    jobs_.clear();
    next_try_at_ = Clock::now() + (Clock::now() - started_at_) / 16;
  }
  if (has_failed_) return SideState::unusable;
  if (launches_.empty()) return SideState::ready;
  if (jobs_.empty() && Clock::now() >= next_try_at_) start_try();
  return SideState::unprepared;
}

}  // namespace yoke::detail
