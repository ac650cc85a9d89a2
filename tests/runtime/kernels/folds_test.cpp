// Sums, minima and maxima in item and group kernels, and the constants of kernels.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/group_kernel.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test::folds {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Gives chunks of 1 item up to the whole batch, with every scale equally likely.
struct RandomSplits : Partitioner {
  explicit RandomSplits(unsigned seed) : random(seed) {}
  std::size_t next(const Worker& /*worker*/, const Progress& progress) override {
    return 1 + random() % (std::size_t{2} << random() % std::bit_width(progress.total));
  }
  std::mt19937 random;
};

template <class T>
Buffer<T> filled(Runtime& runtime, const std::vector<T>& values) {
  auto buffer = runtime.buffer<T>(values.size());
  std::ranges::copy(values, buffer.write().begin());
  return buffer;
}

// Both signs and twelve decimal orders, so that any other order of addition changes the last bits.
std::vector<double> rough_numbers(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<double> numbers(count);
  for (double& each : numbers)
    each = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), static_cast<int>(random() % 40) - 20);
  return numbers;
}

template <class T>
T halves_added(std::vector<T> values) {
  for (std::size_t half = values.size() / 2; half > 0; half /= 2) {
    for (std::size_t k = 0; k < half; ++k) values[k] += values[k + half];
  }
  return values[0];
}

// The tree as docs/kernels.md words it.
template <class T>
T tree_sum(std::vector<T> values) {
  values.resize(std::bit_ceil(std::max<std::size_t>(64, values.size())), -T{0});
  if (values.size() == 64) return halves_added(values);
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  return tree_sum<T>({values.begin(), middle}) + tree_sum<T>({middle, values.end()});
}

double lane_sum(std::span<const double> values) {
  std::vector<double> lanes(128);
  for (std::size_t k = 0; k < values.size(); ++k) lanes[k % 128] += values[k];
  return halves_added(lanes);
}

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

// NOLINTBEGIN(modernize-use-auto): the kernels are OpenCL C too
// clang-format off
YOKE_ITEM_KERNEL(Moments, (YOKE_GLOBAL const double* x, YOKE_GLOBAL double* squares, double* moments,
                           YOKE_GLOBAL float* by_place, yoke_i64* whole, float* least), {
  squares[i] = x[i] * x[i];
  moments[0] += x[i];
  moments[1] += squares[i];
  by_place[(first + i) % 3] += (float)x[i];
  *whole += (yoke_i64)(x[i] * 1e6);
  if (x[i] >= 0) return;
  if ((float)-x[i] < least[0]) least[0] = (float)-x[i];
});

YOKE_ITEM_KERNEL(Extremes, (YOKE_GLOBAL const double* x, double* least, double* greatest, yoke_u32* count), {
  least[0] = greatest[0] = x[i];
  count[0] += 1;
});

YOKE_GROUP_KERNEL(RowSums, (YOKE_GLOBAL const double* x, YOKE_GLOBAL double* rows, double* total, yoke_i32* last,
                            yoke_u64 width), {
  YOKE_GROUP_SUM(double, row, k, width, x[i * width + k]);
  YOKE_GROUP_MINIMUM(float, least, k, width, x[i * width + k]);
  YOKE_GROUP_MAXIMUM(yoke_i64, greatest, k, width, x[i * width + k] - 1e7);
  YOKE_EACH(k, width) if (x[i * width + k] > 1 && (yoke_i32)k > last[0]) last[0] = (yoke_i32)k;
  if (yoke_thread() == yoke_threads() - 1) {
    rows[3 * i] = row;
    rows[3 * i + 1] = least;
    rows[3 * i + 2] = (double)greatest;
  }
  if (yoke_thread() == 0) total[1] += row;
});

YOKE_GROUP_KERNEL(CountTurns, (yoke_u32* count), { YOKE_EACH(k, first + i) count[0] += 1; });
// clang-format on
// NOLINTEND(modernize-use-auto)

