// A slab on one device. Each job is one item whose buffers are whole arrays, so they stay there, or are evicted whole.
// Halos and edges pass through small buffers of their own. If the device fails, a CPU worker runs the same jobs.

#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/detail/device_error.hpp"
#include "yoke/runtime/detail/slabs/device_copies.hpp"
#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {
namespace {

class DeviceSlab : public Slab {
 public:
  using Slab::Slab;

  void start_interior(std::size_t steps, std::vector<Job>& jobs) override {
    begin_on_device();
    // A slab that streams would cross to the device once for each part.
    if (side_.streams) return;
    std::vector<Call> calls = calls_of(interior(steps));
    // A kernel that does not build must fail before the boundary's copies, which could not be made again. So a slab
    // with no interior computes one row, which the boundary then overwrites.
    const std::size_t row = edge_place(low).begin / context_.layout.row_size;
    if (calls.empty()) calls.push_back({pass_of(Stage{}, {row, row + 1})});
    submit(calls, out(arrays_[1], arrays_[1].size()), false, 0, jobs);
  }

  void edge(End end, SlabWords& words) override {
    const std::span<const SlabWord> own =
        edges_.read().subspan(end == low ? 0 : edge_place(low).size(), edge_place(end).size());
    words.assign(own.begin(), own.end());
  }

  void set_halos(const std::array<SlabWords, 2>& neighbours_edges, std::vector<Job>& jobs) override {
    const std::span<SlabWord> halos = halos_.write();
    spread_halo(low, neighbours_edges[low], halos.first(halo_place(low).size()));
    spread_halo(high, neighbours_edges[high], halos.subspan(halo_place(low).size(), halo_place(high).size()));
    if (side_.streams) return;
    // The boundary's job cannot start before the interior's has ended. This empty job can, and it brings the halos to
    // the device meanwhile.
    const Codelet<In<SlabWord>> fetch{
        .name = context_.codelet->name + " halos",
        .cpu = [](Range /*range*/, std::span<const SlabWord> /*halos*/) {},
        .device = [](Device& /*device*/, Range /*range*/, DeviceSpan<const SlabWord> /*halos*/) {}};
    jobs.push_back(context_.submit_on(side_, fetch(whole(halos_))));
  }

  void start_boundary(std::size_t steps, std::vector<Job>& jobs) override {
    const std::size_t last = divide_up(steps, side_.most_steps) % 2;
    if (side_.streams) {
      submit(calls_of(boundary(steps, true)), out(arrays_[1], arrays_[1].size()), true, last, jobs);
    } else if (has_neighbour(low) || has_neighbour(high)) {
      submit(calls_of(boundary(steps)), inout(arrays_[1], arrays_[1].size()), true, last, jobs);
    }
    end_interval(steps);
  }

  // In a ring of one slab, each interval begins by copying the edges to the halos, within the device.
  void start_alone(std::size_t steps, std::vector<Job>& jobs) override {
    begin_on_device();
    const bool is_ring = has_neighbour(low);
    const std::size_t interval = is_ring ? context_.depth / context_.codelet->halo : steps;
    std::vector<Call> calls;
    for (std::size_t done = 0; done < steps; done += interval) {
      const std::size_t first = calls.size();
      for (const Call& call : calls_of(boundary(std::min(interval, steps - done), true)))
        calls.push_back({call.pass, calls.size() % 2, is_ring && calls.size() == first});
    }
    submit(calls, out(arrays_[1], arrays_[1].size()), false, 0, jobs);
    if (calls.size() % 2 != 0) std::swap(arrays_[0], arrays_[1]);
  }

 private:
  struct Call {
    Pass pass;
    std::size_t from = 0;  // the array that it reads
    bool wraps = false;    // it first copies that array's edges to its halos
  };

  void loaded() override {
    const auto buffer_for = [&](Range first, Range second) {
      return context_.runtime.buffer<SlabWord>(std::max<std::size_t>(first.size() + second.size(), 1));
    };
    halos_ = buffer_for(halo_place(low), halo_place(high));
    edges_ = buffer_for(edge_place(low), edge_place(high));
    auto next = edges_.write().begin();
    for (const End end : {low, high}) {
      next = std::ranges::copy(arrays_[0].read().subspan(edge_place(end).begin, edge_place(end).size()), next).out;
    }
  }

  // A staged array has two buffers: one that was loaded and stays on the host, and one for the jobs.
  void begin_on_device() {
    const auto stage = [&](Buffer<SlabWord>& array, Buffer<SlabWord>& home, std::size_t per_row) {
      if (home.size() != 0 || !pays_to_stage(context_, side_, array.size())) return;
      home = std::exchange(array, array_of(per_row));
      staged_upload(context_, side_, home.read(), array);
    };
    stage(arrays_[0], staged_cells_, context_.layout.row_size);
    stage(constants_, staged_constants_, context_.layout.constants_per_row);
    begin_interval();
    cells_are_away_ = notes_are_away_ = true;
  }

  Buffer<SlabWord>& cells_on_host() override {
    const bool are_away = std::exchange(cells_are_away_, false);
    if (staged_cells_.size() == 0) return are_away ? downloaded(arrays_[0]) : arrays_[0];
    if (are_away) staged_download(context_, side_, arrays_[0], staged_cells_.write());
    return staged_cells_;
  }

  Buffer<SlabWord>& constants_on_host() override {
    return staged_constants_.size() == 0 ? constants_ : staged_constants_;
  }

  Buffer<SlabWord>& notes_on_host() override {
    return std::exchange(notes_are_away_, false) && context_.layout.notes_per_row != 0 ? downloaded(notes_) : notes_;
  }

