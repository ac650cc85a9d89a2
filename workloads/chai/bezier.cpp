// A bicubic Bézier surface, split by row.
#include <array>
#include <cmath>

#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

YOKE_KERNEL_HELPERS(
    Cubics, YOKE_FUNCTION float cubic(float t, float a, float b, float c, float d) {
      const float s = 1.0F - t;
      return s * s * (s * a + 3.0F * t * b) + t * t * (3.0F * s * c + t * d);
    });

// `net` is 3 planes of 4x4 control points. A row of the surface is all its x, then its y, then its z.
YOKE_GROUP_KERNEL_WITH(Cubics, BezierRow,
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
                           YOKE_EACH(k, columns) row[k] = cubic((float)(yoke_i32)k * column_step, a, b, c, d);
                         }
                       });

double de_casteljau(double t, const std::array<double, 4>& points) {
  const auto between = [t](double from, double to) { return from + t * (to - from); };
  const double middle = between(points[1], points[2]);
  return between(between(between(points[0], points[1]), middle), between(middle, between(points[2], points[3])));
}

class Bezier : public Problem {
 public:
  explicit Bezier(Input& input)
      : Problem(input),
        rows_(input.size(1) == 0 ? 0 : input.size(0)),
        columns_(std::max<std::size_t>(1, input.size(1))),
        net_(input.generate<float>(48,
                                   [&](std::size_t k) { return static_cast<float>(input.random(k) % 1024) / 1024; })),
        surface_(input.zeros<float>(3 * rows_ * columns_)) {}

  void solve(JobRunner& runner) override {
    runner.run(group_launch<BezierRow>(whole(net_), out(surface_, 3 * columns_).copied_back(), columns_,
                                       step<float>(rows_), step<float>(columns_)));
    surface_.read();
  }

  void solve_with_tbb() override {
    tbb_for(rows_, [&, net = net_.read(), surface = surface_.write()](Range rows) {
      run_items<BezierRow>(rows, {}, net.data(), &surface[3 * rows.begin * columns_], columns_, step<float>(rows_),
                           step<float>(columns_));
    });
  }

  bool is_right() const override {
    constexpr double kTolerance = 4e-6;  // some 30 roundings of values below 1
    return input().holds_for_all(3 * rows_, [&, net = net_.read(), surface = surface_.read()](std::size_t line) {
      const std::size_t row = line / 3;
      const auto p = net.subspan(16 * (line % 3));
      std::array<double, 4> curve{};
      for (std::size_t k = 0; k < 4; ++k)
        curve[k] = de_casteljau(static_cast<double>(row) * step<double>(rows_), {p[k], p[k + 4], p[k + 8], p[k + 12]});
      for (std::size_t k = 0; k < columns_; ++k) {
        const double expected = de_casteljau(static_cast<double>(k) * step<double>(columns_), curve);
        if (!(std::abs(surface[line * columns_ + k] - expected) <= kTolerance)) return false;
      }
      return true;
    });
  }

 private:
  template <class Real>
  static Real step(std::size_t points) {
    return points > 1 ? 1 / static_cast<Real>(points - 1) : 0;
  }

  std::size_t rows_;
  std::size_t columns_;
  Buffer<float> net_;
  Buffer<float> surface_;
};

}  // namespace

Description bezier() {
  return {"bezier",    "a surface from 4x4 control points, split by row", "ROWSxCOLUMNS", "300x300", "7x131",
          make<Bezier>};
}

}  // namespace yoke::chai