void check_moments(Runtime& runtime, std::size_t count, unsigned splits) {
  const std::vector<double> numbers = rough_numbers(count, 1);
  std::vector<double> squares;
  std::array<std::vector<float>, 3> by_place;
  long double exact = 0;
  long double magnitude = 0;
  yoke_i64 whole = 5;
  float least = 1e30F;
  for (std::size_t i = 0; i < count; ++i) {
    const double x = numbers[i];
    squares.push_back(x * x);
    for (std::size_t k = 0; k < 3; ++k) by_place[k].push_back(i % 3 == k ? static_cast<float>(x) : 0);
    exact += x;
    magnitude += std::abs(x);
    whole += static_cast<yoke_i64>(x * 1e6);
    if (x < 0) least = std::min(least, static_cast<float>(-x));
  }
  const std::vector moments{tree_sum(numbers), 0.1 + tree_sum(squares), 7.0};
  CHECK(std::abs(moments[0] - exact) <= magnitude * std::bit_width(count) * 0x1p-53);

  const auto x = filled(runtime, numbers);
  for (unsigned seed = 0; seed < splits; ++seed) {
    INFO(count << " items, seed " << seed);
    auto got_squares = runtime.buffer<double>(count);
    auto got_moments = filled<double>(runtime, {0, 0.1, 7});
    auto got_by_place = runtime.buffer<float>(3);
    auto got_whole = filled<yoke_i64>(runtime, {5});
    auto got_least = filled<float>(runtime, {1e30F});
    runtime.run(item_launch<Moments>(in(x), out(got_squares), sum(got_moments), sum(got_by_place), sum(got_whole),
                                     minimum(got_least)),
                seed == 0 ? make_partitioner("dynamic:9001") : std::make_unique<RandomSplits>(seed));
    CHECK(std::ranges::equal(got_squares.read(), squares));
    CHECK(std::ranges::equal(got_moments.read(), moments));
    for (std::size_t k = 0; k < 3; ++k) CHECK(got_by_place.read()[k] == tree_sum(by_place[k]));
    CHECK(got_whole.read()[0] == whole);
    CHECK(got_least.read()[0] == least);
  }
}

void check_extremes(Runtime& runtime, const std::string& policy) {
  struct Case {
    double usual, odd, least, greatest;
  };
  std::mt19937 random(2);
  for (const Case& each :
       {Case{0.0, -0.0, -0.0, 0.0}, Case{-0.0, 0.0, -0.0, 0.0}, Case{-0.0, -0.0, -0.0, -0.0}, Case{0.0, 0.0, 0.0, 0.0},
        Case{3, -kNan, kNan, kNan}, Case{-2, -kInfinity, -kInfinity, -2}, Case{5e-324, 1e308, 5e-324, 1e308}}) {
    std::vector numbers(333, each.usual);
    numbers[random() % numbers.size()] = each.odd;
    const auto x = filled(runtime, numbers);
    auto least = filled<double>(runtime, {kInfinity, 4});
    auto greatest = filled<double>(runtime, {-kInfinity});
    auto count = filled<yoke_u32>(runtime, {0xffffffff});
    runtime.run(item_launch<Extremes>(in(x), minimum(least), maximum(greatest), sum(count)), make_partitioner(policy));
    INFO(policy << ": " << each.odd << " among " << each.usual);
    CHECK(bits_of(least.read()[0]) == bits_of(each.least));
    CHECK(least.read()[1] == 4);
    CHECK(bits_of(greatest.read()[0]) == bits_of(each.greatest));
    CHECK(count.read()[0] == 332);
  }
  auto turns = runtime.buffer<yoke_u32>(1);
  runtime.run(group_launch<CountTurns>(sum(turns)).over(140), make_partitioner(policy));
  CHECK(turns.read()[0] == 140 * 139 / 2);
}