  // No job's report has the bytes that the host asks for itself.
  Buffer<SlabWord>& downloaded(Buffer<SlabWord>& array) const {
    const std::size_t bytes = array.read().size_bytes();
    if (context_.runtime.options().memory == MemoryMode::explicit_copies && !*side_.replaced)
      context_.report.workers[side_.workers.front().index].bytes_out += bytes;
    return array;
  }

  std::vector<Call> calls_of(const std::vector<Stage>& stages) const {
    std::vector<Call> calls;
    for (const Stage& stage : stages) {
      for (const Range rows : stage.rows) calls.push_back({pass_of(stage, rows), stage.from});
    }
    return calls;
  }

  /// Submits the calls as one job. With `is_boundary`, the job first copies the halos in, and ends by copying the edges
  /// out of array `last`. They leave for the host as soon as the kernels end, with no request from it.
  template <class Spare>
  void submit(const std::vector<Call>& calls, const Spare& spare, bool is_boundary, std::size_t last,
              std::vector<Job>& jobs) {
    using Words = DeviceSpan<SlabWord>;
    using Constant = DeviceSpan<const SlabWord>;
    const std::array halo{halo_place(low), halo_place(high)};
    const std::array edge{edge_place(low), edge_place(high)};
    // Here and below, `device` is the Device, or nothing on a CPU.
    const auto wrap = [=](auto array, auto&... device) {
      copy_words(device..., array, halo[low].begin, array, edge[high]);
      copy_words(device..., array, halo[high].begin, array, edge[low]);
    };
    const auto compute = [codelet = context_.codelet, calls, wrap](Device& device, Range /*range*/, Words first,
                                                                   Words second, Constant constants, Words notes) {
      for (const auto& [pass, from, wraps] : calls) {
        const Words in = from == 0 ? first : second;
        if (wraps) wrap(in, device);
        codelet->device(device, pass,
                        {{in.handle(), in.size(), in.unified()}, from == 0 ? second : first, constants, notes});
      }
    };
    using HostWords = std::span<SlabWord>;
    using HostConstant = std::span<const SlabWord>;
    const auto compute_on_cpu = [codelet = context_.codelet, calls, wrap, replaced = side_.replaced](
                                    Range /*range*/, HostWords first, HostWords second, HostConstant constants,
                                    HostWords notes) {
      *replaced = true;
      for (auto [pass, from, wraps] : calls) {
        if (wraps) wrap(from == 0 ? first : second);
        for (; pass.part < codelet->parts; ++pass.part) {
          codelet->cpu(pass, {from == 0 ? first : second, from == 0 ? second : first, constants, notes});
        }
      }
    };
    const InOut<SlabWord> current = inout(arrays_[0], arrays_[0].size());
    const InOut<SlabWord> notes = inout(notes_, notes_.size());
    if (!is_boundary) {
      const Codelet<InOut<SlabWord>, Spare, In<SlabWord>, InOut<SlabWord>> codelet{
          .name = context_.codelet->name, .cpu = compute_on_cpu, .device = compute};
      jobs.push_back(context_.submit_on(side_, codelet(current, spare, whole(constants_), notes)));
      return;
    }

    const auto with_halo_copies = [=](const auto& steps, auto first, auto second, auto halos, auto edges,
                                      auto&... device) {
      copy_words(device..., first, halo[low].begin, halos, {0, halo[low].size()});
      copy_words(device..., first, halo[high].begin, halos, {halo[low].size(), halo[low].size() + halo[high].size()});
      steps();
      copy_words(device..., edges, 0, last == 0 ? first : second, edge[low]);
      copy_words(device..., edges, edge[low].size(), last == 0 ? first : second, edge[high]);
    };
    const Codelet<InOut<SlabWord>, Spare, In<SlabWord>, InOut<SlabWord>, In<SlabWord>, Out<SlabWord>> codelet{
        .name = context_.codelet->name + " rim",
        .cpu =
            [=](Range range, HostWords first, HostWords second, HostConstant constants, HostWords noted,
                HostConstant halos, HostWords edges) {
              with_halo_copies([&] { compute_on_cpu(range, first, second, constants, noted); }, first, second, halos,
                               edges);
            },
        .device =
            [=, replaced = side_.replaced](Device& device, Range range, Words first, Words second, Constant constants,
                                           Words noted, Constant halos, Words edges) {
              // The copies would begin the update, and the kernel would then fail as it did for the interior.
              if (*replaced) throw DeviceError("the CPUs have its slab", DeviceError::Scope::codelet);
              with_halo_copies([&] { compute(device, range, first, second, constants, noted); }, first, second, halos,
                               edges, device);
            }};
    const Out<SlabWord> edges = out(edges_, edges_.size()).copied_back();
    jobs.push_back(context_.submit_on(side_, codelet(current, spare, whole(constants_), notes, whole(halos_), edges)));
  }

  Buffer<SlabWord> halos_, edges_;                    // pinned; each holds the low end's rows, and then the high end's
  Buffer<SlabWord> staged_cells_, staged_constants_;  // empty unless the array is staged
  bool cells_are_away_ = false, notes_are_away_ = false;  // steps have been made since the host had them
};

}  // namespace

std::unique_ptr<Slab> make_device_slab(const SlabContext& context, const Side& side, Range rows,
                                       std::array<bool, 2> has_neighbour) {
  return std::make_unique<DeviceSlab>(context, side, rows, has_neighbour);
}

}  // namespace yoke::detail
