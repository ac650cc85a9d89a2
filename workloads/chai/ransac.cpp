// RANSAC on optical flow. Each iteration fits a zoom, turn and shift to two vectors, and counts those that agree.
//
// Places are in [0, 1024) and flows in [-128, 128), which keeps the fixed-point products within 31 bits.
#include <complex>

#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

// NOLINTBEGIN(performance-enum-size): this is also OpenCL C
// clang-format off
YOKE_KERNEL_HELPERS(Flow,
  enum { kOne = 1024, kTolerance = 3 };  // the fixed point's unit; pixels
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

class Ransac : public Problem {
 public:
  explicit Ransac(Input& input)
      : Problem(input),
        iterations_(input.size(0)),
        vectors_(input.size(1)),
        field_(input.generate<yoke_i32>(4 * vectors_,
                                        [&](std::size_t k) {
                                          const Flow::Vector made = vector_at(k % vectors_);
                                          return std::array{made.x, made.y, made.u, made.v}[k / vectors_];
                                        })),
        samples_(input.generate<Flow::Vector>(
            2 * iterations_,
            [&](std::size_t k) { return vector_at(input.random(~k) % std::max<std::size_t>(1, vectors_)); })),
        inliers_(input.zeros<yoke_u32>(iterations_)) {}

  void solve(JobRunner& runner) override {
    runner.run(group_launch<FitAndScore>(in(samples_, 2), whole(field_), out(inliers_).copied_back(), vectors_));
    inliers_.read();
  }

  void solve_with_tbb() override {
    tbb_for(iterations_, [&, samples = samples_.read(), field = field_.read(), inliers = inliers_.write()](Range part) {
      run_items<FitAndScore>(part, {}, &samples[2 * part.begin], field.data(), &inliers[part.begin], vectors_);
    });
  }

  // As complex numbers, the model is flow = slope * place + shift. Doubles hold all these integers exactly.
  bool is_right() const override {
    using Complex = std::complex<double>;
    return input().holds_for_all(iterations_, [&, samples = samples_.read(), field = field_.read(),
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

  Figures figures() const override {
    if (iterations_ == 0) return {};
    const std::span<const yoke_u32> inliers = inliers_.read();
    const auto best = std::ranges::max_element(inliers);
    return {{"best_iteration", best - inliers.begin()}, {"inliers", *best}};
  }

 private:
  friend class RansacTasks;

  // Half follow one motion to within a pixel, and the rest are anything.
  Flow::Vector vector_at(std::size_t k) const {
    std::uint64_t bits = input().random(k);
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

class RansacTasks : public Ransac {
 public:
  explicit RansacTasks(Input& input)
      : Ransac(input),
        batch_(input.queue(320, iterations_)),
        models_(input.zeros<Flow::Model>(JobRunner::kQueues * batch_)) {}

  void solve(JobRunner& runner) override {
    const auto fit = [&](Range part, Range places) {
      return group_launch<FitModel>(in(samples_, Tiling::rows(part, 2)), out(models_, Tiling(places, 1)));
    };
    const auto score = [&](Range part, Range places) {
      return group_launch<ScoreModel>(in(models_, Tiling(places, 1)), whole(field_),
                                      out(inliers_, Tiling(part, 1)).copied_back(), vectors_);
    };
    runner.stream(iterations_, batch_, {Team::cpus, fit}, {Team::devices, score});
    inliers_.read();
  }

  void solve_with_tbb() override {
    const std::span<Flow::Model> models = models_.write();
    const auto fit = [&, samples = samples_.read()](Range part, std::size_t place) {
      run_items<FitModel>(part, {}, &samples[2 * part.begin], &models[place]);
    };
    const auto score = [&, field = field_.read(), inliers = inliers_.write()](Range part, std::size_t place) {
      run_items<ScoreModel>(part, {}, &models[place], field.data(), &inliers[part.begin], vectors_);
    };
    tbb_stream(iterations_, batch_, fit, score);
  }

 private:
  std::size_t batch_;
  Buffer<Flow::Model> models_;
};

}  // namespace

Description ransac() {
  return {"ransac",    "fits a motion to flow vectors, split by iteration", "ITERATIONSxVECTORS", "2000x5922", "7x131",
          make<Ransac>};
}

Description ransac_tasks() {
  Description about = ransac();
  about.name = "ransac-tasks";
  about.summary = "CPUs fit models while devices score them";
  about.make = make<RansacTasks>;
  about.options = {queue_option()};
  return about;
}

}  // namespace yoke::chai
