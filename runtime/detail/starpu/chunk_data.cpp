#include "yoke/runtime/detail/starpu/chunk_data.hpp"

#include <algorithm>
#include <cstring>

#include "yoke/runtime/detail/schedule/rerun.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {
namespace {

/// A piece of a rerun reads its inputs in place, and leaves what it writes with the rerun.
class RerunData : public ChunkData {
 public:
  RerunData(JobState& owner, const ChunkPlan& plan, AddPending on_pending)
      : ChunkData(owner, plan.range, std::move(on_pending)), rerun_(plan.piece_of) {}

  bool is_in_place() const override { return true; }

  std::vector<Memory> open(WorkerThread& thread, void** /*interfaces*/) override {
    std::vector<Memory> memory;
    for (std::size_t i = 0; i < arguments().size(); ++i) {
      const Argument& argument = arguments()[i];
      const Range bytes = bytes_of(argument).extent();
      if (argument.access == Access::read || argument.access == Access::read_write)
        begin_use(argument, *argument.storage, thread);
      memory.push_back(bytes.empty() ? Memory{} : Memory{address_of(i), bytes.size()});
    }
    return memory;
  }

  void release(WorkerThread& /*thread*/, bool /*counts*/) override {
    for (const auto& [argument, part] : parts_) {
      if (!job().error) rerun_->add_part(argument, items(), part);
    }
  }

 private:
  void* address_of(std::size_t index) {
    const Argument& argument = arguments()[index];
    const Footprint bytes = bytes_of(argument);
    if (argument.reduction) {
      void* part = (parts_[index] = Storage::allocate(bytes.size(), argument.storage->secret()))->host();
      argument.reduction->start(part);
      return part;
    }
    if (argument.access != Access::read) return rerun_->results_of(index, items());
    return static_cast<std::byte*>(argument.storage->host()) + bytes.begin;
  }

  std::shared_ptr<Rerun> rerun_;
  std::map<std::size_t, std::shared_ptr<Storage>> parts_;  // its parts of the reductions, by argument
};

/// In unified memory a chunk uses its data in place, and so does a CPU worker's if no device has any of it. The chunks
/// of a job touch different items, and JobDependencies keeps jobs apart, so StarPU need not know of the data.
class InPlaceData : public ChunkData {
 public:
  using ChunkData::ChunkData;

  bool is_in_place() const override { return true; }

  std::vector<Memory> open(WorkerThread& thread, void** /*interfaces*/) override {
    if (job().counter) std::call_once(job().locations_cleared, [&] { clear_preferred_locations(); });
    std::vector<Memory> memory;
    memory.reserve(arguments().size());
    for (const Argument& argument : arguments()) {
      const Range bytes = bytes_of(argument).extent();
      if (argument.reduction) parts_.emplace(opened_, part_for(argument, thread));
      Storage& storage = storage_of(opened_++);
      begin_use(argument, storage, thread);
      memory.push_back(
          bytes.empty() ? Memory{} : Memory{static_cast<std::byte*>(storage.host()) + bytes.begin, bytes.size(), true});
      UnifiedBlock* block = storage.unified();
      if (block == nullptr || bytes.empty() || unclaimed(argument)) continue;
      const bool writes = argument.access != Access::read;
      for (const Range run : argument.neighbours ? neighbours_of(argument, items()) : Runs{bytes}) {
        if (thread.backend() != nullptr) {
          block->to_device(run, *thread.backend(), thread.starpu().memory_node, writes, storage.traffic);
        } else {
          block->to_host(run, writes, storage.traffic);
        }
      }
    }
    return memory;
  }

  void close(WorkerThread& thread, void** /*interfaces*/) override {
    for (std::size_t i = 0; i < opened_ && thread.backend() != nullptr; ++i) {
      const Argument& argument = arguments()[i];
      UnifiedBlock* block = storage_of(i).unified();
      const bool returns = argument.access == Access::reduce || unclaimed(argument) ||
                           (argument.copy_back && argument.access != Access::read);
      if (block == nullptr || !returns || bytes_of(argument).empty()) continue;
      const std::function<void()> done = add_pending();
      try {
        block->return_to_host(bytes_of(argument).extent(), *thread.backend(), thread.starpu().memory_node,
                              storage_of(i).traffic, done);
      } catch (const DeviceError& error) {
        thread.backend()->record_failure(
            {error.what()});  // the results are good, and their pages come when they are touched
        done();
      } catch (...) {
        done();
        throw;
      }
    }
  }

