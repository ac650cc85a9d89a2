#include "yoke/runtime/detail/starpu/chunk_data.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "yoke/runtime/detail/schedule/rerun.hpp"
#include "yoke/runtime/detail/starpu/device_pool.hpp"
#include "yoke/runtime/detail/starpu/joined_copy.hpp"
#include "yoke/runtime/detail/starpu/slice.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {
namespace {

// StarPU frees a task's arrays with free().
template <class T>
T* allocate_array(std::size_t count) {
  return static_cast<T*>(std::calloc(count + 1, sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
}

/// In explicit memory, a chunk's part of each buffer is a StarPU handle.
class CopiedData : public ChunkData {
 public:
  CopiedData(JobState& owner, Range items, AddPending on_pending) : ChunkData(owner, items, std::move(on_pending)) {
    for (const Argument& argument : arguments()) {
      Use& use = uses_.emplace_back(Use{argument.storage});
      if (argument.access != Access::reduce) continue;
      use.storage = argument.storage->allocate_part();
      use.storage->touch({0, use.storage->bytes()});
      argument.fill_identity(use.storage->host(), use.storage->bytes());
    }
  }

  std::uint64_t attach(starpu_task& task, std::uint64_t nodes, const WorkerThread* device,
                       const std::function<void()>& moved) override {
    announce_job(nodes);
    began_on_host_ = std::ranges::all_of(arguments(), [&](const Argument& argument) {
      return argument.storage->is_current_on_host(bytes_of(argument));
    });
    std::size_t room = device != nullptr ? room_for_pieces(device->worker()) : 0;
    std::uint64_t senders = 0;
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const Argument& argument = arguments()[i];
      Use& use = uses_[i];
      const Range bytes = bytes_of(argument);
      if (bytes.empty()) continue;
      // A buffer that is passed twice is read in the same way.
      use.place = std::ranges::find(uses_, use.storage, &Use::storage)->place;
      if (use.place) continue;
      use.place = handles_.size();
      if (device != nullptr && argument.access == Access::read && join_pieces(use, bytes, *device, room)) continue;
      std::uint64_t holders = 0;
      use.segment = use.storage->acquire(bytes, nodes, argument.access != Access::read, holders, moved);
      senders |= holders;
      // StarPU would run writers one at a time. So the devices' copies are dropped, and the CPUs pass for readers.
      const bool side_by_side = argument.is_written_anywhere() && nodes == 0;
      if (side_by_side && holders != 0) gather_on_host({use.segment->handle}, STARPU_RW, moved);
      handles_.push_back({use.segment->handle, side_by_side ? STARPU_R : starpu_mode(argument.access)});

      if (argument.access != Access::read) use.written = use.segment->handle;

      const bool reduces = argument.access == Access::reduce;
      use.stays = use.segment->device_nodes != 0 && !reduces && !use.storage->has_too_many_segments();
      if (nodes != 0 && (argument.copy_back || !use.stays)) returning_.push_back(use.segment->handle);
      if (reduces && job().totals.try_emplace(i).second) {
        // The first chunk fetches what the buffer holds, which the totals join when the job ends.
        argument.storage->fetch_to_host(Access::read_write, add_pending());
        senders = ~std::uint64_t{0};
      }
    }
    task.dyn_handles = allocate_array<starpu_data_handle_t>(handles_.size());
    task.dyn_modes = allocate_array<starpu_data_access_mode>(handles_.size());
    for (const auto& [handle, mode] : handles_) {
      task.dyn_handles[task.nbuffers] = handle;
      task.dyn_modes[task.nbuffers++] = mode;
    }
    return senders;
  }

  void submitted() override {
    if (!returning_.empty()) gather_on_host(std::move(returning_), STARPU_R, add_pending());
  }

  std::vector<Memory> open(WorkerThread& thread, void** interfaces) override {
    has_arrived_ = true;
    for (std::size_t i = 0; i < uses_.size(); ++i) begin_use(arguments()[i], *uses_[i].storage, thread);
    for (std::size_t i = 0; i < handles_.size() && thread.backend() != nullptr; ++i) {
      if (!slice_is_usable(interfaces[i], handles_[i].mode != STARPU_W))
        throw DeviceError(thread.backend()->last_error());
    }
    std::vector<Memory> memory;
    memory.reserve(uses_.size());
    for (const Use& use : uses_) {
      memory.push_back(use.place ? slice_memory(interfaces[*use.place]) : Memory{});
      if (use.place && use.joined) use.joined->fill(*thread.backend(), interfaces + *use.place);
    }
    return memory;
  }

  void written(void** interfaces) override {
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const std::optional<std::size_t>& place = uses_[i].place;
      if (place && arguments()[i].access != Access::read) mark_slice_written(interfaces[*place]);
    }
  }

  bool results_lost() const override {
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const Argument& argument = arguments()[i];
      if (argument.access != Access::read && uses_[i].storage->lost_ranges.cause(bytes_of(argument))) return true;
    }
    return false;
  }

