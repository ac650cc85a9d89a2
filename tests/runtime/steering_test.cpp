// YOKE_* variables steer a program's runtime wherever the program has not chosen.
#include <nlohmann/json.hpp>

#include "yoke/partitioners/dynamic.hpp"
#include "yoke/partitioners/guided.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/common/report_files.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"
#include "yoke/workloads/job_runner.hpp"

namespace steering_test {

using namespace yoke;
using Json = nlohmann::json;

struct Variables : detail::ScopedEnvironment {
  Variables(std::initializer_list<std::pair<const char*, std::string>> values) {
    set("YOKE_DEVICES", "cpu");
    set("YOKE_CPUS", "2");
    for (const auto& [name, value] : values) set(name, value);
  }
};

Launch idle(std::size_t items) {
  return Codelet<>{.name = "idle", .cpu = [](Range /*range*/) {}}().over(items);
}

TEST_CASE("steering: variables fill the options that a program leaves out") {
  const Variables variables{
      {"YOKE_CPUS", "3"},        {"YOKE_MEMORY", "unified"},     {"YOKE_PLACEMENT", "interleaved"},
      {"YOKE_VERIFY", "sample"}, {"YOKE_DEVICE_TIMEOUT", "2.5"}, {"YOKE_PARTITIONER", "dynamic:10"}};
  Runtime runtime({.memory = MemoryMode::explicit_copies});
  CHECK(runtime.workers().size() == 3);
  CHECK(runtime.options().memory == MemoryMode::explicit_copies);
  CHECK(RuntimeOptions().memory == MemoryMode::unified);
  CHECK(runtime.options().placement == Placement::interleaved);
  CHECK(runtime.options().verify == Verify::sample);
  CHECK(runtime.options().device_timeout_seconds == 2.5);

  CHECK(runtime.run(idle(100)).partitioner == "dynamic:10");
  CHECK(runtime.submit(idle(100)).wait().partitioner == "dynamic:10");
  CHECK(runtime.run(idle(100), Guided{}).partitioner == "guided");
  JobRunner runner(runtime);
  runner.run(idle(100));
  CHECK(runner.take_report().partitioner == "dynamic:10");
}

TEST_CASE("steering: a bad value names its variable, unless the program has chosen for itself") {
  const auto [name, value] = GENERATE(table<const char*, const char*>({{"YOKE_DEVICES", "gpu"},
                                                                       {"YOKE_CPUS", "0"},
                                                                       {"YOKE_CPUS", "two"},
                                                                       {"YOKE_CPUS", "257"},
                                                                       {"YOKE_MEMORY", "shared"},
                                                                       {"YOKE_PLACEMENT", "away"},
                                                                       {"YOKE_VERIFY", "1"},
                                                                       {"YOKE_DEVICE_TIMEOUT", "nan"},
                                                                       {"YOKE_PARTITIONER", "dynamic:0"},
                                                                       {"YOKE_PLUGIN", "/absent.so"},
                                                                       {"YOKE_REPORT", "/absent/report.json"},
                                                                       {"YOKE_TRACE", "/absent/trace.json"}}));
  const Variables variables{{name, value}};
  CHECK_THROWS_AS(Runtime(), std::invalid_argument);
  CHECK_THROWS_WITH(Runtime(), has(name));
  RuntimeOptions own = RuntimeOptions::unsteered();
  own.devices = "cpu";
  CHECK(Runtime(own).run(idle(1)).partitioner == "adaptive");
}

TEST_CASE("steering: the report and the trace hold every job, and appear when the runtime ends") {
  const test::Sandbox sandbox;
  const Variables variables{{"YOKE_REPORT", sandbox.path("report.json")}, {"YOKE_TRACE", sandbox.path("trace.json")}};
  {
    Runtime runtime;
    CHECK(runtime.run(idle(7), Dynamic(7)).timeline.empty());
    for (int job = 0; job < 200; ++job) runtime.submit(idle(10), Dynamic(5));
    runtime.submit(idle(0), Dynamic(5));
    CHECK_FALSE(std::filesystem::exists(sandbox.path("report.json")));
  }
  const Json report = Json::parse(sandbox.read("report.json"));
  CHECK(report["items"] == 2007);
  CHECK(report["result"]["jobs"] == 202);
  CHECK(report["partitioner"] == "dynamic:7, dynamic:5");
  CHECK(report["verified"].is_null());
  CHECK(report["workers"][0]["chunks"].get<int>() + report["workers"][1]["chunks"].get<int>() == 401);
  CHECK(report["phases"]["compute"] > 0);
  CHECK(report["phases"]["compute"] < report["seconds"]);
  const Json trace = Json::parse(sandbox.read("trace.json"));
  int items = 0;
  for (const Json& event : trace["traceEvents"])
    items += event["name"] == "idle" ? event["args"]["items"].get<int>() : 0;
  CHECK(items == 2007);
  CHECK(sandbox.file_count() == 2);
}

TEST_CASE("steering: a launcher's tasks write a file each, and one file is not both report and trace") {
  const test::Sandbox sandbox;
  for (const char* task : {"0", "1"}) {
    const Variables variables{
        {"YOKE_REPORT", sandbox.path("r.json")}, {"SLURM_PROCID", task}, {"SLURM_STEP_NUM_TASKS", "2"}};
    Runtime().run(idle(*task == '0' ? 5 : 6));
    CHECK(path_for_this_task("/dev/stderr") == "/dev/stderr");
  }
  CHECK(Json::parse(sandbox.read("r.json"))["items"] == 5);
  CHECK(Json::parse(sandbox.read("r.1.json"))["items"] == 6);
  CHECK_THROWS_WITH(Runtime({.devices = "cpu", .report = sandbox.path("a"), .trace = sandbox.path("./a")}),
                    has("cannot be one file"));
}

TEST_CASE("steering: measure chooses for the jobs within it, and adds them up") {
  const Variables variables{{"YOKE_PARTITIONER", "guided"}};
  Runtime runtime;
  runtime.submit(idle(1000));
  const RunOptions options{.partitioner = [] { return std::make_shared<Dynamic>(10); }, .workers = {"cpu1"}};
  const Report outer = runtime.measure(options, [&] {
    runtime.submit(idle(100));
    const Report inner = runtime.measure({.timeline = true}, [&] { JobRunner(runtime).run(idle(30)); });
    CHECK(inner.partitioner == "dynamic:10");
    CHECK(inner.timeline.size() == 3);
    runtime.submit(idle(1).on({"cpu0"}));
  });
  CHECK(outer.workers[0].items == 1);
  CHECK(outer.workers[1].items == 130);
  CHECK(outer.timeline.empty());
  CHECK(runtime.run(idle(10)).partitioner == "guided");

  const Codelet<> failing{.name = "failing", .cpu = [](Range /*range*/) { throw std::runtime_error("on purpose"); }};
  CHECK_THROWS_WITH(runtime.measure({}, [&] { runtime.submit(failing().over(1)); }), has("on purpose"));
}

}  // namespace steering_test