  void release(WorkerThread& thread, bool counts) override {
    if (!counts) return;
    for (const auto& [argument, part] : parts_) add_to_total(argument, part, thread.starpu().memory_node);
  }

 private:
  Storage& storage_of(std::size_t argument) const {
    return *(arguments()[argument].reduction ? parts_.at(argument) : arguments()[argument].storage);
  }

  // Returns true when nobody knows yet which worker will write which items.
  bool unclaimed(const Argument& argument) const {
    return job().counter && argument.item_bytes != 0 && argument.access != Access::read;
  }

  void clear_preferred_locations() const {
    for (const Argument& argument : arguments()) {
      UnifiedBlock* block = argument.storage->unified();
      const Range bytes = bytes_of(argument).extent();
      if (block != nullptr && !bytes.empty() && unclaimed(argument))
        block->clear_preferred_location(bytes, argument.storage->traffic);
    }
  }

  std::shared_ptr<Storage> part_for(const Argument& reduction, const WorkerThread& thread) const {
    Storage& target = *reduction.storage;
    const std::size_t bytes = reduction.reduction->part_bytes;
    if (UnifiedBlock* block = target.unified()) block->to_host({0, target.bytes()}, true, target.traffic);
    std::shared_ptr<Storage> part = thread.backend() != nullptr && bytes != 0
                                        ? Storage::over(job().unified->borrow(bytes), bytes, target.secret())
                                        : Storage::allocate(bytes, target.secret());
    reduction.reduction->start(part->host());
    return part;
  }

  std::size_t opened_ = 0;                                 // the arguments that open() has reached
  std::map<std::size_t, std::shared_ptr<Storage>> parts_;  // its parts of the reductions, by argument
};

}  // namespace

void ChunkData::begin_use(const Argument& argument, Storage& storage, const WorkerThread& thread) const {
  const Footprint bytes = bytes_of(argument);
  if (thread.backend() == nullptr) storage.touch(bytes.extent());
  if (storage.lost_ranges.empty()) return;
  bytes.for_each_row([&](Range row) {
    if (argument.access == Access::write) {
      storage.lost_ranges.forget(row);
    } else if (const std::optional<std::string> cause = storage.lost_ranges.cause(row)) {
      throw std::runtime_error("its input is lost: " + *cause);
    }
  });
}

void ChunkData::add_to_total(std::size_t argument, const std::shared_ptr<Storage>& part, unsigned node) const {
  const Argument& target = arguments()[argument];
  if (job_.error || target.access != Access::reduce || part->bytes() == 0) return;
  target.storage->traffic.in[node] += part->traffic.in[node].exchange(0);
  target.storage->traffic.out[node] += part->traffic.out[node].exchange(0);
  job_.totals[argument].add(*target.reduction, items_, part);
}

std::unique_ptr<ChunkData> make_chunk_data(JobState& job, const ChunkPlan& plan, bool is_for_cpu,
                                           ChunkData::AddPending add_pending) {
  if (plan.piece_of) return std::make_unique<RerunData>(job, plan, std::move(add_pending));
  const Range items = plan.range;
  const auto is_on_host = [&](const Argument& each) {
    const auto has_run = [&](const Footprint& bytes) { return each.storage->is_only_on_host(bytes); };
    return has_run(footprint_of(each, items)) ||
           (each.neighbours && std::ranges::all_of(neighbours_of(each, items), has_run));
  };
  if (job.unified != nullptr || !job.runtime_has_device ||
      (is_for_cpu && std::ranges::all_of(job.launch.arguments, is_on_host))) {
    return std::make_unique<InPlaceData>(job, items, std::move(add_pending));
  }
  return make_copied_data(job, items, std::move(add_pending));
}

}  // namespace yoke::detail
