// A bicubic Bézier surface, whose rows are shared among the workers.
#pragma once

#include "yoke/runtime/group_kernel.hpp"
#include "yoke/workloads/chai/detail/instance.hpp"

namespace yoke::chai {

YOKE_KERNEL_HELPERS(
    Cubics, YOKE_FUNCTION float cubic(float t, float a, float b, float c, float d) {
      const float s = 1.0F - t;
      return s * s * (s * a + 3.0F * t * b) + t * t * (3.0F * s * c + t * d);
    });

// `net` is 3 planes of 4x4 control points. A row of the surface is all its x, then its y, then its z.
YOKE_SPREAD_KERNEL_WITH(Cubics, BezierRow,
                        (YOKE_GLOBAL const float* net, YOKE_GLOBAL float* surface, yoke_u64 columns, float row_step,
                         float column_step),
                        {
                          const float u = (float)(first + i) * row_step;
                          for (yoke_u64 axis = 0; axis < 3; ++axis) {
                            YOKE_GLOBAL const float* p = net + 16 * axis;
                            const float a = cubic(u, p[0], p[4], p[8], p[12]);
                            const float b = cubic(u, p[1], p[5], p[9], p[13]);
                            const float c = cubic(u, p[2], p[6], p[10], p[14]);
                            const float d = cubic(u, p[3], p[7], p[11], p[15]);
                            YOKE_GLOBAL float* row = surface + (3 * i + axis) * columns;
                            YOKE_EACH_OF_PART(k, share, columns)
                            row[k] = cubic((float)(yoke_i32)k * column_step, a, b, c, d);
                          }
                        });

class Bezier : public Instance {
 public:
  explicit Bezier(RunContext& context);
  void solve(JobRunner& runner) override;
  bool is_right() const override;

 protected:
  template <class Real>
  static Real step(std::size_t points) {
    return points > 1 ? 1 / static_cast<Real>(points - 1) : 0;
  }

  std::size_t rows_;
  std::size_t columns_;
  Buffer<float> net_;
  Buffer<float> surface_;
};

}  // namespace yoke::chai
