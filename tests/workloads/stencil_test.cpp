// The reference is itself checked against SciPy, in tests/python/test_stencil.py.
#include "yoke/workloads/stencil/stencil.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cfenv>
#include <cmath>
#include <numeric>
#include <random>

#include "yoke/partitioners/registry.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/ranks.hpp"

namespace yoke::test {
namespace {

using stencil::Boundary;
using stencil::Coefficients;

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

template <class T>
struct StencilCase {
  /// The seed's low digits go through every count of axes, boundary and kind of coefficients. Every other
  /// run of 36 seeds has a random boundary of all six for each axis.
  StencilCase(unsigned seed, std::size_t about_cells) : random(seed) {
    const std::size_t axes = 1 + seed % 3;
    stencil::Shape shape(axes);
    for (std::size_t axis = axes; axis-- != 0;) {
      const auto fair = static_cast<std::size_t>(std::pow(about_cells, 1 / static_cast<double>(axis + 1)));
      shape[axis] = 1 + random() % (random() % 6 == 0 ? 4 : 2 * std::max<std::size_t>(fair, 1));
      about_cells /= shape[axis];
      weights.shape.push_back(random() % 2 == 0 ? 3 : 1 + 2 * (random() % 5));
    }
    const std::size_t count = std::accumulate(weights.shape.begin(), weights.shape.end(), 1U, std::multiplies());
    const std::size_t taps = 2 + random() % 12;
    for (const double value : noise(count)) weights.values.push_back(random() % count < taps ? value / 3 : 0);
    std::vector boundaries(axes, static_cast<Boundary>(seed / 3 % 3));
    if (seed / 36 % 2 == 1) std::ranges::generate(boundaries, [&] { return static_cast<Boundary>(random() % 6); });
    step =
        stencil::Operator(shape, weights, boundaries, static_cast<Coefficients>(seed / 9 % 4 == 3 ? 0 : seed / 9 % 4));
    grid = noise(shape[0] * step.row_size());
    if (step.coefficients != Coefficients::none)
      coefficients = noise(grid.size() * (step.coefficients == Coefficients::per_cell ? 1 : count));
    steps = 1 + random() % 21;
    depth = random() % 2 == 0 ? 0 : 1 + random() % 6;
    name = fmt::format("seed {}: {} by {}, {} steps, depth {}", seed, shape, weights.shape, steps, depth);
  }

  std::vector<T> noise(std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) value = std::uniform_real_distribution<T>(-1, 1)(random);
    return values;
  }

  std::vector<T> expected(Runtime& runtime) const {
    const auto from = [](const std::vector<T>& array) {
      return [&](std::size_t first, std::span<T> values) { std::copy_n(&array[first], values.size(), values.begin()); };
    };
    return stencil::reference<T>(runtime, step, steps, {0, step.shape[0]}, from(grid), from(coefficients));
  }

  std::vector<T> result(Runtime& runtime, const std::string& policy, std::size_t rank_count = 1) const {
    std::vector<T> out(grid.size());
    on_ranks(rank_count, [&](const Ranks& ranks) {
      stencil::apply<T>(
          runtime, step, steps, grid, out, coefficients,
          {.partitioner = [&] { return make_partitioner(policy); }, .ranks = ranks, .steps_per_exchange = depth});
    });
    return out;
  }

  std::mt19937_64 random;
  stencil::Weights weights;
  stencil::Operator step{{1}, {{1}, {1}}, Boundary::zero};
  std::vector<T> grid, coefficients;
  std::size_t steps = 0, depth = 0;
  std::string name;
};

template <class T>
void check_stencil(Runtime& runtime, unsigned seed, std::size_t cells, const std::string& policy,
                   std::size_t ranks = 1) {
  const StencilCase<T> made(seed, cells);
  INFO(made.name << ", " << policy << ", " << ranks << " ranks, " << sizeof(T) << " bytes");
  CHECK(same_bits(made.result(runtime, policy, ranks), made.expected(runtime)));
}

}  // namespace

TEST_CASE("stencil: a step correlates, and each boundary is as defined") {
  Runtime runtime({.devices = "cpu"});
  const auto stepped = [&](Boundary boundary) {
    std::vector<float> grid{1, 2, 3, 4};
    stencil::apply<float>(runtime, {{4}, {{3}, {100, 10, 1}}, boundary}, 1, grid, grid);
    return grid;
  };
  CHECK(stepped(Boundary::zero) == std::vector<float>{12, 123, 234, 340});
  CHECK(stepped(Boundary::periodic) == std::vector<float>{412, 123, 234, 341});
  CHECK(stepped(Boundary::fixed) == std::vector<float>{1, 123, 234, 4});
  const auto read_two_back = [&](Boundary boundary) {
    std::vector<float> grid{1, 2, 3, 4};
    stencil::apply<float>(runtime, {{4}, {{5}, {1, 0, 0, 0, 10}}, boundary}, 1, grid, grid);
    return grid;
  };
  CHECK(read_two_back(Boundary::nearest) == std::vector<float>{31, 41, 41, 42});
  CHECK(read_two_back(Boundary::reflect) == std::vector<float>{32, 41, 41, 32});
  CHECK(read_two_back(Boundary::mirror) == std::vector<float>{33, 42, 31, 22});
}

