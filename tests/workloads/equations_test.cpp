// Programs of equations against the reference. tests/python checks the same engine against NumPy.
#include "yoke/workloads/stencil/equations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>

#include "yoke/partitioners/registry.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/ranks.hpp"
#include "yoke/workloads/stencil/detail/box_reference.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::test::equations {
namespace {

using stencil::Boundary;
using stencil::Program;
using stencil::Shape;
using stencil::Stencil;
using Floats = std::vector<float>;

/// Writes programs with every kind of node, whose values stay finite.
class ProgramWriter {
 public:
  ProgramWriter(std::mt19937_64& random, std::size_t axes)
      : random_(random), axes_(axes), fields_(1 + random() % 4), reach_(random() % 4 == 0 ? 8 : 1 + random() % 2) {}

  std::string text() {
    std::string lines = fmt::format("let s = {}\n", expression(2));
    has_let_ = true;
    for (std::size_t field = 0; field < fields_; ++field) {
      if (field != 0 && random_() % 3 == 0) {
        lines += fmt::format("u{} = u{}\n", field, random_() % fields_);
      } else {
        const std::string neighbour = read('u', fields_);
        lines += fmt::format("u{} = 0.5 * {} + max(min({}, 1), -1)\n", field, neighbour, expression(3));
      }
    }
    return lines;
  }

 private:
  std::string read(char kind, std::size_t count) {
    std::vector<int> offset(axes_);
    for (int& along : offset) {
      if (random_() % 2 == 0) along = static_cast<int>(random_() % (2 * reach_ + 1)) - static_cast<int>(reach_);
    }
    return fmt::format("{}{}[{}]", kind, random_() % count, fmt::join(offset, ","));
  }

  // NOLINTNEXTLINE(misc-no-recursion): it is at most three deep
  std::string expression(int depth) {
    static const std::vector<std::string> kPatterns{"({} + {})",
                                                    "({} - {})",
                                                    "({} * {})",
                                                    "({} / (1 + abs({})))",
                                                    "(sqrt(abs({})) * -{})",
                                                    "min({}, {})",
                                                    "max({}, {})",
                                                    "({} < {})",
                                                    "(({} >= {}) - 0.3)",
                                                    "where({0} == {1}, 0.7, {0})",
                                                    "where({} > 0, {}, u0)",
                                                    "(({} != 0) * {})"};
    if (depth == 0) {
      const std::size_t pick = random_() % 10;
      if (pick < 7) return pick < 5 ? read('u', fields_) : read('c', 2);
      return pick == 7 ? "n" : pick == 8 ? "(step * 0.01)" : has_let_ ? "s" : "0.1";
    }
    const std::string left = expression(depth - 1);
    const std::string right = expression(static_cast<int>(random_() % depth));
    return fmt::format(fmt::runtime(kPatterns[random_() % kPatterns.size()]), left, right);
  }

  std::mt19937_64& random_;
  std::size_t axes_, fields_, reach_;
  bool has_let_ = false;
};

struct Split {
  std::string policy = "adaptive";
  std::size_t ranks = 1;
  std::size_t time_block = 0;
};

/// A program on seeded arrays. A name "n" is a number.
template <class T>
struct Case {
  Case(const std::string& text, const Shape& shape, const stencil::Boundaries& ends)
      : program(text), boundaries(ends), step(shape, program, given(), ends), cells(shape[0] * step.row_size()) {
    fields.resize(step.fields() * cells);
    constants.resize(step.constants() * cells);
    stencil::seeded_grid<T>(1)(0, fields);
    stencil::seeded_grid<T>(2)(0, constants);
    name = fmt::format("{}\non {}, boundaries", text, shape);
    for (const Boundary boundary : ends.each) name.append(" ").append(to_string(boundary));
  }

  std::map<std::string, std::optional<double>> given() const {
    std::map<std::string, std::optional<double>> numbers;
    for (const std::string& field : program.fields()) numbers[field] = std::nullopt;
    for (const std::string& input : program.inputs()) numbers[input] = input == "n" ? std::optional(0.3) : std::nullopt;
    return numbers;
  }

  Stencil<T> load(Runtime& runtime, const RunOptions& options = {}) const {
    typename Stencil<T>::Values values;
    for (std::size_t i = 0; i < step.fields(); ++i)
      values.emplace(step.names.fields[i], std::span(fields).subspan(i * cells, cells));
    for (std::size_t i = 0; i < step.constants(); ++i)
      values.emplace(step.names.constants[i], std::span(constants).subspan(i * cells, cells));
    if (!step.numbers.empty()) values.emplace("n", step.numbers[0]);
    return {runtime, program, step.shape, values, boundaries, options};
  }

