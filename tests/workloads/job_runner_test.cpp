// Jobs that are started, waited for and finished in separate calls.
#include "yoke/workloads/job_runner.hpp"

#include <array>
#include <atomic>
#include <thread>

#include "yoke/partitioners/dynamic.hpp"
#include "yoke/runtime/codelet.hpp"
#include "yoke/tests/support/catch.hpp"

namespace yoke::test {

TEST_CASE("job runner: start does not wait, wait tells the progress, and finish adds to the report") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  std::atomic<bool> may_run = false;
  std::atomic<std::size_t> computed = 0;
  const Codelet<> gated{"gated", [&](Range items) {
                          may_run.wait(false);
                          computed += items.size();
                        }};
  std::vector<Range> heard;
  JobRunner runner(runtime, {.progress = [&](std::size_t done, std::size_t total) {
                     heard.push_back({done, total});
                     may_run = true;
                     may_run.notify_all();
                   }});
  const std::array jobs{runner.start(gated().over(30)), runner.start(gated().over(12), 1)};
  CHECK(computed == 0);

  runner.wait(jobs, 42);
  CHECK(computed == 42);
  CHECK(heard.at(0) == Range{0, 42});
  CHECK(heard.back().begin >= 30);  // The first job had ended before the wait for the second began.

  const auto take_items = [&] {
    const Report report = runner.take_report();
    return report.workers.at(0).items + report.workers.at(1).items;
  };
  CHECK(take_items() == 0);
  for (const Job& job : jobs) runner.finish(job);
  CHECK(take_items() == 42);
  CHECK(take_items() == 0);
}

TEST_CASE("job runner: finish verifies a job, and keeps no timeline that was not asked for", "[verify]") {
  Runtime runtime({.devices = "cpu", .cpus = 1, .verify = Verify::all});
  const Codelet<> idle{"idle", [](Range /*items*/) {}};
  const auto right_below = [](std::size_t limit) {
    return [limit] { return [limit](std::size_t item) { return item < limit; }; };
  };
  JobRunner runner(runtime);
  runner.finish(runner.start(idle().over(9)), right_below(9));
  const Report report = runner.take_report();
  CHECK(report.verified == true);
  CHECK(report.timeline.empty());
  CHECK_THROWS_WITH(runner.finish(runner.start(idle().over(9)), right_below(8)),
                    has("idle: item 9 of 9, computed by cpu0,"));
}

TEST_CASE("job runner: wait and finish throw for a failed job") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  const Codelet<> failing{"failing", [](Range /*items*/) { throw std::runtime_error("no such luck"); }};
  JobRunner runner(runtime);
  const Job job = runner.start(failing().over(1));
  CHECK_THROWS_WITH(runner.wait({&job, 1}, 1), has("no such luck"));
  CHECK_THROWS_WITH(runner.finish(job), has("no such luck"));
}

TEST_CASE("job runner: every call that waits cancels its jobs when the progress callback throws") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  // Unless it is cancelled, each job takes most of a minute.
  constexpr std::size_t kItems = 100'000;
  std::atomic<std::size_t> computed = 0;
  const Codelet<> slow{"slow", [&](Range items) {
                         std::this_thread::sleep_for(std::chrono::milliseconds(1));
                         computed += items.size();
                       }};
  const auto launch = [&](auto&&... /*unused*/) { return slow().over(kItems); };
  JobRunner runner(runtime, {.partitioner = [] { return std::make_shared<Dynamic>(1); },
                             .progress = [](std::size_t, std::size_t) { throw std::runtime_error("stop"); }});
  CHECK_THROWS_WITH(runner.run(launch()), "stop");
  CHECK_THROWS_WITH(runner.run_in_turn({launch(), launch()}, Team::cpus), "stop");
  CHECK_THROWS_WITH(runner.stream(99, 1, {Team::cpus, launch}, {Team::devices, launch}), "stop");
  const std::size_t before = computed;
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  CHECK(computed == before);  // Those three calls left no chunk running.

  CHECK_THROWS_WITH(runner.run_job(kItems, launch), "stop");
  const std::array jobs{runner.start(launch()), runner.start(launch()), runner.start(launch(), 1)};
  CHECK_THROWS_WITH(runner.wait(std::span(jobs).first(2), 2 * kItems), "stop");
  CHECK_THROWS_WITH(runner.finish(jobs[2]), "stop");
  for (const Job& job : jobs) CHECK_THROWS_WITH(job.wait(), has("cancelled"));
  CHECK(computed < kItems);
}

TEST_CASE("job runner: a stream tells how many items have passed both stages") {
  Runtime runtime({.devices = "cpu", .cpus = 2});
  const Codelet<> idle{"idle", [](Range /*items*/) {}};
  const auto launch = [&](Range items, Range /*places*/) { return idle().over(items.size()); };
  std::vector<std::size_t> heard;
  JobRunner runner(runtime, {.progress = [&](std::size_t done, std::size_t total) {
                     CHECK(total == 200);
                     heard.push_back(done);
                   }});
  runner.stream(200, 2, {Team::cpus, launch}, {Team::devices, launch});
  CHECK(std::ranges::is_sorted(heard));
  CHECK(heard.back() == 200);
}

TEST_CASE("job runner: a stage keeps its role only under a partitioner that waits for devices") {
  Runtime runtime({.devices = "cpu", .cpus = 1});
  CHECK(JobRunner(runtime).team_for(Team::devices) == Team::everyone);
  const JobRunner in_roles(runtime, {.partitioner = [] { return std::make_shared<Dynamic>(1); }});
  CHECK(in_roles.team_for(Team::devices) == Team::devices);
  CHECK(in_roles.team_for(Team::cpus) == Team::cpus);
}

}  // namespace yoke::test
