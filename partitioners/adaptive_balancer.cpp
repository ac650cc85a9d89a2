// The cuts of a grid under Adaptive. It begins on the side that is likely fastest, and takes another cut when the steps
// that are left repay the move. Cuts are judged by wall time, so a side that does not pay is dropped again.
#include <algorithm>
#include <limits>

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/partitioners/cuts.hpp"
#include "yoke/partitioners/detail/grid_costs.hpp"

namespace yoke {
namespace {

class AdaptiveBalancer : public Balancer {
 public:
  std::string name() const override { return "adaptive"; }
  void start(const GridShare& grid) override { costs_ = detail::GridCosts(grid); }
  void measured(const IntervalTiming& timing) override { costs_.measured(timing); }

  Cut cut(const GridProgress& progress) override {
    const Rows now(progress.rows.begin(), progress.rows.end());
    const auto steps = static_cast<double>(progress.steps_left);
    Sides usable;
    Sides ready;
    for (std::size_t side = 0; side < now.size(); ++side) {
      if (progress.states[side] != SideState::unusable) usable.push_back(side);
      if (progress.states[side] == SideState::ready || (now[side] != 0 && has(usable, side))) ready.push_back(side);
    }
    if (usable.empty() || !may_leave(now)) return {};
    if (ready.empty()) ready = usable;

    Plan plan = best_plan(now, ready, steps);
    Cut answer = ready == usable ? Cut{} : wishes(plan, best_plan(now, usable, steps), ready);
    if (plan.rows == now && answer.to_prepare.empty()) probe(usable, ready, steps, plan, answer);
    if (plan.rows != now) answer.weights.assign(plan.rows.begin(), plan.rows.end());
    return answer;
  }

 private:
  using Rows = detail::CutRows;
  using Sides = std::vector<std::size_t>;

  struct Plan {
    Rows rows;
    double seconds = 0;  // until the result is on the host
  };

  static constexpr double kLeastGain = 1.05;        // a smaller one may be noise
  static constexpr double kLeastSharingGain = 1.1;  // for sides that have never run together
  static constexpr double kRepayments = 3;          // a move that may have to be undone must be repaid so many times
  static constexpr double kCompileSeconds = 1;
  static constexpr double kProbeShare = 0.01;  // the share of a run that timing a side again may cost

  static bool has(const Sides& sides, std::size_t side) { return std::ranges::count(sides, side) != 0; }
  const GridShare& grid() const { return costs_.grid(); }
  const Worker& worker_of(std::size_t side) const { return grid().sides[side].workers.front(); }

  // Returns true for a grid that is not loaded yet, or that the CPU workers have to themselves.
  bool is_on_host(const Rows& rows) const {
    return std::ranges::max(rows) == 0 || (!worker_of(0).is_device() && rows[0] == grid().rows);
  }

  bool may_leave(const Rows& now) const { return is_on_host(now) || costs_.is_well_timed(now); }

  Rows balanced_among(const Sides& sides) const {
    std::vector<double> weights(grid().sides.size());
    for (const std::size_t side : sides) weights[side] = 1 / costs_.row_seconds(side);
    return share_rows(grid().rows, weights, std::max<std::size_t>(grid().halo_rows, 1));
  }

  // Returns a cut's time with the margins that its uncertainty calls for. Before anything is timed, only accelerators
  // share a grid.
  double cautious_seconds(const Rows& now, const Rows& next, double steps) const {
    const bool is_shared = std::ranges::max(next) != grid().rows;
    bool only_accelerators = true;
    for (std::size_t side = 0; side < next.size(); ++side)
      only_accelerators = only_accelerators && (next[side] == 0 || worker_of(side).is_accelerator());
    if (is_shared && !only_accelerators && !costs_.is_timed(now)) return std::numeric_limits<double>::infinity();
    const double margin = is_shared && !costs_.was_tried(next) ? kLeastSharingGain : 1;
    const double moves = !is_shared || (only_accelerators && is_on_host(now)) ? 1 : kRepayments;
    return margin * steps * costs_.step_seconds(next) + moves * costs_.move_seconds(now, next) +
           costs_.download_seconds(next);
  }

  // The candidates are each side alone, the fastest two together, the fastest three, and so on.
  Plan best_plan(const Rows& now, Sides sides, double steps) const {
    Plan best{now, std::numeric_limits<double>::infinity()};
    if (std::ranges::max(now) != 0) best.seconds = steps * costs_.step_seconds(now) + costs_.download_seconds(now);
    const double staying = best.seconds;
    const auto consider = [&](const Sides& team) {
      Rows rows = balanced_among(team);
      const double seconds = cautious_seconds(now, rows, steps);
      // Sharing must pay to be kept.
      const bool ends_sharing = team.size() == 1 && std::ranges::max(now) != grid().rows;
      if (rows == now || seconds >= best.seconds || (!ends_sharing && kLeastGain * seconds >= staying)) return;
      best = {std::move(rows), seconds};
    };
    std::ranges::stable_sort(sides, {}, [&](std::size_t side) { return costs_.row_seconds(side); });
    Sides fastest;
    for (const std::size_t side : sides) {
      consider({side});
      fastest.push_back(side);
      if (fastest.size() > 1) consider(fastest);
    }
    return best;
  }

  // Asks for the unprepared sides of the ideal plan. A device that is the CPU compiles on the workers' own cores.
  Cut wishes(const Plan& possible, const Plan& ideal, const Sides& ready) const {
    Cut answer{.saving_seconds = possible.seconds - ideal.seconds};
    for (std::size_t side = 0; side < ideal.rows.size(); ++side) {
      const double cost = worker_of(side).is_host_cpu ? kRepayments * kCompileSeconds : 0;
      if (ideal.rows[side] != 0 && !has(ready, side) && answer.saving_seconds > cost) answer.to_prepare.push_back(side);
    }
    return answer;
  }

  // A guess or an old timing may be what keeps a side idle. So a long run gives it a few rows: once, and then whenever
  // the run has become four times as long.
  void probe(const Sides& usable, const Sides& ready, double steps, Plan& plan, Cut& answer) const {
    constexpr double kProbeIntervals = 8;
    if (!costs_.is_well_timed(plan.rows)) return;
    const double seconds_left = steps * costs_.step_seconds(plan.rows);
    for (const std::size_t side : usable) {
      if (plan.rows[side] != 0) continue;
      std::vector<double> weights(plan.rows.begin(), plan.rows.end());
      weights[side] = static_cast<double>(std::max(grid().rows / 15, 2 * grid().halo_rows + 1));
      Rows rows = share_rows(grid().rows, weights, std::max<std::size_t>(grid().halo_rows, 1));
      const double cost = (has(ready, side) ? 0 : kCompileSeconds) + 2 * costs_.move_seconds(plan.rows, rows) +
                          kProbeIntervals * static_cast<double>(grid().steps_per_exchange) * costs_.step_seconds(rows);
      const std::optional<double> timed_at = costs_.timed_at(side);
      const bool is_fresh = timed_at && costs_.now() < std::max(4 * *timed_at, *timed_at + cost / kProbeShare);
      if (rows[side] == 0 || is_fresh || cost > kProbeShare * seconds_left) continue;
      if (has(ready, side)) {
        plan.rows = std::move(rows);
      } else {
        answer = {.to_prepare = {side}, .saving_seconds = kProbeShare * seconds_left};
      }
      return;
    }
  }

  detail::GridCosts costs_{GridShare{}};
};

}  // namespace

std::shared_ptr<Balancer> Adaptive::balancer() const { return std::make_shared<AdaptiveBalancer>(); }

}  // namespace yoke
