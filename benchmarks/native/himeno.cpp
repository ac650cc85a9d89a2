// Himeno's rate on each side against the roofline, and a model of its scaling.
#include "yoke/workloads/himeno/detail/himeno.hpp"

#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/bandwidth.hpp"
#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/median.hpp"

namespace yoke::himeno {
namespace {

constexpr double kBytesPerPoint = 56;

double seconds_an_iteration(Slabs<float>& slabs, std::size_t iterations) {
  const auto start = std::chrono::steady_clock::now();
  slabs.advance(iterations);
  return seconds_since(start) / static_cast<double>(iterations);
}

// A node's interior hides its exchange. The rim and the edges are two more jobs, which nothing hides.
void add_model(nlohmann::ordered_json& rows, const std::string& on, double points_per_second, double job_seconds) {
  constexpr double kLatency = 2e-6;
  constexpr double kLinkBytesPerSecond = 11e9;
  for (const char* name : {"M", "XL"}) {
    const Size size = parse_size(name);
    const double plane_seconds = size.interior() / static_cast<double>(size.i - 2) / points_per_second;
    const double exchange = kLatency + 2 * sizeof(float) * static_cast<double>(size.plane()) / kLinkBytesPerSecond;
    const double alone = plane_seconds * static_cast<double>(size.i - 2);
    for (const std::size_t nodes : {4, 64}) {
      const double interior = plane_seconds * static_cast<double>(divide_up(size.i, nodes) - 2);
      const double seconds = std::max(interior, exchange) + 2 * plane_seconds + 3 * job_seconds;
      rows.push_back({{"model_of", on}, {"size", name}, {"nodes", nodes}, {"speed_up", alone / seconds}});
    }
  }
}

}  // namespace

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds) {
  nlohmann::ordered_json rows = nlohmann::ordered_json::array();
  nlohmann::ordered_json model = nlohmann::ordered_json::array();
  for (const BenchedSide& side : benched_sides(runtime)) {
    const std::string name = side.is_accelerator ? "L" : side.is_device ? "XS" : "M";
    const Size size = parse_size(name);
    const RunOptions options{.partitioner = request.run.partitioner, .workers = side.workers};
    Bandwidth bandwidth(runtime, side);
    Slabs<float> slabs = load(runtime, {size}, options);
    slabs.advance(2);
    std::vector<double> rates(rounds);
    std::vector<double> bandwidths(rounds);
    std::vector<double> shares(rounds);
    for (std::size_t round = 0; round < rounds; ++round) {
      rates[round] = size.interior() / seconds_an_iteration(slabs, side.is_accelerator ? 256 : 16);
      bandwidths[round] = bandwidth.bytes_per_second();
      shares[round] = rates[round] * kBytesPerPoint / bandwidths[round];
    }
    rows.push_back({{"size", name},
                    {"on", side.name},
                    {"mflops", median_of(rates) * kFlopsPerPoint / 1e6},
                    {"gigabytes_per_second", median_of(bandwidths) / 1e9},
                    {"of_roofline", median_of(shares)}});
    if (side.is_device && !side.is_accelerator) continue;
    Slabs<float> tiny = load(runtime, {{3, 3, kBlock}}, options);
    tiny.advance(2);
    std::vector<double> job_seconds(15);
    for (double& seconds : job_seconds) seconds = seconds_an_iteration(tiny, 64);
    add_model(model, side.name, median_of(rates), median_of(job_seconds));
  }
  return {
      {"method",
       "Slabs that are already in place. The roofline is 56 bytes a point at the rate of a triad on CPUs, or of a copy "
       "on a device, measured in turn; figures are medians over rounds. The rows of nodes are a MODEL, and were not "
       "run: each node has the measured rate and cost of a job, and an assumed link of 11 GB/s and 2 microseconds."},
      {"software", nlohmann::ordered_json::object()},
      {"rows", rows},
      {"model", model}};
}

}  // namespace yoke::himeno
