// Each of Chai's patterns beside its twin on bare oneTBB.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/beside_tbb.hpp"
#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/benchmarks/native/chai/twins.hpp"
#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke::chai {
namespace {

// Returns nothing if the result was checked and is wrong.
std::optional<double> seconds_to_solve(const Instance& instance, bool checks, const std::function<void()>& solve) {
  const auto start = std::chrono::steady_clock::now();
  solve();
  const double seconds = seconds_since(start);
  if (checks && !instance.is_right()) return std::nullopt;
  return seconds;
}

}  // namespace

nlohmann::ordered_json benchmark(Runtime& runtime, const Pattern& pattern, const RunRequest& request,
                                 std::size_t rounds) {
  Size size = pattern.size_in(request);
  constexpr double kLeastSeconds = 0.15;  // A host that speeds up by a third then still takes 0.1 s.
  BesideTbb comparison(runtime);
  const auto bare = [&](bool checks) {
    RunContext context(runtime, request, size);
    const Twin twin = make_twin(pattern, context);
    return seconds_to_solve(*twin.instance, checks, [&] { comparison.in_arena(twin.solve); });
  };
  comparison.add_baseline("oneTBB", bare);
  comparison.add_yoke(request, [&](const std::vector<std::string>& workers) {
    return [&, workers](bool checks) {
      RunContext context(runtime, request, size);
      const std::unique_ptr<Instance> instance = pattern.make(context);
      return seconds_to_solve(*instance, checks, [&] {
        JobRunner runner(runtime,
                         {.partitioner = request.run.partitioner, .workers = workers, .origin = Origin::library});
        instance->solve(runner);
      });
    };
  });

  // Unless the user gave an input or a size, the first axis grows until the baseline takes long enough to time.
  const bool from_file = request.parameters.contains("input");
  while (request.size.empty() && !from_file) {
    double seconds = HUGE_VAL;
    for (int tries = 0; tries < 3 && seconds >= kLeastSeconds; ++tries)
      seconds = std::min(seconds, bare(false).value_or(0));
    if (seconds >= kLeastSeconds) break;
    const Size before = size;
    size[0] = static_cast<std::size_t>(static_cast<double>(size[0]) * std::min(16.0, 1.2 * kLeastSeconds / seconds));
    try {
      RunContext context(runtime, request, size);
      context.reserve(physical_memory_bytes() / 2);
      pattern.make(context);
    } catch (const std::invalid_argument&) {
      size = before;  // Many cores can be too fast for any size that fits.
      break;
    }
  }

  const nlohmann::ordered_json shown =
      from_file ? parameter(request, "input", "") : fmt::to_string(fmt::join(size, "x"));
  return comparison.run(
      rounds, request.run.progress, {{"size", shown}},
      "All rows run the same algorithm with the same compiled kernels, on a new copy of one input, and "
      "are timed until the result is on the host. yoke has new partitioners each time. oneTBB is bare "
      "parallel_for and parallel_pipeline.");
}

}  // namespace yoke::chai
