#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

#include "yoke/benchmarks/native/benchmarks.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/shell.hpp"
#include "yoke/workloads/chai/workloads.hpp"

namespace yoke::test {
namespace {

struct ChaiCase {
  std::string name;
  std::vector<std::size_t> most;  // of each axis, for a quick run that still has many items
  std::string small;              // several items, and few enough for an interpreter
};

const std::vector<ChaiCase> kChaiCases{
    {"bezier", {300, 300}, "7x131"},
    {"canny", {12, 60, 90}, "3x13x17"},
    {"histogram", {500, 500}, "131x127"},
    {"histogram-bins", {60, 60}, "3x7"},
    {"pad", {300, 1100}, "11x613"},
    {"ransac", {300, 500}, "7x131"},
    {"compact", {200'000}, "18433"},
    {"transpose", {1200, 1200}, "5x757"},
    {"ransac-tasks", {300, 500}, "11x131"},
    {"task-queue", {700}, "11"},
    {"frame-queue", {40, 30, 30}, "11x7x19"},
    {"bfs", {5000}, "53"},
    {"sssp", {3000}, "53"},
    {"canny-pipeline", {20, 40, 60}, "5x9x11"},
};

// At these sizes a GPU gives each item several groups.
const std::map<std::string, std::string> kSpreadSizes{{"bezier", "2x1031"},
                                                      {"canny", "2x37x61"},
                                                      {"canny-pipeline", "2x33x35"},
                                                      {"histogram-bins", "61x71"},
                                                      {"transpose", "7x500"},
                                                      {"frame-queue", "2x61x71"},
                                                      {"bfs", "700"},
                                                      {"sssp", "300"}};

Report run_chai(Runtime& runtime, const std::string& name, const std::string& size, const std::string& policy,
                Parameters parameters = {}, std::uint64_t seed = 1) {
  INFO(name << " --size " << size << " --partitioner " << policy << " --seed " << seed);
  INFO(nlohmann::json(parameters).dump());
  Report report = find_workload(name).run(
      runtime, {.size = size, .seed = seed, .parameters = std::move(parameters), .run = {.partitioner = [&] {
                                                                                   return make_partitioner(policy);
                                                                                 }}});
  CHECK(report.verified == true);
  return report;
}

std::string size_of(const ChaiCase& one, const std::function<std::size_t(std::size_t most)>& length) {
  std::string size;
  for (const std::size_t most : one.most) size += fmt::format("{}{}", size.empty() ? "" : "x", length(most));
  return size;
}

}  // namespace

TEST_CASE("chai: all fourteen verify at their default sizes, and their phases add up") {
  REQUIRE(chai::workloads().size() == kChaiCases.size());
  Runtime runtime({.devices = "cpu"});
  for (const ChaiCase& one : kChaiCases) {
    const Report report = run_chai(runtime, one.name, kSanitized ? one.small : "", "adaptive");
    double sum = 0;
    for (const auto& phase : report.phases) sum += phase.second;
    CHECK(std::abs(sum - report.seconds) < 1e-9);
    CHECK(report.result.at("overlap_seconds") == 0);
  }
}

TEST_CASE("chai: every axis at 0, 1, primes and sizes that divide nothing") {
  Runtime runtime({.devices = "cpu,opencl:0"});
  for (const ChaiCase& one : kChaiCases) {
    const std::array<std::size_t, 5> lengths{0, 1, 2, 5, one.most.size() == 3 ? 17U : 251U};
    const auto count = static_cast<std::size_t>(std::pow(lengths.size(), one.most.size()));
    for (std::size_t choice = 0; choice < count; ++choice) {
      std::size_t rest = choice;
      const auto next = [&](std::size_t /*most*/) { return lengths.at(std::exchange(rest, rest / 5) % 5); };
      run_chai(runtime, one.name, size_of(one, next), "static:0.5", {{"threshold", "2"}});
    }
  }
  for (const char* size : {"2047", "2049", "16385", "65537"}) run_chai(runtime, "compact", size, "static:0.5");
  for (const char* size : {"3x1009", "1009x3", "257x257", "300x500"}) run_chai(runtime, "transpose", size, "dynamic:1");
  for (const char* queue : {"1", "319", "320", "321"})
    run_chai(runtime, "task-queue", "1283", "adaptive", {{"queue", queue}});
}

TEST_CASE("chai: 200 seeded runs in each memory mode, with random sizes and splits, finish and verify") {
  std::mt19937_64 random(8);
  const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    for (const Placement placement : {Placement::home, Placement::interleaved}) {
      Runtime runtime({.devices = "cpu,opencl:0", .cpus = 3, .memory = memory, .placement = placement});
      for (std::size_t run = 0; run < 100; ++run) {
        const std::array<std::string, 7> policies{fmt::format("static:{}", static_cast<double>(random() % 11) / 10),
                                                  fmt::format("dynamic:{}", up_to(9)),
                                                  "adaptive",
                                                  "guided",
                                                  "hguided",
                                                  "dmda",
                                                  memory == MemoryMode::unified ? "shared" : "static"};
        const Parameters parameters{
            {"queue", std::to_string(up_to(50))},   {"threshold", std::to_string(up_to(150) - 1)},
            {"padding", std::to_string(up_to(40))}, {"percent", std::to_string(random() % 5 * 25)},
            {"bins", std::to_string(up_to(1024))},  {"low", std::to_string(up_to(120))}};
        const ChaiCase& one = kChaiCases[run % kChaiCases.size()];
        const std::string size = size_of(one, up_to);
        const std::string& policy = policies.at(random() % policies.size());
        run_chai(runtime, one.name, size, policy, parameters, random());
      }
    }
  }
}

DEVICE_TEST_CASE("chai: a device works in each, alone and beside CPUs, in both memory modes") {
  for (const MemoryMode memory : {MemoryMode::explicit_copies, MemoryMode::unified}) {
    const bool together = (memory == MemoryMode::unified) == GENERATE(false, true);
    Runtime runtime({.devices = fmt::format("{}{}:0", together ? "cpu," : "", kind), .memory = memory});
    const char* const policy = together ? "static:0.4" : memory == MemoryMode::unified ? "shared" : "dynamic:2";
    for (const ChaiCase& one : kChaiCases) {
      const Report report =
          run_chai(runtime, one.name, one.small, policy, {{"queue", "2"}, {"threshold", "4"}, {"bins", "7"}});
      INFO(one.name);
      CHECK(report.workers.back().items != 0);
      CHECK((report.workers.back().items < report.items) == together);
    }
  }
}

DEVICE_TEST_CASE("chai: a row, a tile, a frame or a frontier is spread over several groups") {
  Runtime runtime({.devices = kind + ":0"});
  for (const auto& [name, size] : kSpreadSizes)
    run_chai(runtime, name, size, "dynamic:1", {{"bins", "3"}, {"low", "10"}});
}

DEVICE_TEST_CASE("chai: a device takes many levels in one job, and all its threads follow a hub's edges") {
  Runtime runtime({.devices = kind + ":0"});
  // The source has more neighbours than a group can list, and a path of 129 more levels leads on from the last.
  const Sandbox sandbox;
  sandbox.run("(seq -f '0 %g 9' 1100; for v in $(seq 1100 1228); do echo $v $((v + 1)) 2; done) > comet");
  for (const std::string name : {"bfs", "sssp"}) {
    const Report report = run_chai(runtime, name, "", "adaptive", {{"input", sandbox.path("comet")}});
    CHECK(report.result.at("reached") == 1230);
    CHECK(report.result.at("device_frontiers") == 131);
    CHECK(report.workers.back().chunks == 3);
  }
}

TEST_CASE("chai: under adaptive a stage may go to either side, and under static it keeps to Chai's") {
  struct CpusOnly : Partitioner {
    bool waits_for_devices() const override { return false; }
    std::size_t next(const Worker& worker, const Progress& /*progress*/) override { return worker.is_device() ? 0 : 9; }
  };
  Runtime runtime({.devices = "cpu,opencl:0", .cpus = 1});
  for (const ChaiCase& one : kChaiCases) {
    if (!one.name.ends_with("queue") && !one.name.ends_with("tasks") && !one.name.ends_with("pipeline")) continue;
    INFO(one.name);
    const Report in_roles = run_chai(runtime, one.name, one.small, "static:1");
    CHECK(in_roles.workers.back().items == in_roles.items / 2);
    const Report on_cpus = find_workload(one.name).run(
        runtime, {.size = one.small, .run = {.partitioner = [] { return std::make_shared<CpusOnly>(); }}});
    CHECK(on_cpus.verified == true);
    CHECK(on_cpus.workers.front().items == in_roles.items);
  }
}

TEST_CASE("chai: each pattern stops when its progress callback throws") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  const auto stop = [](std::size_t /*done*/, std::size_t /*total*/) { throw std::runtime_error("stop"); };
  for (const ChaiCase& one : kChaiCases)
    CHECK_THROWS_WITH(find_workload(one.name).run(runtime, {.size = one.small, .run = {.progress = stop}}), "stop");
}

TEST_CASE("chai: Oclgrind finds no overrun, race or divergent barrier") {
  const Sandbox sandbox;
  SKIP_UNLESS(!kSanitized && sandbox.has_program("oclgrind"), "needs Oclgrind, and a build without sanitizers");
  sandbox.run("oclgrind yoke devices");  // on its first start, StarPU tries other vendors' queries
  std::vector<std::string> runs{"transpose --size 757x5", "pad --size 300x7 --padding 9",
                                "histogram-bins --size 7x41 --bins 5", "bfs --input star", "sssp --input star"};
  for (const auto& [name, size] : kSpreadSizes)
    runs.push_back(fmt::format("{} --size {}{}", name, size, name == "histogram-bins" ? " --bins 3" : ""));
  // Frontiers of several groups, which find the same vertices, and more than a group has room for.
  sandbox.run("for v in $(seq 1100); do echo 0 $v 9; echo $v $((1101 + v % 7)) $v; done > star");
  for (const ChaiCase& one : kChaiCases) runs.push_back(fmt::format("{} --size {}", one.name, one.small));
  for (const std::string& run : runs) {
    const Outcome outcome = sandbox.run(fmt::format(
        "STARPU_SUBALLOCATOR=0 oclgrind --data-races yoke run {} -q --devices opencl --partitioner dynamic:16", run));
    INFO(run);
    CHECK(outcome.status == 0);
    CHECK(outcome.err.empty());
  }
}

TEST_CASE("chai: a frontier goes to the device by its size") {
  Runtime runtime({.devices = "cpu,opencl:0"});
  const auto on_device = [&](const char* threshold) {
    return run_chai(runtime, "bfs", "3000", "adaptive", {{"threshold", threshold}}).result.at("device_frontiers");
  };
  CHECK(on_device("3001") == 0);
  CHECK(on_device("30") != 0);
  CHECK(on_device("30") < on_device("0"));
  // With no threshold, a search this short is not worth a move. Chai's roles move frontiers of 4096 vertices.
  CHECK(run_chai(runtime, "bfs", "3000", "adaptive").workers.back().items == 0);
  const Sandbox sandbox;
  sandbox.run("seq -f '0 %g' 4096 > star");
  CHECK(run_chai(runtime, "bfs", "", "static", {{"input", sandbox.path("star")}}).result.at("device_frontiers") == 1);
}

TEST_CASE("chai: levels that are queued on the CPUs take turns, under every partitioner") {
  Runtime runtime({.devices = "cpu", .cpus = 3});
  for (const std::string policy :
       {"adaptive", "static", "static:1", "dynamic:1", "guided", "hguided", "dmda", "shared"}) {
    for (const std::string name : {"bfs", "sssp"}) {
      const Report report = run_chai(runtime, name, "100000", policy);
      CHECK(report.workers[0].items + report.workers[1].items + report.workers[2].items > 384);  // a whole queue
    }
  }
}

TEST_CASE("chai: each benchmark checks oneTBB's result and yoke's") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  for (const ChaiCase& one : kChaiCases) {
    const RunRequest request{.size = size_of(one, std::identity()), .parameters = {{"queue", "3"}}};
    const auto rows = run_benchmark(one.name, runtime, request, 1).at("rows");
    REQUIRE(rows.size() == 2);
    CHECK(rows[0]["code"] == "oneTBB");
    CHECK(rows[1]["size"] == request.size);
  }
}

}  // namespace yoke::test
