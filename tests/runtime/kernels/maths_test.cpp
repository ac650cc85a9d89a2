// The dialect's functions, against the C library's in long double, and bit for bit between workers.
#include "yoke/runtime/maths.cl"

#include <fmt/format.h>

#include <bit>
#include <cfenv>
#include <cmath>
#include <numbers>
#include <random>

#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/item_kernel.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/tests/cuda/support.hpp"

namespace yoke::test::maths {
namespace {

// Defines a function of x and y for the host, and keeps its text for a device.
#define MATHS_BODY(Name, count, ...)                                                        \
  struct Name : yoke_maths {                                                                \
    static constexpr std::size_t kResults = count;                                          \
    static constexpr std::string_view kText = #__VA_ARGS__;                                 \
    template <class Real>                                                                   \
    static void item([[maybe_unused]] Real x, [[maybe_unused]] Real y, Real* r) __VA_ARGS__ \
  }

MATHS_BODY(Elementary, 9, {
  r[0] = exp(x), r[1] = log(x), r[2] = pow(x, y), r[3] = sin(x), r[4] = cos(x);
  r[5] = tan(x), r[6] = tanh(x), r[7] = erf(x), r[8] = erfc(x);
});

MATHS_BODY(Exact, 17, {
  r[0] = sqrt(x), r[1] = x / y, r[2] = rsqrt(x), r[3] = fma(x, y, -x), r[4] = fabs(x), r[5] = copysign(x, y);
  r[6] = floor(x), r[7] = ceil(x), r[8] = trunc(x), r[9] = rint(x), r[10] = round(x);
  r[11] = fmin(x, y), r[12] = fmax(x, y), r[13] = min(x, y), r[14] = max(x, y), r[15] = abs(x);
  r[16] = (Real)((isnan(x) ? 1 : 0) + (isinf(x) ? 2 : 0) + (isfinite(x) ? 4 : 0) + (signbit(x) ? 8 : 0));
});

// NOLINTBEGIN(bugprone-sizeof-expression,modernize-use-auto,readability-implicit-bool-conversion)
MATHS_BODY(Mixed, 14, {
  const int n = (int)y;
  const float f = (float)x;
  const short small = (short)n;
  r[0] = pow(f, 2), r[1] = pow(2, n), r[2] = pow(f, 0.5), r[3] = exp(n), r[4] = expf(f), r[5] = sqrt(small * small);
  r[6] = max(f, 0), r[7] = min(n, 2.5), r[8] = abs(n) - 20, r[9] = (Real)max(n, 1L << 40), r[10] = fma(f, 2, y);
  r[11] = (Real)(sizeof(pow(f, 2)) + 10 * sizeof(pow(f, 2.0)) + 100 * sizeof(log(small)) + 1000 * sizeof(abs(small)));
  r[12] = abs(0xffffffffU), r[13] = isnan(NAN) && isinf(-INFINITY) ? M_PI : 0;
});
// NOLINTEND(bugprone-sizeof-expression,modernize-use-auto,readability-implicit-bool-conversion)

YOKE_ITEM_KERNEL(Waves, (YOKE_GLOBAL const float* x, YOKE_GLOBAL float* y), { y[i] = sin(x[i]) * exp(-x[i]) / 3; });

template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

template <class Real>
using Arguments = std::vector<std::pair<Real, Real>>;

// Every pair of special values, and then `count` seeded pairs from the ranges where each function is hardest.
template <class Real>
Arguments<Real> arguments(std::size_t count) {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> special;
  // The last two are the float and the double that are nearest to a multiple of pi / 2.
  for (const double value :
       {0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 4096.0, 0x1p20, 0x1p23 + 1, 0x1p52 + 1, double{Limits::denorm_min()},
        double{Limits::min()}, double{Limits::max()}, double{Limits::infinity()}, double{Limits::quiet_NaN()},
        double{1 - Limits::epsilon() / 2}, sizeof(Real) == 4 ? 0x1.f37c8ap+95 : std::ldexp(6381956970095103.0, 797)}) {
    special.insert(special.end(), {static_cast<Real>(value), static_cast<Real>(-value)});
  }
  Arguments<Real> pairs;
  for (const Real x : special) {
    for (const Real y : special) pairs.emplace_back(x, y);
  }
  std::mt19937_64 random(22);
  const auto within = [&](double limit) { return std::uniform_real_distribution(-limit, limit)(random); };
  const auto any = [&] { return double{std::bit_cast<Real>(static_cast<Bits<Real>>(random()))}; };
  const double last_exponent = 1 - std::log(double{Limits::denorm_min()});
  for (std::size_t i = 0; i < count; ++i) {
    const double near_root = static_cast<double>(random() >> (i % 2 == 0 ? 52 : 43)) * std::numbers::pi / 2;
    const std::array choices{any(),           within(2), within(30),           within(last_exponent),
                             1 + within(0.5), near_root, std::exp2(within(40))};
    const auto x = static_cast<Real>(choices.at(i % choices.size()));
    const double y = i % 5 == 0 ? any() : within(last_exponent) / std::log(std::fabs(double{x}));
    pairs.emplace_back(x, static_cast<Real>(i % 3 == 0 ? std::rint(y) : y));
  }
  return pairs;
}

// A NaN, an infinity or a zero must be matched exactly.
template <class Real>
double ulps_between(Real result, long double exact) {
  using Limits = std::numeric_limits<Real>;
  constexpr double kWrong = 1e9;
  const auto rounded = static_cast<Real>(exact);
  if (std::isnan(exact) || std::isnan(result)) return std::isnan(exact) && std::isnan(result) ? 0 : kWrong;
  if (std::signbit(result) != std::signbit(exact)) return kWrong;
  if (std::isinf(rounded) || exact == 0) return result == rounded ? 0 : kWrong;
  const int unit = std::max(std::ilogb(exact) + 1, Limits::min_exponent) - Limits::digits;
  return static_cast<double>(std::ldexp(std::fabs(result - exact), -unit));
}

template <class Body, class Real>
std::vector<Real> on_host(const Arguments<Real>& pairs) {
  std::vector<Real> results(pairs.size() * Body::kResults);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    Body::item(pairs[i].first, pairs[i].second, &results[i * Body::kResults]);
  return results;
}

template <class Body, class Real>
std::vector<Real> on_device(Runtime& runtime, const Arguments<Real>& pairs) {
  // The constants have names that the maths and the dialect use themselves.
  const Kernel kernel(
      "each",
      fmt::format("typedef {} Real;\n"
                  "YOKE_KERNEL void each(YOKE_GLOBAL const Real* in, YOKE_GLOBAL Real* out, yoke_u64 count) {{\n"
                  "  const yoke_u64 i = yoke_global_id();\n"
                  "  if (i >= count) return;\n"
                  "  const Real x = in[k * i], y = in[k * i + 1];\n"
                  "  YOKE_GLOBAL Real* r = out + size * i;\n"
                  "  {}\n"
                  "}}",
                  sizeof(Real) == 4 ? "float" : "double", Body::kText),
      {{"k", 2}, {"size", Body::kResults}});
  const Codelet<In<Real>, Out<Real>> codelet{
      .name = "each", .device = [&](Device& device, Range range, auto from, auto to) {
        device.launch(kernel, device.grid_for(range.size()), from, to, range.size());
      }};
  auto from = runtime.buffer<Real>(2 * pairs.size());
  auto to = runtime.buffer<Real>(Body::kResults * pairs.size());
  const std::span<Real> flat = from.write();
  for (std::size_t i = 0; i < pairs.size(); ++i) std::tie(flat[2 * i], flat[2 * i + 1]) = pairs[i];
  runtime.run(codelet(in(from, 2), out(to, Body::kResults)), Static(0.0));
  return {to.read().begin(), to.read().end()};
}

enum class Nans : std::uint8_t { same_bits, any };

template <class Body, class Real>
void check_same_bits(Runtime& runtime, const Arguments<Real>& pairs, Nans nans) {
  const std::vector<Real> expected = on_host<Body>(pairs);
  const std::vector<Real> results = on_device<Body>(runtime, pairs);
  std::string differences;
  for (std::size_t i = 0; i < results.size() && differences.size() < 1000; ++i) {
    if (std::bit_cast<Bits<Real>>(results[i]) == std::bit_cast<Bits<Real>>(expected[i])) continue;
    if (nans == Nans::any && std::isnan(results[i]) && std::isnan(expected[i])) continue;
    const auto [x, y] = pairs[i / Body::kResults];
    differences +=
        fmt::format("r[{}] of {:a}, {:a} is {:a}, not {:a}\n", i % Body::kResults, x, y, results[i], expected[i]);
  }
  CHECK(differences == "");  // NOLINT(readability-container-size-empty): a failure shows the text
}

template <class Body, class Real, class Reference>
void check_bounds(const Arguments<Real>& pairs, const Reference& reference,
                  const std::array<double, Body::kResults>& bounds) {
  const std::vector<Real> results = on_host<Body>(pairs);
  std::array<std::pair<double, std::size_t>, Body::kResults> worst{};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::array<long double, Body::kResults> exact = reference(pairs[i].first, pairs[i].second);
    for (std::size_t k = 0; k < Body::kResults; ++k)
      worst[k] = std::max(worst[k], {ulps_between(results[i * Body::kResults + k], exact[k]), i});
  }
  for (std::size_t k = 0; k < Body::kResults; ++k) {
    INFO(fmt::format("r[{}] of {:a}, {:a}", k, pairs[worst[k].second].first, pairs[worst[k].second].second));
    CHECK(worst[k].first <= bounds[k]);
  }
}

template <class Real>
void check_against_library() {
  const Arguments<Real> pairs = arguments<Real>(50000);
  const auto elementary = [](long double x, long double y) {
    return std::array{std::exp(x), std::log(x),  std::pow(x, y), std::sin(x), std::cos(x),
                      std::tan(x), std::tanh(x), std::erf(x),    std::erfc(x)};
  };
  check_bounds<Elementary>(pairs, elementary, {1, 1, 1, 1, 1, 1.1, 1.1, 1.1, 1.5});

  const auto exact = [](Real x, Real y) {
    const bool are_zeros = x == 0 && y == 0;  // whose order C leaves open
    const Real least = are_zeros ? (std::signbit(x) ? x : y) : std::isnan(x) ? y : std::isnan(y) ? x : std::fmin(x, y);
    const Real most = are_zeros ? (std::signbit(x) ? y : x) : std::isnan(x) ? y : std::isnan(y) ? x : std::fmax(x, y);
    const int kind = (std::isnan(x) ? 1 : std::isinf(x) ? 2 : 4) + (std::signbit(x) ? 8 : 0);
    return std::array<long double, Exact::kResults>{std::sqrt(x),
                                                    x / y,
                                                    1 / std::sqrt(x),
                                                    std::fma(x, y, -x),
                                                    std::fabs(x),
                                                    std::copysign(x, y),
                                                    std::floor(x),
                                                    std::ceil(x),
                                                    std::trunc(x),
                                                    std::rint(x),
                                                    std::round(x),
                                                    least,
                                                    most,
                                                    least,
                                                    most,
                                                    std::fabs(x),
                                                    static_cast<Real>(kind)};
  };
  check_bounds<Exact>(pairs, exact, {});
}

}  // namespace

