// Which side takes a task, and what choosing among thousands of jobs costs.
#include "yoke/partitioners/task_costs.hpp"

#include <array>

#include "yoke/partitioners/job_chooser.hpp"
#include "yoke/tests/support/catch.hpp"

namespace yoke::test::task_costs {
namespace {

using Candidate = TaskCosts::Candidate;

void time_task(TaskCosts& costs, std::size_t side, double seconds) {
  costs.dealt(side);
  costs.finished(side, 1, seconds);
}

TaskCosts timed(double on_cpu, double on_device) {
  TaskCosts costs(2);
  for (int turn = 0; turn < 2; ++turn) {
    time_task(costs, 0, on_cpu);
    time_task(costs, 1, on_device);
  }
  return costs;
}

bool takes(const TaskCosts& costs, const Candidate& own, const Candidate& other, std::size_t ahead = 0) {
  return costs.should_take(1, own, std::array{other}, ahead);
}

}  // namespace

TEST_CASE("task costs: the side that would finish first takes a task, counting its work and its copies") {
  const TaskCosts costs = timed(3e-3, 1e-3);
  CHECK(takes(costs, {.side = 1}, {.side = 0}));
  CHECK(!takes(costs, {.side = 0}, {.side = 1}));
  CHECK(takes(costs, {.side = 0}, {.side = 1, .busy_seconds = 2.5e-3}));
  CHECK(!takes(costs, {.side = 1, .copy_seconds = TaskCosts::copy_seconds(25'000'000)}, {.side = 0}));
}

TEST_CASE("task costs: a slow device takes only a task that the CPUs would reach later") {
  const TaskCosts costs = timed(1e-3, 9.5e-3);
  const Candidate cpus{.side = 0, .workers = 4};
  CHECK(!takes(costs, {.side = 1}, cpus, 35));
  CHECK(takes(costs, {.side = 1}, cpus, 36));
}

TEST_CASE("task costs: trials of a slow device add about a fiftieth to a chain, and none to one of tiny tasks") {
  for (const double on_cpu : {1e-3, 1e-5}) {
    TaskCosts costs(2);
    std::array<double, 2> seconds{};
    for (int task = 0; task < 100'000; ++task) {
      const std::size_t side = takes(costs, {.side = 1}, {.side = 0}) ? 1 : 0;
      const double own = side == 0 ? on_cpu : 20 * on_cpu;
      time_task(costs, side, own);
      seconds.at(side) += own;
    }
    CHECK(seconds[1] / seconds[0] == Approx(on_cpu > 1e-4 ? 0.02 : 0).margin(0.001));
  }
}

TEST_CASE("job chooser: a worker asks few of thousands of jobs, and still finds its own behind the others'") {
  const std::array workers{Worker{0, "cpu0"}, Worker{1, "cuda0", WorkerKind::cuda}};
  JobChooser chooser(workers);
  std::vector<JobChooser::Id> ids;
  while (ids.size() < 5000) ids.push_back(chooser.add({"run", "kind", 0, {0, 1}}, 0));
  const JobChooser::Id for_cpu = chooser.add({"run", "kind", 0, {1, 0}}, 0);
  const JobChooser::Id raised = chooser.add({"run", "kind", -1, {1, 0}}, 0);
  std::vector<JobChooser::Id> asked;
  const auto refuse = [&](JobChooser::Id id) {
    asked.push_back(id);
    return std::size_t{0};
  };
  CHECK(chooser.offer(1, 0, refuse) == JobChooser::Outcome::held);
  CHECK(asked.size() < 100);
  asked.clear();
  chooser.set_priority(raised, 0);
  CHECK(chooser.offer(0, 0, refuse) == JobChooser::Outcome::no_work);
  CHECK(asked == std::vector{for_cpu, raised});
}

TEST_CASE("job chooser: each of hundreds of runs gets its turn") {
  const std::array workers{Worker{0, "cpu0"}};
  JobChooser chooser(workers);
  std::vector<int> turns(200);
  for (std::size_t run = 0; run < turns.size(); ++run) chooser.add({std::to_string(run), "kind", 0, {1}}, 0);
  double now = 0;
  for (int turn = 0; turn < 2000; ++turn) {
    JobChooser::Id served = 0;
    chooser.offer(0, now, [&](JobChooser::Id id) {
      served = id;
      return std::size_t{1};
    });
    now += 2e-3;
    chooser.finished(served, 0, 1, 2e-3, now);
    ++turns.at(served);
  }
  CHECK(std::ranges::min(turns) >= 5);
}

}  // namespace yoke::test::task_costs
