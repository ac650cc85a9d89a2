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
#include "yoke/tests/support/common_equations.hpp"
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

/// Returns a program that uses every operation, with offsets up to `radius` along each axis.
std::string scattered_program(const std::vector<int>& radius, std::size_t fields, std::size_t constants,
                              std::size_t operations, std::mt19937_64& random) {
  std::vector<std::string> values{"0.375", "n0", "n1", "step"};
  const auto operand = [&] {
    if (random() % 3 == 0) return values[random() % values.size()];
    std::vector<int> offset;
    const bool is_centre = random() % 3 == 0;
    offset.reserve(radius.size());
    for (const int most : radius)
      offset.push_back(is_centre || random() % 3 == 0 ? 0 : std::uniform_int_distribution(-most, most)(random));
    const std::size_t array = random() % (fields + constants);
    return fmt::format("{}{}[{}]", array < fields ? "f" : "c", array, fmt::join(offset, ","));
  };
  constexpr std::array kForms{"{0} + {1}",
                              "{0} - {1} * {2}",
                              "{1} * 0.5 - {0}",
                              "{0} / (2 + abs({1}))",
                              "sqrt(abs({0})) + -{1}",
                              "min({0}, {1}) + max({1}, {2})",
                              "where({1} < {2}, {0}, {1})",
                              "{0} + ({1} >= {2}) - ({0} == {1}) * ({1} != {2})"};
  std::string text;
  std::vector<std::string> next(fields);
  for (std::string& value : next) value = operand();
  for (std::size_t i = 0; i < operations; ++i) {
    std::string& value = next[random() % fields];
    const std::array others{operand(), operand()};
    text += fmt::format("let t{} = {}\n", i,
                        fmt::format(fmt::runtime(kForms[random() % kForms.size()]), value, others[0], others[1]));
    values.push_back(value = fmt::format("t{}", i));
  }
  for (std::size_t field = 0; field < fields; ++field) text += fmt::format("f{} = {}\n", field, next[field]);
  return text;
}

template <class T>
bool have_same_bits(std::span<const T> a, std::span<const T> b) {
  return std::ranges::equal(
      a, b, [](T x, T y) { return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y); });
}

struct CheckedPass {
  Range rows;
  std::size_t steps = 1;
  stencil::Watch watch{};
  Range own_rows = rows;
  std::map<std::size_t, double> planted{};  ///< These cells of the fields have these values, and are not random.
};

