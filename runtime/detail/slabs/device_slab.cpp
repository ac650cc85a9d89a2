// A slab on one device. Each job is one item whose buffers are whole arrays, so they stay there, or are evicted whole.
// Halos and edges pass through small buffers of their own. If the device fails, a CPU worker runs the same jobs.

#include <algorithm>

#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/detail/device_error.hpp"
#include "yoke/runtime/detail/slabs/device_copies.hpp"
#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {
namespace {

class DeviceSlab : public Slab {
 public:
  DeviceSlab(const SlabContext& context, const Side& side, Range rows, std::array<bool, 2> neighbours)
      : Slab(context, side, rows, neighbours) {
    const HaloShape& shape = context.cell_halo;
    const auto append = [](StridedCopies& to, const StridedCopies& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    HaloCopies copies;
    std::size_t halo_words = 0;
    std::size_t edge_words = 0;
    for (const End end : {low, high}) {
      if (!has_neighbour(end)) continue;
      append(copies.unpack, shape.unpacking(end, own_rows(), halo_words));
      append(copies.pack, shape.packing(1 - end, own_rows(), edge_words));
      halo_places_[end] = {halo_words, halo_words + shape.words(end)};
      edge_places_[end] = {edge_words, edge_words + shape.words(1 - end)};
      halo_words = halo_places_[end].end;
      edge_words = edge_places_[end].end;
    }
    if (rows.size() == context.layout.rows && has_neighbours()) copies.wrap = shape.wrapping(own_rows());
    copies_ = std::make_shared<const HaloCopies>(std::move(copies));
    halos_ = context.runtime.buffer<SlabWord>(std::max<std::size_t>(halo_words, 1));
    edges_ = context.runtime.buffer<SlabWord>(std::max<std::size_t>(edge_words, 1));
  }

  void start_interior(StepRun steps, std::vector<Job>& jobs) override {
    begin_on_device();
    // A slab that streams would cross to the device once for each part.
    if (side_.streams) return;
    std::vector<Call> calls = calls_of(interior(steps));
    // A kernel that does not build must fail before the boundary's copies, which could not be made again. So a slab
    // with no interior computes one row, which the boundary then overwrites. Its halos are stale, so it sets no mark.
    if (calls.empty()) {
      const std::size_t row = own_rows().begin;
      calls.push_back({pass_of({.steps = steps.part(0, 1)}, {row, row + 1})});
      calls.back().pass.own_rows = {row, row};
    }
    submit(calls, out(arrays_[1], arrays_[1].size()), false, 0, jobs);
  }

  void edge(End end, SlabWords& words) override {
    const std::span<const SlabWord> own = edges_.read().subspan(edge_places_[end].begin, edge_places_[end].size());
    words.assign(own.begin(), own.end());
  }

  void set_halos(const Halos& halos, std::vector<Job>& jobs) override {
    const std::span<SlabWord> packed = halos_.write();
    for (const End end : {low, high})
      std::copy_n(halos[end].data(), halo_places_[end].size(), packed.data() + halo_places_[end].begin);
    if (side_.streams) return;
    // The boundary's job cannot start before the interior's has ended. This empty job can, and it brings the halos to
    // the device meanwhile.
    const Codelet<In<SlabWord>> fetch{
        .name = context_.codelet->name + " halos",
        .cpu = [](Range /*range*/, std::span<const SlabWord> /*halos*/) {},
        .device = [](Device& /*device*/, Range /*range*/, DeviceSpan<const SlabWord> /*halos*/) {}};
    jobs.push_back(context_.submit_on(side_, fetch(whole(halos_))));
  }

  void start_boundary(StepRun steps, std::vector<Job>& jobs) override {
    if (side_.streams) return start_whole(steps, jobs);
    if (has_neighbours())
      submit(calls_of(boundary(steps)), inout(arrays_[1], arrays_[1].size()), true, last_array(steps), jobs);
    end_interval(steps.count);
  }

  void start_whole(StepRun steps, std::vector<Job>& jobs) override {
    begin_on_device();
    submit(calls_of(both_parts(steps)), out(arrays_[1], arrays_[1].size()), true, last_array(steps), jobs);
    end_interval(steps.count);
  }

  // In a ring of one slab, each interval begins by copying the edges to the halos, within the device.
  void start_alone(StepRun steps, std::vector<Job>& jobs) override {
    begin_on_device();
    const bool is_ring = has_neighbour(low);
    const std::size_t interval = is_ring ? context_.depth / context_.codelet->halo : steps.count;
    std::vector<Call> calls;
    for (std::size_t done = 0; done < steps.count; done += interval) {
      const std::size_t first = calls.size();
      for (const Call& call : calls_of(both_parts(steps.part(done, std::min(interval, steps.count - done)))))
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

  // The copies from `halos_` to an array, from an array to `edges_`, and within the array of a ring of one slab.
  struct HaloCopies {
    StridedCopies unpack, pack, wrap;
  };

  void loaded() override { copy_strided(edges_.write(), arrays_[0].read(), copies_->pack); }

  std::size_t last_array(StepRun steps) const { return divide_up(steps.count, side_.most_steps) % 2; }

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
    cells_are_away_ = notes_are_away_ = marks_are_away_ = true;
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

  Buffer<SlabWord>& marks_on_host() override {
    return std::exchange(marks_are_away_, false) ? downloaded(marks_) : marks_;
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
    const auto compute = [codelet = context_.codelet, calls, copies = copies_](
                             Device& device, Range /*range*/, Words first, Words second, Constant constants,
                             Words notes, Words marks) {
      for (const auto& [pass, from, wraps] : calls) {
        const Words in = from == 0 ? first : second;
        if (wraps) copy_strided(device, in, in, copies->wrap);
        codelet->device(device, pass,
                        {{in.handle(), in.size(), in.unified()}, from == 0 ? second : first, constants, notes, marks});
      }
    };
    using HostWords = std::span<SlabWord>;
    using HostConstant = std::span<const SlabWord>;
    const auto compute_on_cpu = [codelet = context_.codelet, calls, copies = copies_, replaced = side_.replaced](
                                    Range /*range*/, HostWords first, HostWords second, HostConstant constants,
                                    HostWords notes, HostWords marks) {
      *replaced = true;
      for (auto [pass, from, wraps] : calls) {
        const HostWords in = from == 0 ? first : second;
        if (wraps) copy_strided(in, in, copies->wrap);
        for (; pass.part < codelet->parts; ++pass.part)
          codelet->cpu(pass, {in, from == 0 ? second : first, constants, notes, marks});
      }
    };
    using Changed = InOut<SlabWord>;
    const Changed current = inout(arrays_[0], arrays_[0].size());
    const Changed notes = inout(notes_, notes_.size());
    const Changed marks = inout(marks_, marks_.size());
    if (!is_boundary) {
      const Codelet<Changed, Spare, In<SlabWord>, Changed, Changed> codelet{
          .name = context_.codelet->name, .cpu = compute_on_cpu, .device = compute};
      jobs.push_back(context_.submit_on(side_, codelet(current, spare, whole(constants_), notes, marks)));
      return;
    }

    // `device` is the Device, or nothing on a CPU.
    const auto with_halo_copies = [last, copies = copies_](const auto& steps, auto first, auto second, auto halos,
                                                           auto edges, auto&... device) {
      copy_strided(device..., first, halos, copies->unpack);
      steps();
      copy_strided(device..., edges, last == 0 ? first : second, copies->pack);
    };
    const Codelet<Changed, Spare, In<SlabWord>, Changed, Changed, In<SlabWord>, Out<SlabWord>> codelet{
        .name = context_.codelet->name + " rim",
        .cpu =
            [=](Range range, HostWords first, HostWords second, HostConstant constants, HostWords noted,
                HostWords marked, HostConstant halos, HostWords edges) {
              with_halo_copies([&] { compute_on_cpu(range, first, second, constants, noted, marked); }, first, second,
                               halos, edges);
            },
        .device =
            [=, replaced = side_.replaced](Device& device, Range range, Words first, Words second, Constant constants,
                                           Words noted, Words marked, Constant halos, Words edges) {
              // The copies would begin the update, and the kernel would then fail as it did for the interior.
              if (*replaced) throw DeviceError("the CPUs have its slab", DeviceError::Scope::codelet);
              with_halo_copies([&] { compute(device, range, first, second, constants, noted, marked); }, first, second,
                               halos, edges, device);
            }};
    const Out<SlabWord> edges = out(edges_, edges_.size()).copied_back();
    jobs.push_back(
        context_.submit_on(side_, codelet(current, spare, whole(constants_), notes, marks, whole(halos_), edges)));
  }

  std::shared_ptr<const HaloCopies> copies_;
  Buffer<SlabWord> halos_, edges_;                    // pinned and packed
  std::array<Range, 2> halo_places_, edge_places_;    // by End: the words of those two
  Buffer<SlabWord> staged_cells_, staged_constants_;  // empty unless the array is staged
  // Each of these is set if steps have been made since the host had the array.
  bool cells_are_away_ = false, notes_are_away_ = false, marks_are_away_ = false;
};

}  // namespace

std::unique_ptr<Slab> make_device_slab(const SlabContext& context, const Side& side, Range rows,
                                       std::array<bool, 2> has_neighbour) {
  return std::make_unique<DeviceSlab>(context, side, rows, has_neighbour);
}

}  // namespace yoke::detail
