#include "yoke/workloads/chai/workloads.hpp"

#include <fmt/format.h>

#include "yoke/formats/io/output_file.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/chai/detail/patterns.hpp"
#include "yoke/workloads/common/capable_workers.hpp"

namespace yoke::chai {
namespace {

class PatternWorkload : public Workload {
 public:
  explicit PatternWorkload(Pattern pattern) : pattern_(std::move(pattern)) {}

  std::string name() const override { return pattern_.name; }
  std::string description() const override {
    return fmt::format("{}; --size {} ({})", pattern_.summary, pattern_.axes, pattern_.usual);
  }
  std::vector<Option> options() const override { return pattern_.options; }
  Output output() const override { return pattern_.output; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    Report report = runtime.empty_report();
    report.workload = name();
    report.partitioner = request.run.partitioner()->name();
    PhaseTimer timer(runtime, report);
    std::optional<formats::OutputFile> file;
    if (!request.output.empty()) file.emplace(request.output);
    RunContext context(runtime, request, pattern_.size_in(request));
    const std::unique_ptr<Instance> instance = pattern_.make(context);
    RunOptions options = request.run;
    if (pattern_.needs_doubles) options.workers = capable_workers(runtime, "fp64", options.workers);
    options.timeline = true;
    if (request.output == "-") options.progress = {};  // The results would run into a progress bar.
    options.origin = Origin::library;
    JobRunner runner(runtime, std::move(options));
    timer.end("read");

    instance->solve(runner);
    timer.end("compute");

    report.add_work(runner.take_report());
    for (const WorkerReport& share : report.workers) report.items += share.items;
    report.result = instance->figures();
    report.result["overlap_seconds"] = report.overlap_seconds();
    if (!runtime.options().timeline) report.timeline.clear();
    if (request.verify) report.verified = instance->is_right();
    timer.end("verify");

    if (file && report.verified != false) {
      instance->write([&](std::string_view bytes) { file->write(bytes); });
      file->commit();
    }
    timer.end("write");
    return report;
  }

  JobModel model(const RunRequest& request) const override {
    const Size size = pattern_.size_in(request);
    return {.label = name(), .items = std::ranges::count(size, 0) == 0 ? 1U : 0U, .is_counted = false};
  }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    return {{fmt::format("size {}", pattern_.small), [this, &runtime, on = worker.name] {
               return run(runtime, {.size = pattern_.small, .run = {.workers = {on}}}).verified == true;
             }}};
  }

 private:
  Pattern pattern_;
};

}  // namespace

std::span<const Pattern> patterns() {
  static const std::vector<Pattern> all = [] {
    std::vector<Pattern> made;
    for (const auto describe : {bezier, canny, histogram, histogram_bins, pad, ransac, compact, transpose, ransac_tasks,
                                task_queue, frame_queue, bfs, sssp, canny_pipeline})
      made.push_back(describe());
    return made;
  }();
  return all;
}

std::span<const Workload* const> workloads() {
  static const std::vector<PatternWorkload> owned(patterns().begin(), patterns().end());
  static const std::vector<const Workload*> all = [] {
    std::vector<const Workload*> made(owned.size());
    std::ranges::transform(owned, made.begin(), [](const PatternWorkload& each) { return &each; });
    return made;
  }();
  return all;
}

}  // namespace yoke::chai
