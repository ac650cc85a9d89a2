#include "yoke/runtime/detail/starpu/partial_copies.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {

struct Replica {
  explicit Replica(Storage& storage)
      : handle(register_empty_slice(storage.bytes(), storage.traffic, storage.secret())) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() { starpu_data_unregister_submit(handle); }

  starpu_data_handle_t handle;
  Runs current;  ///< once the tasks that were submitted have run
  std::atomic<bool> is_broken = false;
  std::exception_ptr lost_input;  ///< set if that is why; only the device's thread uses it
};

struct Extract {
  Extract(Storage& buffer, Runs held) : bytes(std::move(held)) {
    std::size_t size = 0;
    for (const Range run : bytes) size += run.size();
    on_host = buffer.allocate_part(size);
    handle = on_host->register_alias({0, size}, buffer.traffic);
  }
  Extract(const Extract&) = delete;
  Extract& operator=(const Extract&) = delete;
  ~Extract() { starpu_data_unregister_submit(handle); }

  /// Throws std::runtime_error if its device has failed to send it.
  void require_intact() const {
    if (!is_packed || !on_host->lost_ranges.empty())
      throw std::runtime_error("its input is lost: a device that failed held the only current copy");
  }

  Runs bytes;  ///< of the buffer; the extract has them one after another
  std::shared_ptr<Storage> on_host;
  starpu_data_handle_t handle;
  std::atomic<bool> is_packed = false;
  std::once_flag unpacked_on_host;
};

namespace {

/// The task in which a device packs some bytes of one segment into an extract.
struct Packing {
  static void run(void** interfaces, void* data) {
    const Packing& packing = *static_cast<const Packing*>(data);
    WorkerThread& thread = *WorkerThread::current();
    Backend& device = *thread.backend();
    if (!slice_is_usable(interfaces[0], false) || !slice_is_usable(interfaces[1], true)) return;
    const std::optional<std::string> error = failure_of([&] {
      std::size_t packed = 0;
      for (const Range run : packing.runs) {
        device.copy(slice_memory(interfaces[0]).address, packed, slice_memory(interfaces[1]).address, run);
        packed += run.size();
      }
      mark_slice_written(interfaces[0]);
      packing.extract.is_packed = true;
      device.when_drained([wakeup = thread.wakeup()] { wakeup->notify(); });
    });
    if (error) device.record_failure({*error});
  }

  static void submit(const WorkerThread& device, Extract& extract, const Segment& segment, std::function<void()> done) {
    static starpu_codelet codelet = [] {
      starpu_codelet made{};
      made.opencl_funcs[0] = made.cuda_funcs[0] = run;
      made.opencl_flags[0] = STARPU_OPENCL_ASYNC;
      made.cuda_flags[0] = STARPU_CUDA_ASYNC;
      made.nbuffers = 2;
      made.modes[0] = STARPU_W;
      made.modes[1] = STARPU_R;
      made.name = "yoke extract";
      return made;
    }();
    auto* packing = new Packing{extract, extract.bytes, std::move(done)};
    for (Range& each : packing->runs) each = {each.begin - segment.bytes.begin, each.end - segment.bytes.begin};
    starpu_task* task = starpu_task_create();
    task->cl = &codelet;
    task->handles[0] = extract.handle;
    task->handles[1] = segment.handle;
    task->execute_on_a_specific_worker = 1;
    task->workerid = static_cast<unsigned>(device.starpu().id);
    task->cl_arg = task->callback_arg = packing;
    task->callback_func = [](void* data) { std::unique_ptr<Packing>(static_cast<Packing*>(data))->done(); };
    if (starpu_task_submit(task) != 0) std::abort();  // the worker exists, and the codelet has its function
  }