TEST_CASE("stencil: boundaries are read by name, and other libraries' names get advice") {
  CHECK(stencil::parse_boundaries(" nearest,periodic , mirror").each ==
        std::vector{Boundary::nearest, Boundary::periodic, Boundary::mirror});
  for (int number = 0; number < 6; ++number)
    CHECK(stencil::parse_boundary(to_string(static_cast<Boundary>(number))) == static_cast<Boundary>(number));
  CHECK_THROWS_WITH(stencil::parse_boundaries("zero,wrap"), has("use periodic"));
  CHECK_THROWS_WITH(stencil::parse_boundary("Neumann"), has("use reflect"));
  for (const char* text : {"", "zero,", ",", "zero periodic"})
    CHECK_THROWS_WITH(stencil::parse_boundaries(text), has("must be zero, periodic"));
}

TEST_CASE("stencil: CPUs equal the reference bit for bit, on any number of ranks") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  for (unsigned seed = 0; seed < 432; ++seed) {
    (seed % 2 == 0 ? check_stencil<float> : check_stencil<double>)(runtime, seed, 1500, "adaptive", 1 + seed % 5);
  }
}

TEST_CASE("stencil: verifying passes every right result, and changes none", "[verify]") {
  Runtime runtime({.devices = "cpu", .cpus = 2, .verify = GENERATE(Verify::sample, Verify::all)});
  for (unsigned seed = 0; seed < 72; ++seed) {
    (seed % 2 == 0 ? check_stencil<float> : check_stencil<double>)(runtime, seed, 3000, "adaptive", 1 + seed % 5);
  }
}

TEST_CASE("stencil: grids of many tiles equal the reference") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  for (const stencil::Shape& shape : {stencil::Shape{70'001}, {70, 4501}, {11, 131, 601}}) {
    for (unsigned boundary = 0; boundary < 6; ++boundary) {
      StencilCase<double> made(0, 1);
      made.step = stencil::Operator(shape, stencil::preset("heat", shape.size()).value_or(stencil::Weights{}),
                                    static_cast<Boundary>(boundary));
      made.grid = made.noise(shape[0] * made.step.row_size());
      made.steps = shape.size() == 3 ? 5 : 19;
      made.depth = 0;
      INFO(shape.size() << " axes, boundary " << boundary);
      CHECK(same_bits(made.result(runtime, "adaptive"), made.expected(runtime)));
    }
  }
}

DEVICE_TEST_CASE("stencil: devices equal the reference bit for bit, in any split and memory mode") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    Runtime runtime({.devices = "cpu," + kind, .cpus = 1, .memory = memory});
    // Each case compiles kernels of its own, so these seeds are few. They meet every pair of axes and boundary.
    for (unsigned i = memory == MemoryMode::unified ? 1 : 0; i < 12; i += 2) {
      const std::string policy = std::array{"static:0", "static:0.3", "adaptive"}[i / 2 % 3];
      (i % 4 < 2 ? check_stencil<float> : check_stencil<double>)(runtime, 10 * i, 900, policy, i % 5 == 4 ? 2 : 1);
    }
  }
}

DEVICE_TEST_CASE("stencil: a device takes dense weights, none at all, and a narrow grid") {
  Runtime runtime({.devices = kind + ":0"});
  StencilCase<float> made(0, 1);
  const std::array steps{stencil::Operator({8, 7, 12}, {{5, 5, 5}, std::vector(125, 0.01)}, Boundary::zero),
                         stencil::Operator({9}, {{3}, {0, 0, 0}}, Boundary::fixed),
                         stencil::Operator({300, 2}, {{3, 3}, std::vector(9, 0.1)}, Boundary::periodic)};
  for (const stencil::Operator& step : steps) {
    made.step = step;
    made.grid = made.noise(step.shape[0] * step.row_size());
    made.steps = 5;
    made.depth = 0;
    CHECK(same_bits(made.result(runtime, "adaptive"), made.expected(runtime)));
  }
}

DEVICE_TEST_CASE("stencil: subnormals and infinities are the same everywhere, whatever the caller's rounding") {
  std::vector<float> grid(600, 3e-39F);
  grid[300] = INFINITY;
  const stencil::Operator step({20, 30}, stencil::preset("heat", 2).value_or(stencil::Weights{}), Boundary::zero);
  std::fesetround(FE_UPWARD);  // which the workers' threads inherit
  Runtime runtime({.devices = "cpu," + kind + ":0", .cpus = 1});
  std::fesetround(FE_TONEAREST);
  std::vector<float> on_cpu(grid.size());
  std::vector<float> on_device(grid.size());
  stencil::apply<float>(runtime, step, 3, grid, on_cpu, {}, {.workers = {"cpu0"}});
  stencil::apply<float>(runtime, step, 3, grid, on_device, {}, {.workers = {kind + "0"}});
  CHECK(std::fpclassify(on_cpu[0]) == FP_SUBNORMAL);
  CHECK(std::ranges::count(on_cpu, INFINITY) == 16);
  CHECK(same_bits(on_cpu, on_device));
}

