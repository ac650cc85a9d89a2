// The workload that times a channel between two ranks, beside plain MPI.
#include <future>
#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/benchmarks/native/round_trips.hpp"
#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke::pingpong {
namespace {

Trips measure(Runtime& runtime, const RunRequest& request, std::size_t bytes) {
  const bool in_kernel = chooses(request, "channels", "host", "kernel");
  // By default about a GiB is sent, or on the emulator a MiB.
  const std::size_t usual =
      std::clamp<std::size_t>((std::size_t{1} << (in_kernel ? 20 : 30)) / bytes, 1, in_kernel ? 1000 : 40'000);
  const std::size_t trips =
      parse_count(parameter(request, "iterations", std::to_string(usual)), "--iterations", 1, 1'000'000'000);
  if (request.run.ranks.rank() > 1) return {};
  if (request.run.ranks.size() > 1)
    return in_kernel ? between_kernels(runtime, request.run.ranks, bytes, trips)
                     : between_hosts(request.run.ranks, bytes, trips);
  if (in_kernel) throw std::invalid_argument("--channels kernel needs two ranks; start it with mpirun -n 2");
  const std::vector<Ranks> threads = Ranks::in_process(2);
  auto other = std::async(std::launch::async, between_hosts, threads[1], bytes, trips);
  Trips own = between_hosts(threads[0], bytes, trips);
  own.is_right = other.get().is_right && own.is_right;
  return own;
}

class PingPong : public Workload {
 public:
  std::string name() const override { return "pingpong"; }
  std::string description() const override {
    return "a channel between ranks 0 and 1, or two threads; --size is a long message's bytes";
  }
  std::vector<Option> options() const override { return {{"iterations", ""}, {"channels", ""}}; }
  Spread spread() const override { return Spread::by_itself; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const std::size_t bytes = bytes_in(request);
    Report report = runtime.empty_report();
    report.workload = name();
    report.partitioner = "none";
    const auto start = std::chrono::steady_clock::now();
    const Trips brief = measure(runtime, request, 8);
    const Trips lengthy = measure(runtime, request, bytes);
    report.seconds = report.phases["compute"] = seconds_since(start);
    report.verified = brief.is_right && lengthy.is_right;
    if (request.run.ranks.rank() != 0) return report;

    report.result = {{"latency_seconds", brief.seconds},
                     {"bytes_per_second", static_cast<double>(bytes) / lengthy.seconds},
                     {"ranks", 1}};
    if (brief.mpi_seconds == 0) return report;
    report.result["mpi_latency_seconds"] = brief.mpi_seconds;
    report.result["mpi_bytes_per_second"] = static_cast<double>(bytes) / lengthy.mpi_seconds;
    return report;
  }

  JobModel model(const RunRequest& request) const override { return {.label = name(), .items = bytes_in(request)}; }
  std::vector<Parameters> cases(const Parameters& /*given*/) const override { return {}; }

 private:
  static std::size_t bytes_in(const RunRequest& request) {
    if (!request.size.empty()) return parse_count(request.size, "--size", 1, std::size_t{1} << 30);
    return chooses(request, "channels", "host", "kernel") ? std::size_t{64} << 10 : std::size_t{4} << 20;
  }
};

}  // namespace

const Workload& workload() {
  static const PingPong pingpong;
  return pingpong;
}

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& /*request*/, std::size_t /*rounds*/) {
  const std::map<std::string, double> result = workload().run(runtime, {}).result;
  const nlohmann::ordered_json row{{"between", "two threads"},
                                   {"latency_microseconds", result.at("latency_seconds") * 1e6},
                                   {"gigabytes_per_second", result.at("bytes_per_second") / 1e9}};
  return {
      {"method", "One way, with 8 bytes and with 4 MiB. For ranks, beside plain MPI: mpirun -n 2 yoke run pingpong."},
      {"software", nlohmann::ordered_json::object()},
      {"rows", nlohmann::ordered_json::array({row})}};
}

}  // namespace yoke::pingpong
