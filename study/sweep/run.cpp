// The half of Sweep that makes the runs.
#include <algorithm>
#include <random>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/study/sweep.hpp"
#include "yoke/study/sweep/remembered.hpp"

namespace yoke::study {
namespace {

bool takes_part(const Worker& worker, const SweepCase& one) {
  return one.solo.empty() || one.solo == (worker.is_device() ? worker.name : kCpuSide);
}

}  // namespace

Report Sweep::run_real(Runtime& runtime, const SweepGroup& group, const SweepCase& one, const PartitionerFactory& make,
                       bool verify) const {
  RunRequest request{.size = group.size,
                     .seed = options_.seed,
                     .parameters = options_.parameters,
                     .run = {.partitioner = make},
                     .verify = verify};
  for (const Worker& worker : runtime.workers()) {
    if (!one.solo.empty() && takes_part(worker, one)) request.run.workers.push_back(worker.name);
  }
  return workload_.run(runtime, request);
}

Report Sweep::run_simulated(const Platform& platform, const SweepGroup& group, const SweepCase& one,
                            const PartitionerFactory& make, std::size_t repeat) const {
  Simulation simulation{{}, jobs_.at(group.size), group.placement, options_.seed + repeat};
  for (WorkerModel& model : platform.workers_for(simulation.job.label, group.cpus)) {
    model.worker.index = simulation.workers.size();
    if (takes_part(model.worker, one)) simulation.workers.push_back(model);
  }
  return simulate(simulation, *make());
}

// Runs all rounds of a range of groups that differ only in size, and so can share a runtime.
void Sweep::run_rounds(SweepResult& result, Range groups, const std::function<void()>& step,
                       const Observer& observer) const {
  struct PlannedCase {
    SweepGroup* group;
    SweepCase* one;
    Range repeats;
    PartitionerFactory make;
  };
  std::vector<PlannedCase> order;
  for (std::size_t i = groups.begin; i < groups.end; ++i) {
    if (repeats_in(i).empty()) continue;
    for (SweepCase& one : result.groups[i].cases) {
      const auto make = [this, &one, records = std::make_shared<RememberedAdaptive::Records>()] {
        return make_swept_partitioner(one.policy, options_.own_policies, records);
      };
      order.push_back({&result.groups[i], &one, repeats_in(i), make});
    }
  }

  std::unique_ptr<Runtime> runtime;
  const std::optional<std::string> no_runtime = failure_of([&] {
    if (order.empty() || options_.platform || options_.stop()) return;
    const SweepGroup& first = *order.front().group;
    RuntimeOptions plain = RuntimeOptions::unsteered();
    plain.devices = options_.devices;
    plain.cpus = first.cpus;
    plain.timeline = true;
    plain.memory = first.memory;
    plain.placement = first.placement;
    plain.verify = options_.verify;
    plain.device_timeout_seconds = options_.device_timeout_seconds;
    plain.remembers_costs = false;
    runtime = std::make_unique<Runtime>(plain);
    runtime->wait_for_devices();
  });
  for (const PlannedCase& planned : order) planned.one->error = no_runtime.value_or("");

  const auto run_once = [&](const PlannedCase& planned, std::size_t round) {
    SweepGroup& group = *planned.group;
    SweepCase& one = *planned.one;
    Report report;
    const auto run = [&] {
      report = options_.platform
                   ? run_simulated(*options_.platform, group, one, planned.make, planned.repeats.begin + round)
                   : run_real(*runtime, group, one, planned.make, round == 0);
    };
    one.error = failure_of([&] {
                  if (one.policy == kRememberedPolicy && round == 0 && options_.warmups == 0)
                    run();  // so that it has costs
                  if (report.verified.value_or(true)) run();
                }).value_or("");
    if (report.verified) one.verified = report.verified;
    if (!report.verified.value_or(true)) one.error = "VERIFICATION FAILED: the result differs from the reference";
    if (!one.error.empty() || round < options_.warmups) return;
    if (!jobs_.at(group.size).is_counted) group.items = report.items;
    one.add(report);
    if (observer) observer(group, one, report);
  };
  std::mt19937_64 random(options_.seed + options_.part.number - 1);
  for (std::size_t round = 0; round < options_.warmups + options_.repeats; ++round) {
    std::ranges::shuffle(order, random);
    for (const PlannedCase& planned : order) {
      if (round >= options_.warmups + planned.repeats.size()) continue;
      if (options_.stop()) return;
      if (planned.one->error.empty()) run_once(planned, round);
      step();
    }
  }
}

SweepResult Sweep::run(const ProgressCallback& progress, const Observer& observer) const {
  SweepResult result = plan_;
  std::size_t done = 0;
  const auto step = [&] {
    ++done;
    if (progress) progress(done, runs_);
  };
  for (std::size_t first = 0; first < result.groups.size(); first += options_.sizes.size()) {
    run_rounds(result, {first, first + options_.sizes.size()}, step, observer);
  }
  result.stopped = done != runs_;
  if (options_.part.count == 1) result.mark_unrun_cases();
  return result;
}

}  // namespace yoke::study