TEST_CASE("maths: each function is within its bound of the C library's, and has its special cases") {
  check_against_library<float>();
  check_against_library<double>();
}

TEST_CASE("maths: a result that can be represented is exact") {
  for (int n = 0; n <= 22; ++n) CHECK(yoke_maths::pow(10, n) == std::stod(fmt::format("1e{}", n)));
  for (int n = -1074; n <= 1023; ++n) REQUIRE(yoke_maths::pow(2, n) == std::ldexp(1.0, n));
  for (int n = -4000; n <= 4000; ++n) {
    const auto x = static_cast<float>(n);
    REQUIRE(yoke_maths::pow(x, 2) == x * x);
    REQUIRE(yoke_maths::pow(x * x, 0.5F) == std::fabs(x));
  }
}

TEST_CASE("maths: arguments take the type of their sum, and integers become doubles") {
  const std::vector<double> results = on_host<Mixed>(Arguments<double>{{2.25, -3}});
  CHECK(results == std::vector<double>{5.0625, 0.125, 1.5, yoke_maths::exp(-3.0), yoke_maths::exp(2.25F), 3, 2.25, -3,
                                       -17, 0x1p40, 1.5, 4884, 4294967295, std::numbers::pi});
}

DEVICE_TEST_CASE("maths: a device gives the host's bits") {
  Runtime runtime({.devices = kind + ":0"});
  check_same_bits<Elementary>(runtime, arguments<float>(20000), Nans::same_bits);
  check_same_bits<Elementary>(runtime, arguments<double>(20000), Nans::same_bits);
  check_same_bits<Exact>(runtime, arguments<float>(20000), Nans::any);
  check_same_bits<Exact>(runtime, arguments<double>(20000), Nans::any);
  check_same_bits<Mixed>(runtime, Arguments<double>{{2.25, -3}, {0.1, 7}, {-1.7, 0}}, Nans::same_bits);
}

