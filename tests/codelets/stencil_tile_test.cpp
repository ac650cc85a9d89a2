// The stencil's CPU kernel by itself, with tiles far smaller than the plan's, so that small grids have many.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>

#include "yoke/codelets/stencil/cpu.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/workloads/stencil/detail/box_reference.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::test::tiles {
namespace {

using stencil::Boundary;
using stencil::Operator;
using stencil::Shape;
using stencil::Watch;

std::vector<Boundary> random_boundaries(std::size_t axes, std::mt19937_64& random) {
  std::vector<Boundary> each(axes);
  for (Boundary& boundary : each) boundary = static_cast<Boundary>(random() % 6);
  return each;
}

/// A pass over random rows, on arrays that hold no more than it may read.
template <class T>
class PassCheck {
 public:
  PassCheck(Runtime& runtime, const Operator& step, std::mt19937_64& random)
      : runtime_(runtime), step_(step), plan_(step, sizeof(T), 4), cells_(step.shape[0] * step.row_size()) {
    plan_.tile[1] = 1 + static_cast<std::int64_t>(random() % plan_.tile[1]);
    plan_.tile[2] = std::min<std::int64_t>(plan_.tile[2], 16 << random() % 4);
    plan_.streams = plan_.has_long_rows() && random() % 2 == 0;
    rows_.begin = random() % 2 == 0 ? 0 : random() % step.shape[0];
    rows_.end = random() % 2 == 0 ? step.shape[0] : rows_.begin + 1 + random() % (step.shape[0] - rows_.begin);
    steps_ = 1 + random() % plan_.steps;
    watch_ = {random() % 2 == 0,
              random() % 2 == 0 ? std::optional(0.25 * static_cast<double>(random() % 8)) : std::nullopt};
    if (random() % 3 == 0) infinite_cell_ = random() % (step.fields() * cells_);
  }

  void check() const {
    INFO(fmt::format("shape {}, radius {}, boundaries {} {} {}, tile {}, rows {} to {}, {} steps", step_.shape,
                     step_.radius, to_string(step_.boundaries[0]), to_string(step_.boundaries[1]),
                     to_string(step_.boundaries[2]), plan_.tile, rows_.begin, rows_.end, steps_));
    Runtime& runtime = runtime_;
    const Range held = held_rows();
    const std::size_t width = step_.fields() * step_.row_size();
    Buffer<T> out = runtime.buffer<T>(held.size() * width, HostMemory::pageable);
    std::ranges::fill(out.write(), T{7});
    std::vector<std::uint32_t> marks(steps_ * Watch::kMarks);
    const Range written{rows_.begin + shift() - held.begin, rows_.end + shift() - held.begin};
    Pass pass{.rows = written,
              .origin = static_cast<std::int64_t>(held.begin - shift()),
              .steps = steps_,
              .first_step = kFirstStep,
              .own_rows = {0, held.size()},
              .parameters = std::make_shared<const std::vector<double>>(stencil::parameters_for(step_, watch_))};
    const std::vector<T> in = slab_of(grid(), false);
    const std::vector<T> constants = slab_of(stencil::seeded_grid<T>(2), true);
    const stencil::CpuStencil<T> kernel(step_, plan_, {});
    for (; pass.part < kernel.parts(); ++pass.part) kernel.run(pass, {in, out.write(), constants, {}, marks});

    const std::vector<T> right = after(steps_);
    std::vector<T> expected(out.size(), 7);
    for (std::size_t i = 0; i < right.size(); ++i) {
      const std::size_t line = i / step_.row_size();
      expected[(written.begin + line % rows_.size()) * width + line / rows_.size() * step_.row_size() +
               i % step_.row_size()] = right[i];
    }
    const std::span<const T> found = out.read();
    REQUIRE(std::ranges::mismatch(found, expected, stencil::is_same_cell<T>).in1 - found.begin() == std::ssize(found));
    if (watch_.is_on) REQUIRE(marks == expected_marks());
  }

 private:
  static constexpr std::uint64_t kFirstStep = 5;

  // Rows are counted from this many before the grid's first, which is a whole number of periods.
  std::size_t shift() const { return 64 * step_.shape[0]; }

  Range held_rows() const {
    const std::size_t reach = steps_ * step_.radius[step_.first_axis()];
    const Range all{shift() + rows_.begin - reach, shift() + rows_.end + reach};
    if (step_.layout().periodic) return all;
    return {std::max(all.begin, shift()), std::min(all.end, shift() + step_.shape[0])};
  }

  stencil::Source<T> grid() const {
    return [this](std::size_t first, std::span<T> values) {
      stencil::seeded_grid<T>(1)(first, values);
      if (infinite_cell_ >= first && infinite_cell_ - first < values.size()) values[infinite_cell_ - first] = INFINITY;
    };
  }