void check_rows(Runtime& runtime, std::size_t count, yoke_u64 width, unsigned seed) {
  const std::vector<double> numbers = rough_numbers(count * width, seed);
  std::vector<double> rows;
  std::vector<double> sums;
  yoke_i32 last = -1;
  for (std::size_t i = 0; i < count; ++i) {
    const auto row = std::span(numbers).subspan(i * width, width);
    sums.push_back(lane_sum(row));
    rows.insert(rows.end(),
                {sums.back(), static_cast<float>(std::ranges::min(row)), std::trunc(std::ranges::max(row) - 1e7)});
    for (std::size_t k = 0; k < width; ++k) last = row[k] > 1 ? std::max(last, static_cast<yoke_i32>(k)) : last;
  }
  const auto x = filled(runtime, numbers);
  auto got_rows = runtime.buffer<double>(3 * count);
  auto total = runtime.buffer<double>(2);
  auto got_last = filled<yoke_i32>(runtime, {-1});
  runtime.run(group_launch<RowSums>(in(x, width), out(got_rows, 3), sum(total), maximum(got_last), width),
              RandomSplits(seed));
  INFO(count << " rows of " << width);
  CHECK(std::ranges::equal(got_rows.read(), rows));
  CHECK(std::ranges::equal(total.read(), std::array{0.0, tree_sum(sums)}));
  CHECK(got_last.read()[0] == last);
}

YOKE_ITEM_KERNEL(Dot, (YOKE_GLOBAL const double* x, YOKE_GLOBAL double* s), { s[0] += x[i] * x[i]; });
YOKE_ITEM_KERNEL(SecondElement, (double* s), { s[1] += 1; });
YOKE_ITEM_KERNEL(Atomic, (YOKE_GLOBAL yoke_u32 * s), { yoke_atomic_add(&s[0], 1); });
YOKE_ITEM_KERNEL(ThreeSums, (float* a, float* b, float* c), { *a = *b = *c = 1; });
YOKE_GROUP_KERNEL(SharedTurns, (double* s), { YOKE_EACH(k, 9) s[0] += 0.1; });

constexpr double kThird = 1.0 / 3;
constexpr float kTenth = -0.1F;
constexpr std::size_t kWide = 3;
constexpr yoke_i64 kLowest = std::numeric_limits<yoke_i64>::min();
#define FOLDS_TEST_TURNS (2 + 2)

// clang-format off
YOKE_KERNEL_CONSTANTS(Numbers, kThird, kTenth, kWide, kLowest, FOLDS_TEST_TURNS);
YOKE_KERNEL_HELPERS_WITH(Numbers, Thirds, YOKE_FUNCTION double third_of(double x) { return x * kThird; });
YOKE_ITEM_KERNEL_WITH(Thirds, UseConstants, (YOKE_GLOBAL double* y), {
  y[0] = third_of(FOLDS_TEST_TURNS);
  y[1] = kTenth * kTenth;
  y[2] = (double)((kWide << 40) + (kLowest >> 60 == -8 ? 1 : 0));
});
YOKE_GROUP_KERNEL_WITH(Numbers, StrideAndConstant, (YOKE_GLOBAL double* y, yoke_u64 stride), {
  YOKE_EACH(k, kWide) y[i * stride + k] = kThird;
});
YOKE_ITEM_KERNEL(NamesHostConstant, (YOKE_GLOBAL double* y), { y[i] = kThird; });
// clang-format on
constexpr int kLineOfHostConstant = __LINE__ - 2;

void check_constants(Runtime& runtime) {
  auto y = runtime.buffer<double>(3);
  runtime.run(item_launch<UseConstants>(out(y, 3)));
  CHECK(std::ranges::equal(y.read(), std::array<double, 3>{4 * kThird, kTenth * kTenth, 0x3p40 + 1}));

  auto grid = runtime.buffer<double>(10);
  const Box box({2, 5}, {{0, 2}, {1, 4}});
  runtime.run(group_launch<StrideAndConstant>(out(grid, box), stride(box)));
  for (std::size_t k = 0; k < 10; ++k) CHECK(grid.read()[k] == (k % 5 >= 1 && k % 5 < 4 ? kThird : 0));
}

}  // namespace