DEVICE_TEST_CASE("maths: an item kernel gives the same bits under every split, whatever the caller's rounding") {
  constexpr std::size_t kItems = 1000;
  std::fesetround(FE_UPWARD);
  Runtime runtime({.devices = "cpu," + kind + ":0"});
  std::fesetround(FE_TONEAREST);
  auto x = runtime.buffer<float>(kItems);
  auto y = runtime.buffer<float>(kItems);
  std::vector<float> expected;
  for (float& value : x.write()) {
    value = static_cast<float>(expected.size()) / 10;  // the last results are subnormal
    expected.push_back(yoke_maths::sin(value) * yoke_maths::exp(-value) / 3);
  }
  for (const double share : {0.0, 1.0}) {
    runtime.run(item_codelet<Waves, In<float>, Out<float>>()(in(x), out(y)), Static(share));
    CHECK(std::ranges::equal(y.read(), expected));
  }
}

TEST_CASE("maths: a kernel gets only the text that it needs") {
  const auto text_for = [](std::string_view source) { return Kernel("k", source).text; };
  for (const char* source : {"", "expand(my_log, 1e5f, x_min)", "// exp(x)\n/* log(x) */ \"pow\""})
    CHECK_THAT(text_for(source), !has("yoke_m_"));
  CHECK_THAT(text_for("min(a, b)"), has("yoke_maths_min") && !has("yoke_maths_max") && !has("yoke_m_exp"));
  for (const char* source : {"expf(x)", "\"/*\" exp(x)", "'\"' exp(x) '\"'", "/**/exp/*", "1'0 + exp(x)"})
    CHECK_THAT(text_for(source), has("yoke_maths_exp"));
}

