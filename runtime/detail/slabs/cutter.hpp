// Asks a run's balancer for the cuts, and makes ready the devices that it wants.
#pragma once

#include "yoke/runtime/detail/slabs/kernel_trial.hpp"

namespace yoke::detail {

class Cutter {
 public:
  /// Takes the balancer from the context's partitioner, for this rank's `rows`. The context and the sides must outlive
  /// the cutter. Throws what the partitioner throws.
  Cutter(SlabContext& context, const std::vector<Side>& sides, std::size_t rows, std::size_t steps_per_exchange);

  /// Returns the rows that each side is to have now, which are none for a device that has failed. With `may_wait`, a
  /// device that is nearly ready gets a moment. Throws std::invalid_argument if the balancer's answer is not valid.
  std::vector<std::size_t> shares(std::size_t steps_left, bool may_wait);

  /// Tells the balancer of an interval under the present cut.
  void measured(std::size_t steps, double seconds, std::span<const double> busy_seconds, bool is_first);

  /// Returns the rows that each side has.
  std::vector<std::size_t> present_shares() const;

 private:
  Cut ask(std::size_t steps_left);
  void update_state(std::size_t side);
  void prepare(const Cut& cut);
  bool wait_for_trials(double seconds);
  std::vector<double> usable_weights(std::vector<double> weights);

  const SlabContext& context_;
  const std::vector<Side>& sides_;
  std::size_t rows_;
  std::size_t steps_per_exchange_;
  std::shared_ptr<Balancer> balancer_;
  std::vector<SideState> states_;                     // by side
  std::vector<std::unique_ptr<KernelTrial>> trials_;  // by side; null unless one is under way
  double expected_seconds_ = 0;                       // the last hint to the runtime
};

}  // namespace yoke::detail