  // Until the inputs have arrived a copy may be reading the host's memory, and only yoke's own can be kept alive.
  bool can_detach() const override {
    const auto holds_back = [&](const Use& use) { return use.joined || (!has_arrived_ && use.storage->wrapped()); };
    return began_on_host_ && std::ranges::none_of(uses_, holds_back);
  }

  void detach() override {
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const Use& use = uses_[i];
      if (!use.segment) continue;
      if (!has_arrived_) kept_memory_.push_back(use.storage->owner());
      if (arguments()[i].access != Access::read) discard_slice(use.written);
      use.storage->detach(use.segment);
    }
  }

  void release(WorkerThread& thread, bool counts) override {
    for (const Use& use : uses_) {
      if (use.segment) use.storage->release(*use.segment, !use.stays);
    }
    for (std::size_t i = 0; i < uses_.size() && counts; ++i)
      add_to_total(i, uses_[i].storage, thread.starpu().memory_node);
  }

 private:
  struct Use {
    std::shared_ptr<Storage> storage;      // the argument's, or this chunk's part of a reduction
    std::shared_ptr<Segment> segment{};    // null unless it acquired one
    std::optional<std::size_t> place{};    // its index among the task's handles; none for an empty buffer
    std::shared_ptr<JoinedCopy> joined{};  // a copy that this task fills from the handles after `place`
    starpu_data_handle_t written{};  // the segment's handle if the task writes it, even once the segment is retired
    bool stays = true;               // the segment stays on the device after the chunk
  };

  // What a chunk leaves stays on its device, so a job's first chunk there has the pool make room for all of them.
  void announce_job(std::uint64_t nodes) const {
    const std::uint64_t fresh = nodes & ~job().announced_nodes;
    if (fresh == 0) return;
    job().announced_nodes |= fresh;
    std::size_t bytes = 0;
    std::size_t whole_bytes = 0;
    for (const Argument& argument : arguments()) {
      bytes += argument.extent().size();
      if (argument.item_bytes == 0)
        whole_bytes += (argument.access == Access::reduce ? 3 : 1) * argument.extent().size();
    }
    for (unsigned node = 0; node < kMostNodes; ++node) {
      if ((fresh >> node & 1) != 0) DevicePool::on(node).expect(bytes, whole_bytes);
    }
  }

  // StarPU hangs on a task that does not fit, so with the pieces it may take only half of the device.
  std::size_t room_for_pieces(const Worker& device) const {
    std::size_t room = device.memory_bytes / 2;
    for (const Argument& argument : arguments()) room -= std::min(room, bytes_of(argument).size());
    return room;
  }

  // Arranges for the chunk to read a JoinedCopy. Returns false unless the device holds the bytes under other bounds,
  // and has room for a second copy.
  bool join_pieces(Use& use, Range bytes, const WorkerThread& device, std::size_t& room) {
    const unsigned node = device.starpu().memory_node;
    const std::pair key{use.storage.get(), node};
    if (const auto made = job().joined_copies.find(key); made != job().joined_copies.end()) {
      handles_.push_back({made->second->handle(), STARPU_R});
      return true;
    }
    const std::vector<const Segment*> pieces = use.storage->pieces_on(node, bytes);
    if (pieces.empty()) return false;
    const std::size_t held = pieces.back()->bytes.end - pieces.front()->bytes.begin;
    if (held > room) return false;
    room -= held;
    use.joined = std::make_shared<JoinedCopy>(*use.storage, bytes, pieces);
    handles_.push_back({use.joined->handle(), STARPU_W});
    for (const Segment* piece : pieces) handles_.push_back({piece->handle, STARPU_R});
    if (bytes.size() == use.storage->bytes()) job().joined_copies.emplace(key, use.joined);
    return true;
  }

  std::vector<Use> uses_;
  std::vector<starpu_data_descr> handles_;
  std::vector<starpu_data_handle_t> returning_;
  bool began_on_host_ = false;  // the host had current copies of all the chunk's bytes when it was submitted
  bool has_arrived_ = false;    // the worker has all the chunk's inputs
  std::vector<std::shared_ptr<void>> kept_memory_;
};

