#include "yoke/partitioners/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "yoke/partitioners/adaptive.hpp"

namespace yoke {
namespace {

class FixedBalancer : public Balancer {
 public:
  explicit FixedBalancer(std::vector<double> weights) : weights_(std::move(weights)) {}

  std::string name() const override {
    std::string text = "fixed";
    for (const double weight : weights_) text.append(" ").append(std::to_string(std::llround(weight)));
    return text;
  }
  Cut cut(const GridProgress& /*progress*/) override { return {weights_}; }

 private:
  std::vector<double> weights_;
};

// Shows another balancer some of the sides as unusable.
class RestrictedBalancer : public Balancer {
 public:
  RestrictedBalancer(std::shared_ptr<Balancer> inner, std::vector<std::size_t> left_out)
      : inner_(std::move(inner)), left_out_(std::move(left_out)) {}

  std::string name() const override {
    std::string text = inner_->name();
    for (const std::size_t side : left_out_) text.append(", without side ").append(std::to_string(side));
    return text;
  }
  void start(const GridShare& grid) override { inner_->start(grid); }
  Cut cut(const GridProgress& progress) override {
    std::vector<SideState> states(progress.states.begin(), progress.states.end());
    for (const std::size_t side : left_out_) states[side] = SideState::unusable;
    return inner_->cut({progress.steps_left, progress.rows, states});
  }
  void measured(const IntervalTiming& timing) override { inner_->measured(timing); }

 private:
  std::shared_ptr<Balancer> inner_;
  std::vector<std::size_t> left_out_;
};

// Returns the sides to none of whose workers a started partitioner offers a first chunk.
std::vector<std::size_t> sides_offered_nothing(Partitioner& partitioner, const Batch& batch) {
  const std::vector<std::size_t> side_of = sides_of(batch.workers);
  const std::size_t sides = count_sides(batch.workers);
  const std::vector<Load> loads(batch.workers.size());
  const std::vector<std::size_t> at_home(sides, batch.items / sides);
  const Progress progress{batch.items, batch.items, batch.workers.size(), 0, loads, at_home};
  std::vector<std::size_t> left_out(sides);
  std::iota(left_out.begin(), left_out.end(), std::size_t{0});
  for (const Worker& worker : batch.workers) {
    if (partitioner.next(worker, progress) != 0) std::erase(left_out, side_of[worker.index]);
  }
  return left_out;
}

}  // namespace

std::shared_ptr<Balancer> balancer_for(Partitioner& partitioner, const Batch& rows) {
  if (std::shared_ptr<Balancer> own = partitioner.balancer()) return own;
  partitioner.start(rows);
  const std::size_t sides = count_sides(rows.workers);
  if (const std::vector<std::size_t> fixed = partitioner.fixed_shares(); !fixed.empty()) {
    std::vector<double> weights(sides);
    const std::vector<std::size_t> side_of = sides_of(rows.workers);
    for (std::size_t i = 0; i < side_of.size(); ++i) weights[side_of[i]] += static_cast<double>(fixed.at(i));
    return std::make_shared<FixedBalancer>(std::move(weights));
  }
  std::shared_ptr<Balancer> adaptive = Adaptive().balancer();
  if (sides == 1) return adaptive;
  std::vector<std::size_t> left_out = sides_offered_nothing(partitioner, rows);
  if (left_out.empty() || left_out.size() == sides) return adaptive;
  return std::make_shared<RestrictedBalancer>(std::move(adaptive), std::move(left_out));
}

std::vector<std::size_t> share_rows(std::size_t rows, const std::vector<double>& weights, std::size_t least) {
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(weights) - weights.begin());
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<std::size_t> shares(weights.size());
  shares[largest] = rows;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const auto share = static_cast<std::size_t>(std::llround(static_cast<double>(rows) * (weights[i] / total)));
    if (i == largest || share < least || share + least > shares[largest]) continue;
    shares[i] = share;
    shares[largest] -= share;
  }
  return shares;
}

}  // namespace yoke
