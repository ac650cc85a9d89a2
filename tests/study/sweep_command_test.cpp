#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/samples.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

constexpr const char* kTwoPlugins =
    "--plugin '" YOKE_BIN_DIR "/own_plugin.so' --plugin '" YOKE_BIN_DIR "/faulty_plugin.so'";

nlohmann::json swept_case(const nlohmann::json& group, const std::string& policy) {
  for (const nlohmann::json& one : group.at("cases")) {
    if (one.at("partitioner") == policy && one.at("workers") == "all") return one;
  }
  throw std::runtime_error(fmt::format("the sweep has no {}", policy));
}

}  // namespace

TEST_CASE("sweep command: a simulation is labelled everywhere, repeats exactly, and keeps the samples' fields") {
  const Sandbox sandbox;
  const char* command = "yoke sweep modexp --simulate laptop --partitioner adaptive --alpha 0.5 --repeats 2 -o out";
  const Outcome outcome = sandbox.run(fmt::format("{} --report r.json --trace t.json", command));
  REQUIRE(outcome.status == 0);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, has("SIMULATED on laptop") && !has("\r"));
  CHECK_THAT(sandbox.read("t.json"), has("SIMULATED on laptop"));
  CHECK(sandbox.read("r.json") == sandbox.read("out/summary.json"));
  CHECK(sandbox.run("grep -vc ^1,true,laptop, out/results.csv").out == "1\n");

  const nlohmann::json summary = nlohmann::json::parse(sandbox.read("out/summary.json"));
  CHECK(summary["simulated"] == true);
  check_has_fields(summary, sample("sweep-summary-1.json"));
  const nlohmann::json split = swept_case(summary["groups"][0], "static:0.5");
  CHECK(split["least_seconds"] < split["most_seconds"]);  // each repeat has its own seed

  const std::string csv = sandbox.read("out/results.csv");
  const std::string old = read_text(YOKE_SOURCE_DIR "/tests/samples/sweep-results-1.csv");
  CHECK(csv.starts_with(old.substr(0, old.find('\n'))));
  CHECK(sandbox.run(fmt::format("{} -q", command)).err.empty());
  CHECK(sandbox.read("out/results.csv") == csv);
}

TEST_CASE("sweep command: refuses another workload's option") {
  CHECK_THAT(Sandbox().run("yoke sweep mandelbrot --bits 64 -o out").err, has("mandelbrot takes no --bits"));
}

TEST_CASE("policies command: is labelled simulated, and keeps the published file's fields") {
  const Sandbox sandbox;
  CHECK_THAT(sandbox.run("yoke policies --size 12").out, has("imulated") && has("adaptive") && has("100 to 1000"));
  check_has_fields(nlohmann::json::parse(sandbox.run("yoke policies --size 12 --json").out),
                   nlohmann::json::parse(read_text(YOKE_SOURCE_DIR "/results/simulated-policies.json")));
  const Outcome refused = sandbox.run("yoke policies --size 3");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has("from 12 to 100000"));
}

TEST_CASE("sweep command: a signal ends it early, and loses no run") {
  const Sandbox sandbox;
  // The trace appears after the first timed run.
  const Outcome outcome = sandbox.run(
      "yoke sweep modexp --devices cpu --size 64 --cpus 1,2 --repeats 1000 --trace t.json -o out & "
      "until test -e t.json; do sleep 0.02; done; kill $!; wait $!");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("stopped by a signal"));
  const nlohmann::json summary = nlohmann::json::parse(sandbox.read("out/summary.json"));
  CHECK(summary["stopped"] == true);
  CHECK(swept_case(summary["groups"][0], "adaptive")["seconds"] > 0);
  CHECK_THAT(sandbox.read("out/results.csv"), has("stopped before its first timed run"));
  CHECK_THAT(sandbox.read("out/report.html"), has("as the sweep was stopped"));
}

TEST_CASE("sweep command: repeated options add up, and every group is on the page") {
  const Sandbox sandbox;
  const Outcome outcome = sandbox.run(
      "yoke sweep modexp --simulate workstation --partitioner static:1,3,guided --partitioner hguided --cpus 1,2 "
      "--cpus 4 "
      "--size 256,1024 --placement home,interleaved --repeats 1 -o a/b");
  REQUIRE(outcome.status == 0);
  const nlohmann::json groups = nlohmann::json::parse(sandbox.read("a/b/summary.json"))["groups"];
  REQUIRE(groups.size() == 12);
  CHECK(swept_case(groups[11], "static:1,3")["cpu_share"] == 0.25);
  CHECK(swept_case(groups[11], "hguided")["error"].is_null());
  CHECK_THAT(sandbox.read("a/b/results.csv"), has(",1024,1024,4,explicit,interleaved,\"static:1,3\",static,,,all,"));
  CHECK_THAT(sandbox.read("a/b/report.html"), has("Of 12 groups") && has("<h2>1,024 items, 4 CPUs, interleaved</h2>"));
}

