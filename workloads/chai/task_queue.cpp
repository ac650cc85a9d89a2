#include "yoke/workloads/chai/detail/task_queue.hpp"

#include "yoke/workloads/chai/detail/patterns.hpp"

namespace yoke::chai {
namespace {

// Jumps ahead by squaring the step, x -> factor * x + increment.
yoke_u32 sum_of(Tasks::Task task) {
  yoke_u32 all_factor = 1;
  yoke_u32 all_increment = 0;
  for (yoke_u32 factor = Tasks::kFactor, increment = Tasks::kIncrement; task.steps != 0; task.steps /= 2) {
    if (task.steps % 2 != 0) {
      all_factor *= factor;
      all_increment = all_increment * factor + increment;
    }
    increment *= factor + 1;
    factor *= factor;
  }
  yoke_u32 sum = 0;
  for (yoke_u32 lane = 0; lane < Tasks::kLanes; ++lane) {
    const yoke_u32 last = all_factor * (task.start + lane) + all_increment;
    sum += last * last;
  }
  return sum;
}

}  // namespace

TaskQueue::TaskQueue(RunContext& context)
    : Instance(context),
      batch_(context.queue_batch(320, context.size(0), sizeof(Tasks::Task))),
      pool_(context.generate<Tasks::Task>(
          context.size(0),
          [&, percent = context.option("percent", 50, 0, 100)](std::size_t k) {
            const std::uint64_t bits = context.random(k);
            return Tasks::Task{static_cast<yoke_u32>(bits), (bits >> 32) % 100 < percent ? kHeavySteps : kLightSteps};
          })),
      queue_(context.zeros<Tasks::Task>(JobRunner::kQueues * batch_)),
      sums_(context.zeros<yoke_u32>(pool_.size())) {}

void TaskQueue::solve(JobRunner& runner) {
  const auto feed = [&](Range tasks, Range places) {
    return group_launch<QueueTask>(in(pool_, Tiling(tasks, 1)), out(queue_, Tiling(places, 1)));
  };
  const auto work = [&](Range tasks, Range places) {
    return group_launch<RunTask>(in(queue_, Tiling(places, 1)), out(sums_, Tiling(tasks, 1)).copied_back());
  };
  runner.stream(pool_.size(), batch_, {runner.team_for(Team::cpus), feed}, {runner.team_for(Team::devices), work});
  sums_.read();
}

bool TaskQueue::is_right() const {
  return context().holds_for_all(
      pool_.size(), [pool = pool_.read(), sums = sums_.read()](std::size_t k) { return sums[k] == sum_of(pool[k]); });
}

Pattern task_queue() {
  Pattern pattern{"task-queue", "CPUs queue uneven tasks for devices", "TASKS", "3200", "5", make<TaskQueue>};
  pattern.options = {percent_option(), queue_option()};
  return pattern;
}

}  // namespace yoke::chai