/// Runs one pass, on arrays that hold no more than it may read. The rows around its own must stay as they were. Returns
/// the marks of each step in turn, which it has also checked.
template <class T>
std::vector<std::uint32_t> check_pass(Runtime& runtime, const stencil::Operator& step,
                                      const stencil::Blocking& blocking, const CheckedPass& checked) {
  constexpr std::uint64_t kFirstStep = 5;
  constexpr std::size_t kFirstMark = 3;
  const Range rows = checked.rows;
  INFO(
      fmt::format("shape {}, radius {}, boundaries {} {} {}, {} fields, {} constants, {} bytes, rows {} to {}, {} "
                  "steps, {}, streams {}",
                  step.shape, step.radius, static_cast<int>(step.boundaries[0]), static_cast<int>(step.boundaries[1]),
                  static_cast<int>(step.boundaries[2]), step.fields(), step.constants(), sizeof(T), rows.begin,
                  rows.end, checked.steps, to_json(blocking).dump(), blocking.streams));
  const auto total = static_cast<std::int64_t>(step.shape[0]);
  const std::int64_t reach = static_cast<std::int64_t>(checked.steps) * step.radius[step.first_axis()];
  std::int64_t first = static_cast<std::int64_t>(rows.begin) - reach;
  std::int64_t end = static_cast<std::int64_t>(rows.end) + reach;
  if (step.boundaries[step.first_axis()] != stencil::Boundary::periodic) {
    first = std::max<std::int64_t>(first, 0);
    end = std::min(end, total);
  }
  const std::size_t row_size = step.row_size();
  const std::size_t fields = step.fields();
  const auto held = static_cast<std::size_t>(end - first);
  const stencil::Source<T> grid = [&](std::size_t from, std::span<T> values) {
    stencil::seeded_grid<T>(1)(from, values);
    for (const auto& [cell, value] : checked.planted) {
      if (cell >= from && cell < from + values.size()) values[cell - from] = static_cast<T>(value);
    }
  };
  const stencil::Source<T> coefficients = stencil::seeded_grid<T>(2);
  Buffer<T> before = runtime.buffer<T>(held * row_size * fields);
  Buffer<T> after = runtime.buffer<T>(before.size());
  Buffer<T> constants = runtime.buffer<T>(std::max<std::size_t>(held * row_size * step.constants(), 1));
  Buffer<std::uint32_t> marks = runtime.buffer<std::uint32_t>(kFirstMark + checked.steps * stencil::Watch::kMarks);
  std::ranges::fill(after.write(), T{7});
  std::ranges::fill(marks.write(), 0);
  const std::span<T> cells = before.write();
  const std::span<T> arrays = constants.write();
  arrays[0] = 0;
  for (std::size_t i = 0; i < held; ++i) {
    const auto row = static_cast<std::size_t>(((first + static_cast<std::int64_t>(i)) % total + total) % total);
    for (std::size_t k = 0; k < fields; ++k)
      grid((k * step.shape[0] + row) * row_size, cells.subspan((i * fields + k) * row_size, row_size));
    for (std::size_t k = 0; k < step.constants(); ++k) {
      const std::span<T> array = arrays.subspan((i * step.constants() + k) * row_size, row_size);
      const bool has_weights = step.coefficients == stencil::Coefficients::per_weight;
      coefficients(((has_weights ? step.taps[k].index : k) * step.shape[0] + row) * row_size, array);
      for (T& value : array) value *= has_weights ? static_cast<T>(step.taps[k].weight) : 1;
    }
  }

  const stencil::BlockedKernel kernel(runtime.workers().at(0), stencil::update_of<T>(step, checked.watch.is_on),
                                      blocking);
  const auto in_arrays = [&](std::size_t row) {
    return static_cast<std::size_t>(static_cast<std::int64_t>(row) - first);
  };
  const Pass pass{.rows = {in_arrays(rows.begin), in_arrays(rows.end)},
                  .origin = first,
                  .steps = checked.steps,
                  .first_step = kFirstStep,
                  .own_rows = {in_arrays(checked.own_rows.begin), in_arrays(checked.own_rows.end)},
                  .first_mark = kFirstMark,
                  .parameters = std::make_shared<std::vector<double>>(parameters_for(step, checked.watch))};
  const Codelet<In<T>, In<T>, InOut<T>, InOut<std::uint32_t>> codelet{
      .name = "pass",
      .device = [&](Device& device, Range /*range*/, DeviceSpan<const T> from, DeviceSpan<const T> with,
                    DeviceSpan<T> to,
                    DeviceSpan<std::uint32_t> marked) { kernel.run<T>(device, pass, {from, to, with, to, marked}); }};
  runtime.run(codelet(whole(before), whole(constants), inout(after, after.size()), inout(marks, marks.size())));

  const auto after_steps = [&](std::size_t steps, Range of) {
    return stencil::reference<T>(runtime, step, steps, of, grid, coefficients, kFirstStep);
  };
  std::vector<T> expected(after.size(), 7);
  const std::vector<T> last = after_steps(checked.steps, rows);
  for (std::size_t k = 0; k < fields * rows.size(); ++k) {
    std::copy_n(&last[k * row_size], row_size,
                &expected[((pass.rows.begin + k % rows.size()) * fields + k / rows.size()) * row_size]);
  }
  CHECK(have_same_bits<T>(after.read(), expected));

  std::vector<std::uint32_t> expected_marks(marks.size());
  const std::optional<double> until = checked.watch.until;
  for (std::size_t k = 0; k < checked.steps && checked.watch.is_on; ++k) {
    const std::vector<T> old = after_steps(k, checked.own_rows);
    const std::vector<T> next = after_steps(k + 1, checked.own_rows);
    std::uint32_t* const marked = &expected_marks[kFirstMark + k * stencil::Watch::kMarks];
    for (std::size_t i = 0; i < old.size(); ++i) {
      if ((std::isfinite(old[i]) && !std::isfinite(next[i])) || (until && std::isnan(next[i])))
        marked[stencil::Watch::kBrokeMark] = 1;
      const bool is_near = until && std::abs(next[i] - old[i]) <= static_cast<T>(*until);
      if (until && next[i] != old[i] && !is_near) marked[stencil::Watch::kMovedMark] = 1;
    }
  }
  CHECK(std::vector(marks.read().begin(), marks.read().end()) == expected_marks);
  return {expected_marks.begin() + kFirstMark, expected_marks.end()};
}