TEST_CASE("sweep command: plugins join real and simulated sweeps, and a faulty one loses nothing") {
  const bool simulated = GENERATE(true, false);
  const Sandbox sandbox;
  const Outcome outcome = sandbox.run(
      fmt::format("yoke sweep {} modexp --alpha 0.5 --size 64 --repeats 1 --warmups 0 -o out {}", kTwoPlugins,
                  simulated ? "--simulate laptop" : "--bits 64 --devices cpu,opencl:0 --cpus 1,2"));
  INFO(outcome.err);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("idle failed: ") && has("throwing failed: "));
  const nlohmann::json summary = nlohmann::json::parse(sandbox.read("out/summary.json"));
  CHECK(summary["groups"].size() == (simulated ? 1U : 2U));
  for (const nlohmann::json& group : summary["groups"]) {
    CHECK(swept_case(group, "doubling").at("efficiency") > 0);
    CHECK(swept_case(group, "doubling")["verified"] == (simulated ? nlohmann::json() : nlohmann::json(true)));
    CHECK(swept_case(group, "static:0.5").at("cpu_share") == 0.5);
    CHECK(group["cases"].back().at("cpu_share") == 0);  // the device alone
    CHECK_THAT(swept_case(group, "throwing")["error"].get<std::string>(), has("<script>\"a,b\""));
  }
  CHECK_THAT(sandbox.read("out/report.html"), has("doubling") && has("&#60;script&#62;") && !has("<script"));
}

TEST_CASE("sweep command: a memory mode that a device lacks costs only its own group", "[cuda]") {
  NEEDS_STAND_IN();
  const Sandbox sandbox;
  const Outcome outcome = sandbox.run(
      "YOKE_STAND_IN_CONCURRENT_ACCESS=0 yoke sweep modexp --bits 64 --size 4 --devices cpu,cuda:0 --cpus 1 "
      "--memory unified,explicit --partitioner dynamic,shared --warmups 0 --repeats 1 -o out");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("explicit: shared failed: ") && has("unified: every case failed: "));
  CHECK_THAT(sandbox.read("out/report.html"), has("lacks concurrent-managed-access"));
  const nlohmann::json groups = nlohmann::json::parse(sandbox.read("out/summary.json"))["groups"];
  CHECK(groups.at(0)["fastest"].is_null());
  CHECK(swept_case(groups.at(1), "dynamic")["verified"] == true);
}

TEST_CASE("sweep command: every computing command takes a plugin, and a bad one names the cause") {
  const Sandbox sandbox;
  const Outcome run =
      sandbox.run("cp '" YOKE_BIN_DIR
                  "'/*plugin.so . && cp own_plugin.so again.so && echo text > text.so && "
                  "YOKE_PLUGIN=own_plugin.so yoke run modexp --bits 64 --size 16 --devices cpu --partitioner doubling");
  CHECK(run.status == 0);
  CHECK_THAT(run.err, has("partitioner doubling, verified"));
  for (const auto& [arguments, cause] : {std::pair{"absent.so", "plugin absent.so: there is no such file"},
                                         {"text.so", "cannot load it as a shared library"},
                                         {"not_a_plugin.so", "it is not a yoke plugin"},
                                         {"old_plugin.so", "interface version 0"},
                                         {"own_plugin.so --plugin again.so", "that name is taken"},
                                         {"own_plugin.so --partitioner doubling:2", "doubling takes no parameter"},
                                         {"own_plugin.so --plugin own_plugin.so --partitioner x", ", doubling"}}) {
    const Outcome outcome = sandbox.run(fmt::format("yoke run modexp --plugin {}", arguments));
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, has(cause));
  }
}

TEST_CASE("sweep command: bad arguments are refused before any work") {
  const Sandbox sandbox;
  sandbox.write("file", "precious");
  for (const auto& [arguments, cause] :
       {std::pair{"--partitioner adaptive,best", "unknown partitioner 'best'; choose from adaptive"},
        {"--partitioner static:1,2,3", "weight"},
        {"--partitioner dmda", "cannot be simulated; choose from adaptive"},
        {"--partitioner shared:4", "guided, hguided\n"},
        {"--memory explicit,unified", "choose explicit"},
        {"--alpha 0.5,2", "numbers from 0 to 1"},
        {"--size 16,0", "size 0 has no items"},
        {"--size 16,many", "--size must be"},
        {"--repeats 0", "--repeats must be"},
        {"--repeats 1000", "the limit is 20000"},
        {"--cpus 1:256", "the limit is 128"},
        {"--size 3000000 --chunk 1", "give a chunk of 3 or more"},
        {"--simulate absent.json", "absent.json"},
        {"--report out/results.csv", "two outputs"},
        {"-o file", "file: cannot make the directory"},
        {"-o ''", "-o DIR"}}) {
    const Outcome outcome = sandbox.run(fmt::format("yoke sweep modexp --simulate laptop -o out {}", arguments));
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, has(cause));
  }
  CHECK(sandbox.run("yoke sweep modexp --devices cpu,opencl:99 -o out").status == 1);
  CHECK(sandbox.run("ls").out == "file\n");
  CHECK(sandbox.read("file") == "precious");
}

}  // namespace yoke::test
