// The stencil's device kernel by itself: grids of many tiles, any pass, and how its launches fill a card.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "yoke/codelets/stencil/device.hpp"
#include "yoke/codelets/stencil/setting.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/cards.hpp"
#include "yoke/workloads/stencil/detail/tuning.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::test {
namespace {

stencil::Operator heat_over(const stencil::Shape& shape, stencil::Boundary boundary = stencil::Boundary::zero,
                            stencil::Coefficients coefficients = stencil::Coefficients::none) {
  return {shape, stencil::preset("heat", shape.size()).value_or(stencil::Weights{}), boundary, coefficients};
}

/// Returns weights of these sides, of which about `taps` are not zero.
stencil::Weights scattered_weights(const stencil::Shape& sides, std::size_t taps, std::mt19937_64& random) {
  std::size_t count = 1;
  for (const std::size_t side : sides) count *= side;
  stencil::Weights weights{sides, std::vector<double>(count)};
  for (double& value : weights.values) {
    if (random() % count < taps) value = std::uniform_real_distribution(-0.3, 0.3)(random);
  }
  return weights;
}

/// Runs one pass over `rows`, on arrays that hold no more than it may read. The rows around them must stay as they
/// were.
template <class T>
void check_pass(Runtime& runtime, const stencil::Operator& step, const stencil::Blocking& blocking, Range rows,
                std::size_t steps) {
  INFO(fmt::format("shape {}, radius {}, boundary {}, {} fields, {} bytes, rows {} to {}, {} steps, {}", step.shape,
                   step.radius, static_cast<int>(step.boundaries[2]), step.constants(), sizeof(T), rows.begin, rows.end,
                   steps, to_json(blocking).dump()));
  const auto total = static_cast<std::int64_t>(step.shape[0]);
  const std::int64_t reach = static_cast<std::int64_t>(steps) * step.radius[step.first_axis()];
  std::int64_t first = static_cast<std::int64_t>(rows.begin) - reach;
  std::int64_t end = static_cast<std::int64_t>(rows.end) + reach;
  if (step.boundaries[2] != stencil::Boundary::periodic) {
    first = std::max<std::int64_t>(first, 0);
    end = std::min(end, total);
  }
  const std::size_t row_size = step.row_size();
  const auto held = static_cast<std::size_t>(end - first);
  const stencil::Source<T> grid = stencil::seeded_grid<T>(1);
  const stencil::Source<T> coefficients = stencil::seeded_grid<T>(2);
  Buffer<T> before = runtime.buffer<T>(held * row_size);
  Buffer<T> after = runtime.buffer<T>(held * row_size);
  Buffer<T> constants = runtime.buffer<T>(std::max<std::size_t>(held * row_size * step.constants(), 1));
  std::ranges::fill(after.write(), T{7});
  const std::span<T> cells = before.write();
  const std::span<T> fields = constants.write();
  fields[0] = 0;
  for (std::size_t i = 0; i < held; ++i) {
    const auto row = static_cast<std::size_t>(((first + static_cast<std::int64_t>(i)) % total + total) % total);
    grid(row * row_size, cells.subspan(i * row_size, row_size));
    for (std::size_t k = 0; k < step.constants(); ++k) {
      const std::span<T> field = fields.subspan((i * step.constants() + k) * row_size, row_size);
      const bool has_weights = step.coefficients == stencil::Coefficients::per_weight;
      coefficients(((has_weights ? step.taps[k].index : 0) * step.shape[0] + row) * row_size, field);
      for (T& value : field) value *= has_weights ? static_cast<T>(step.taps[k].weight) : 1;
    }
  }

  const stencil::BlockedKernel kernel(runtime.workers().at(0), stencil::update_of<T>(step), blocking);
  const auto skipped = static_cast<std::size_t>(static_cast<std::int64_t>(rows.begin) - first);
  const Pass pass{.rows = {skipped, skipped + rows.size()}, .origin = first, .steps = steps};
  const Codelet<In<T>, In<T>, InOut<T>> codelet{
      .name = "pass",
      .device = [&](Device& device, Range /*range*/, DeviceSpan<const T> from, DeviceSpan<const T> with,
                    DeviceSpan<T> to) { kernel.run<T>(device, pass, {from, to, with, to}); }};
  runtime.run(codelet(whole(before), whole(constants), inout(after, after.size())));

  std::vector<T> expected(after.size(), 7);
  std::ranges::copy(stencil::reference<T>(runtime, step, steps, rows, grid, coefficients),
                    &expected[skipped * row_size]);
  CHECK(std::ranges::equal(std::as_bytes(after.read()), std::as_bytes(std::span(expected))));
}

/// Checks the default blocking with its most steps on the whole grid, and with fewer on some rows.
template <class T>
void check_default(Runtime& runtime, const stencil::Operator& step) {
  const stencil::Blocking blocking = stencil::default_blocking(runtime.workers().at(0), stencil::update_of<T>(step));
  const auto steps = static_cast<std::size_t>(blocking.steps);
  const std::size_t rows = step.shape[0];
  check_pass<T>(runtime, step, blocking, {0, rows}, steps);
  check_pass<T>(runtime, step, blocking, {rows / 3, rows - rows / 4}, steps / 2 + steps % 2);
}

}  // namespace