/// Checks the default blocking with its most steps on the whole grid, and with fewer on some rows.
template <class T>
void check_default(Runtime& runtime, const stencil::Operator& step) {
  const stencil::Blocking blocking = stencil::default_blocking(runtime.workers().at(0), stencil::update_of<T>(step));
  const auto steps = static_cast<std::size_t>(blocking.steps);
  const std::size_t rows = step.shape[0];
  const bool is_watched = step.program != nullptr;
  check_pass<T>(runtime, step, blocking, {{0, rows}, steps, {is_watched}});
  check_pass<T>(runtime, step, blocking, {{rows / 3, rows - rows / 4}, steps / 2 + steps % 2, {is_watched, 0.5}});
}

stencil::Shape scattered_shape(std::size_t axes, std::mt19937_64& random) {
  stencil::Shape shape;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const std::size_t longest = axis + 1 == axes ? 300 / axes : 24;
    shape.push_back(1 + random() % (random() % 4 == 0 ? 4 : longest));
  }
  return shape;
}

/// Returns seeded boundaries, of which few are fixed, since those leave nothing to compute in a thin grid.
stencil::Boundaries scattered_ends(const stencil::Shape& shape, std::mt19937_64& random) {
  std::vector<stencil::Boundary> ends;
  for (const std::size_t length : shape) {
    const auto boundary = static_cast<stencil::Boundary>(random() % 6);
    ends.push_back(boundary == stencil::Boundary::fixed && length < 9 ? stencil::Boundary::mirror : boundary);
  }
  return ends;
}

