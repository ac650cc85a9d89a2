// Sweeps of a program's own function, and workloads from a plugin.
#include <nlohmann/json.hpp>

#include "yoke/partitioners/dynamic.hpp"
#include "yoke/runtime/item_kernel.hpp"
#include "yoke/study/function_sweep.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace own_function_test {

using namespace yoke;

YOKE_ITEM_KERNEL(Number, (YOKE_GLOBAL yoke_u64 * results), { results[i] = first + i; });

bool number(Runtime& runtime, std::size_t size) {
  auto results = runtime.buffer<yoke_u64>(size);
  runtime.submit(item_codelet<Number, Out<yoke_u64>>()(out(results)));
  return results.read().back() == size - 1;
}

study::SweepOptions brief(const std::string& devices = "cpu") {
  return {.partitioners = {"dynamic:100"}, .cpus = {1}, .warmups = 0, .repeats = 2, .devices = devices};
}

const study::SweepCase& case_of(const study::SweepGroup& group, const std::string& title) {
  const auto found = std::ranges::find(group.cases, title, &study::SweepCase::title);
  REQUIRE(found != group.cases.end());
  return *found;
}

TEST_CASE("own sweep: a plain function gets each case's partitioner and workers") {
  const test::Sandbox sandbox;
  study::SweepOptions options = brief("cpu,opencl:0");
  options.alphas = {0.25};
  options.partitioners.emplace_back("mine");
  options.own_policies["mine"] = [] { return std::make_shared<Dynamic>(500); };
  const auto plain = [](Runtime& runtime) { number(runtime, 1000); };
  const study::SweepResult result = study::sweep("number", plain, sandbox.path("new/out"), options);
  CHECK_FALSE(result.failed());
  const study::SweepGroup& group = result.groups.at(0);
  CHECK(group.items == 1000);
  CHECK(case_of(group, "dynamic:100").runs.at(1).chunks == 10);
  CHECK(case_of(group, "mine").runs.at(1).chunks == 2);
  CHECK(case_of(group, "static:0.25").runs.at(1).share_of("cpus") == 0.25);
  CHECK_FALSE(case_of(group, "mine").verified);
  CHECK(case_of(group, "mine").lanes.size() == 2);
  for (const study::SweepCase& one : group.cases) {
    if (!one.solo.empty()) CHECK(one.runs.at(0).share_of(one.solo) == 1);
  }
  CHECK_THAT(sandbox.read("new/out/results.csv"), has(",number,") && has("dynamic:100"));
  CHECK_THAT(sandbox.read("new/out/report.html"), has("<svg"));
}

TEST_CASE("own sweep: sizes, untimed jobs and a check") {
  const test::Sandbox sandbox;
  study::SweepOptions options = brief();
  options.sizes = {"200", "300"};
  const auto function = [](Runtime& runtime, Trial& trial) {
    number(runtime, 5000);
    for (int part = 0; part < 2; ++part) trial.time([&] { number(runtime, trial.size(1)); });
    return trial.size(1) != 300 || !trial.is_checked();
  };
  const study::SweepResult result = study::sweep("number", function, sandbox.path("out"), options);
  CHECK(result.groups.at(0).items == 400);
  CHECK(case_of(result.groups.at(0), "dynamic:100").runs.at(0).chunks == 4);
  CHECK(case_of(result.groups.at(0), "dynamic:100").verified == true);
  CHECK_THAT(case_of(result.groups.at(1), "dynamic:100").error, has("VERIFICATION FAILED"));
  CHECK(result.failed());
}

TEST_CASE("own sweep: what would compare nothing is refused") {
  const test::Sandbox sandbox;
  const auto error_of = [&](const auto& function, const std::string& title, const study::SweepOptions& options) {
    return case_of(study::sweep("f", function, sandbox.path("out"), options).groups.at(0), title).error;
  };
  const Codelet<> on_cpus{.name = "idle", .cpu = [](Range /*range*/) {}};
  const auto plain = [&](Runtime& runtime) { runtime.run(on_cpus().over(10)); };
  const auto decided = [&](Runtime& runtime) { runtime.run(on_cpus().over(10), Dynamic(1)); };
  CHECK_THAT(error_of(decided, "dynamic:100", brief()), has("gives every job a partitioner"));
  CHECK_THAT(error_of([](Runtime& /*runtime*/) {}, "dynamic:100", brief()), has("ran no timed job"));
  CHECK_THAT(error_of(plain, "opencl0 alone", brief("cpu,opencl:0")), has("ran no timed job on opencl0"));

  study::SweepOptions sized = brief();
  sized.sizes = {"1e3"};
  CHECK_THROWS_WITH(error_of(plain, "", sized), has("takes no Trial"));
  CHECK_THROWS_WITH(error_of([](Runtime& /*runtime*/, Trial& /*trial*/) {}, "", sized), has("not '1e3'"));
  CHECK_THROWS_WITH(study::sweep("f", plain, sandbox.write("file", "") + "/out", brief()), has("cannot make"));
}