TEST_CASE("folds: on CPUs, every split gives the bits of one tree") {
  for (const std::size_t cpus : {1, 2}) {
    Runtime runtime({.devices = "cpu", .cpus = cpus});
    for (const std::size_t count : {0, 1, 63, 64, 65, 128, 1000, 4096, 20011}) check_moments(runtime, count, 8);
    for (const yoke_u64 width : {1, 127, 128, 700}) check_rows(runtime, 150, width, 3);
    for (const char* policy : {"static", "dynamic:7", "shared"}) check_extremes(runtime, policy);
    check_constants(runtime);
  }
}

DEVICE_TEST_CASE("folds: a device gives the same bits, alone or beside a CPU") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    const bool is_alone = memory == MemoryMode::unified;
    Runtime runtime({.devices = (is_alone ? "" : "cpu,") + kind + ":0", .cpus = is_alone ? 0U : 1U, .memory = memory});
    // The largest gives each of the device's groups several leaves.
    for (const std::size_t count : {1, 64, 700, 20011}) check_moments(runtime, count, 4);
    check_rows(runtime, 140, 5, 4);
    check_rows(runtime, 9, 300, 5);
    check_extremes(runtime, is_alone ? "shared" : "dynamic:100");
    check_constants(runtime);
  }
}

TEST_CASE("folds: a device's chunk moves under 2 kB each way for one sum") {
  Runtime runtime({.devices = "opencl:0"});
  const auto x = filled(runtime, std::vector(5000, 2.0));
  auto total = runtime.buffer<double>(1);
  runtime.run(item_launch<Dot>(in(x), sum(total)), make_partitioner("dynamic:5000"));
  CHECK(runtime.run(item_launch<Dot>(in(x), sum(total)), make_partitioner("dynamic:5000")).bytes_moved() < 4000);
  CHECK(total.read()[0] == 40000);
}

TEST_CASE("folds: an error in a device's kernel names the macro's line") {
  Runtime runtime({.devices = "opencl:0"});
  auto y = runtime.buffer<double>(1);
  CHECK_THROWS_WITH(runtime.run(item_launch<NamesHostConstant>(out(y))),
                    has("folds_test.cpp:" + std::to_string(kLineOfHostConstant)) && has("kThird"));
}

TEST_CASE("folds: wrong forms and sizes are refused") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const auto x = runtime.buffer<double>(9);
  auto one = runtime.buffer<double>(1);
  auto word = runtime.buffer<yoke_u32>(1);
  CHECK_THROWS_WITH(item_launch<Dot>(in(x), reduce(one)), has("'s' without an atomic") && has("yoke::sum()"));
  CHECK_THROWS_WITH(group_launch<CountTurns>(reduce(word)), has("'count' without an atomic"));
  CHECK_THROWS_WITH(item_launch<Atomic>(sum(word)), has("uses an atomic on 's'"));
  CHECK_THROWS_WITH(group_launch<SharedTurns>(sum(one)), has("YOKE_GROUP_SUM(double,"));
  CHECK_THROWS_WITH(runtime.run(item_launch<Dot>(in(x), sum(one)), make_partitioner("shared")), has("no order"));
  for (const std::size_t size : {0, 33}) {
    auto wrong = runtime.buffer<double>(size);
    CHECK_THROWS_WITH(maximum(wrong), has("1 to 32 elements"));
  }
  auto a = runtime.buffer<float>(32);
  auto b = runtime.buffer<float>(32);
  auto c = runtime.buffer<float>(1);
  CHECK_THROWS_WITH(runtime.run(item_launch<ThreeSums>(sum(a), sum(b), sum(c)).over(1)), has("have 65 elements"));
  CHECK_THROWS_WITH(runtime.run(item_launch<SecondElement>(sum(one)).over(1)), has("past the end of 's'"));
}