  Extract& extract;
  Runs runs;  // counted from the start of the segment
  std::function<void()> done;
};

// Returns a device that holds the segment, if the host does not.
const WorkerThread* sole_holder(const Segment& segment, const PartialCopies::Reader& reader) {
  if (!segment.may_be_stale || starpu_data_is_on_node(segment.handle, kHostNode) != 0) return nullptr;
  const auto found = std::ranges::find_if(reader.threads, [&](const auto& thread) {
    return thread->worker().is_device() && segment.is_on(thread->starpu().memory_node);
  });
  return found == reader.threads.end() ? nullptr : found->get();
}

Range bounds_of(const Runs& runs) { return runs.empty() ? Range{} : Range{runs.front().begin, runs.back().end}; }

}  // namespace

std::vector<starpu_data_descr> NeighbourRead::handles() const {
  std::vector<starpu_data_descr> all;
  if (replica_) all.push_back({replica_->handle, is_replica_new_ ? STARPU_W : STARPU_RW});
  for (const Source& source : sources_) all.push_back({source.handle, STARPU_R});
  return all;
}

Memory NeighbourRead::fill(Backend* device, void** interfaces) {
  if (device != nullptr) {
    if (!std::exchange(is_filled_, true)) fill_replica(*device, interfaces);
    return slice_memory(*interfaces);
  }
  for (const Source& source : sources_) {
    if (!source.extract) continue;  // StarPU has brought a whole segment to the host
    source.extract->require_intact();
    std::call_once(source.extract->unpacked_on_host, [&] {
      const auto* packed = static_cast<const std::byte*>(source.extract->on_host->host());
      for (const Range run : source.extract->bytes) {
        std::memcpy(static_cast<std::byte*>(on_host_.address) + run.begin, packed, run.size());
        packed += run.size();
      }
    });
  }
  return on_host_;
}

void NeighbourRead::fill_replica(Backend& device, void** interfaces) {
  void* replica = *interfaces;
  // An input that another device has lost must not count against this one.
  if (replica_->lost_input) std::rethrow_exception(replica_->lost_input);
  try {
    for (const Source& source : sources_) {
      if (source.extract) source.extract->require_intact();
    }
  } catch (const std::runtime_error&) {
    replica_->lost_input = std::current_exception();
    replica_->is_broken = true;
    throw;
  }
  const bool has_data = !replica_->is_broken.exchange(true) && slice_is_usable(replica, !is_replica_new_) &&
                        std::all_of(interfaces + 1, interfaces + 1 + sources_.size(),
                                    [](void* source) { return slice_is_usable(source, true); });
  if (!has_data) throw DeviceError(device.last_error());
  for (const Source& source : sources_) {
    void* from = slice_memory(*++interfaces).address;
    for (const Copy& copy : source.copies) device.copy(slice_memory(replica).address, copy.to, from, copy.from);
  }
  mark_slice_written(replica);
  replica_->is_broken = false;
}

NeighbourRead PartialCopies::plan(const Runs& bytes, const Reader& reader) {
  // An extract queues behind its device's chunks, so those that the CPUs needed last time go first.
  extract(std::exchange(wanted_before_, {}), reader);
  NeighbourRead read;
  read.on_host_ = {storage_.host(), storage_.bytes()};
  if (reader.device == nullptr) {
    plan_for_cpu(read, bytes, reader);
  } else {
    plan_for_device(read, bytes, reader);
  }
  return read;
}

void PartialCopies::plan_for_cpu(NeighbourRead& read, const Runs& bytes, const Reader& reader) {
  extract(bytes, reader);
  const Runs rest = read_extracts(read, bytes);
  wanted_by_cpus_ = united(std::move(wanted_by_cpus_), without(bytes, rest));
  for (const Segment* segment : storage_.segments_within(bounds_of(rest))) {
    if (!segment->may_be_stale || within(rest, segment->bytes.extent()).empty()) continue;
    read.sources_.push_back({segment->handle, {}});
    reader.senders |= segment->device_nodes;
  }
}