/// A piece of a rerun reads its inputs in place, and leaves what it writes with the rerun.
class RerunData : public ChunkData {
 public:
  RerunData(JobState& owner, const ChunkPlan& plan, AddPending on_pending)
      : ChunkData(owner, plan.range, std::move(on_pending)), rerun_(plan.piece_of) {}

  std::vector<Memory> open(WorkerThread& thread, void** /*interfaces*/) override {
    std::vector<Memory> memory;
    for (std::size_t i = 0; i < arguments().size(); ++i) {
      const Argument& argument = arguments()[i];
      const Range bytes = bytes_of(argument);
      begin_use(argument, *argument.storage, thread);
      memory.push_back(bytes.empty() ? Memory{} : Memory{address_of(i), bytes.size()});
    }
    return memory;
  }

  void release(WorkerThread& /*thread*/, bool /*counts*/) override {
    for (const auto& [argument, part] : parts_) {
      if (!job().error) rerun_->add_part(argument, part);
    }
  }

 private:
  void* address_of(std::size_t index) {
    const Argument& argument = arguments()[index];
    const Range bytes = bytes_of(argument);
    std::byte* on_host = static_cast<std::byte*>(argument.storage->host()) + bytes.begin;
    if (argument.access == Access::read) return on_host;
    if (argument.access == Access::reduce) {
      void* part = (parts_[index] = Storage::allocate(bytes.size(), argument.storage->secret()))->host();
      argument.fill_identity(part, bytes.size());
      return part;
    }
    std::byte* results = rerun_->results_of(index, items());
    if (argument.access == Access::read_write) std::memcpy(results, on_host, bytes.size());
    return results;
  }

  std::shared_ptr<Rerun> rerun_;
  std::map<std::size_t, std::shared_ptr<Storage>> parts_;  // its parts of the reductions, by argument
};

/// In unified memory a chunk uses its data in place, and so does a CPU worker's if no device has any of it. The chunks
/// of a job touch different items, and JobDependencies keeps jobs apart, so StarPU need not know of the data.
class InPlaceData : public ChunkData {
 public:
  using ChunkData::ChunkData;

  std::vector<Memory> open(WorkerThread& thread, void** /*interfaces*/) override {
    if (job().counter) std::call_once(job().locations_cleared, [&] { clear_preferred_locations(); });
    std::vector<Memory> memory;
    for (const Argument& argument : arguments()) {
      const Range bytes = bytes_of(argument);
      Storage& storage =
          *used_.emplace_back(argument.access == Access::reduce ? part_for(argument, thread) : argument.storage);
      begin_use(argument, storage, thread);
      memory.push_back(
          bytes.empty() ? Memory{} : Memory{static_cast<std::byte*>(storage.host()) + bytes.begin, bytes.size(), true});
      UnifiedBlock* block = storage.unified();
      if (block == nullptr || bytes.empty() || unclaimed(argument)) continue;
      const bool writes = argument.access != Access::read;
      if (thread.backend() != nullptr) {
        block->to_device(bytes, *thread.backend(), thread.starpu().memory_node, writes, storage.traffic);
      } else {
        block->to_host(bytes, writes, storage.traffic);
      }
    }
    return memory;
  }

