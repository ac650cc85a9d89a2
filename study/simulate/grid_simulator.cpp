#include "yoke/study/simulate/grid_simulator.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "yoke/partitioners/cuts.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/study/simulate/simulated_worker.hpp"

namespace yoke::study {
namespace {

// Every side advances its slab through an exchange interval, and then the devices exchange halos through the host.
class GridSimulator {
 public:
  GridSimulator(const Simulation& simulation, const GridModel& grid);

  Report run(Partitioner& partitioner);

 private:
  std::vector<std::size_t> choose_rows(Balancer& balancer, std::size_t steps_left) const;
  /// Each device with rows copies `bytes_of(its rows)`, at the same time as the others.
  void copy(bool inward, const std::function<std::size_t(std::size_t)>& bytes_of);
  void move_slabs(std::vector<std::size_t> rows);
  /// Returns each side's mean busy time.
  std::vector<double> advance(std::size_t steps);

  const std::vector<WorkerModel>& models_;
  const GridModel& grid_;
  Batch batch_;  // an item for each row
  GridShare share_;
  std::vector<std::size_t> side_of_;
  std::vector<SimulatedWorker> clocks_;
  std::vector<std::size_t> rows_;  // by side
  double now_ = 0;
  Report report_;
};

GridSimulator::GridSimulator(const Simulation& simulation, const GridModel& grid)
    : models_(simulation.workers), grid_(grid), batch_{simulation.job.label, grid.rows, {}, simulation.placement} {
  if (grid.rows == 0 || grid.row_cells == 0 || grid.steps_per_exchange == 0) {
    throw std::invalid_argument("the grid of '" + batch_.label + "' needs a row, a cell and a step between exchanges");
  }
  if (divide_up(grid.steps, grid.steps_per_exchange) > kMostSimulatedChunks / models_.size()) {
    throw std::invalid_argument("the grid of '" + batch_.label + "' has too many steps to simulate");
  }
  std::mt19937_64 seeds(simulation.seed);
  for (const WorkerModel& model : models_) {
    clocks_.emplace_back(model, seeds());
    Worker& worker = batch_.workers.emplace_back(model.worker);
    worker.index = report_.workers.size();
    report_.workers.push_back({worker});
    worker.min_chunk = 1;
    // The simulator has no limit on a device's memory.
    if (worker.memory_bytes == 0) worker.memory_bytes = worker.max_allocation_bytes = std::size_t{1} << 60;
  }
  side_of_ = sides_of(batch_.workers);
  rows_.resize(count_sides(batch_.workers));
  share_ = {batch_.label,
            grid.rows,
            grid.row_cells * grid.cell_bytes,
            grid.row_cells * grid.constant_bytes,
            grid.radius * grid.steps_per_exchange,
            grid.steps_per_exchange,
            std::vector<GridSide>(rows_.size(), GridSide{{}, grid.steps_per_exchange})};
  for (const Worker& worker : batch_.workers) share_.sides[side_of_[worker.index]].workers.push_back(worker);
  report_.workload = batch_.label;
  report_.items = grid.rows * grid.row_cells * grid.steps;
}

std::vector<std::size_t> GridSimulator::choose_rows(Balancer& balancer, std::size_t steps_left) const {
  if (rows_.size() == 1) return {grid_.rows};
  std::vector<SideState> states;
  states.reserve(rows_.size());
  for (const GridSide& side : share_.sides) {
    const bool is_late = side.is_device() && now_ < models_[side.workers.front().index].ready_at;
    states.push_back(is_late ? SideState::unprepared : SideState::ready);
  }
  const std::vector<double> weights = balancer.cut({steps_left, rows_, states}).weights;
  if (weights.empty() && std::ranges::max(rows_) != 0) return rows_;
  const auto is_valid = [](double weight) { return std::isfinite(weight) && weight >= 0; };
  if (weights.size() != rows_.size() || !std::ranges::all_of(weights, is_valid) || std::ranges::max(weights) == 0) {
    throw std::runtime_error("balancer '" + balancer.name() +
                             "' must give one weight a side: finite, 0 or more, and not all 0");
  }
  return share_rows(grid_.rows, weights, std::max<std::size_t>(1, share_.halo_rows));
}

void GridSimulator::copy(bool inward, const std::function<std::size_t(std::size_t)>& bytes_of) {
  const double start = now_;
  for (const Worker& worker : batch_.workers) {
    const std::size_t rows = rows_[side_of_[worker.index]];
    if (!worker.is_device() || rows == 0) continue;
    const std::size_t bytes = bytes_of(rows);
    const double ready = std::max(start, models_[worker.index].ready_at);
    SimulatedWorker& clock = clocks_[worker.index];
    now_ = std::max(now_, inward ? clock.copy_in(ready, bytes) : clock.copy_out(ready, bytes));
    WorkerReport& share = report_.workers[worker.index];
    (inward ? share.bytes_in : share.bytes_out) += bytes;
  }
}

void GridSimulator::move_slabs(std::vector<std::size_t> rows) {
  copy(false, [&](std::size_t held) { return held * share_.cell_bytes; });
  rows_ = std::move(rows);
  copy(true, [&](std::size_t held) { return held * (share_.cell_bytes + share_.constant_bytes); });
}

std::vector<double> GridSimulator::advance(std::size_t steps) {
  const double start = now_;
  std::vector<double> busy(rows_.size());
  std::size_t first = 0;
  for (std::size_t side = 0; side < rows_.size(); ++side) {
    const std::vector<Worker>& workers = share_.sides[side].workers;
    const std::size_t updates = rows_[side] * grid_.row_cells * steps;
    for (std::size_t i = 0; i < workers.size(); ++i) {
      const std::size_t own = updates / workers.size() + (i < updates % workers.size() ? 1 : 0);
      if (own == 0) continue;
      const double end = clocks_[workers[i].index].compute(start, own, 1);
      now_ = std::max(now_, end);
      busy[side] += (end - start) / static_cast<double>(workers.size());
      WorkerReport& share = report_.workers[workers[i].index];
      share.items += own;
      share.chunks += 1;
      share.busy_seconds += end - start;
      report_.timeline.push_back({workers[i].name, {first, first + own}, start, end});
      first += own;
    }
  }
  if (std::ranges::max(rows_) != grid_.rows) {
    for (const bool inward : {false, true}) {
      copy(inward, [&](std::size_t /*held*/) { return share_.halo_rows * share_.cell_bytes; });
    }
  }
  return busy;
}

Report GridSimulator::run(Partitioner& partitioner) {
  report_.partitioner = partitioner.name();
  const std::shared_ptr<Balancer> balancer = balancer_for(partitioner, batch_);
  const bool has_choice = rows_.size() > 1;
  if (has_choice) balancer->start(share_);
  for (std::size_t left = grid_.steps; left != 0;) {
    std::vector<std::size_t> rows = choose_rows(*balancer, left);
    const bool is_new_cut = rows != rows_;
    const double start = now_;
    if (is_new_cut) move_slabs(std::move(rows));
    const std::size_t steps = std::min(left, grid_.steps_per_exchange);
    const std::vector<double> busy = advance(steps);
    if (!std::isfinite(now_)) throw std::runtime_error("a worker is so slow that the time overflows");
    if (has_choice) balancer->measured({steps, now_ - start, rows_, busy, is_new_cut});
    left -= steps;
  }
  move_slabs(std::vector<std::size_t>(rows_.size()));
  report_.seconds = report_.phases["compute"] = now_;
  return std::move(report_);
}

}  // namespace

Report simulate_grid(const Simulation& simulation, const GridModel& grid, Partitioner& partitioner) {
  GridSimulator simulator(simulation, grid);
  Report report;
  if (const auto why = failure_of([&] { report = simulator.run(partitioner); })) {
    throw std::runtime_error("simulated job '" + simulation.job.label + "' failed: " + *why);
  }
  return report;
}

}  // namespace yoke::study