DEVICE_TEST_CASE("stencil kernel: heat is right across tiles, for any rows and steps") {
  Runtime runtime({.devices = kind + ":0"});
  check_default<double>(runtime, heat_over({37, 530}));
  check_default<float>(runtime, heat_over({11, 70, 68}, stencil::Boundary::fixed));
  check_default<double>(runtime, heat_over({1500}, stencil::Boundary::periodic));
}

DEVICE_TEST_CASE("stencil kernel: axes of length 1 keep their boundaries") {
  Runtime runtime({.devices = kind + ":0"});
  check_default<float>(runtime, heat_over({700, 1}, stencil::Boundary::zero, stencil::Coefficients::per_weight));
  check_default<float>(runtime, heat_over({9, 40, 1}, stencil::Boundary::periodic));
  check_default<float>(runtime, heat_over({9, 1, 40}, stencil::Boundary::fixed));
}

// The interpreter compiles far faster than PoCL, and it also finds races and reads outside the arrays.
TEST_CASE("stencil kernel: seeded weights, shapes, blockings and passes are right", "[cuda]") {
  NEEDS_CUDA();
  Runtime runtime({.devices = "cuda:0"});
  for (unsigned seed = 0; seed < 27; ++seed) {
    std::mt19937_64 random(seed);
    const std::size_t axes = 1 + seed % 3;
    stencil::Shape shape;
    stencil::Shape sides;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const std::size_t longest = axis + 1 == axes ? 300 / axes : 24;
      shape.push_back(1 + random() % (random() % 5 == 0 ? 3 : longest));
      sides.push_back(random() % 2 == 0 ? 3 : 1 + 2 * (random() % 5));
    }
    const stencil::Operator step(shape, scattered_weights(sides, 2 + random() % 8, random),
                                 static_cast<stencil::Boundary>(seed / 3 % 3),
                                 static_cast<stencil::Coefficients>(seed / 9 % 3));
    const auto power_of_two = [&](std::uint64_t below) { return std::int64_t{1} << random() % below; };
    stencil::Blocking blocking{.steps = static_cast<std::int64_t>(1 + random() % (axes == 3 ? 2 : 3)),
                               .rows = axes == 3 ? power_of_two(3) : 1,
                               .columns = power_of_two(3),
                               .lanes = axes == 3 ? 16 : 16 * power_of_two(3),
                               .threads = axes == 3 ? 256 : 64};
    if (axes == 3) blocking.tiers = 16;
    if (blocking.rows == 4) blocking.columns = std::min<std::int64_t>(blocking.columns, 2);  // It must fit 48 KiB.
    const std::size_t begin = random() % 2 == 0 ? 0 : random() % shape[0];
    const std::size_t end = random() % 2 == 0 ? shape[0] : begin + 1 + random() % (shape[0] - begin);
    const std::size_t steps = 1 + random() % static_cast<std::size_t>(blocking.steps);
    (seed % 2 == 0 ? check_pass<float> : check_pass<double>)(runtime, step, blocking, {begin, end}, steps);
  }
}

