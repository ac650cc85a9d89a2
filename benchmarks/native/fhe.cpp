// The server's rates on each side. benchmarks/fhe.py puts SEAL's beside them.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/bandwidth.hpp"
#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/codelets/ckks/cpu.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/ckks/evaluator.hpp"
#include "yoke/workloads/common/median.hpp"
#include "yoke/workloads/fhe/detail/error_analysis.hpp"
#include "yoke/workloads/fhe/detail/layout.hpp"
#include "yoke/workloads/fhe/detail/packed_job.hpp"
#include "yoke/workloads/fhe/detail/plain_values.hpp"
#include "yoke/workloads/fhe/detail/strip_job.hpp"
#include "yoke/workloads/fhe/planner.hpp"
#include "yoke/workloads/fhe/workload.hpp"
#include "yoke/workloads/stencil/workload.hpp"

namespace yoke::fhe {
namespace {

struct BenchedCase {
  std::optional<Method> method;
  std::size_t side;
};

class ServerBench {
 public:
  ServerBench(Runtime& runtime, const RunRequest& request, const BenchedCase& which)
      : runtime_(runtime),
        request_(request),
        plan_(make_plan({{which.side, which.side}, stencil::preset("heat", 2).value_or(stencil::Weights{}), 4},
                        {which.method})),
        inputs_(encrypted()) {}

  nlohmann::ordered_json measure(Bandwidth& bandwidth, std::size_t rounds) {
    ckks::Evaluator evaluator(runtime_, inputs_.parameters(), {request_.run.partitioner, bandwidth.side().workers},
                              ckks::Guards::off);
    const std::size_t tiles = plan_.tiles();
    std::optional<PackedJob> packed;
    std::optional<StripJob> strips;
    Records records;
    ckks::Words& inputs = records.polynomials;
    ckks::Words results;
    if (plan_.design().method == Method::packed) {
      packed.emplace(evaluator, plan_, 0, false);
      inputs = runtime_.buffer<std::byte>(inputs_.bytes().size());
      std::ranges::copy(inputs_.bytes(), inputs.write().begin());
    } else {
      strips.emplace(evaluator, plan_, 0, Range{0, plan_.scalings(0).size()})
          .cut({inputs_.polynomial_bytes(), inputs_.bytes()}, tiles, inputs);
    }
    const auto time = [&](bool transfers) {
      if (transfers) inputs.write();  // drops the devices' copies
      const auto start = std::chrono::steady_clock::now();
      if (packed) packed->run(tiles, records, results, transfers);
      if (strips) strips->run(tiles, inputs, nullptr, results, transfers);
      if (transfers) results.read();
      return seconds_since(start);
    };
    for (int warm_up = 0; warm_up < 3; ++warm_up) time(false);
    std::vector<double> moved(rounds);
    std::vector<double> resident(rounds);
    for (double& seconds : resident) seconds = time(false);
    for (double& seconds : moved) seconds = time(true);
    const double seconds = median_of(resident);
    if (!bandwidth.side().is_device) cpu_seconds_ = seconds;
    return {
        {"on", bandwidth.side().name},
        {"grid", fmt::format("{0}x{0}", plan_.equation().shape[0])},
        {"layout", name_of(plan_.design().method)},
        {"degree", plan_.design().degree},
        {"megabytes", static_cast<double>(inputs.size()) / 1e6},
        {"server_ms", 1e3 * seconds},
        {"with_transfers_ms", 1e3 * median_of(moved)},
        {"of_bandwidth", static_cast<double>(inputs.size() + results.size()) / seconds / bandwidth.bytes_per_second()},
        {"against_cpus", cpu_seconds_ > 0 ? nlohmann::ordered_json(cpu_seconds_ / seconds) : nullptr}};
  }

 private:
  ckks::Batch encrypted() {
    ckks::Evaluator client(runtime_, plan_.parameters(), {}, ckks::Guards::off);
    PlainValues lanes;
    gather_inputs(runtime_, plan_, 0, {stencil::seeded_grid<double>(request_.seed), ""},
                  {{0, plan_.tiles()}, {0, plan_.layout().inputs(plan_.formula(0))}}, lanes);
    return client.encrypt(messages_of(plan_, client.parameters(), lanes), client.secret_key(), plan_.design().scale);
  }

  Runtime& runtime_;
  const RunRequest& request_;
  Plan plan_;
  ckks::Batch inputs_;
  double cpu_seconds_ = 0;
};

}  // namespace

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds) {
  std::vector<BenchedCase> cases{{{}, 512}, {Method::mop, 512}, {Method::mfp, 512}};
  const std::vector<BenchedSide> sides = benched_sides(runtime);
  if (std::ranges::any_of(sides, &BenchedSide::is_accelerator))
    cases.insert(cases.end(), {{Method::mop, 6144}, {Method::mfp, 1280}});  // each over 1 GB
  if (const auto named = request.parameters.find("method"); named != request.parameters.end()) {
    const std::optional<Method> method = parse_method_choice(named->second);
    std::erase_if(cases, [&](const BenchedCase& which) {
      return which.method.value_or(Method::packed) != method.value_or(Method::packed);
    });
  }
  nlohmann::ordered_json rows = nlohmann::ordered_json::array();
  for (const BenchedCase& which : cases) {
    ServerBench bench(runtime, request, which);
    for (const BenchedSide& side : sides) {
      Bandwidth bandwidth(runtime, side);
      rows.push_back(bench.measure(bandwidth, rounds));
    }
  }
  return {
      {"method",
       "Four steps of heat with a zero boundary, planned for an error of 1e-6. server_ms is one job on ciphertexts "
       "that are already in place, and with_transfers_ms starts and ends on the host. of_bandwidth counts "
       "the inputs and results once, against a triad on CPUs and a copy on a device. Figures are medians over rounds."},
      {"software", {{"ckks_cpu_path", ckks::chosen_path().name}}},
      {"rows", rows}};
}

}  // namespace yoke::fhe