DEVICE_TEST_CASE("kernels: a constant keeps its value and its type, and arguments may be a list") {
  constexpr float kLeast = std::numeric_limits<float>::denorm_min();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Kernel kernel("constants", R"(
    #if COUNT != 4 || LOWEST >= 0 || !FLAG || WIDE << 40 == 0
    #error an integer is not usable here
    #endif
    YOKE_KERNEL void constants(YOKE_GLOBAL double* r, double given) {
      r[0] = THIRD, r[1] = TENTH, r[2] = LEAST, r[3] = 1-NEGATIVE, r[4] = 1 / ZERO, r[5] = DOWN, r[6] = isnan(NONE);
      r[7] = LOWEST, r[8] = LOWEST_LONG, r[9] = MOST, r[10] = ONE - 2, r[11] = given;
      r[12] = sizeof(THIRD) + 10 * sizeof(TENTH) + 100 * sizeof(LOWEST) + 1000 * sizeof(WIDE) + 10000 * sizeof(NONE);
    })",
                      {{"COUNT", std::size_t{4}},
                       {"FLAG", std::uint8_t{1}},
                       {"WIDE", 1ULL},
                       {"THIRD", 1 / 3.0F},
                       {"TENTH", 0.1},
                       {"LEAST", kLeast},
                       {"NEGATIVE", -2.5},
                       {"ZERO", -0.0},
                       {"DOWN", -kInfinity},
                       {"NONE", std::numeric_limits<float>::quiet_NaN()},
                       {"LOWEST", std::numeric_limits<int>::min()},
                       {"LOWEST_LONG", std::numeric_limits<std::int64_t>::min()},
                       {"MOST", ~std::size_t{0}},
                       {"ONE", 1U}});
  const Codelet<Out<double>> codelet{
      .name = "constants", .device = [&](Device& device, Range /*range*/, DeviceSpan<double> to) {
        const std::array given{6.5};
        device.launch(kernel, {1, 1},
                      std::vector{Device::value_of(to), Device::value_of_bytes(std::as_bytes(std::span(given)))});
      }};
  Runtime runtime({.devices = kind + ":0"});
  auto results = runtime.buffer<double>(13);
  runtime.run(codelet(out(results, results.size())), Static(0.0));
  CHECK(std::vector(results.read().begin(), results.read().end()) ==
        std::vector<double>{1 / 3.0F, 0.1, kLeast, 3.5, -kInfinity, -kInfinity, 1, -0x1p31, -0x1p63, 0x1p64, 0x1p32 - 1,
                            6.5, 48484});
}

TEST_CASE("kernels: a constant's name must be an identifier") {
  CHECK(Kernel("k", "", {{"WIDTH", 4}, {"_n2", std::size_t{8}}}).text.starts_with("#define WIDTH 4\n#define _n2 8\n"));
  for (const char* name : {"", "2n", "A B", "F(x)", "A\n#define B"})
    CHECK_THROWS_AS(Kernel::Define(name, 1), std::invalid_argument);
}

}  // namespace yoke::test::maths
