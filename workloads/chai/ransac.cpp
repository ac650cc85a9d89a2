#include "yoke/workloads/chai/detail/ransac.hpp"

#include <complex>

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {

Ransac::Ransac(RunContext& context)
    : Instance(context),
      iterations_(context.size(0)),
      vectors_(context.size(1)),
      field_(context.generate<yoke_i32>(4 * vectors_,
                                        [&](std::size_t k) {
                                          const Flow::Vector made = vector_at(k % vectors_);
                                          return std::array{made.x, made.y, made.u, made.v}[k / vectors_];
                                        })),
      samples_(context.generate<Flow::Vector>(
          2 * iterations_,
          [&](std::size_t k) { return vector_at(context.random(~k) % std::max<std::size_t>(1, vectors_)); })),
      inliers_(context.zeros<yoke_u32>(iterations_)) {}

void Ransac::solve(JobRunner& runner) {
  runner.run(group_launch<FitAndScore>(in(samples_, 2), whole(field_), out(inliers_).copied_back(), vectors_));
  inliers_.read();
}

bool Ransac::is_right() const {
  using Complex = std::complex<double>;
  return context().holds_for_all(iterations_, [&, samples = samples_.read(), field = field_.read(),
                                               inliers = inliers_.read()](std::size_t i) {
    const Flow::Vector& a = samples[2 * i];
    const Flow::Vector& b = samples[2 * i + 1];
    const Complex apart(b.x - a.x, b.y - a.y);
    const Complex exact = 1024.0 * Complex(b.u - a.u, b.v - a.v) * std::conj(apart) / std::max(1.0, std::norm(apart));
    const Complex slope = Complex(std::trunc(exact.real()), std::trunc(exact.imag())) / 1024.0;
    std::size_t count = 0;
    for (std::size_t k = 0; k < vectors_; ++k) {
      const Complex miss = slope * Complex(field[k] - a.x, field[vectors_ + k] - a.y) -
                           Complex(field[2 * vectors_ + k] - a.u, field[3 * vectors_ + k] - a.v);
      count += std::max(std::abs(miss.real()), std::abs(miss.imag())) <= 3 ? 1 : 0;
    }
    return count == inliers[i];
  });
}

Figures Ransac::figures() const {
  if (iterations_ == 0) return {};
  const std::span<const yoke_u32> inliers = inliers_.read();
  const auto best = std::ranges::max_element(inliers);
  return {{"best_iteration", best - inliers.begin()}, {"inliers", *best}};
}

RansacTasks::RansacTasks(RunContext& context)
    : Ransac(context),
      batch_(context.queue_batch(320, iterations_, sizeof(Flow::Model))),
      models_(context.zeros<Flow::Model>(JobRunner::kQueues * batch_)) {}

void RansacTasks::solve(JobRunner& runner) {
  const auto fit = [&](Range part, Range places) {
    return group_launch<FitModel>(in(samples_, Tiling::rows(part, 2)), out(models_, Tiling(places, 1)));
  };
  const auto score = [&](Range part, Range places) {
    return group_launch<ScoreModel>(in(models_, Tiling(places, 1)), whole(field_),
                                    out(inliers_, Tiling(part, 1)).copied_back(), vectors_);
  };
  runner.stream(iterations_, batch_, {runner.team_for(Team::cpus), fit}, {runner.team_for(Team::devices), score});
  inliers_.read();
}

Pattern ransac() {
  return {"ransac",    "fits a motion to flow vectors, split by iteration", "ITERATIONSxVECTORS", "2000x5922", "7x131",
          make<Ransac>};
}

Pattern ransac_tasks() {
  Pattern pattern = ransac();
  pattern.name = "ransac-tasks";
  pattern.summary = "CPUs fit models while devices score them";
  pattern.make = make<RansacTasks>;
  pattern.options = {queue_option()};
  return pattern;
}

}  // namespace yoke::chai