TEST_CASE("folds: a call that would cut a number to 32 bits does not compile") {
  const Sandbox sandbox;
  SKIP_UNLESS(!kSanitized && sandbox.has_program("c++"), "needs a compiler, and a build without sanitizers");
  sandbox.write("wrong.cpp", R"(#include <yoke/runtime/group_kernel.hpp>
    YOKE_GROUP_KERNEL(Wrong, (double* d, float* f, yoke_u64* wide), {
      *d = yoke_group_sum(fast, *d); *f = yoke_group_sum(fast, *f); *wide = yoke_group_sum(fast, *wide);
      *wide = yoke_sum_before(fast, *wide);
      yoke_atomic_add(f, 1); yoke_atomic_add(wide, 1); yoke_group_add(fast, *f); yoke_global_add(fast, *f);
      yoke_global_min(fast, *wide); yoke_abs(*d); yoke_least(*d, 1);
    });)");
  const Outcome outcome = sandbox.run("LC_ALL=C c++ -std=c++20 -fsyntax-only -I" YOKE_BIN_DIR
                                      "/../include wrong.cpp 2>&1 | grep 'error: static.assert' | tee errors | wc -l");
  CHECK(outcome.out == "11\n");
  CHECK_THAT(sandbox.read("errors"), has("write YOKE_GROUP_SUM(double"));
}

TEST_CASE("folds: the uses of a buffer are read off a kernel's text") {
  const auto with_reduce = [](const std::string& body) {
    return ItemKernel({"k", "int* t, // a, b\n int* s", body, {{}, {KernelText::Role::Kind::reduced}}});
  };
  for (const std::string plain : {"s[t[i]] += 1;", "*s = 2;", "++s[0];", "s [1]--;", "(*s)++;", "s[0] |= 1;"}) {
    INFO(plain);
    CHECK_THROWS_AS(with_reduce("{ yoke_atomic_add(s, 1); " + plain + " }"), std::invalid_argument);
  }
  CHECK_THROWS_AS(with_reduce("{ add_one(s); }"), std::invalid_argument);
  CHECK_NOTHROW(with_reduce("{ int* p = s + 1; /* s[0] = 1 */ if (s[0] == 0 || s[1] <= 1) yoke_atomic_add(p, 1); }"));

  const auto group_with_sum = [](FoldType type, const std::string& body) {
    return detail::GroupKernel({"k", "int* s", body, {{KernelText::Role::Kind::folded, Fold::sum, type}}}, false);
  };
  for (const FoldType type : {FoldType::f32, FoldType::i64}) {
    CHECK_NOTHROW(group_with_sum(type, "{ if (yoke_thread()==0 && a) { s[0] += 1; s[1] += f(a); } b = 1; }"));
    for (const char* body :
         {"{ s[0] += total; }", "{ if (yoke_thread() == 0) a = 1; else s[0] += 1; }",
          "{ if (yoke_thread() == 0 && a || b) s[0] += 1; }", "{ YOKE_EACH(k, n) a += 1; *s += a; }"})
      CHECK_THROWS_WITH(group_with_sum(type, body), has("all of a group's threads add to 's'"));
  }
  CHECK_NOTHROW(group_with_sum(FoldType::i64, "{ YOKE_EACH(k, n) if (a) { s[0] += 1; } else s[1] += 1; }"));

  static_assert(detail::elements_named("{ s[0] += xs[7] * a.s; *s += s[2]; }", "s") == 3);
  static_assert(detail::elements_named("{ if (a && s[1] < 0) s[0] = 1; }", "s") == 2);
  for (const char* body : {"s[k] = 1;", "s[1 + k] = 1;", "f(s);", "f(&s[0]);", "*(s + 1) = 1;", "*s++ = 1;"})
    CHECK(detail::elements_named(body, "s") == 0);
  CHECK(detail::located("x", "/a/b\"c\\d\n.cpp", 7) == "\n#line 7 \"b\\\"c\\\\d_.cpp\"\nx\n");
}

}  // namespace yoke::test::folds
