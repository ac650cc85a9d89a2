// The CPU workers' slab. Its jobs name no buffer, since tiles write side by side in one array. They run in order
// because they share a partitioner.

#include <fmt/format.h>

#include <algorithm>

#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {
namespace {

class HostSlab : public Slab {
 public:
  using Slab::Slab;

  ~HostSlab() override {
    if (last_) failure_of([&] { last_->wait(); });
  }

  void start_interior(StepRun steps, std::vector<Job>& jobs) override {
    begin_interval();
    for (const Stage& stage : interior(steps)) submit(stage, "", jobs);
  }

  void edge(End end, SlabWords& words) override {
    wait_for_edges();
    words.swap(edges_[end]);
  }

  void set_halos(const Halos& halos, std::vector<Job>& /*jobs*/) override {
    wait_for_edges();
    for (const End end : {low, high}) {
      if (has_neighbour(end))
        copy_strided(arrays_[0].write(), halos[end], context_.cell_halo.unpacking(end, own_rows()));
    }
  }

  void start_boundary(StepRun steps, std::vector<Job>& jobs) override {
    for (const Stage& stage : boundary(steps)) submit(stage, " rim", jobs);
    end_with_edges(steps, jobs);
  }

  void start_alone(StepRun steps, std::vector<Job>& jobs) override { start_whole(steps, jobs); }

  void start_whole(StepRun steps, std::vector<Job>& jobs) override {
    begin_interval();
    for (const Stage& stage : both_parts(steps)) submit(stage, "", jobs);
    end_with_edges(steps, jobs);
  }

 private:
  void loaded() override { edge_packer()(); }

  // The edges are packed before the next interior starts, whose second step would overwrite them.
  void end_with_edges(StepRun steps, std::vector<Job>& jobs) {
    end_interval(steps.count);
    if (has_neighbours()) edges_job_ = submit(" edges", 1, [pack = edge_packer()](Range /*range*/) { pack(); }, jobs);
  }

  void wait_for_edges() {
    if (const std::optional<Job> job = std::exchange(edges_job_, {})) job->wait();
  }

  std::function<void()> edge_packer() {
    return [this, array = arrays_[0].read()] {
      for (const End end : {low, high}) {
        if (!has_neighbour(end)) continue;
        edges_[end].resize(context_.cell_halo.words(1 - end));
        copy_strided(edges_[end], array, context_.cell_halo.packing(1 - end, own_rows()));
      }
    };
  }

  // Cuts a stage into enough bands to balance the workers, but none so thin that the rows which are computed twice
  // outweigh that.
  std::vector<Pass> passes_of(const Stage& stage) const {
    constexpr std::size_t kLeastWords = 16384;
    const HaloCodelet<SlabWord>& codelet = *context_.codelet;
    const std::size_t thinnest = std::max(4 * stage.steps.count * codelet.halo,
                                          divide_up(kLeastWords * codelet.parts, context_.layout.row_size));
    const std::size_t wanted = side_.workers.size() == 1 ? 1 : divide_up(8 * side_.workers.size(), codelet.parts);
    std::vector<Pass> passes;
    for (const Range rows : stage.rows) {
      const std::size_t bands = std::clamp<std::size_t>(rows.size() / thinnest, 1, wanted);
      for (std::size_t band = 0; band < bands; ++band) {
        Pass pass =
            pass_of(stage, {rows.begin + rows.size() * band / bands, rows.begin + rows.size() * (band + 1) / bands});
        for (; pass.part < codelet.parts; ++pass.part) passes.push_back(pass);
      }
    }
    return passes;
  }

  void submit(const Stage& stage, std::string_view kind, std::vector<Job>& jobs) {
    const auto passes = std::make_shared<const std::vector<Pass>>(passes_of(stage));
    if (passes->empty()) return;
    const HaloCodelet<SlabWord>::OnHost arrays{arrays_[stage.from].read(), arrays_[1 - stage.from].write(),
                                               constants_.read(), notes_.write(), marks_.write()};
    const auto run = [codelet = context_.codelet, passes, arrays](Range range) {
      for (std::size_t i = range.begin; i < range.end; ++i) codelet->cpu((*passes)[i], arrays);
    };
    submit(kind, passes->size(), run, jobs);
  }

  Job submit(std::string_view kind, std::size_t items, std::function<void(Range)> function, std::vector<Job>& jobs) {
    std::vector<std::string> names(side_.workers.size());
    std::ranges::transform(side_.workers, names.begin(), &Worker::name);
    const Codelet<> codelet{.name = fmt::format("{}{}", context_.codelet->name, kind), .cpu = std::move(function)};
    last_ = jobs.emplace_back(context_.submit(codelet().over(items).on(std::move(names)), context_.cpu_partitioner));
    return jobs.back();
  }

  std::array<SlabWords, 2> edges_;  // by End
  std::optional<Job> edges_job_;
  std::optional<Job> last_;
};

}  // namespace

std::unique_ptr<Slab> make_host_slab(const SlabContext& context, const Side& side, Range rows,
                                     std::array<bool, 2> has_neighbour) {
  return std::make_unique<HostSlab>(context, side, rows, has_neighbour);
}

}  // namespace yoke::detail
