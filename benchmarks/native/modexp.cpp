// Modular powers beside GMP and OpenSSL, and each device's kernel beside its peak.
#include <openssl/bn.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/codelets/modexp/device.hpp"
#include "yoke/codelets/modexp/ptx_kernel.hpp"
#include "yoke/codelets/modexp/setting.hpp"
#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/codelets/ptx/peak.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/median.hpp"
#include "yoke/workloads/modexp/detail/kernel_timer.hpp"
#include "yoke/workloads/modexp/solver.hpp"
#include "yoke/workloads/modexp/workload.hpp"

namespace yoke::modexp {
namespace {

using Json = nlohmann::ordered_json;

// This limits a column of one batch, which then takes about 2 GB.
constexpr std::size_t kMostBits = std::size_t{1} << 31;
constexpr double kGpuSeconds = 2.5;  // One wave of a large GPU takes 0.1 s at 4096 bits.
constexpr double kPeerSeconds = 0.25;
// yoke needs longer, since a batch ends with some workers idle, for up to one SIMD group (60 ms at 4096 bits).
constexpr double kYokeSeconds = 1;

/// Something that is timed: `seconds` computes that many rows, checks them, and returns the time.
struct TimedCode {
  std::string name;
  std::string hardware;
  std::function<double(std::size_t rows)> seconds;
  std::size_t minimum_rows = 1;
  double target_seconds = kPeerSeconds;
  std::size_t rows = 0;
  std::vector<double> rates{};
};

std::string label_of(const Worker& device) { return device.name + (device.is_host_cpu ? " (the CPU)" : ""); }

void require_right(bool right, const std::string& who) {
  if (!right) throw std::runtime_error(who + " gave a wrong result in the benchmark");
}

// Peers run as tasks on the workers that yoke is timed on, so that both have the same cores.
TimedCode peer(Runtime& runtime, const std::string& name, const std::vector<std::string>& workers,
               const std::function<bool(std::size_t row)>& compute) {
  const Codelet<> loop{.name = name, .cpu = [name, compute](Range rows) {
                         for (std::size_t i = rows.begin; i < rows.end; ++i)
                           require_right(compute(i % kDistinctRows), name);
                       }};
  const auto seconds = [&runtime, loop, workers](std::size_t rows) {
    return runtime.run(loop().over(rows).on(workers)).seconds;
  };
  return {name, workers.size() == 1 ? "1 core" : "2 cores", seconds, workers.size()};
}

std::shared_ptr<BIGNUM> to_openssl(const mpz_class& value) {
  BIGNUM* number = nullptr;
  BN_hex2bn(&number, value.get_str(16).c_str());
  return {number, BN_free};
}

// OpenSSL's best case: numbers are converted and Montgomery contexts are made before the clock starts.
std::function<bool(std::size_t)> openssl_power(const SolvedRows& solved) {
  struct Operands {
    std::shared_ptr<BIGNUM> base, exponent, modulus, answer;
    std::shared_ptr<BN_MONT_CTX> montgomery;
  };
  const std::shared_ptr<BN_CTX> context(BN_CTX_new(), BN_CTX_free);
  std::vector<Operands> rows;
  for (std::size_t i = 0; i < kDistinctRows; ++i) {
    const Problems& problems = solved.problems;
    rows.push_back({to_openssl(problems.bases[i]),
                    to_openssl(problems.exponents[i]),
                    to_openssl(problems.moduli[i]),
                    to_openssl(solved.answers[i]),
                    {BN_MONT_CTX_new(), BN_MONT_CTX_free}});
    BN_MONT_CTX_set(rows[i].montgomery.get(), rows[i].modulus.get(), context.get());
  }
  return [rows, context, result = to_openssl(0)](std::size_t i) {
    const Operands& row = rows[i];
    return BN_mod_exp_mont_consttime(result.get(), row.base.get(), row.exponent.get(), row.modulus.get(), context.get(),
                                     row.montgomery.get()) == 1 &&
           BN_cmp(result.get(), row.answer.get()) == 0;
  };
}

TimedCode yoke_on(Runtime& runtime, const RunRequest& request, const SolvedRows& solved,
                  std::span<const Worker> workers, std::string hardware) {
  Options options{.run = {request.run.partitioner}};
  std::size_t minimum_rows = 0;
  bool has_gpu = false;
  for (const Worker& worker : workers) {
    options.run.workers.push_back(worker.name);
    has_gpu = has_gpu || worker.is_accelerator();
    minimum_rows += min_chunk(worker, mpz_size(solved.problems.moduli[0].get_mpz_t()));
  }
  const auto seconds = [solver = std::make_shared<Solver>(runtime, options), &solved](std::size_t rows) {
    Problems problems;
    for (std::size_t i = 0; i < rows; ++i) {
      problems.bases.push_back(solved.problems.bases[i % kDistinctRows]);
      problems.exponents.push_back(solved.problems.exponents[i % kDistinctRows]);
      problems.moduli.push_back(solved.problems.moduli[i % kDistinctRows]);
    }
    Report unused;
    const auto start = std::chrono::steady_clock::now();
    solver->start(std::move(problems));
    const std::vector<mpz_class> results = solver->finish(unused);
    const double elapsed = seconds_since(start);
    solver->start({});  // This frees the rows now, and not within the next timing.
    for (std::size_t i = 0; i < rows; ++i) require_right(results[i] == solved.answers[i % kDistinctRows], "yoke");
    return elapsed;
  };
  return {"yoke", std::move(hardware), seconds, minimum_rows, has_gpu ? kGpuSeconds : kYokeSeconds};
}

// Spends half the time on each of two cores, since they can differ in speed, and two workers use both.
TimedCode on_each_core(TimedCode first, const TimedCode& second) {
  first.seconds = [one = first.seconds, other = second.seconds](std::size_t rows) {
    return 2 / (1 / one(rows) + 1 / other(rows));  // the time at their mean rate
  };
  first.target_seconds /= 2;
  return first;
}

// GMP and OpenSSL come first, and each code starts on one core: those are the baselines of the ratios.
std::vector<TimedCode> timed_codes_for(Runtime& runtime, const RunRequest& request, const SolvedRows& solved) {
  const std::span<const Worker> all = runtime.workers();
  const auto cpus = all.first(all.size() - count_devices(all));
  if (cpus.empty()) throw std::invalid_argument("the baselines run on a CPU worker, so --devices must include cpu");

  const auto gmp = [&solved](std::size_t row) { return reference(solved.problems, row) == solved.answers[row]; };
  const std::span<const Worker> other = cpus.subspan(cpus.size() > 1 ? 1 : 0, 1);
  const auto alone = [&](const std::string& name, const std::function<bool(std::size_t)>& compute) {
    return on_each_core(peer(runtime, name, {"cpu0"}, compute), peer(runtime, name, {other[0].name}, compute));
  };
  std::vector timed_codes{alone("GMP", gmp), alone("OpenSSL", openssl_power(solved))};
  if (cpus.size() > 1)
    // This shows how the machine itself scales.
    timed_codes.push_back(peer(runtime, "GMP", {"cpu0", "cpu1"}, gmp));
  const auto add = [&](std::span<const Worker> workers, std::string hardware) {
    timed_codes.push_back(yoke_on(runtime, request, solved, workers, std::move(hardware)));
  };
  timed_codes.push_back(on_each_core(yoke_on(runtime, request, solved, cpus.first(1), "1 core"),
                                     yoke_on(runtime, request, solved, other, "1 core")));
  if (cpus.size() > 2) add(cpus.first(2), "2 cores");
  if (cpus.size() > 1) add(cpus, std::to_string(cpus.size()) + " cores");
  for (const Worker& device : all.subspan(cpus.size())) {
    add({&device, 1}, label_of(device));
  }
  if (cpus.size() != all.size()) add(all, "all workers");
  return timed_codes;
}

std::vector<double> ratios(const TimedCode& timed_code, const TimedCode& baseline) {
  std::vector<double> each = timed_code.rates;
  for (std::size_t round = 0; round < each.size(); ++round) each[round] /= baseline.rates[round];
  return each;
}

double rounded(double value) { return std::round(value * 100) / 100; }

// Returns the shares of ptx::Peak's two rates, which are null unless the kernel is generated.
std::pair<Json, Json> shares_of_peak(Runtime& runtime, const Worker& device, const Setting& setting, std::size_t words,
                                     double rate) {
  const auto* layout = std::get_if<ptx::Layout>(&setting.layout);
  if (layout == nullptr) return {};
  ptx::Peak peak{};
  const Codelet<> measure{.name = "peak", .cuda = [&](Device& target, Range /*range*/) {
                            peak = ptx::measure_peak(target, layout->algorithm);
                          }};
  runtime.run(measure().over(1).on({device.name}));
  const unsigned window = window_for(setting, {.words = words, .exponent_bits = 64 * words});
  const double products = rate * static_cast<double>(limb_products(*layout, window, 64 * words));
  return {rounded(products / peak.products), rounded(products / peak.multiplies)};
}

Json kernel_row(Runtime& runtime, const Worker& device, const SolvedRows& solved, std::size_t bits,
                std::size_t rounds) {
  const std::size_t words = divide_up(bits, 64);
  const Setting setting = chosen_setting(device, words);
  KernelTimer timer(runtime, device, solved);
  std::vector<double> rates(rounds);
  for (double& rate : rates) rate = timer.rate(setting, kPeerSeconds);
  const auto [of_products, of_multiplies] = shares_of_peak(runtime, device, setting, words, median_of(rates));
  return {{"bits", bits},
          {"kernel_on", label_of(device)},
          {"per_second", rounded(median_of(rates))},
          {"of_product_peak", of_products},
          {"of_multiplier_peak", of_multiplies},
          {"setting", to_json(setting)}};
}

}  // namespace

Json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds) {
  const std::vector<std::size_t> sizes = modulus_sizes_in(request);
  Json rows = Json::array();
  Json kernels = Json::array();
  std::size_t rounds_done = 0;
  for (const std::size_t bits : sizes) {
    const SolvedRows solved = random_solved_rows(bits, request.seed);
    std::vector<TimedCode> timed_codes = timed_codes_for(runtime, request, solved);
    for (TimedCode& timed_code : timed_codes) {
      // Warm-up runs compile kernels, and find the number of rows that takes about the target time.
      timed_code.rows = timed_code.minimum_rows;
      timed_code.seconds(timed_code.rows);
      for (const double part : {0.1, 1.0}) {
        const double rate = static_cast<double>(timed_code.rows) / timed_code.seconds(timed_code.rows);
        const auto wanted = static_cast<std::size_t>(rate * part * timed_code.target_seconds) + 1;
        timed_code.rows =
            round_up(std::min(wanted, kMostBits / std::max<std::size_t>(bits, 1024)), timed_code.minimum_rows);
      }
    }
    // The codes take turns, so that a change in clock speed or in a neighbour's load touches all alike.
    for (std::size_t round = 0; round < rounds; ++round) {
      for (TimedCode& each : timed_codes)
        each.rates.push_back(static_cast<double>(each.rows) / each.seconds(each.rows));
      if (request.run.progress) request.run.progress(++rounds_done, rounds * sizes.size());
    }
    for (const TimedCode& timed_code : timed_codes) {
      const TimedCode& on_one_core = *std::ranges::find(timed_codes, timed_code.name, &TimedCode::name);
      const auto [slowest, fastest] = std::ranges::minmax(timed_code.rates);
      rows.push_back({{"bits", bits},
                      {"code", timed_code.name},
                      {"on", timed_code.hardware},
                      {"per_second", rounded(median_of(timed_code.rates))},
                      {"slowest", rounded(slowest)},
                      {"fastest", rounded(fastest)},
                      {"vs_gmp", rounded(median_of(ratios(timed_code, timed_codes[0])))},
                      {"vs_openssl", rounded(median_of(ratios(timed_code, timed_codes[1])))},
                      {"vs_one_core", rounded(median_of(ratios(timed_code, on_one_core)))}});
    }
    for (const Worker& worker : runtime.workers()) {
      if (worker.is_device()) kernels.push_back(kernel_row(runtime, worker, solved, bits, rounds));
    }
  }
  return {{"method",
           "Full-length exponents, and a modulus for each row. yoke is in its constant-time mode, timed from mpz_class "
           "in to mpz_class out. GMP is mpz_powm. OpenSSL is BN_mod_exp_mont_consttime with prepared Montgomery "
           "contexts. Every result is checked. A rate on one core is the mean of the first two cores. Rates and ratios "
           "are medians over rounds in which all take turns. A kernel alone is timed on rows that are already on its "
           "device. Its products of two limbs in a second are given as a share of two loops that do nothing else: one "
           "forms such products and adds them up, and one runs only their multiplier's instructions."},
          {"software",
           {{"cpu_path", montgomery::chosen_path().name},
            {"gmp", gmp_version},
            {"openssl", OpenSSL_version(OPENSSL_VERSION_STRING)}}},
          {"rows", rows},
          {"kernels", kernels}};
}

}  // namespace yoke::modexp
