#include "yoke/workloads/mandelbrot/workload.hpp"

#include <fmt/format.h>

#include <numeric>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/job_runner.hpp"
#include "yoke/workloads/mandelbrot/detail/picture.hpp"

namespace yoke::mandelbrot {
namespace {

class Mandelbrot : public Workload {
 public:
  std::string name() const override { return "mandelbrot"; }
  std::string description() const override { return "items of very uneven cost; --size is the number of pixels"; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const Picture picture(pixels_in(request).value_or(kDefaultPixels));
    Report report = runtime.empty_report();
    report.workload = name();
    report.partitioner = request.run.partitioner()->name();
    report.items = picture.pixels;

    PhaseTimer timer(runtime, report);
    Buffer<std::uint32_t> steps = zeroed_steps(runtime, picture);
    timer.end("read");
    JobRunner runner(runtime, request.run);
    runner.run_job(picture.pixels, [&](const auto& /*cancelled*/) { return draw(picture, steps); });
    report.add_work(runner.take_report());
    const std::span<const std::uint32_t> results = steps.read();
    timer.end("write");
    if (request.run.progress) request.run.progress(picture.pixels, picture.pixels);
    if (picture.pixels != 0)
      report.result["per_second"] = static_cast<double>(picture.pixels) / report.phases["compute"];
    if (!request.verify) return report;

    report.verified = matches_reference(runtime, picture, results);
    report.result["steps"] = total_steps(results);
    timer.end("verify");
    return report;
  }

  JobModel model(const RunRequest& request) const override {
    constexpr std::size_t kSampleSide = 128;
    constexpr double kSetUpSteps = 5;  // A pixel costs a core about this many steps before and after its loop.
    JobModel job{
        .label = name(), .items = pixels_in(request).value_or(kDefaultPixels), .bytes_out = sizeof(std::uint32_t)};

    // A small picture has a slice for each pixel, and a large one for each row of the same picture drawn small.
    const Picture sample(std::min(job.items, kSampleSide * kSampleSide));
    const std::size_t slice = sample.pixels == job.items ? 1 : kSampleSide;
    job.costs.resize(sample.pixels / slice);
    for (std::size_t pixel = 0; pixel < sample.pixels; ++pixel) {
      job.costs[pixel / slice] += kSetUpSteps + reference(sample, pixel);
    }
    const double total = std::accumulate(job.costs.begin(), job.costs.end(), 0.0);
    for (double& cost : job.costs) cost *= static_cast<double>(job.costs.size()) / total;
    return job;
  }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    constexpr std::size_t kPixels = 150;  // This makes more than one group of threads, and a short last row.
    return {{fmt::format("{} pixels", kPixels), [this, &runtime, on = worker.name] {
               return run(runtime, {.size = std::to_string(kPixels), .run = {.workers = {on}}}).verified == true;
             }}};
  }

 private:
  static constexpr std::size_t kDefaultPixels = 2'000'000;  // These take about a second on one core.
};

}  // namespace

std::optional<std::size_t> pixels_in(const RunRequest& request) {
  if (request.size.empty()) return std::nullopt;
  return parse_count(request.size, "--size", 0, Picture::kMostPixels);
}

const Workload& workload() {
  static const Mandelbrot mandelbrot;
  return mandelbrot;
}

}  // namespace yoke::mandelbrot