void PartialCopies::plan_for_device(NeighbourRead& read, const Runs& bytes, const Reader& reader) {
  const unsigned node = reader.device->starpu().memory_node;
  std::shared_ptr<Replica>& replica = replicas_[node];
  read.is_replica_new_ = !replica || replica->is_broken;
  if (read.is_replica_new_) replica = std::make_shared<Replica>(storage_);
  read.replica_ = replica;
  Runs missing = without(bytes, replica->current);
  replica->current = united(std::move(replica->current), bytes);

  // Adds the chosen segments as sources. StarPU brings one to the device if it is not there.
  const auto read_segments = [&](const auto& is_chosen) {
    for (Segment* segment : storage_.segments_within(bounds_of(missing))) {
      const Runs inside = within(missing, segment->bytes.extent());
      if (inside.empty() || !is_chosen(*segment)) continue;
      NeighbourRead::Source& source = read.sources_.emplace_back(NeighbourRead::Source{segment->handle, {}});
      for (const Range run : inside)
        source.copies.push_back({{run.begin - segment->bytes.begin, run.end - segment->bytes.begin}, run.begin});
      reader.senders |= segment->device_nodes;
      segment->device_nodes |= std::uint64_t{1} << node;
      missing = without(missing, inside);
    }
  };
  read_segments([&](const Segment& segment) { return segment.is_on(node); });
  extract(missing, reader);
  missing = read_extracts(read, missing);
  // Only StarPU knows when such a segment has reached the host.
  read_segments([](const Segment& segment) { return segment.may_be_stale; });
  for (const Range run : missing) {
    starpu_data_handle_t handle = storage_.register_alias(run, storage_.traffic);
    const auto unregister = [](starpu_data_handle_t alias) { starpu_data_unregister_submit(alias); };
    read.sources_.push_back({handle, {{{0, run.size()}, run.begin}}, nullptr, {handle, unregister}});
  }
}

void PartialCopies::extract(const Runs& bytes, const Reader& reader) {
  Runs wanted = bytes;
  for (const auto& made : extracts_) wanted = without(wanted, made->bytes);
  for (const Segment* segment : storage_.segments_within(bounds_of(wanted))) {
    Runs inside = within(wanted, segment->bytes.extent());
    const WorkerThread* holder = inside.empty() ? nullptr : sole_holder(*segment, reader);
    if (holder == nullptr) continue;
    Extract& made = *extracts_.emplace_back(std::make_shared<Extract>(storage_, std::move(inside)));
    Packing::submit(*holder, made, *segment, reader.add_pending());
    // Once the host has it, no eviction can write to its memory after the job has ended.
    gather_on_host({made.handle}, STARPU_R, reader.add_pending());
    reader.senders |= std::uint64_t{1} << holder->starpu().memory_node;
  }
}

Runs PartialCopies::read_extracts(NeighbourRead& read, Runs bytes) const {
  for (const std::shared_ptr<Extract>& made : extracts_) {
    NeighbourRead::Source source{made->handle, {}, made};
    std::size_t packed = 0;
    for (const Range held : made->bytes) {
      for (const Range run : within(bytes, held))
        source.copies.push_back({{packed + run.begin - held.begin, packed + run.end - held.begin}, run.begin});
      packed += held.size();
    }
    if (source.copies.empty()) continue;
    bytes = without(bytes, made->bytes);
    if (!read.replica_) {
      for (const Range held : made->bytes) storage_.touch(held);
    }
    read.sources_.push_back(std::move(source));
  }
  return bytes;
}

void PartialCopies::invalidate() {
  constexpr std::size_t kMostPrefetchedRuns = 64;
  for (const auto& [node, replica] : replicas_) replica->current.clear();
  if (!extracts_.empty()) wanted_before_ = std::exchange(wanted_by_cpus_, {});
  if (wanted_before_.size() > kMostPrefetchedRuns) wanted_before_.clear();
  extracts_.clear();
}

}  // namespace yoke::detail