TEST_CASE("stencil: every CPU path verifies") {
  const Sandbox sandbox;
  for (const char* path : {"portable", "avx2", "avx512-ifma"}) {
    const Outcome outcome = sandbox.run(
        fmt::format("export YOKE_CPU_PATH={} YOKE_DEVICES=cpu; yoke run stencil --size 50x77 --steps 9 && "
                    "yoke run stencil --size 9x10x37 --steps 9 && yoke run himeno --size 5x6x64 --coefficients random",
                    path));
    INFO(path << ": " << outcome.err);
    CHECK((outcome.status == 0 || (path[0] == 'a' && outcome.err.find("YOKE_CPU_PATH") != std::string::npos)));
  }
}

TEST_CASE("stencil: yoke run and sweeps take programs") {
  const Sandbox sandbox;
  sandbox.write("decay.txt", "u = u[-1] * rate + f");
  const auto run = [&](const std::string& command) { return sandbox.run("YOKE_DEVICES=cpu yoke " + command); };
  for (const char* options : {"wave --size 20x40 --boundary nearest,periodic", "gray-scott --size 5x6x33",
                              "poisson --size 30 --numbers f=1", "decay.txt --size 99 --numbers 'rate=0.5, u=1'"}) {
    const Outcome outcome = run(fmt::format("run stencil --steps 200 --report r.json --program {}", options));
    INFO(options << ": " << outcome.err);
    CHECK(outcome.status == 0);
    CHECK_THAT(sandbox.read("r.json"), has("\"verified\": true") && !has("not_finite"));
  }
  CHECK_THAT(run("run stencil --size 99 --program decay.txt --numbers rate=1e30,u=1").err,
             has("warning: step 2 turned a cell"));
  CHECK(run("sweep stencil --program decay.txt --size 99 --repeats 1 --partitioner adaptive -o out").status == 0);
  CHECK_THAT(sandbox.read("out/results.csv"), has("stencil-program"));
  for (const auto& [options, cause] : {std::pair{"--program waves", "gray-scott or poisson"},
                                       {"--program wave --weights heat", "not both"},
                                       {"--program wave --numbers d=1", "no use for 'd'"},
                                       {"--program wave --numbers c", "NAME=NUMBER"},
                                       {"--program wave --numbers u=1e300", "too large for a float"},
                                       {"--program decay.txt --size 4x4", "decay.txt:1:6"},
                                       {"--numbers c=1", "needs a --program"}})
    CHECK_THAT(run(fmt::format("run stencil {}", options)).err, has(cause));
  CHECK_THAT(run("run fhe-stencil --size 4 --boundary mirror").err, has("encrypted stencil's boundary must be"));
}

TEST_CASE("stencil: Oclgrind finds no overrun or race in it, or in Himeno") {
  const Sandbox sandbox;
  SKIP_UNLESS(!kSanitized && sandbox.has_program("oclgrind"), "needs Oclgrind, and a build without sanitizers");
  sandbox.run("oclgrind yoke devices");  // on its first start, StarPU tries other vendors' queries
  for (const char* run : {"stencil --size 20x270 --steps 5 --boundary periodic --time-block 4",
                          "stencil --size 8x15x31 --steps 3 --boundary fixed --time-block 2",
                          "himeno --size 6x5x32 --iterations 2 --coefficients random"}) {
    const Outcome outcome = sandbox.run(fmt::format(
        "STARPU_SUBALLOCATOR=0 oclgrind --data-races yoke run {} -q --devices cpu,opencl --partitioner static", run));
    INFO(run);
    CHECK(outcome.status == 0);
    CHECK(outcome.err.empty());
  }
}

TEST_CASE("stencil: bad shapes and weights are named") {
  const auto make = [](const stencil::Shape& grid, const stencil::Weights& weights) {
    return stencil::Operator(grid, weights, Boundary::zero);
  };
  CHECK_THROWS_WITH(make({}, {{}, {1}}), has("1 to 3 axes"));
  CHECK_THROWS_WITH(make({4, 4}, {{3}, {1, 1, 1}}), has("as many axes"));
  CHECK_THROWS_WITH(make({4}, {{2}, {1, 1}}), has("must be odd"));
  CHECK_THROWS_WITH(make({4}, {{11}, std::vector(11, 1.0)}), has("radius 4"));
  CHECK_THROWS_WITH(make({4}, {{3}, {1, 1}}), has("2 values"));
  CHECK_THROWS_WITH(make({4}, {{1}, {NAN}}), has("not finite"));
  CHECK_THROWS_WITH(make({std::size_t{1} << 40, std::size_t{1} << 40}, {{1, 1}, {1}}), has("2^48 cells"));
  CHECK_THROWS_WITH(stencil::codelet_for<float>(make({4}, {{1}, {1e300}})), has("too large for a float"));
}

}  // namespace yoke::test
