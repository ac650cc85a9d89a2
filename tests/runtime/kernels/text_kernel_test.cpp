#include "yoke/runtime/text_kernel.hpp"

#include <numeric>

#include "yoke/partitioners/static.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/tests/support/catch.hpp"

// tests/python/test_kernels.py runs text kernels on every kind of worker, against NumPy.
namespace yoke::text_kernel_test {
namespace {

std::string described(const std::string& list) {
  const TextKernel kernel({.parameters = list, .body = ""});
  std::string text;
  for (const TextKernel::Parameter& each : kernel.parameters())
    text += (each.is_const ? "const " : "") + each.type.name() + (each.is_pointer ? "* " : " ") + each.name + ";";
  return text;
}

TEST_CASE("text kernel: parameters are read as C reads them") {
  CHECK(described("float a,const float*x , double y[]") == "float32 a;const float32* x;float64* y;");
  CHECK(described("unsigned a, long unsigned int b, long long c, short d, unsigned char e, const int f") ==
        "uint32 a;uint64 b;int64 c;int16 d;uint8 e;int32 f;");
  CHECK(described("size_t n, // a, comment\n uint8_t const* __restrict p, /* b, */ yoke_i64* const q,") ==
        "uint64 n;const uint8* p;int64* q;");
  for (const char* bad : {"",
                          "float",
                          "x",
                          "const x",
                          "float* const",
                          "unsigned int",
                          "float** x",
                          "float& x",
                          "float x[3]",
                          "bool b",
                          "long double x",
                          "long long long x",
                          "signed unsigned x",
                          "short long x",
                          "float a,, float b",
                          "float 2x",
                          "float a = 1",
                          "int i",
                          "int a, float a",
                          "float* local",
                          "int yoke_a",
                          "float a /* b",
                          "float x) {"}) {
    INFO(bad);
    CHECK_THROWS_AS(described(bad), std::invalid_argument);
  }
  std::string many = "int a";
  for (std::size_t k = 0; k < TextKernel::kMostParameters; ++k) many += ", int a" + std::to_string(k);
  CHECK_THROWS_WITH(described(many), has("64 parameters"));
}

TEST_CASE("text kernel: every chunk indexes whole buffers, and arguments must fit") {
  constexpr std::size_t kItems = 1001;
  const TextKernel kernel({.parameters = "int a, const int* x, long* pairs, long* total",
                           .body = "pairs[2*i] = i; pairs[2*i + 1] = twice(a) * x[i] + BASE; total[0] += x[i];",
                           .helpers = "YOKE_FUNCTION int twice(int n) { return 2 * n; }",
                           .constants = {{"BASE", -7}}});
  Runtime runtime({.devices = "cpu", .cpus = 3});
  auto x = runtime.buffer<int>(kItems);
  auto pairs = runtime.buffer<long>(2 * kItems);
  auto total = runtime.buffer<long>(1);
  std::iota(x.write().begin(), x.write().end(), 1);
  runtime.run(kernel(5, in(x), out(pairs, 2), sum(total)), Static{});
  std::vector<long> expected;
  for (long i = 0; i < long{kItems}; ++i) expected.insert(expected.end(), {i, 10 * (i + 1) - 7});
  CHECK(std::ranges::equal(pairs.read(), expected));
  CHECK(total.read()[0] == 1001 * 1002 / 2);

  CHECK_THROWS_WITH(kernel(5.0, in(x), out(pairs, 2), sum(total)), has("'a' needs int32, not float64"));
  CHECK_THROWS_WITH(kernel(5, in(pairs), out(pairs), sum(total)), has("'x' needs int32, not int64"));
  CHECK_THROWS_WITH(kernel(5, inout(x), out(pairs, 2), sum(total)), has("'x' is const"));
  CHECK_THROWS_WITH(kernel(5, in(x), in(pairs, 2), sum(total)), has("declare it const"));
  CHECK_THROWS_WITH(kernel(5, 6, out(pairs, 2), sum(total)), has("'x' needs a buffer"));
  CHECK_THROWS_WITH(kernel(5, in(x), out(pairs, 2), reduce(total)), has("pass sum()"));
  CHECK_THROWS_WITH(kernel(5, in(x), out(pairs, Tiling({2, 6}, 2)), sum(total)), has("from its start"));
  CHECK_THROWS_WITH(kernel(5, in(x)), has("4 parameters and 2 arguments"));
}

}  // namespace
}  // namespace yoke::text_kernel_test
