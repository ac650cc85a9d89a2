#include "yoke/workloads/chai/detail/frontier_router.hpp"

namespace yoke::chai {

FrontierRouter::FrontierRouter(JobRunner& runner, const Adjacency& graph, const SearchState& state,
                               std::optional<std::size_t> given_threshold)
    : runner_(runner), weighted_(state.distances.size() != 0) {
  if (runner.devices().empty()) {
    fixed_threshold_ = FrontierCosts::kNever;
  } else if (runner.cpus().empty()) {
    fixed_threshold_ = 0;
  } else if (given_threshold || runner.team_for(Team::devices) == Team::devices) {
    fixed_threshold_ = given_threshold.value_or(kChaiThreshold);
  } else {
    device_ = &*std::ranges::find(runner.runtime().workers(), runner.devices().front(), &Worker::name);
    const std::size_t graph_bytes =
        (graph.starts.size() + graph.targets.size()) * sizeof(yoke_u32) + graph.weights.size() * sizeof(double);
    costs_.emplace(FrontierCosts::Search{graph.vertices, graph.targets.size(), graph_bytes, state.bytes(), weighted_},
                   runner.cpus().size(), *device_);
  }
}

std::size_t FrontierRouter::threshold(std::size_t size) {
  if (!costs_) return fixed_threshold_;
  const std::size_t wanted = costs_->threshold(size);
  return wanted != FrontierCosts::kNever && device_is_ready(*costs_) ? wanted : FrontierCosts::kNever;
}

void FrontierRouter::record(Expander expander, std::size_t levels, std::size_t vertices, double seconds) {
  if (costs_) costs_->record(expander, levels, vertices, seconds);
}

// The search's jobs on the CPUs are not open to the device, so the runtime would not count them toward opening it.
bool FrontierRouter::device_is_ready(const FrontierCosts& costs) {
  if (warm_up_) return warm_up_->is_ready();
  if (runner_.runtime().is_open(*device_)) {
    start_warm_up();
  } else if (const double left = costs.cpu_seconds_left(); left > 2 * announced_seconds_) {
    announced_seconds_ = left;
    runner_.runtime().expect_work(left);
  }
  return false;
}

// A job that writes anywhere() cannot have workers of both sides, so here each buffer is the one item's own.
void FrontierRouter::start_warm_up() {
  Runtime& runtime = runner_.runtime();
  const auto word = [&] { return runtime.buffer<yoke_u32>(1); };
  empty_graph_ = {.starts = word(), .targets = word(), .weights = runtime.buffer<double>(1)};
  empty_state_ = {{word(), word()},
                  runtime.buffer<yoke_u32>(std::size_t{2} * Frontiers::kSizePitch),
                  word(),
                  runtime.buffer<yoke_u64>(weighted_ ? 1 : 0)};
  const auto as_one_item = [](auto& buffer) { return inout(buffer, buffer.size()); };
  warm_up_.emplace(runner_, *device_, empty_state_.launch(empty_graph_, {0, 1}, 0, as_one_item));
}

}  // namespace yoke::chai