  std::vector<T> expected(Runtime& runtime, std::size_t steps) const {
    return stencil::reference<T>(runtime, step, steps, {0, step.shape[0]}, stencil::source_over<T>(fields),
                                 stencil::source_over<T>(constants));
  }

  /// Lets `drive` run a stencil on each rank, and checks the fields against `steps` steps of the reference.
  void check(Runtime& runtime, const Split& split, std::size_t steps,
             const std::function<void(Stencil<T>&)>& drive) const {
    INFO(name << ", " << split.policy << ", " << split.ranks << " ranks, time block " << split.time_block);
    std::vector<T> found(fields.size());
    std::vector<std::uint64_t> made(split.ranks);
    on_ranks(split.ranks, [&](const Ranks& ranks) {
      Stencil<T> loaded = load(runtime, {.partitioner = [&] { return make_partitioner(split.policy); },
                                         .ranks = ranks,
                                         .steps_per_exchange = split.time_block});
      drive(loaded);
      if (!loaded.take_report().faults.empty()) throw std::runtime_error("the CPUs took over from a device");
      made[ranks.rank()] = loaded.steps_made();
      for (std::size_t i = 0; i < step.fields(); ++i) {
        std::ranges::copy(loaded[step.names.fields[i]],
                          found.data() + i * cells + loaded.rows().begin * step.row_size());
      }
    });
    CHECK(made == std::vector<std::uint64_t>(split.ranks, steps));
    const std::vector<T> right = expected(runtime, steps);
    CHECK(std::ranges::mismatch(found, right, stencil::is_same_cell<T>).in1 - found.begin() == std::ssize(found));
  }

  Program program;
  stencil::Boundaries boundaries;
  stencil::Operator step;
  std::size_t cells;
  std::vector<T> fields, constants;
  std::string name;
};

template <class T>
void check_random(Runtime& runtime, unsigned seed, const std::vector<Split>& splits) {
  std::mt19937_64 random(seed);
  Shape shape(1 + seed % 3);
  const std::size_t usual = std::array{1500, 70, 24}[seed % 3];
  for (std::size_t& side : shape) side = 1 + random() % (random() % 4 == 0 ? 3 : usual);
  std::vector<Boundary> boundaries(shape.size());
  for (Boundary& boundary : boundaries) boundary = static_cast<Boundary>(random() % 6);
  const Case<T> made(ProgramWriter(random, shape.size()).text(), shape, boundaries);
  INFO("seed " << seed);
  for (const Split& split : splits) {
    const std::size_t steps = 2 + random() % 12;
    const std::size_t first = random() % steps;
    made.check(runtime, split, steps, [&](Stencil<T>& loaded) {
      loaded.run(first);
      loaded.run(steps - first);
    });
  }
}

/// Each program must be compiled, so few are tried unless YOKE_FUZZ_ROUNDS asks for more.
unsigned rounds(unsigned usual) {
  const char* const asked = std::getenv("YOKE_FUZZ_ROUNDS");
  return asked != nullptr ? static_cast<unsigned>(std::stoul(asked)) : usual;
}

Case<float> relaxation(const Shape& shape) {
  return {"u = 0.2 * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) + n * c[1,0]\nold = u",
          shape,
          {Boundary::reflect, Boundary::periodic}};
}

void check_until(Runtime& runtime, const Case<float>& made, const std::vector<Split>& splits) {
  constexpr float kUntil = 1e-3F;
  std::size_t steps = 1;
  const auto rests = [](float before, float after) { return std::abs(after - before) <= kUntil; };
  while (!std::ranges::equal(made.expected(runtime, steps - 1), made.expected(runtime, steps), rests)) ++steps;
  CHECK(steps > 16);
  for (const Split& split : splits) {
    made.check(runtime, split, steps, [&](Stencil<float>& loaded) {
      if (loaded.run(3, kUntil).converged || !loaded.run(1000, kUntil).converged)
        throw std::runtime_error("the outcome is wrong");
    });
  }
}

}  // namespace

