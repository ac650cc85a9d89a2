#include "yoke/workloads/himeno/detail/himeno.hpp"

#include <cmath>
#include <numeric>

#include "yoke/partitioners/registry.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/ranks.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::test {
namespace {

Report run_himeno(Runtime& runtime, const std::string& policy, const std::string& depth, const Ranks& ranks = {}) {
  return find_workload("himeno").run(
      runtime, {.size = "19x6x64",
                .parameters = {{"iterations", "5"}, {"coefficients", "random"}, {"time-block", depth}},
                .run = {.partitioner = [&] { return make_partitioner(policy); }, .ranks = ranks}});
}

}  // namespace

TEST_CASE("himeno: gosa after three iterations is the published one") {
  Runtime runtime({.devices = "cpu"});
  for (const auto& [size, gosa] :
       {std::pair{"XS", 6.22980e-3}, {"S", 3.29679e-3}, {"M", 1.69346e-3}, {"L", 8.60686e-4}}) {
    if (kSanitized && (size[0] == 'M' || size[0] == 'L')) continue;
    const Report report = find_workload("himeno").run(
        runtime, {.size = size, .parameters = {{"iterations", "3"}}, .verify = size[0] != 'L'});
    INFO(size);
    CHECK(std::abs(report.result.at("gosa") / gosa - 1) < 1e-5);
    CHECK(report.verified.value_or(true));
  }
}

// From the definition, in double, so that the reference's order of rounding plays no part.
TEST_CASE("himeno: each coefficient multiplies the neighbours that the definition gives it") {
  using namespace himeno;
  Runtime runtime({.devices = "cpu"});
  const InitialArrays initial{{3, 3, 32}, 7};
  const std::array strides{96, 32, 1};
  const std::vector<float> after = reference(runtime, initial, {0, 3}, 1).pressure;
  for (int cell = 129; cell < 159; ++cell) {
    const auto p = [&](int offset) { return double{initial.pressure(cell + offset)}; };
    double s0 = initial.constant(cell, wrk1);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const int u = strides[axis];
      const int v = strides[(axis + 1) % 3];
      s0 += initial.constant(cell, a0 + axis) * p(u) + initial.constant(cell, c0 + axis) * p(-u) +
            initial.constant(cell, b0 + axis) * (p(u + v) - p(u - v) - p(v - u) + p(-u - v));
    }
    const double ss = (s0 * initial.constant(cell, a3) - p(0)) * initial.constant(cell, bnd);
    CHECK(std::abs(after[cell] - (p(0) + 0.8 * ss)) < 1e-6);
  }
}

DEVICE_TEST_CASE("himeno: random coefficients give the same bits in any split, memory mode and count of ranks") {
  std::optional<double> gosa;
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    Runtime runtime({.devices = "cpu," + kind, .cpus = 2, .memory = memory});
    std::vector<Report> reports(3);
    on_ranks(3, [&](const Ranks& ranks) { reports[ranks.rank()] = run_himeno(runtime, "static:0.5", "2", ranks); });
    for (const char* policy : {"static:1", "static:0", "adaptive"}) {
      for (const char* depth : {"0", "3"}) reports.push_back(run_himeno(runtime, policy, depth));
    }
    for (const Report& report : reports) {
      CHECK(report.verified == true);
      CHECK(report.result.at("gosa") == gosa.emplace(gosa.value_or(report.result.at("gosa"))));
    }
  }
}

TEST_CASE("himeno: ranks that share the reference get the planes that one rank does") {
  using namespace himeno;
  Runtime runtime({.devices = "cpu"});
  const InitialArrays initial{{7, 4, 32}, 3};
  const Planes whole = reference(runtime, initial, {0, 7}, 9);
  for (const std::size_t count : {2U, 7U}) {
    Planes joined{{}, std::vector<float>(whole.pressure.size()), std::vector<double>(7)};
    on_ranks(count, [&](const Ranks& ranks) {
      const Range own{7 * ranks.rank() / count, 7 * (ranks.rank() + 1) / count};
      const Planes part = reference(runtime, initial, own, 9, ranks);
      std::ranges::copy(part.pressure, &joined.pressure[own.begin * initial.size.plane()]);
      std::ranges::copy(part.gosa, &joined.gosa[own.begin]);
    });
    CHECK(joined.pressure == whole.pressure);
    CHECK(joined.gosa == whole.gosa);
  }
}

TEST_CASE("himeno: sizes") {
  CHECK(himeno::parse_size("xl").plane() == std::size_t{512} * 1024);
  for (const char* size : {"XXL", "", "2x8x32", "8x8x33", "8x8", "8x8x99999999999999999999"})
    CHECK_THROWS_AS(himeno::parse_size(size), std::invalid_argument);
}

}  // namespace yoke::test