TEST_CASE("stencil kernel: small and thin grids fill a card, and little of their tiles is border") {
  Worker h100 = card(90);
  h100.compute_units = 132;
  for (const stencil::Shape& shape :
       {stencil::Shape{2048, 2048}, {4194304, 1}, {2048, 2048, 1}, {8192, 8192}, {256, 256, 256}}) {
    INFO(fmt::format("{}", shape));
    const stencil::Update update = stencil::update_of<double>(heat_over(shape));
    const stencil::Blocking blocking = stencil::fitted(stencil::default_blocking(h100, update), h100, update);
    const stencil::Cover cover =
        stencil::cover_of(h100, update, blocking, static_cast<std::int64_t>(shape[0]), blocking.steps);
    const std::int64_t slots = 132 * blocking.resident;
    const std::int64_t waves = (cover.groups + slots - 1) / slots;
    CHECK(10 * cover.groups >= 8 * waves * slots);
    const std::int64_t computed = cover.groups * blocking.threads * blocking.rows * blocking.columns *
                                  (cover.planes + 2 * blocking.steps * update.radius[0]);
    CHECK(computed <= (update.axes == 3 ? 3 : 2) * update.size[0] * update.size[1] * update.size[2]);
  }
}

TEST_CASE("stencil kernel: every radius has a tile that is larger than its border, in groups of 32 or more") {
  for (const WorkerKind kind : {WorkerKind::opencl, WorkerKind::cuda}) {
    for (const std::size_t group_size : {32U, 64U, 100U, 1024U}) {
      const Worker device{.kind = kind, .max_group_size = group_size};
      for (unsigned choice = 0; choice < 3 * 5 * 2; ++choice) {
        const std::size_t axes = 1 + choice % 3;
        std::mt19937_64 random(choice);
        const stencil::Weights weights =
            scattered_weights(stencil::Shape(axes, 1 + 2 * (choice / 3 % 5)), choice < 15 ? 5 : 729, random);
        const stencil::Update update =
            stencil::update_of<float>({stencil::Shape(axes, 1000), weights, stencil::Boundary::periodic});
        const stencil::Blocking blocking = stencil::fitted(stencil::default_blocking(device, update), device, update);
        const stencil::Cover cover = stencil::cover_of(device, update, blocking, 1000, blocking.steps);
        CHECK(std::cmp_less_equal(blocking.threads, group_size));
        CHECK(blocking.threads % (blocking.tiers * blocking.lanes) == 0);
        CHECK(cover.across * (blocking.lanes * blocking.columns - 2 * cover.border_x) >= update.size[2]);
        CHECK(cover.down * (blocking.tiers * blocking.rows - 2 * cover.border_y) >= update.size[1]);
      }
    }
  }
}

TEST_CASE("stencil kernel: heat compiles for sm_90 with its sums in registers", "[cuda]") {
  SKIP_UNLESS(built_with_cuda(), "this build has no CUDA");
  for (const std::size_t axes : {2U, 3U}) {
    for (const stencil::Boundary boundary : {stencil::Boundary::zero, stencil::Boundary::fixed}) {
      const stencil::Update update = stencil::update_of<double>(heat_over(stencil::Shape(axes, 1024), boundary));
      const stencil::BlockedKernel kernel(card(90), update, stencil::default_blocking(card(90), update));
      CHECK_THAT(compile_for_cuda(kernel.kernel(), 90).log, has(" 0 bytes stack frame, 0 bytes spill stores"));
    }
  }
}

TEST_CASE("stencil kernel: a stored blocking is read back, and one that the kernel cannot have is refused") {
  const stencil::Update update = stencil::update_of<double>(heat_over({64, 64, 64}));
  const stencil::Blocking blocking = stencil::default_blocking(card(90), update);
  CHECK(stencil::blocking_from(to_json(blocking), update) == blocking);
  for (const char* change :
       {R"({"steps": 0})", R"({"steps": 9})", R"({"columns": 3})", R"({"lanes": 2})", R"({"lanes": 256})",
        R"({"rows": 32})", R"({"threads": "all"})", R"({"resident": null})"}) {
    INFO(change);
    nlohmann::json changed = to_json(blocking);
    changed.merge_patch(nlohmann::json::parse(change));
    CHECK(!stencil::blocking_from(changed, update));
  }
  CHECK(!stencil::blocking_from(nullptr, update));
}

TEST_CASE("stencil kernel: a search checks and times a neighbour of the default") {
  Runtime runtime({.devices = "opencl:0"});
  const auto searches = stencil::blocking_searches(runtime, runtime.workers().at(0));
  SearchSpace& space = *searches.at(0);
  CHECK(space.problem() == "stencil-2d-float");
  const nlohmann::json standard = space.starting_points().at(0);
  const nlohmann::json next = space.neighbours(standard).at(0);
  CHECK(next.at("steps") < standard.at("steps"));
  CHECK(space.is_right(next));
  CHECK(std::isnormal(space.rate(next)));
}

}  // namespace yoke::test
