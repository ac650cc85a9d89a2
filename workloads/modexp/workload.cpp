#include "yoke/workloads/modexp/workload.hpp"

#include <fmt/format.h>

#include <atomic>

#include "yoke/codelets/montgomery/dispatch.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/modexp/detail/solved_rows.hpp"
#include "yoke/workloads/modexp/detail/tuning.hpp"
#include "yoke/workloads/modexp/solver.hpp"

namespace yoke::modexp {
namespace {

// A generated input is held in memory, unlike a table.
constexpr std::size_t kMostGeneratedBytes = std::size_t{8} << 30;

struct Verdict {
  bool right;
  double gmp_seconds;  // This is summed over the threads.
};

Verdict verify(Runtime& runtime, const Problems& problems, const std::vector<mpz_class>& results) {
  std::atomic<bool> right = results.size() == problems.size();
  std::atomic<double> seconds = 0;
  runtime.parallel_for(results.size(), [&](Range part) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t row = part.begin; row < part.end; ++row) {
      if (results[row] != reference(problems, row)) right = false;
    }
    seconds += seconds_since(start);
  });
  return {right, seconds};
}

class Modexp : public Workload {
 public:
  std::string name() const override { return "modexp"; }
  std::string description() const override { return "modular exponentiation; --size is the number of rows"; }
  std::vector<Option> options() const override {
    return {{"bits",
             "modexp, paillier, rsa: the length of moduli (default 2048; for modexp, bench, tune and platform take "
             "1024, 2048 and 4096)"}};
  }

  Spread spread() const override { return Spread::by_items; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const std::size_t bits = modulus_bits_in(request).value_or(2048);
    const std::size_t rows = rows_in(request, bits);

    Report report = runtime.empty_report();
    report.workload = name();
    report.partitioner = request.run.partitioner()->name();
    PhaseTimer timer(runtime, report);
    Solver solver(runtime, {.run = request.run});
    solver.start(random_problems(rows, bits, request.seed));
    timer.end("read");
    const std::vector<mpz_class> results = solver.finish(report);
    timer.end("write");
    report.result["bits"] = static_cast<double>(bits);
    if (rows != 0) report.result["per_second"] = static_cast<double>(rows) / report.phases["compute"];
    if (!request.verify) return report;

    const Verdict verdict = verify(runtime, solver.problems(), results);
    timer.end("verify");
    report.verified = verdict.right;
    if (rows != 0) report.result["gmp_per_second_per_core"] = static_cast<double>(rows) / verdict.gmp_seconds;
    return report;
  }

  JobModel model(const RunRequest& request) const override {
    const std::size_t bits = modulus_bits_in(request).value_or(2048);
    const std::size_t number_bytes = 8 * divide_up(bits, 64);
    return {.label = fmt::format("modexp-{}", bits),
            .items = rows_in(request, bits),
            .bytes_in = 3 * number_bytes,
            .bytes_out = number_bytes};
  }

  std::vector<Parameters> cases(const Parameters& given) const override {
    std::vector<Parameters> all;
    for (const std::size_t bits : modulus_sizes_in({.parameters = given}))
      all.push_back({{"bits", std::to_string(bits)}});
    return all;
  }

  std::vector<Check> checks(Runtime& runtime, const Worker& worker) const override {
    const std::vector<const montgomery::Path*> paths =
        worker.is_device() ? std::vector<const montgomery::Path*>{nullptr} : montgomery::runnable_paths();
    std::vector<Check> found;
    for (const montgomery::Path* path : paths) {
      for (const std::size_t bits : {64U, 1024U, 2048U, 4096U}) {
        const auto passes = [&runtime, bits, path, name = worker.name] {
          Problems problems = awkward_problems(bits);
          Options options{.run = {.workers = {name}}, .variant = {path}};
          const bool secret_right = verify(runtime, problems, solve(runtime, problems, options)).right;
          problems.exponents = {65537};
          problems.moduli.resize(1);
          options.is_public = true;
          return verify(runtime, problems, solve(runtime, problems, options)).right && secret_right;
        };
        found.push_back(
            {fmt::format("{} bits{}{}", bits, path != nullptr ? ", " : "", path != nullptr ? path->name : ""), passes});
      }
    }
    return found;
  }

  std::vector<std::unique_ptr<SearchSpace>> search_spaces(Runtime& runtime, const Worker& device,
                                                          const RunRequest& request) const override {
    std::vector<std::unique_ptr<SearchSpace>> spaces;
    for (const std::size_t bits : modulus_sizes_in(request)) spaces.push_back(search_space(runtime, device, bits));
    return spaces;
  }

 private:
  static std::size_t rows_in(const RunRequest& request, std::size_t bits) {
    // A row takes eight copies of a number, and their headers.
    const std::size_t most_rows = kMostGeneratedBytes / (bits + 256);
    return request.size.empty() ? 1024 : parse_count(request.size, "--size", 0, most_rows);
  }
};

}  // namespace

std::optional<std::size_t> modulus_bits_in(const RunRequest& request) {
  if (!request.parameters.contains("bits")) return std::nullopt;
  return parse_count(request.parameters.at("bits"), "--bits", 1, kMaxModulusBits);
}

std::vector<std::size_t> modulus_sizes_in(const RunRequest& request) {
  const std::optional<std::size_t> bits = modulus_bits_in(request);
  return bits ? std::vector{*bits} : std::vector<std::size_t>{1024, 2048, 4096};
}

const Workload& workload() {
  static const Modexp modexp;
  return modexp;
}

}  // namespace yoke::modexp