TEST_CASE("equations: the reference computes each operation and boundary as defined") {
  Runtime runtime({.devices = "cpu"});
  const Floats cells{1, -4, 9, NAN};
  const auto gives = [&](const std::string& expression, const Floats& right, Boundary boundary = Boundary::zero) {
    const stencil::Operator step({4}, Program("u = " + expression), {{"u", {}}}, boundary);
    const Floats found = stencil::reference<float>(runtime, step, 1, {0, 4}, stencil::source_over<float>(cells), {}, 7);
    return std::ranges::equal(found, right, stencil::is_same_cell<float>);
  };
  CHECK(gives("sqrt(abs(u)) - step / 2", {-2.5, -1.5, -0.5, NAN}));
  CHECK(gives("min(u, 2) + max(0, u)", {2, -4, 11, NAN}));
  CHECK(gives("where(u < 1, 5, u != 9) * -(u <= 1)", {-1, -5, -0.0, -0.0}));
  CHECK(gives("u[-2]", {0, 0, 1, -4}));
  CHECK(gives("u[-2]", {9, NAN, 1, -4}, Boundary::periodic));
  CHECK(gives("u[-1]", {1, 1, -4, NAN}, Boundary::fixed));
  CHECK(gives("u[-2]", {1, 1, 1, -4}, Boundary::nearest));
  CHECK(gives("u[-6]", {9, NAN, NAN, 9}, Boundary::reflect));
  CHECK(gives("u[-2]", {9, -4, 1, -4}, Boundary::mirror));
}

TEST_CASE("equations: random programs on CPUs equal the reference, on any ranks and time block") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  for (unsigned seed = 0; seed < rounds(12); ++seed) {
    (seed % 2 == 0
         ? check_random<float>
         : check_random<double>)(runtime, seed,
                                 {{}, {.ranks = 2 + seed % 3}, {.ranks = 1 + seed % 4, .time_block = 1 + seed % 5}});
  }
}

TEST_CASE("equations: verifying passes right results, also where a run stops inside a window", "[verify]") {
  Runtime runtime({.devices = "cpu", .cpus = 2, .verify = GENERATE(Verify::sample, Verify::all)});
  for (unsigned seed = 0; seed < rounds(6); ++seed)
    (seed % 2 == 0 ? check_random<float> : check_random<double>)(runtime, seed, {{.ranks = 2 + seed % 3}});
  check_until(runtime, relaxation({23, 40}), {{}, {.ranks = 3}});
}

DEVICE_TEST_CASE("equations: random programs on devices equal the reference, in any split and memory mode") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1, .memory = memory});
    for (unsigned seed = memory == MemoryMode::unified ? 1 : 0; seed < rounds(2); seed += 2) {
      (seed % 4 < 2 ? check_random<float> : check_random<double>)(runtime, seed + 1,
                                                                  {{"static:0", 1, 2}, {"static:0.4", 2, 2}});
    }
  }
}

TEST_CASE("equations: until stops at the same step on any ranks and time block") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  check_until(runtime, relaxation({23, 40}), {{}, {.time_block = 1}, {.ranks = 2, .time_block = 5}, {.ranks = 5}});
}

DEVICE_TEST_CASE("equations: until stops at the same step on a device, which may stream") {
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1, .device_memory_mib = 1});
  check_until(runtime, relaxation({23, 40}), {{"static:0", 1, 2}, {"static:0.5", 2, 2}});
  // Two copies of the fields and the constant take 1.2 MB.
  relaxation({1500, 40}).check(runtime, {"static:0", 1, 2}, 5, [](Stencil<float>& loaded) { loaded.run(5, 0); });
}

TEST_CASE("equations: weights run until they converge, if they were loaded with marks") {
  Runtime runtime({.devices = "cpu"});
  const stencil::Operator step({50}, {{1}, {0.5}}, Boundary::zero);
  const auto ones = [](std::size_t /*first*/, std::span<float> cells) { std::ranges::fill(cells, 1); };
  GridRun run(runtime);
  stencil::Stepper<float> stepper(runtime, step, {}, {}, {.with_marks = true});
  Slabs<float> slabs = stepper.load(ones);
  CHECK(stepper.advance(run, slabs, 100, true, 0x1p-10).steps == 10);
  CHECK(stepper.has_converged());
  stencil::Stepper<float> plain(runtime, step, {}, {});
  Slabs<float> unmarked = plain.load(ones);
  CHECK_THROWS_WITH(plain.advance(run, unmarked, 100, true, 0.1), has("with_marks"));
}

TEST_CASE("equations: a run that overflows says at which step, once, and never passes for converged") {
  std::vector<std::string> warnings;
  Runtime runtime({.devices = "cpu", .warn = [&](const std::string& text) { warnings.push_back(text); }});
  Stencil<float> growth(runtime, Program("u = n * u; v = u"), {40}, {{"u", 1}, {"v", 1}, {"n", 0x1p50}});
  CHECK(growth.run(10).broke_at == 3);
  CHECK(growth.run(10).broke_at == 3);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], has("step 3 "));
  CHECK(growth.take_report().result.at("not_finite_at_step") == 3);

  growth.set("n", 1);
  growth.unload();
  growth.use(runtime, {});
  CHECK_THROWS_AS(growth.run(10, 1), stencil::NotFinite);
  growth.set("u", 1);
  CHECK_THROWS_WITH(growth.run(10, 1), has("step 3 "));
  growth.set("v", INFINITY);
  growth.set("u", INFINITY);
  CHECK(growth.run(10, 0).converged);

  growth.set("u", 1);
  growth.set("n", 0x1p50);
  CHECK_THROWS_WITH(growth.run(10, 0), has("step 24 "));
  CHECK(growth["v"] == Floats(40, 0x1p100F));
  CHECK(warnings.size() == 1);
}

