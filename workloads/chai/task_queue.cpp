// CPUs feed bounded queues with tasks of two very different lengths, and devices take them.
#include "yoke/workloads/chai/patterns.hpp"

namespace yoke::chai {
namespace {

// clang-format off
YOKE_KERNEL_HELPERS(Tasks,
  enum { kLanes = 128, kFactor = 1664525, kIncrement = 1013904223 };
  struct Task { yoke_u32 start, steps; };
);

YOKE_GROUP_KERNEL_WITH(Tasks, QueueTask, (YOKE_GLOBAL const struct Task* pool, YOKE_GLOBAL struct Task* queue), {
  if (yoke_thread() == 0) queue[i] = pool[i];
});

// Each lane steps a linear congruential generator. Their squares are summed, so that no lane can be skipped.
YOKE_GROUP_KERNEL_WITH(Tasks, RunTask, (YOKE_GLOBAL const struct Task* queue, YOKE_GLOBAL yoke_u32* sums), {
  const struct Task task = queue[i];
  YOKE_EACH(lane, kLanes) fast[lane] = task.start + (yoke_u32)lane;
  for (yoke_u32 step = 0; step < task.steps; ++step) {
    YOKE_EACH(lane, kLanes) fast[lane] = fast[lane] * kFactor + kIncrement;
  }
  yoke_u32 own = 0;
  YOKE_EACH(lane, kLanes) own += fast[lane] * fast[lane];
  const yoke_u32 sum = yoke_group_sum(fast + kLanes, own);
  if (yoke_thread() == 0) sums[i] = sum;
});
// clang-format on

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

class TaskQueue : public Problem {
 public:
  explicit TaskQueue(Input& input)
      : Problem(input),
        batch_(input.queue(320, input.size(0))),
        pool_(input.generate<Tasks::Task>(
            input.size(0),
            [&, percent = input.option("percent", 50, 0, 100)](std::size_t k) {
              const std::uint64_t bits = input.random(k);
              return Tasks::Task{static_cast<yoke_u32>(bits), (bits >> 32) % 100 < percent ? kHeavySteps : kLightSteps};
            })),
        queue_(input.zeros<Tasks::Task>(JobRunner::kQueues * batch_)),
        sums_(input.zeros<yoke_u32>(pool_.size())) {}

  void solve(JobRunner& runner) override {
    const auto feed = [&](Range tasks, Range places) {
      return group_launch<QueueTask>(in(pool_, Tiling(tasks, 1)), out(queue_, Tiling(places, 1)));
    };
    const auto work = [&](Range tasks, Range places) {
      return group_launch<RunTask>(in(queue_, Tiling(places, 1)), out(sums_, Tiling(tasks, 1)).copied_back());
    };
    runner.stream(pool_.size(), batch_, {Team::cpus, feed}, {Team::devices, work});
    sums_.read();
  }

  void solve_with_tbb() override {
    const std::span<Tasks::Task> queue = queue_.write();
    const auto feed = [&, pool = pool_.read()](Range tasks, std::size_t place) {
      run_items<QueueTask>(tasks, {}, &pool[tasks.begin], &queue[place]);
    };
    const auto work = [&, sums = sums_.write()](Range tasks, std::size_t place) {
      run_items<RunTask>(tasks, {}, &queue[place], &sums[tasks.begin]);
    };
    tbb_stream(pool_.size(), batch_, feed, work);
  }

  bool is_right() const override {
    return input().holds_for_all(
        pool_.size(), [pool = pool_.read(), sums = sums_.read()](std::size_t k) { return sums[k] == sum_of(pool[k]); });
  }

 private:
  static constexpr yoke_u32 kHeavySteps = 1000;
  static constexpr yoke_u32 kLightSteps = 20;

  std::size_t batch_;
  Buffer<Tasks::Task> pool_;
  Buffer<Tasks::Task> queue_;
  Buffer<yoke_u32> sums_;
};

}  // namespace

Description task_queue() {
  Description about{"task-queue", "CPUs queue uneven tasks for devices", "TASKS", "3200", "5", make<TaskQueue>};
  about.options = {percent_option(), queue_option()};
  return about;
}

}  // namespace yoke::chai
