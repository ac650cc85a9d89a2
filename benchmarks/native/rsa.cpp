// RSA's private and public operations, beside OpenSSL's on the same core.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/median.hpp"
#include "yoke/workloads/rsa/detail/generated.hpp"
#include "yoke/workloads/rsa/detail/reference.hpp"
#include "yoke/workloads/rsa/evaluator.hpp"
#include "yoke/workloads/rsa/workload.hpp"

namespace yoke::rsa {
namespace {

constexpr double kTimingSeconds = 0.25;
constexpr std::size_t kDistinctNumbers = 16;
constexpr std::size_t kMostTimedBytes = std::size_t{64} << 20;

/// One direction of RSA, with its right answers.
struct Task {
  bool is_private;
  const Strings& inputs;
  const Strings& answers;
};

/// Something that is timed: `seconds` does that many items, checks them, and returns the time.
struct TimedCode {
  std::string code;
  std::string hardware;
  std::function<double(std::size_t items)> seconds;
  std::size_t items = kDistinctNumbers;
  std::vector<double> rates{};
};

Strings repeated(const Strings& strings, std::size_t count) {
  Strings all;
  for (std::size_t i = 0; i < count; ++i) all.push_back(strings[i % strings.size()]);
  return all;
}

// OpenSSL runs as a task on the worker that yoke is timed on, with its context made before the clock starts.
TimedCode timed_openssl(Runtime& runtime, const PrivateKey& key, const Task& task) {
  const auto reference = std::make_shared<Reference>(
      key, task.is_private ? Reference::Operation::decrypt_raw : Reference::Operation::encrypt_raw);
  const Codelet<> loop{.name = "OpenSSL", .cpu = [reference, task](Range items) {
                         for (std::size_t i = items.begin; i < items.end; ++i) {
                           if (reference->gives(task.inputs[i % kDistinctNumbers], task.answers[i % kDistinctNumbers]))
                             continue;
                           throw std::runtime_error("OpenSSL and yoke differ in the benchmark");
                         }
                       }};
  return {"OpenSSL", "1 core",
          [&runtime, loop](std::size_t items) { return runtime.run(loop().over(items).on({"cpu0"})).seconds; }};
}

TimedCode timed_yoke(const Evaluator& evaluator, const Task& task, std::string hardware) {
  const auto seconds = [evaluator, task](std::size_t items) {
    const Strings inputs = repeated(task.inputs, items);
    const auto start = std::chrono::steady_clock::now();
    const Strings results = task.is_private ? evaluator.decrypt_raw(inputs) : evaluator.encrypt_raw(inputs);
    const double elapsed = seconds_since(start);
    if (results != repeated(task.answers, items)) throw std::runtime_error("yoke gave a wrong result in the benchmark");
    return elapsed;
  };
  return {"yoke", std::move(hardware), seconds};
}

std::vector<TimedCode> timed_codes_for(Runtime& runtime, const RunRequest& request, const PrivateKey& key,
                                       const Task& task) {
  const Evaluator evaluator(runtime, key, {request.run.partitioner});
  std::vector timed_codes{timed_openssl(runtime, key, task),
                          timed_yoke(evaluator.with({request.run.partitioner, {"cpu0"}}), task, "1 core")};
  for (const Worker& worker : runtime.workers()) {
    if (!worker.is_device()) continue;
    timed_codes.push_back(timed_yoke(evaluator.with({request.run.partitioner, {worker.name}}), task,
                                     worker.name + (worker.is_host_cpu ? " (the CPU)" : "")));
  }
  if (runtime.workers().size() > 1) timed_codes.push_back(timed_yoke(evaluator, task, "all workers"));
  return timed_codes;
}

// Compiles kernels, and grows the batch until it takes about kTimingSeconds.
void warm_up(TimedCode& timed_code, std::size_t most_items) {
  timed_code.seconds(timed_code.items);
  while (timed_code.items < most_items) {
    const double growth = kTimingSeconds / timed_code.seconds(timed_code.items);
    if (growth < 1.5) return;
    const auto wanted = static_cast<std::size_t>(static_cast<double>(timed_code.items) * std::min(growth, 32.0));
    timed_code.items = std::min(round_up(wanted, kDistinctNumbers), most_items);
  }
}

double to_two_places(double value) { return std::round(value * 100) / 100; }

}  // namespace

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds) {
  const std::size_t bits = key_bits_in(request);
  if (runtime.workers().front().is_device()) {
    throw std::invalid_argument("the baselines run on a CPU worker, so --devices must include cpu");
  }
  const PrivateKey& key = throwaway_key(bits);
  const Strings numbers = seeded_strings(kDistinctNumbers, key.public_key().bytes(), request.seed);
  const Strings powers = Evaluator(runtime, key, {.workers = {"cpu0"}}).encrypt_raw(numbers);

  auto rows = nlohmann::ordered_json::array();
  std::size_t rounds_done = 0;
  for (const Task& task : {Task{true, powers, numbers}, Task{false, numbers, powers}}) {
    std::vector<TimedCode> timed_codes = timed_codes_for(runtime, request, key, task);
    for (TimedCode& each : timed_codes) warm_up(each, kMostTimedBytes / key.public_key().bytes());
    for (std::size_t round = 0; round < rounds; ++round) {
      for (TimedCode& each : timed_codes)
        each.rates.push_back(static_cast<double>(each.items) / each.seconds(each.items));
      if (request.run.progress) request.run.progress(++rounds_done, 2 * rounds);
    }
    for (const TimedCode& each : timed_codes) {
      std::vector<double> ratios(rounds);
      std::ranges::transform(each.rates, timed_codes[0].rates, ratios.begin(), std::divides());
      rows.push_back({{"bits", bits},
                      {"operation", task.is_private ? "private" : "public"},
                      {"code", each.code},
                      {"on", each.hardware},
                      {"per_second", to_two_places(median_of(each.rates))},
                      {"slowest", to_two_places(std::ranges::min(each.rates))},
                      {"fastest", to_two_places(std::ranges::max(each.rates))},
                      {"vs_openssl", to_two_places(median_of(ratios))}});
    }
  }
  return {{"method",
           "RSA with no padding and e = 65537, from bytes to bytes. Both codes use the Chinese remainder theorem in "
           "constant time, and check each private result with the public exponent; OpenSSL also blinds its input. "
           "OpenSSL is EVP_PKEY_decrypt or EVP_PKEY_encrypt with a prepared context. yoke converts bytes on every core "
           "that the job may use, so run under taskset for strictly one. Rates and ratios are medians over rounds in "
           "which all take turns."},
          {"software",
           {{"cpu_path", montgomery::chosen_path().name}, {"openssl", OpenSSL_version(OPENSSL_VERSION_STRING)}}},
          {"rows", rows}};
}

}  // namespace yoke::rsa
