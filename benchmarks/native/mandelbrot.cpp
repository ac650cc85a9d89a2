// What the runtime adds to a batch, against a bare oneTBB loop over the same kernel.
#include <cmath>
#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/beside_tbb.hpp"
#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/benchmarks/native/mandelbrot_tbb.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/mandelbrot/detail/picture.hpp"
#include "yoke/workloads/mandelbrot/workload.hpp"

namespace yoke::mandelbrot {
namespace {

using Steps = Buffer<std::uint32_t>;
/// Draws a picture, and returns when the results are in hand.
using Painter = std::function<void(const Picture&, Steps&)>;

Painter bare_loop(BesideTbb& comparison, std::optional<std::size_t> grain) {
  return [&comparison, grain](const Picture& picture, Steps& steps) {
    comparison.in_arena([&, memory = steps.write()] { draw_with_tbb(picture, memory, grain); });
  };
}

double seconds_to_paint(const Painter& paint, const Picture& picture, Steps& steps) {
  std::ranges::fill(steps.write(), 0);
  const auto start = std::chrono::steady_clock::now();
  paint(picture, steps);
  return seconds_since(start);
}

std::size_t pixels_in_a_second(Runtime& runtime, const Painter& paint) {
  for (Picture picture(1 << 14);; picture = Picture(4 * picture.pixels)) {
    Steps steps = runtime.buffer<std::uint32_t>(picture.pixels, HostMemory::pageable);
    const double seconds = seconds_to_paint(paint, picture, steps);
    if (seconds < 0.1 && picture.pixels < Picture::kMostPixels) continue;
    const auto pixels = static_cast<std::size_t>(static_cast<double>(picture.pixels) / seconds);
    return std::min(pixels, Picture::kMostPixels);
  }
}

}  // namespace

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds) {
  const std::optional<std::size_t> pixels = pixels_in(request);
  BesideTbb comparison(runtime);
  const Painter automatic = bare_loop(comparison, std::nullopt);
  const Picture picture(pixels ? *pixels : pixels_in_a_second(runtime, automatic));
  std::vector<std::uint32_t> expected(picture.pixels);
  runtime.parallel_for(picture.pixels, [&](Range part) {
    for (std::size_t pixel = part.begin; pixel < part.end; ++pixel) expected[pixel] = reference(picture, pixel);
  });
  Steps steps = runtime.buffer<std::uint32_t>(picture.pixels, HostMemory::pageable);
  const auto checked = [&](const Painter& paint) {
    return [&, paint](bool /*checks*/) -> std::optional<double> {
      const double seconds = seconds_to_paint(paint, picture, steps);
      return std::ranges::equal(steps.read(), expected) ? std::optional(seconds) : std::nullopt;
    };
  };

  comparison.add_baseline("oneTBB auto", checked(automatic));
  comparison.add_baseline("oneTBB simple:256", checked(bare_loop(comparison, 256)));
  comparison.add_baseline("oneTBB simple:4096", checked(bare_loop(comparison, 4096)));
  comparison.add_yoke(request, [&](const std::vector<std::string>& workers) {
    return checked([&, workers](const Picture& drawn, Steps& into) {
      runtime.submit(draw(drawn, into).on(workers), request.run.partitioner()).wait();
      into.read();
    });
  });
  nlohmann::ordered_json result = comparison.run(
      rounds, request.run.progress, {{"pixels", picture.pixels}},
      "Every row calls one compiled function on the CPU, into the same memory. yoke has a new partitioner each "
      "time, and is timed from submit until the results are read. oneTBB is a bare parallel_for, with its "
      "partitioner and grain as named.");
  for (nlohmann::ordered_json& row : result["rows"]) {
    const double milliseconds = std::max(0.01, row["milliseconds"].get<double>());
    row["per_second"] = std::llround(1e3 * static_cast<double>(picture.pixels) / milliseconds);
  }
  return result;
}

}  // namespace yoke::mandelbrot
