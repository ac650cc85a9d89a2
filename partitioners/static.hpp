#pragma once

#include "yoke/partitioners/partitioner.hpp"

namespace yoke {

/// The CPU workers share `alpha` of the items equally, and the devices share the rest equally. When one side has no
/// workers, the other takes everything.
class Static : public Partitioner {
 public:
  /// Throws std::invalid_argument unless alpha is in [0, 1].
  explicit Static(double alpha = 0.5);

  std::string name() const override;
  void start(const Batch& batch) override;
  std::vector<std::size_t> fixed_shares() const override { return shares_; }
  std::size_t next(const Worker& worker, const Progress& progress) override;

 private:
  double alpha_;
  std::vector<std::size_t> shares_;
};

}  // namespace yoke
