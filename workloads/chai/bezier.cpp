#include "yoke/workloads/chai/detail/bezier.hpp"

#include <array>
#include <cmath>

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {
namespace {
double de_casteljau(double t, const std::array<double, 4>& points) {
  const auto between = [t](double from, double to) { return from + t * (to - from); };
  const double middle = between(points[1], points[2]);
  return between(between(between(points[0], points[1]), middle), between(middle, between(points[2], points[3])));
}

}  // namespace

Bezier::Bezier(RunContext& context)
    : Instance(context),
      rows_(context.size(1) == 0 ? 0 : context.size(0)),
      columns_(std::max<std::size_t>(1, context.size(1))),
      net_(context.generate<float>(48,
                                   [&](std::size_t k) { return static_cast<float>(context.random(k) % 1024) / 1024; })),
      surface_(context.zeros<float>(3 * rows_ * columns_)) {}

void Bezier::solve(JobRunner& runner) {
  runner.run(spread_launch<BezierRow>({.parts = Spreading::parts_for(columns_)}, whole(net_),
                                      out(surface_, 3 * columns_).copied_back(), columns_, step<float>(rows_),
                                      step<float>(columns_)));
  surface_.read();
}

bool Bezier::is_right() const {
  constexpr double kTolerance = 4e-6;  // This allows for some 30 roundings of values below 1.
  return context().holds_for_all(3 * rows_, [&, net = net_.read(), surface = surface_.read()](std::size_t line) {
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

Pattern bezier() {
  return {"bezier",    "a surface from 4x4 control points, split by row", "ROWSxCOLUMNS", "300x300", "7x131",
          make<Bezier>};
}

}  // namespace yoke::chai