  std::vector<T> slab_of(const stencil::Source<T>& source, bool of_constants) const {
    const bool has_weights = of_constants && step_.coefficients == stencil::Coefficients::per_weight;
    std::vector<T> slab;
    std::vector<T> line(step_.row_size());
    for (std::size_t row = held_rows().begin; row < held_rows().end; ++row) {
      for (std::size_t k = 0; k < (of_constants ? step_.constants() : step_.fields()); ++k) {
        source((has_weights ? step_.taps[k].index : k) * cells_ + row % step_.shape[0] * line.size(), line);
        for (const T value : line) slab.push_back(has_weights ? static_cast<T>(step_.taps[k].weight) * value : value);
      }
    }
    return slab;
  }

  std::vector<T> after(std::size_t steps) const {
    return stencil::reference<T>(runtime_, step_, steps, rows_, grid(), stencil::seeded_grid<T>(2), kFirstStep);
  }

  std::vector<std::uint32_t> expected_marks() const {
    std::vector<std::uint32_t> marks(steps_ * Watch::kMarks);
    for (std::size_t made = 0; made < steps_; ++made) {
      const std::vector<T> old = after(made);
      const std::vector<T> next = after(made + 1);
      for (std::size_t i = 0; i < old.size(); ++i) {
        if ((std::isfinite(old[i]) && !std::isfinite(next[i])) || (watch_.until && std::isnan(next[i])))
          marks[made * Watch::kMarks + Watch::kBrokeMark] = 1;
        const bool is_still = !watch_.until || next[i] == old[i] || std::abs(next[i] - old[i]) <= *watch_.until;
        if (!is_still) marks[made * Watch::kMarks + Watch::kMovedMark] = 1;
      }
    }
    return marks;
  }

  Runtime& runtime_;
  const Operator& step_;
  stencil::CpuPlan plan_;
  std::size_t cells_;
  Range rows_;
  std::size_t steps_ = 1;
  Watch watch_;
  std::size_t infinite_cell_ = std::numeric_limits<std::size_t>::max();
};

template <class T>
void check_program(Runtime& runtime, const std::string& text, const Shape& shape) {
  INFO(text);
  const stencil::Program program(text);
  std::map<std::string, std::optional<double>> given;
  for (const std::string& name : program.fields()) given[name] = std::nullopt;
  for (const std::string& name : program.inputs()) given[name] = name == "n" ? std::optional(0.3) : std::nullopt;
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const Operator step(shape, program, given, random_boundaries(shape.size(), random));
    PassCheck<T>(runtime, step, random).check();
  }
}

}  // namespace

TEST_CASE("stencil tiles: seeded weights, shapes, boundaries and passes are right") {
  Runtime runtime({.devices = "cpu"});
  for (unsigned seed = 0; seed < 500; ++seed) {
    INFO("seed " << seed);
    std::mt19937_64 random(seed);
    Shape shape(1 + random() % 3);
    stencil::Weights weights{shape, {0}};
    const std::size_t long_axis = random() % shape.size();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = axis == long_axis ? 16 * (1 + random() % 5) + random() % 2 * random() % 16 : 1 + random() % 8;
      weights.shape[axis] = 1 + 2 * (random() % 4 == 0 ? random() % 5 : 1);
      weights.values.resize(weights.values.size() * weights.shape[axis]);
    }
    for (std::size_t taps = random() % 12; taps != 0; --taps)
      weights.values[random() % weights.values.size()] = std::uniform_real_distribution(-0.3, 0.3)(random);
    const std::vector<Boundary> ends = random_boundaries(shape.size(), random);
    const Operator step(shape, weights, ends, static_cast<stencil::Coefficients>(random() % 3));
    seed % 2 == 0 ? PassCheck<float>(runtime, step, random).check() : PassCheck<double>(runtime, step, random).check();
  }
}

TEST_CASE("stencil tiles: programs are right with copies, constants at offsets and any order of axes") {
  Runtime runtime({.devices = "cpu"});
  const std::string flat = "u = 0.3 * (u[-2,0] + u[1,8] - u[0,-3]) - n * old[1,-1] + c[-1,2] * d\nold = u\nolder = old";
  const std::string solid = "u = 2*u - old + c * (u[1,0,0] - u[0,-2,0] + u[0,1,-1] + u[-2,0,1]) + step\nold = u";
  check_program<float>(runtime, flat, {21, 64});
  check_program<double>(runtime, flat, {70, 3});
  check_program<float>(runtime, solid, {7, 9, 48});
  check_program<double>(runtime, solid, {5, 33, 2});
  check_program<float>(runtime, solid, {40, 3, 5});
  check_program<double>(runtime, "a = b\nb = a\nv = min(v[-1], sqrt(abs(v[3] / k))) + where(a < b, k[1], -a)", {90});
}

}  // namespace yoke::test::tiles
