// Which policies and workloads a sweep runs: remembered costs, twins on a grid, and what cannot be simulated.
#include <nlohmann/json.hpp>

#include "yoke/partitioners/registry.hpp"
#include "yoke/study/sweep.hpp"
#include "yoke/study/sweep/parts.hpp"
#include "yoke/study/sweep_output.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

// It is only ever simulated.
class ModelledGrid : public Workload {
 public:
  std::string name() const override { return "grid"; }
  Report run(Runtime& runtime, const RunRequest& /*request*/) const override { return runtime.empty_report(); }
  JobModel model(const RunRequest& /*request*/) const override {
    return {
        .label = name(),
        .items = std::size_t{4096} * 4096 * 1600,
        .grid = GridModel{.rows = 4096, .row_cells = 4096, .steps = 1600, .cell_bytes = 4, .steps_per_exchange = 16}};
  }
};

// Four cores update 4e9 cells a second together.
study::Platform platform_with_rates(const std::string& label, double device_per_second) {
  study::WorkerGroup cpus;
  cpus.count = 4;
  cpus.rates[label].per_second = 1e9;
  study::WorkerGroup device;
  device.model.worker.kind = WorkerKind::cuda;
  device.model.worker.compute_units = 132;
  device.model.bytes_per_second = 1e10;
  device.rates[label].per_second = device_per_second;
  return {"test", "test", {cpus, device}};
}

const study::SweepCase& joint_case(const study::SweepResult& result, const std::string& policy) {
  const std::vector<study::SweepCase>& cases = result.groups.at(0).cases;
  const auto found = std::ranges::find(cases, policy, &study::SweepCase::policy);
  REQUIRE(found != cases.end());
  REQUIRE(found->ok());
  return *found;
}

}  // namespace

TEST_CASE("sweep: adaptive is a first run every time, and remembered never is") {
  const study::SweepResult result =
      study::Sweep(find_workload("modexp"), {.partitioners = {"adaptive", "remembered"},
                                             .sizes = {"50000"},
                                             .repeats = 3,
                                             .platform = study::read_platform("workstation")})
          .run();
  // The rows are three waves with or without the CPUs, which a first run cannot know.
  for (const study::Run& run : joint_case(result, "adaptive").runs) CHECK(run.share_of(study::kCpuSide) > 0);
  for (const study::Run& run : joint_case(result, "remembered").runs) CHECK(run.share_of(study::kCpuSide) == 0);
}

TEST_CASE("sweep: policies that cut a grid alike are one case, which says so, also in parts") {
  const ModelledGrid grid;
  study::SweepOptions options{.partitioners = {"adaptive", "guided", "dynamic", "static:1,3"},
                              .alphas = {0.25},
                              .repeats = 2,
                              .platform = platform_with_rates("grid", 12e9)};
  const study::SweepResult result = study::Sweep(grid, options).run();
  CHECK(!result.failed());
  CHECK(joint_case(result, "adaptive").twins == std::vector<std::string>{"guided", "dynamic"});
  CHECK(result.groups[0].policies().size() == 2);
  CHECK_THAT(study::summary_text(result), has("adaptive also stands for guided, dynamic"));

  const Sandbox sandbox;
  std::vector<std::string> parts;
  for (const std::size_t number : {1, 2}) {
    options.part = {number, 2};
    parts.push_back(sandbox.write(std::to_string(number), study::part_text(study::Sweep(grid, options).run())));
  }
  CHECK(joint_case(study::merge_parts(parts, nullptr), "adaptive").twins.size() == 2);
}

TEST_CASE("simulator: a grid costs its uploads, its steps, its exchanges and its last download") {
  const JobModel job = ModelledGrid().model({});
  const auto run = [&](const char* policy, double device_per_second) {
    return study::simulate({platform_with_rates("grid", device_per_second).workers_for("grid"), job},
                           *make_partitioner(policy));
  };
  const auto updates = static_cast<double>(job.items);
  const std::size_t slab_bytes = std::size_t{3072} * 4096 * 4;
  const std::size_t halo_bytes = std::size_t{100} * 16 * 4096 * 4;
  const Report shared = run("static:0.25", 12e9);
  CHECK(shared.workers.back().items == job.items / 4 * 3);
  CHECK(shared.workers.back().bytes_in == slab_bytes + halo_bytes);
  CHECK(shared.workers.back().bytes_out == slab_bytes + halo_bytes);
  CHECK(std::abs(shared.seconds - updates / 16e9 - static_cast<double>(shared.bytes_moved()) / 1e10) < 1e-9);
  CHECK(run("static:1", 12e9).bytes_moved() == 0);
  CHECK(run("adaptive", 400e9).seconds < 1.05 * run("static:0", 400e9).seconds);
}

TEST_CASE("sweep: a workload that the simulator cannot model is refused, whatever rate it is given") {
  for (const char* name : {"histogram", "fhe-stencil"}) {
    CHECK_THROWS_WITH(study::Sweep(find_workload(name), {.platform = platform_with_rates(name, 1e9)}),
                      has("the simulator has no model of") && has(name));
  }
}

}  // namespace yoke::test
