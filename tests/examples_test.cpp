// The examples of users' own solvers, on every kind of worker.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test::examples {
namespace {

/// Returns an example's output under these variables, and checks that its last worker did some of the work.
std::string steered(const std::string& variables, const std::string& command) {
  const Sandbox sandbox;
  const Outcome outcome = sandbox.run(fmt::format("{} YOKE_REPORT=report.json {}", variables, command));
  INFO(variables << '\n' << outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(nlohmann::json::parse(sandbox.run("cat report.json").out)["workers"].back()["items"] > 0);
  return outcome.out;
}

}  // namespace

DEVICE_TEST_CASE("examples: conjugate gradients give the same bits under every split") {
  const std::string command = "conjugate_gradients 24";
  const std::string on_cpu = steered("YOKE_DEVICES=cpu YOKE_CPUS=1", command);
  // This is the greatest value of scipy.sparse.linalg.spsolve's solution.
  CHECK(std::stod(on_cpu.substr(on_cpu.rfind(' '))) == Approx(45.861887080017375).epsilon(1e-8));
  CHECK(steered(fmt::format("YOKE_DEVICES={}:0", kind), command) == on_cpu);
  const std::string both = fmt::format("YOKE_DEVICES=cpu,{}:0 YOKE_PARTITIONER=static:0.3", kind);
  CHECK(steered(both, command) == on_cpu);
  CHECK(steered(both + " YOKE_MEMORY=unified", command) == on_cpu);
}

DEVICE_TEST_CASE("examples: the tiled Cholesky finds the factor") {
  const std::string expected = "factored 60 rows, with an error of 0\n";
  CHECK(steered("YOKE_DEVICES=cpu YOKE_CPUS=1", "cholesky 5 12") == expected);
  CHECK(steered(fmt::format("YOKE_DEVICES={}:0", kind), "cholesky 5 12") == expected);
  CHECK(Sandbox().run(fmt::format("YOKE_DEVICES=cpu,{} YOKE_VERIFY=all cholesky 5 12", kind)).out == expected);
}

TEST_CASE("examples: the benchmarks of users' programs run, and check their results") {
  const Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("bench_task_graph"), "needs OpenMP, and a build without sanitizers");
  CHECK(sandbox.run("bench_task_graph --quick").status == 0);
  const nlohmann::json result = nlohmann::json::parse(sandbox.run("bench_conjugate_gradients --quick").out);
  CHECK(result["cpus"]["rate_over_openmp"] > 0);
  for (const auto& row : result["split"]) CHECK(row["same_residual"] == true);
}

}  // namespace yoke::test::examples