TEST_CASE("own sweep: the example obeys a job script's variables") {
  const test::Sandbox sandbox;
  const test::Outcome outcome = sandbox.run(
      "YOKE_DEVICES=cpu YOKE_CPUS=1,2 YOKE_PARTITIONER=doubling YOKE_REPORT=r "
      "YOKE_PLUGIN='" YOKE_BIN_DIR "/own_plugin.so' own_sweep out && ! test -e r");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.err, has("See out/report.html"));
  CHECK(nlohmann::json::parse(sandbox.read("out/summary.json"))["groups"].size() == 4);
  CHECK_THAT(sandbox.read("out/results.csv"), has("doubling") && !has("hguided"));
}

TEST_CASE("own workloads: every built-in workload's jobs are the library's") {
  const std::map<std::string, std::string> sizes{{"modexp", "8"},      {"paillier", "2"}, {"rsa", "2"},
                                                 {"mandelbrot", "64"}, {"stencil", "16"}, {"fhe-stencil", "8"},
                                                 {"himeno", "XS"}};
  Runtime runtime({.devices = "cpu", .cpus = 2});
  for (const Workload* workload : workloads()) {
    INFO(workload->name());
    const auto size = sizes.find(workload->name());
    const RunRequest request{.size = size != sizes.end() ? size->second : "8", .verify = false};
    const Report jobs = runtime.measure({}, [&] { workload->run(runtime, request); });
    CHECK(jobs.result.at("own_jobs") == 0);
    CHECK(jobs.result.at("jobs") > 0);
  }
}

TEST_CASE("own workloads: a plugin adds them to run and sweep") {
  const test::Sandbox sandbox;
  const auto run = [&](const std::string& command) {
    return sandbox.run("cp '" YOKE_BIN_DIR "/own_workload.so' w.so; export YOKE_DEVICES=cpu YOKE_CPUS=1; " + command);
  };
  CHECK_THAT(run("yoke run --list --plugin w.so").out, has("squares") && has("[--power]"));
  CHECK_THAT(run("YOKE_PLUGIN=w.so yoke run powers --power 5 --size 11").out, has("last 100000\n"));
  CHECK_THAT(run("yoke run squares --plugin=w.so --partitioner dynamic:9").err, has("dynamic:9, verified"));
  CHECK(run("yoke run powers --plugin w.so --devices opencl:0 --verify all --size 99 --report r.json").status == 0);
  CHECK(nlohmann::json::parse(sandbox.read("r.json"))["verified"] == true);
  CHECK(run("yoke sweep powers --plugin w.so --power 2 --size 100,200 --repeats 1 -o out").status == 0);
  CHECK_THAT(sandbox.read("out/results.csv"), has(",powers,powers,200,200,"));

  // The last of these changes the hash in the name of the symbol that stands for the release.
  for (const auto& [command, message] :
       {std::pair{"yoke run squares --plugin w.so --power 2", "squares takes no --power"},
        {"echo run squares > jobs; yoke mix jobs --plugin w.so", "cannot be mixed"},
        {"cp w.so again.so; yoke run squares --plugin w.so --plugin again.so", "already a workload named 'squares'"},
        {"sed 's/7LibraryILm[0-9]/7LibraryILm0/g' w.so > old.so; yoke run powers --power 2 --plugin old.so",
         "built for another version of yoke"}}) {
    const test::Outcome outcome = run(command);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, has(message));
  }
  CHECK_THROWS_WITH(Runtime({.devices = "cpu", .plugins = {sandbox.path("w.so")}}), has("only the yoke command"));
}

}  // namespace own_function_test