/// Checks a seeded pass and watch with a seeded blocking, which suits a radius of 4 along y and x.
void check_scattered(Runtime& runtime, const stencil::Operator& step, bool streams, std::mt19937_64& random) {
  const stencil::Update update = stencil::update_of<double>(step);
  const auto power_of_two = [&](std::uint64_t below) { return std::int64_t{1} << random() % below; };
  stencil::Blocking blocking{.lanes = 16, .threads = 64, .streams = false};
  if (streams) {
    blocking = {.steps = static_cast<std::int64_t>(1 + random() % (update.axes == 3 ? 2 : 3)),
                .rows = update.axes == 3 ? power_of_two(3) : 1,
                .columns = power_of_two(update.axes == 3 ? 2 : 3),
                .tiers = update.axes == 3 ? 16 : 1,
                .lanes = update.axes == 3 ? 16 : 16 * power_of_two(3),
                .threads = update.axes == 3 ? 256 : 64};
  }
  const std::size_t length = step.shape[0];
  const std::size_t begin = random() % 2 == 0 ? 0 : random() % length;
  const std::size_t end = random() % 2 == 0 ? length : begin + 1 + random() % (length - begin);
  CheckedPass pass{{begin, end}, 1 + random() % static_cast<std::size_t>(blocking.steps)};
  pass.watch.is_on = random() % 3 != 0;
  if (pass.watch.is_on && random() % 2 == 0) pass.watch.until = static_cast<double>(random() % 4);
  pass.own_rows.begin += random() % (end - begin);
  pass.planted[random() % (length * step.row_size())] = random() % 2 == 0 ? HUGE_VAL : std::nan("");
  (random() % 2 == 0 ? check_pass<float> : check_pass<double>)(runtime, step, blocking, pass);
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

// Without SCALAR in stencil_shared.cl, PoCL with LLVM 15 gets every second cell of these wrong.
DEVICE_TEST_CASE("stencil kernel: cells that share the products of equal weights are right") {
  Runtime runtime({.devices = kind + ":0"});
  const stencil::Blocking blocking{.columns = 2, .tiers = 16, .lanes = 16, .threads = 256};
  for (const std::size_t planes : {3U, 5U}) {
    const stencil::Weights weights{{planes, 5, 5}, std::vector(planes * 25, 0.01)};
    check_pass<float>(runtime, {{8, 7, 12}, weights, stencil::Boundary::zero}, blocking, {{0, 8}});
  }
}

DEVICE_TEST_CASE("stencil kernel: a program may have more numbers than OpenCL's arguments hold") {
  Runtime runtime({.devices = kind + ":0"});
  std::string text = "u = u[1,-1]";
  for (std::size_t k = 0; k + 1 < stencil::Program::kMostInputs; ++k) text += fmt::format(" + n{} * u", k);
  stencil::Operator step = step_of(text, {5, 9}, {});
  std::mt19937_64 random(1);
  for (double& number : step.numbers) number = std::uniform_real_distribution(-1.0, 1.0)(random);
  check_pass<double>(runtime, step, {.steps = 2, .lanes = 16, .threads = 16}, {{0, 5}, 2, {true}});
}

// The interpreter compiles far faster than PoCL, and it also finds races and reads outside the arrays.
TEST_CASE("stencil kernel: seeded weights, shapes, blockings and passes are right", "[cuda]") {
  NEEDS_CUDA();
  Runtime runtime({.devices = "cuda:0"});
  for (unsigned seed = 0; seed < 27; ++seed) {
    INFO(seed);
    std::mt19937_64 random(seed);
    const stencil::Shape shape = scattered_shape(1 + seed % 3, random);
    stencil::Shape sides(shape.size());
    for (std::size_t& side : sides) side = random() % 2 == 0 ? 3 : 1 + 2 * (random() % 5);
    const stencil::Weights weights = scattered_weights(sides, 2 + random() % 8, random);
    const stencil::Operator step(shape, weights, scattered_ends(shape, random),
                                 static_cast<stencil::Coefficients>(seed / 3 % 3));
    check_scattered(runtime, step, seed % 7 != 6, random);
  }
}

TEST_CASE("stencil kernel: seeded programs, boundaries, blockings and watches are right", "[cuda]") {
  NEEDS_CUDA();
  Runtime runtime({.devices = "cuda:0"});
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937_64 random(seed);
    const stencil::Shape shape = scattered_shape(1 + seed % 3, random);
    const bool streams = seed % 4 != 3;
    std::vector<int> radius;
    radius.reserve(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      radius.push_back(static_cast<int>(1 + random() % (streams && shape.size() == 3 ? 2 : random() % 2 == 0 ? 2 : 8)));
    const std::size_t fields = 1 + random() % 3;
    const std::string text = scattered_program(radius, fields, random() % 4, shape.size() == 3 ? 3 : 6, random);
    INFO(seed << ": " << text);
    check_scattered(runtime, step_of(text, shape, scattered_ends(shape, random)), streams, random);
  }
}

DEVICE_TEST_CASE("stencil kernel: programs are right across tiles, with a boundary for each axis") {
  using enum stencil::Boundary;
  Runtime runtime({.devices = kind + ":0"});
  check_default<double>(runtime, common_step("wave-8", {21, 271}, {reflect, mirror}));
  check_default<float>(runtime, common_step("gray-scott", {7, 67, 35}, {fixed, nearest, zero}));
}

DEVICE_TEST_CASE("stencil kernel: a program of 16 fields, 16 constant arrays and radius 8 runs on a tiny grid") {
  using enum stencil::Boundary;
  Runtime runtime({.devices = kind + ":0"});
  std::string text;
  for (int k = 0; k < 16; ++k)
    text += fmt::format("f{0} = f{1}[{2},{3},{4}] / sqrt(2 + c{0}[{4},{2},{3}]) + n * step\n", k, (k + 1) % 16, k - 8,
                        8 - k, k * 5 % 17 - 8);
  const stencil::Operator step = step_of(text, {3, 2, 19}, {mirror, reflect, periodic});
  CHECK(!stencil::default_blocking(runtime.workers().at(0), stencil::update_of<float>(step)).streams);
  check_default<float>(runtime, step);
}

TEST_CASE("stencil kernel: a tile may have more than 48 KiB of shared memory", "[cuda]") {
  NEEDS_STAND_IN();
  Runtime runtime({.devices = "cuda:0"});
  const stencil::Operator step = step_of("u = u[0,2,0] - v[0,-2,1]\nv = u[1,0,-1] * v", {3, 70, 20}, {});
  const stencil::Blocking blocking{.rows = 4, .columns = 2, .tiers = 16, .lanes = 16, .threads = 256};
  CHECK(stencil::exchange_of(card(90), stencil::update_of<double>(step), blocking).bytes > 48 << 10);
  check_pass<double>(runtime, step, blocking, {{0, 3}});
}

DEVICE_TEST_CASE("stencil kernel: only the slab's own cells set marks, each in its step") {
  using Marks = std::vector<std::uint32_t>;
  Runtime runtime({.devices = kind + ":0"});
  // A value that is not below 9 moves down a row in each step, and leaves a copy behind.
  const stencil::Operator step = step_of("u = where(u[-1,0] < 9, u, u[-1,0])", {30, 70}, stencil::Boundary::nearest);
  const stencil::Blocking blocking{.steps = 3, .columns = 2, .lanes = 16, .threads = 32};
  const auto marks_for = [&](std::size_t row, double value, std::optional<double> until) {
    return check_pass<double>(runtime, step, blocking, {{8, 24}, 3, {true, until}, {10, 20}, {{row * 70 + 69, value}}});
  };
  CHECK(marks_for(8, 20, 1) == Marks{0, 0, 0, 1, 0, 1});
  CHECK(marks_for(8, 20, 30) == Marks(6));
  CHECK(marks_for(18, HUGE_VAL, 1) == Marks{1, 1, 0, 0, 0, 0});
  CHECK(marks_for(18, std::nan(""), std::nullopt) == Marks{1, 0, 0, 0, 0, 0});
  CHECK(marks_for(18, std::nan(""), HUGE_VAL) == Marks{1, 1, 1, 1, 1, 1});
  CHECK(marks_for(6, std::nan(""), 1) == Marks(6));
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

TEST_CASE("stencil kernel: every radius has a tile that is larger than its border, in groups of any size") {
  for (const WorkerKind kind : {WorkerKind::opencl, WorkerKind::cuda}) {
    for (const std::size_t group_size : {1U, 32U, 64U, 100U, 1024U}) {
      const Worker device{.kind = kind, .max_group_size = group_size};
      for (unsigned choice = 0; choice < 3 * 5 * 2; ++choice) {
        const std::size_t axes = 1 + choice % 3;
        std::mt19937_64 random(choice);
        const stencil::Weights weights =
            scattered_weights(stencil::Shape(axes, 1 + 2 * (choice / 3 % 5)), choice < 15 ? 5 : 729, random);
        const stencil::Operator step(stencil::Shape(axes, 1000), weights,
                                     static_cast<stencil::Boundary>(1 + choice % 4));
        const stencil::Update update = stencil::update_of<float>(step);
        const stencil::Blocking blocking = stencil::fitted(stencil::default_blocking(device, update), device, update);
        const stencil::Cover cover = stencil::cover_of(device, update, blocking, 1000, blocking.steps);
        CHECK(std::cmp_less_equal(blocking.threads, group_size));
        CHECK(stencil::blocking_with_steps(device, stencil::update_of<float>(step, true), blocking.steps).steps ==
              blocking.steps);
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

TEST_CASE("stencil kernel: everyday programs make several steps in a launch, and heat's is like its weights") {
  for (const std::size_t axes : {2U, 3U}) {
    const auto update = [&](const char* name) {
      return stencil::update_of<double>(common_step(name, stencil::Shape(axes, 1024)));
    };
    for (const char* name : {"jacobi", "gray-scott", "wave-2"}) {
      CHECK(stencil::default_blocking(card(90), update(name)).steps >= 3);
      CHECK(!is_like_heat(update(name)));
    }
    CHECK(is_like_heat(update("heat-program")));
    CHECK(stencil::default_blocking(card(90), update("heat-program")) ==
          stencil::default_blocking(card(90), update("heat")));
    // The older field rides in the newer one's delay line, so only the velocity adds to its eight planes.
    CHECK(update("wave-8").stream.carried == 12);
    CHECK(stencil::default_blocking(card(90), update("wave-8")).streams);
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
