// RANSAC on optical flow. Each iteration fits a zoom, turn and shift to two vectors, and counts those that agree.
//
// Places are in [0, 1024) and flows in [-128, 128), which keeps the fixed-point products within 31 bits.
#pragma once

#include "yoke/runtime/group_kernel.hpp"
#include "yoke/workloads/chai/detail/instance.hpp"

namespace yoke::chai {

// NOLINTBEGIN(performance-enum-size): this is also OpenCL C
// clang-format off
YOKE_KERNEL_HELPERS(Flow,
  enum { kOne = 1024, kTolerance = 3 };  // kOne is the fixed point's unit, and kTolerance is in pixels.
  struct Vector { yoke_i32 x, y, u, v; };
  struct Model { struct Vector anchor; yoke_i32 zoom, turn; };

  YOKE_FUNCTION struct Model fit(struct Vector a, struct Vector b) {
    const yoke_i32 x = b.x - a.x, y = b.y - a.y, u = b.u - a.u, v = b.v - a.v;
    const yoke_i32 square = x * x + y * y;
    struct Model model;
    model.anchor = a;
    model.zoom = square == 0 ? 0 : (u * x + v * y) * kOne / square;
    model.turn = square == 0 ? 0 : (v * x - u * y) * kOne / square;
    return model;
  }

  YOKE_FUNCTION yoke_u32 is_small(yoke_i32 miss) {
    return (yoke_u32)(miss + kTolerance * kOne) <= 2 * kTolerance * kOne ? 1 : 0;
  }

  // `field` is all x, then all y, u and v.
  YOKE_FUNCTION void score(struct Model model, YOKE_GLOBAL const yoke_i32* field, yoke_u64 vectors,
                           YOKE_LOCAL yoke_u32* fast, YOKE_GLOBAL yoke_u32* inliers) {
    yoke_u32 own = 0;
    YOKE_EACH(k, vectors) {
      const yoke_i32 x = field[k] - model.anchor.x, y = field[vectors + k] - model.anchor.y;
      const yoke_i32 u = field[2 * vectors + k] - model.anchor.u, v = field[3 * vectors + k] - model.anchor.v;
      own += is_small(model.zoom * x - model.turn * y - u * kOne) &
             is_small(model.turn * x + model.zoom * y - v * kOne);
    }
    const yoke_u32 all = yoke_group_sum(fast, own);
    if (yoke_thread() == 0) *inliers = all;
  }
);

YOKE_GROUP_KERNEL_WITH(Flow, FitAndScore,
    (YOKE_GLOBAL const struct Vector* samples, YOKE_GLOBAL const yoke_i32* field, YOKE_GLOBAL yoke_u32* inliers,
     yoke_u64 vectors), {
  score(fit(samples[2 * i], samples[2 * i + 1]), field, vectors, fast, inliers + i);
});

YOKE_GROUP_KERNEL_WITH(Flow, FitModel, (YOKE_GLOBAL const struct Vector* samples, YOKE_GLOBAL struct Model* models), {
  if (yoke_thread() == 0) models[i] = fit(samples[2 * i], samples[2 * i + 1]);
});

YOKE_GROUP_KERNEL_WITH(Flow, ScoreModel,
    (YOKE_GLOBAL const struct Model* models, YOKE_GLOBAL const yoke_i32* field, YOKE_GLOBAL yoke_u32* inliers,
     yoke_u64 vectors), {
  score(models[i], field, vectors, fast, inliers + i);
});
// clang-format on
// NOLINTEND(performance-enum-size)

class Ransac : public Instance {
 public:
  explicit Ransac(RunContext& context);
  void solve(JobRunner& runner) override;

  // As complex numbers, the model is flow = slope * place + shift. Doubles hold all these integers exactly.
  bool is_right() const override;
  Figures figures() const override;

 protected:
  // Half of the vectors follow one motion to within a pixel, and the rest are random.
  Flow::Vector vector_at(std::size_t k) const {
    std::uint64_t bits = context().random(k);
    const auto take = [&](std::uint64_t values) {
      return static_cast<yoke_i32>(std::exchange(bits, bits / values) % values);
    };
    const yoke_i32 x = take(1024);
    const yoke_i32 y = take(1024);
    if (take(2) == 0) return {x, y, take(256) - 128, take(256) - 128};
    return {x, y, x / 10 - y / 25 - 31 + take(3), x / 25 + y / 10 - 72 + take(3)};
  }

  std::size_t iterations_;
  std::size_t vectors_;
  Buffer<yoke_i32> field_;
  Buffer<Flow::Vector> samples_;
  Buffer<yoke_u32> inliers_;
};

/// In Chai's roles, the CPUs fit the models, and the devices score them.
class RansacTasks : public Ransac {
 public:
  explicit RansacTasks(RunContext& context);
  void solve(JobRunner& runner) override;

 protected:
  std::size_t batch_;
  Buffer<Flow::Model> models_;
};

}  // namespace yoke::chai
