// Edges in frames: whole frames on every worker, or a pipeline from the devices to the CPUs.
#pragma once

#include "yoke/workloads/chai/detail/canny_kernels.hpp"
#include "yoke/workloads/chai/detail/instance.hpp"

namespace yoke::chai {

class Canny : public Instance {
 public:
  explicit Canny(RunContext& context);
  void solve(JobRunner& runner) override;
  bool is_right() const override;
  Figures figures() const override;
  void write(const formats::ByteSink& sink) const override;

 protected:
  static constexpr std::size_t kSteepest = 2040;

  std::size_t area() const { return rows_ * columns_; }

  int low_;
  int high_;
  std::size_t count_;
  std::size_t rows_;
  std::size_t columns_;
  Buffer<yoke_u8> frames_;
  Buffer<yoke_u8> edges_;
};

/// In Chai's roles, the regular steps go to the devices, and the branching ones to the CPUs.
class CannyPipeline : public Canny {
 public:
  explicit CannyPipeline(RunContext& context);
  void solve(JobRunner& runner) override;

 protected:
  std::size_t batch_;
  Buffer<yoke_u16> gradients_;
};

}  // namespace yoke::chai
