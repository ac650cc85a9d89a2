// A chunk's data in explicit memory, where StarPU copies it between the host and the devices.
#include <algorithm>
#include <cstdlib>

#include "yoke/runtime/detail/starpu/chunk_data.hpp"
#include "yoke/runtime/detail/starpu/device_pool.hpp"
#include "yoke/runtime/detail/starpu/joined_copy.hpp"
#include "yoke/runtime/detail/starpu/partial_copies.hpp"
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
      use.storage = argument.storage->allocate_part(argument.reduction->part_bytes);
      use.storage->touch({0, use.storage->bytes()});
      argument.reduction->start(use.storage->host());
    }
  }

  std::uint64_t attach(starpu_task& task, const Destination& to) override {
    announce_job(to.nodes);
    began_on_host_ = std::ranges::all_of(arguments(), [&](const Argument& argument) {
      return argument.storage->is_current_on_host(footprint_of(argument, items()));
    });
    std::size_t room = to.device != nullptr ? room_for_pieces(to.device->worker()) : 0;
    std::uint64_t senders = 0;
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      if (bytes_of(arguments()[i]).empty()) continue;
      uses_[i].place = place_of_same_read(i);
      if (uses_[i].place) continue;
      uses_[i].place = handles_.size();
      if (!read_neighbours(i, to, senders) && !join_pieces(i, to.device, room)) acquire(i, to, senders);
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
    for (Use& use : uses_) {
      if (!use.place) {
        memory.emplace_back();
        continue;
      }
      void** own = interfaces + *use.place;
      memory.push_back(use.neighbours ? use.neighbours->fill(thread.backend(), own) : slice_memory(*own));
      if (use.joined) use.joined->fill(*thread.backend(), own);
    }
    return memory;
  }

  void written(void** interfaces) override {
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const std::optional<std::size_t>& place = uses_[i].place;
      if (place && arguments()[i].access != Access::read) mark_slice_written(interfaces[*place]);
    }
  }

  // A replica that cannot be filled fails the chunks that read it later.
  void close(WorkerThread& thread, void** interfaces) override {
    for (Use& use : uses_) {
      if (use.neighbours && use.place && thread.backend() != nullptr)
        failure_of([&] { use.neighbours->fill(thread.backend(), interfaces + *use.place); });
    }
  }

  bool results_lost() const override {
    bool is_lost = false;
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const Argument& argument = arguments()[i];
      const LostRanges& lost = uses_[i].storage->lost_ranges;
      if (argument.access == Access::read || lost.empty()) continue;
      bytes_of(argument).for_each_row([&](Range row) { is_lost = is_lost || lost.cause(row); });
    }
    return is_lost;
  }

  // Until the inputs have arrived a copy may be reading the host's memory, and only yoke's own can be kept alive.
  bool can_detach() const override {
    const auto holds_back = [&](const Use& use) {
      return use.joined || use.neighbours || (!has_arrived_ && use.storage->wrapped());
    };
    return began_on_host_ && std::ranges::none_of(uses_, holds_back);
  }

  void detach() override {
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const Use& use = uses_[i];
      if (!use.segment) continue;
      if (!has_arrived_) kept_memory_.push_back(use.storage->owner());
      if (arguments()[i].access != Access::read) discard_slice(use.written);
      use.storage->detach(*use.segment);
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
    std::shared_ptr<Storage> storage;           // the argument's, or this chunk's part of a reduction
    std::shared_ptr<Segment> segment{};         // null unless it acquired one
    std::optional<std::size_t> place{};         // its index among the task's handles; none for an empty buffer
    std::shared_ptr<JoinedCopy> joined{};       // a copy that this task fills from the handles after `place`
    std::optional<NeighbourRead> neighbours{};  // its handles start at `place`
    starpu_data_handle_t written{};  // the segment's handle if the task writes it, even once the segment is retired
    bool stays = true;               // the segment stays on the device after the chunk
  };

  std::optional<std::size_t> place_of_same_read(std::size_t index) const {
    for (std::size_t i = 0; i < index; ++i) {
      if (uses_[i].storage == uses_[index].storage && bytes_of(arguments()[i]) == bytes_of(arguments()[index]))
        return uses_[i].place;
    }
    return std::nullopt;
  }

  void acquire(std::size_t index, const Destination& to, std::uint64_t& senders) {
    const Argument& argument = arguments()[index];
    Use& use = uses_[index];
    const bool writes = argument.access != Access::read;
    std::uint64_t holders = 0;
    use.segment = use.storage->acquire(bytes_of(argument), to.nodes, writes, holders, to.moved);
    senders |= holders;
    // StarPU would run writers one at a time. So the devices' copies are dropped, and the CPUs pass for readers.
    const bool side_by_side = argument.is_written_anywhere() && to.nodes == 0;
    if (side_by_side && holders != 0) gather_on_host({use.segment->handle}, STARPU_RW, to.moved);
    handles_.push_back({use.segment->handle, side_by_side ? STARPU_R : starpu_mode(argument.access)});
    if (writes) use.written = use.segment->handle;

    use.stays = use.segment->device_nodes != 0 && !argument.reduction && !use.storage->has_too_many_segments();
    if (to.nodes != 0 && (argument.copy_back || !use.stays)) returning_.push_back(use.segment->handle);
    if (argument.reduction && job().totals.try_emplace(index).second) {
      // The first chunk fetches what the buffer holds, which the totals join when the job ends.
      argument.storage->fetch_to_host(Access::read_write, add_pending());
      senders = ~std::uint64_t{0};
    }
  }

  // Returns false if the chunk must have the whole buffer instead, as under dmda, whose worker is not known yet.
  bool read_neighbours(std::size_t index, const Destination& to, std::uint64_t& senders) {
    const Argument& argument = arguments()[index];
    Use& use = uses_[index];
    if (!argument.neighbours || (to.nodes != 0 && to.device == nullptr) || !use.storage->has_only_runs()) return false;
    use.neighbours = use.storage->partial_copies().plan(
        neighbours_of(argument, items()), {to.threads, to.device, [this] { return add_pending(); }, senders});
    std::ranges::copy(use.neighbours->handles(), std::back_inserter(handles_));
    return true;
  }

  // What a chunk leaves stays on its device, so a job's first chunk there has the pool make room for all of them.
  void announce_job(std::uint64_t nodes) const {
    const std::uint64_t fresh = nodes & ~job().announced_nodes;
    if (fresh == 0) return;
    job().announced_nodes |= fresh;
    std::size_t bytes = 0;
    std::size_t whole_bytes = 0;
    for (const Argument& argument : arguments()) {
      const std::size_t own = argument.reduction ? argument.reduction->part_bytes : footprint_of(argument).size();
      bytes += own;
      if (argument.item_bytes == 0) whole_bytes += (argument.reduction ? 3 : 1) * own;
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
  bool join_pieces(std::size_t index, const WorkerThread* device, std::size_t& room) {
    Use& use = uses_[index];
    const Footprint footprint = bytes_of(arguments()[index]);
    if (device == nullptr || arguments()[index].access != Access::read || footprint.is_strided()) return false;
    // Another part of the buffer might retire a piece before the task is submitted.
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      if (uses_[i].storage == use.storage && bytes_of(arguments()[i]) != footprint) return false;
    }
    const Range bytes = footprint.extent();
    const unsigned node = device->starpu().memory_node;
    const std::pair key{use.storage.get(), node};
    if (const auto made = job().joined_copies.find(key); made != job().joined_copies.end()) {
      handles_.push_back({made->second->handle(), STARPU_R});
      return true;
    }
    const std::vector<const Segment*> pieces = use.storage->pieces_on(node, bytes);
    if (pieces.empty()) return false;
    const std::size_t held = pieces.back()->bytes.extent().end - pieces.front()->bytes.begin;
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

}  // namespace

std::unique_ptr<ChunkData> make_copied_data(JobState& job, Range items, ChunkData::AddPending add_pending) {
  return std::make_unique<CopiedData>(job, items, std::move(add_pending));
}

}  // namespace yoke::detail
