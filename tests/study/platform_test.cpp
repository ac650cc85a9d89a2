#include "yoke/study/platform.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/codelets/modexp/codelet.hpp"
#include "yoke/partitioners/dynamic.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::test {
namespace {

// Every key, with a device before the CPUs.
constexpr std::string_view kEveryPlatformKey = R"({"schema": 1, "name": "desk", "source": "made up", "workers": [
  {"kind": "opencl", "count": 2, "model": "card", "compute_units": 12, "shares_host_memory": true, "is_cpu": true,
   "launch_seconds": 0.5, "first_chunk_seconds": 4, "bytes_per_second": 1e9, "copy_seconds": 0.25, "jitter": 0.125,
   "change": {"at_seconds": 2, "speed": 0.75}, "rates": {"a": {"per_second": 900, "min_chunk": 1e3}}},
  {"kind": "cpu", "count": 2, "rates": {"a": 30, "b": 1}},
  {"kind": "cpu", "rates": {"a": 10, "b": 1}}]})";

std::string names_and_rates(const std::vector<study::WorkerModel>& models) {
  std::string text;
  for (const study::WorkerModel& model : models) {
    text += fmt::format("{}:{}={:g} ", model.worker.index, model.worker.name, model.per_second);
  }
  return text;
}

std::string platform_error(const std::string& path) {
  try {
    study::read_platform(path);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace

TEST_CASE("platform: every key reaches the workers, before and after it is written again") {
  const Sandbox sandbox;
  const study::Platform first = study::read_platform(sandbox.write("p", std::string(kEveryPlatformKey)));
  for (const study::Platform& platform : {first, study::read_platform(sandbox.write("q", first.to_json().dump()))}) {
    CHECK(platform.name == "desk");
    CHECK(platform.source == "made up");
    const std::vector<study::WorkerModel> models = platform.workers_for("a");
    REQUIRE(names_and_rates(models) == "0:cpu0=30 1:cpu1=30 2:cpu2=10 3:opencl0=900 4:opencl1=900 ");
    const study::WorkerModel& card = models.back();
    CHECK(std::tuple(card.worker.model, card.worker.min_chunk, card.worker.compute_units) ==
          std::tuple("card", 1000U, 12U));
    CHECK((card.worker.kind == WorkerKind::opencl && card.worker.shares_host_memory && card.worker.is_host_cpu));
    CHECK(std::vector{card.launch_seconds, card.first_chunk_seconds, card.bytes_per_second, card.copy_seconds,
                      card.jitter, card.changes_at,
                      card.changes_to} == std::vector<double>{0.5, 4, 1e9, 0.25, 0.125, 2, 0.75});
    CHECK(models.front().worker.min_chunk == 1);
  }
}

TEST_CASE("platform: the number of CPU workers can be replaced, and a missing rate lists the others") {
  const Sandbox sandbox;
  study::Platform platform = study::read_platform(sandbox.write("p", std::string(kEveryPlatformKey)));
  CHECK(names_and_rates(platform.workers_for("a", 0)) == "0:opencl0=900 1:opencl1=900 ");
  CHECK_THAT(names_and_rates(platform.workers_for("a", 1)), has("0:cpu0=30 1:opencl0"));
  CHECK_THAT(names_and_rates(platform.workers_for("a", 4)), has("2:cpu2=10 3:cpu3=10 4:opencl0"));
  CHECK_THROWS_WITH(platform.workers_for("c"), has("no rate for 'c' on cpu0; it has 'a', 'b'"));
  CHECK_THROWS_WITH(platform.workers_for("b"), has("no rate for 'b' on opencl0"));
  CHECK_THROWS_WITH(platform.workers_for("a", 5000), has("at most 1024"));

  const study::Platform cpus_alone{"", "", {platform.groups.back()}};
  CHECK_THROWS_WITH(cpus_alone.workers_for("a", 0), has("needs a CPU worker"));
  platform.groups.resize(1);
  CHECK_THROWS_WITH(platform.workers_for("a", 1), has("has no CPU workers"));
}

TEST_CASE("platform: the shipped ones equal their files, and simulate every workload") {
  for (const auto& [name, workers] : {std::pair{"laptop", 5U}, {"workstation", 17U}, {"node", 68U}}) {
    const study::Platform platform = study::read_platform(name);
    CHECK(platform.to_json() ==
          study::read_platform(fmt::format(YOKE_SOURCE_DIR "/platforms/{}.json", name)).to_json());
    for (const Workload* workload : workloads()) {
      for (const Parameters& parameters : workload->cases({})) {
        const JobModel job = workload->model({.parameters = parameters});
        Dynamic policy;
        const Report report = study::simulate({platform.workers_for(job.label), job}, policy);
        CHECK(report.workers.size() == workers);
        CHECK(report.items == job.items);
      }
    }
  }
}

TEST_CASE("platform: a byte order mark, CRLF and comments change nothing, and the name is the file's") {
  const Sandbox sandbox;
  const study::Platform platform =
      study::read_platform(sandbox.write("my desk.json",
                                         "\xEF\xBB\xBF// mine\r\n{\"schema\": 1.0, /* one core */\r\n"
                                         "\"workers\": [{\"kind\": \"cpu\", \"rates\": {\"a\": 5}}]} // the end"));
  CHECK(platform.name == "my desk");
  CHECK(names_and_rates(platform.workers_for("a")) == "0:cpu0=5 ");
}

TEST_CASE("platform: a bad file gives its name, the place, the cause and the choices") {
  const Sandbox sandbox;
  struct Mistake {
    std::string right, wrong, message;
  };
  for (const Mistake& mistake : std::vector<Mistake>{
           {R"("count": 2, "rates")", R"("count": 2 "rates")", "this is not valid JSON: parse error at line 5"},
           {R"("schema": 1,)", "", "the key 'schema' is missing"},
           {R"("schema": 1,)", R"("schema": 2, "new": 0,)", "schema: this file is for a later yoke"},
           {"workers", "worker", "unknown key 'worker'; choose from schema, name, source, workers"},
           {R"("kind": "opencl",)", "", "workers[0]: the key 'kind' is missing"},
           {"opencl", "gpu", "workers[0].kind: unknown kind 'gpu'; choose from cpu, opencl, cuda"},
           {"opencl", "cpu", "workers[0]: unknown key 'bytes_per_second'"},
           {"jitter", "jiter", "workers[0]: unknown key 'jiter'; choose from kind, count,"},
           {"min_chunk", "chunk", "workers[0].rates.a: unknown key 'chunk'; choose from per_second, min_chunk"},
           {R"("b": 1}},)", R"("a": 1}},)", "the key 'a' is given twice"},
           {R"({"a": 10, "b": 1})", "{}", "workers[2].rates: there is no rate"},
           {R"({"a": 10, "b": 1})", "[10]", "workers[2].rates: expected an object in { }, not a list"},
           {"30", R"("30")", "workers[1].rates.a: expected a number from 1e-06 to 1e+15, not the text '30'"},
           {"900", "0", "workers[0].rates.a.per_second: expected a number from 1e-06 to 1e+15, not 0"},
           {"900", "1e999", "this is not valid JSON: number overflow"},
           {"0.25", "-1", "workers[0].copy_seconds: expected a number from 0 to 10, not -1"},
           {"0.75", "null", "workers[0].change.speed: expected a number from 0.001 to 1000, not null"},
           {"1e3", "2.5", "workers[0].rates.a.min_chunk: expected a whole number from 1 to 4294967296, not 2.5"},
           {"true", "1", "workers[0].shares_host_memory: expected true or false, not 1"},
           {R"("count": 2)", R"("count": 1024)", "workers: a platform has 1 to 1024 workers, not 1027"}}) {
    std::string text(kEveryPlatformKey);
    text.replace(text.find(mistake.right), mistake.right.size(), mistake.wrong);
    CHECK_THAT(platform_error(sandbox.write("p.json", text)), has("p.json: " + mistake.message));
  }
  CHECK_THAT(platform_error(sandbox.write("p", "")), has("not valid JSON"));
  CHECK_THAT(platform_error(sandbox.write("p", R"({"schema": 1, "workers": []})")), has("workers, not 0"));
  CHECK_THAT(platform_error(sandbox.write("p", std::string(50'000, '[').append(50'000, ']'))), has("not a list"));
  CHECK_THAT(platform_error(sandbox.write("p", std::string(2'000'000, '\n'))), has("too large"));
  CHECK_THAT(platform_error(sandbox.path("")), has("this is a directory"));
  CHECK_THAT(platform_error("labtop"),
             has("labtop: no such file; give a platform file, or one of laptop, workstation, node"));
}

TEST_CASE("platform: a stored measurement is still read") {
  const std::string path = YOKE_SOURCE_DIR "/tests/samples/platform-1.json";
  CHECK(nlohmann::json(study::read_platform(path).to_json()) == nlohmann::json::parse(read_text(path)));
}

TEST_CASE("platform: the command measures each group of workers, and its file reads back") {
  const Sandbox sandbox;
  const Outcome outcome =
      sandbox.run("yoke platform mandelbrot --rounds 1 --devices cpu,opencl:0 --cpus 2 -o here.json");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const study::Platform platform = study::read_platform(sandbox.path("here.json"));
  CHECK(platform.to_json() == nlohmann::ordered_json::parse(sandbox.read("here.json")));
  CHECK(platform.name == "here");
  CHECK_THAT(platform.source, has("yoke platform mandelbrot"));
  const std::vector<study::WorkerModel> models = platform.workers_for("mandelbrot");
  REQUIRE(models.size() == 3);
  CHECK(models[1].worker.name == "cpu1");
  CHECK(models[2].worker.is_host_cpu);
}

TEST_CASE("platform: the command takes every workload by default, and the codelet's own min_chunk") {
  const Sandbox sandbox;
  REQUIRE(sandbox.run("yoke platform --bits 1024 --size 32 --rounds 2 --devices cpu >p").status == 0);
  const study::Platform platform = study::read_platform(sandbox.path("p"));
  CHECK(platform.groups.at(0).rates.size() == 4);  // the simulator has no model of slabs or channels
  CHECK(platform.workers_for("modexp-1024").at(0).worker.min_chunk == modexp::min_chunk({}, 16));
  CHECK_THAT(sandbox.run("yoke platform himeno").err, has("no model of himeno"));
}

}  // namespace yoke::test