  void close(WorkerThread& thread) override {
    for (std::size_t i = 0; i < used_.size() && thread.backend() != nullptr; ++i) {
      const Argument& argument = arguments()[i];
      UnifiedBlock* block = used_[i]->unified();
      const bool returns = argument.access == Access::reduce || unclaimed(argument) ||
                           (argument.copy_back && argument.access != Access::read);
      if (block == nullptr || !returns || bytes_of(argument).empty()) continue;
      const std::function<void()> done = add_pending();
      try {
        block->return_to_host(bytes_of(argument), *thread.backend(), thread.starpu().memory_node, used_[i]->traffic,
                              done);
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
    for (std::size_t i = 0; i < used_.size() && counts; ++i) add_to_total(i, used_[i], thread.starpu().memory_node);
  }

 private:
  // Returns true when nobody knows yet which worker will write which items.
  bool unclaimed(const Argument& argument) const {
    return job().counter && argument.item_bytes != 0 && argument.access != Access::read;
  }

  void clear_preferred_locations() const {
    for (const Argument& argument : arguments()) {
      UnifiedBlock* block = argument.storage->unified();
      const Range bytes = bytes_of(argument);
      if (block != nullptr && !bytes.empty() && unclaimed(argument))
        block->clear_preferred_location(bytes, argument.storage->traffic);
    }
  }

  std::shared_ptr<Storage> part_for(const Argument& reduction, const WorkerThread& thread) const {
    Storage& target = *reduction.storage;
    const std::size_t bytes = target.bytes();
    if (UnifiedBlock* block = target.unified()) block->to_host({0, bytes}, true, target.traffic);
    std::shared_ptr<Storage> part = thread.backend() != nullptr && bytes != 0
                                        ? Storage::over(job().unified->borrow(bytes), bytes, target.secret())
                                        : Storage::allocate(bytes, target.secret());
    reduction.fill_identity(part->host(), bytes);
    return part;
  }

  std::vector<std::shared_ptr<Storage>> used_;  // each argument's storage, or this chunk's part of a reduction
};

}  // namespace

void ChunkData::begin_use(const Argument& argument, Storage& storage, const WorkerThread& thread) const {
  const Range bytes = bytes_of(argument);
  if (thread.backend() == nullptr) storage.touch(bytes);
  if (argument.access == Access::write) {
    storage.lost_ranges.forget(bytes);
  } else if (const std::optional<std::string> cause = storage.lost_ranges.cause(bytes)) {
    throw std::runtime_error("its input is lost: " + *cause);
  }
}

void ChunkData::add_to_total(std::size_t argument, const std::shared_ptr<Storage>& part, unsigned node) const {
  const Argument& target = arguments()[argument];
  if (job_.error || target.access != Access::reduce || part->bytes() == 0) return;
  target.storage->traffic.in[node] += part->traffic.in[node].exchange(0);
  target.storage->traffic.out[node] += part->traffic.out[node].exchange(0);
  add_to_reduction(target, job_.totals[argument], part);
}

std::unique_ptr<ChunkData> make_chunk_data(JobState& job, const ChunkPlan& plan, bool is_for_cpu,
                                           ChunkData::AddPending add_pending) {
  if (plan.piece_of) return std::make_unique<RerunData>(job, plan, std::move(add_pending));
  const Range items = plan.range;
  const bool has_device = job.report.workers.back().worker.is_device();  // the runtime, whose devices come last
  const auto is_on_host = [&](const Argument& each) { return each.storage->is_only_on_host(each.bytes_of(items)); };
  if (job.unified != nullptr || !has_device || (is_for_cpu && std::ranges::all_of(job.launch.arguments, is_on_host))) {
    return std::make_unique<InPlaceData>(job, items, std::move(add_pending));
  }
  return std::make_unique<CopiedData>(job, items, std::move(add_pending));
}

}  // namespace yoke::detail