TEST_CASE("equations: names take new values between runs, loaded or not") {
  std::optional<Runtime> runtime(RuntimeOptions{.devices = "cpu"});
  const Floats ramp{1, 2, 3};
  Stencil<float> sums(*runtime, Program("u = u + n * c[1]; v = step"), {3},
                      {{"u", 0}, {"v", ramp}, {"n", 1}, {"c", ramp}});
  sums.run(1);
  sums.set("n", 10);
  sums.run(1);
  CHECK(sums["u"] == Floats{22, 33, 0});
  CHECK(sums["n"] == Floats(3, 10));
  CHECK(sums.take_report().items == 6);
  CHECK(sums.take_report().items == 0);

  sums.set("c", 2);
  sums.set("u", ramp);
  CHECK(sums["v"] == Floats(3, 1));
  sums.run(1);
  sums.set("n", ramp);
  sums.run(1);
  CHECK(sums["u"] == Floats{23, 26, 3});
  CHECK(sums.take_report().items == 6);

  sums.unload();
  runtime.reset();
  CHECK_THROWS_WITH(sums.run(1), has("use()"));
  sums.set("c", ramp);
  CHECK(sums["n"] == ramp);
  sums.use(runtime.emplace(RuntimeOptions{.devices = "cpu"}), {});
  sums.run(1);
  CHECK(sums["u"] == Floats{25, 32, 3});
  CHECK(sums["v"] == Floats(3, 4));

  CHECK_THROWS_WITH(sums.set("w", 1), has("no 'w'; its names are u, v, c, n"));
  CHECK_THROWS_WITH(sums.set("u", Floats(4)), has("'u' has 4 cells"));
  CHECK_THROWS_WITH(sums.set("u", 1e300), has("too large for a float"));
  CHECK_THROWS_WITH(sums.run(1, NAN), has("0 or more"));
  CHECK(sums["u"] == Floats{25, 32, 3});
  const stencil::Source<float> failing = [](std::size_t, std::span<float>) { throw std::runtime_error("no cells"); };
  CHECK_THROWS_WITH(sums.set("u", failing), has("no cells"));
  CHECK_THROWS_WITH(sums["u"], has("were lost"));
  sums.unload();
}

TEST_CASE("equations: the fields stay whole when the progress callback stops a run") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  const Case<float> made = relaxation({23, 40});
  made.check(runtime, {}, 500, [&](Stencil<float>& loaded) {
    const auto stop = [](std::size_t done, std::size_t /*total*/) {
      if (done > 20) throw std::domain_error("stop");
    };
    loaded.use(runtime, {.progress = stop});
    try {
      loaded.run(500);
    } catch (const std::domain_error&) {
      loaded.use(runtime, {});
      if (loaded.steps_made() < 500) return void(loaded.run(500 - loaded.steps_made()));
    }
    throw std::runtime_error("the run went on to its end");
  });
}

TEST_CASE("equations: ranks take the rows that they are given, and grids may be empty") {
  Runtime runtime({.devices = "cpu"});
  const Program shift("u = u[-1,0]");
  std::array<Floats, 3> parts;
  on_ranks(3, [&](const Ranks& ranks) {
    const Floats column{1, 2, 3, 4, 5};
    Stencil<float> shifted(runtime, shift, {5, 1}, {{"u", column}}, Boundary::periodic, {.ranks = ranks}, {1, 0, 4});
    shifted.run(2);
    parts.at(ranks.rank()) = shifted["u"];
  });
  CHECK(parts == std::array{Floats{4}, Floats{}, Floats{5, 1, 2, 3}});

  for (const Shape& shape : {Shape{0, 4}, Shape{4, 0}}) {
    Stencil<float> empty(runtime, shift, shape, {{"u", Floats{}}});
    CHECK(empty.run(5).steps == 5);
    CHECK(empty.run(5, 0).converged);
    empty.set("u", 1);
    CHECK(empty.steps_made() == 6);
    CHECK(empty.rows().size() == shape[0]);
    CHECK(empty["u"].empty());
  }
}

}  // namespace yoke::test::equations
