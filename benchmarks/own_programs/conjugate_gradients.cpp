// Times the example's conjugate gradients beside OpenMP, and counts what it moves when a device takes part.
// Usage: bench_conjugate_gradients [--quick] [cpus|split]
#include "../../examples/conjugate_gradients.hpp"

#include <chrono>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/provenance.hpp"
#include "yoke/workloads/common/median.hpp"

namespace {

using Json = nlohmann::ordered_json;

struct Sizes {
  std::size_t side, rounds, iterations;
};

/// The same three loops, each with a static schedule and free to reorder its sum.
class WithOpenMp {
 public:
  WithOpenMp(const Csr& a, int threads)
      : a_(a),
        threads_(threads),
        n_(a.starts.size() - 1),
        x_(n_),
        r_(n_, 1),
        p_(n_, 1),
        q_(n_),
        rr_(static_cast<double>(n_)) {}

  void step() {
    const yoke_u32* starts = a_.starts.data();
    const yoke_u32* cols = a_.cols.data();
    const double* values = a_.values.data();
    double* x = x_.data();
    double* r = r_.data();
    double* p = p_.data();
    double* q = q_.data();
    const std::size_t n = n_;
    const double before = rr_;
    double pq = 0;
    double rr = 0;
#pragma omp parallel num_threads(threads_)
    {
#pragma omp for schedule(static) reduction(+ : pq)
      for (std::size_t row = 0; row < n; ++row) {
        double product = 0;
        for (yoke_u32 k = starts[row]; k < starts[row + 1]; ++k) product += values[k] * p[cols[k]];
        q[row] = product;
        pq += p[row] * product;
      }
      const double alpha = before / pq;
#pragma omp for simd schedule(static) reduction(+ : rr)
      for (std::size_t i = 0; i < n; ++i) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        rr += r[i] * r[i];
      }
      const double beta = rr / before;
#pragma omp for simd schedule(static) nowait
      for (std::size_t i = 0; i < n; ++i) p[i] = r[i] + beta * p[i];
    }
    rr_ = rr;
  }

  double rr() const { return rr_; }

 private:
  const Csr& a_;
  int threads_;
  std::size_t n_;
  std::vector<double> x_, r_, p_, q_;
  double rr_;
};

// Each runtime's threads spin for a while after their work, which must not fall into the other's time.
double seconds_of(const std::function<void()>& work) {
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  const auto start = std::chrono::steady_clock::now();
  work();
  return yoke::seconds_since(start);
}

void add_cpus(Json& result, Csr& a, const Sizes& sizes) {
  yoke::Runtime runtime({.devices = "cpu"});
  ConjugateGradients ours(runtime, a);
  WithOpenMp theirs(a, static_cast<int>(runtime.workers().size()));
  std::vector<double> our_seconds;
  std::vector<double> their_seconds;
  std::vector<double> ratios;
  for (std::size_t round = 0; round < sizes.rounds; ++round) {
    our_seconds.push_back(seconds_of([&] {
      for (std::size_t i = 0; i < sizes.iterations; ++i) ours.step();
      ours.p.read();
    }));
    their_seconds.push_back(seconds_of([&] {
      for (std::size_t i = 0; i < sizes.iterations; ++i) theirs.step();
    }));
    ratios.push_back(their_seconds.back() / our_seconds.back());
    // Later the two orders of summing drift apart.
    if (round == 0 && !(std::abs(ours.rr / theirs.rr() - 1) < 1e-6)) throw std::runtime_error("the residuals differ");
  }
  const double per_iteration = 1e3 / static_cast<double>(sizes.iterations);
  result["cpus"] = {{"threads", runtime.workers().size()},
                    {"yoke_ms_an_iteration", yoke::median_of(our_seconds) * per_iteration},
                    {"openmp_ms_an_iteration", yoke::median_of(their_seconds) * per_iteration},
                    {"rate_over_openmp", yoke::median_of(ratios)},
                    {"least", std::ranges::min(ratios)},
                    {"most", std::ranges::max(ratios)}};
  yoke::add_provenance(result, runtime.workers());
}

void add_split(Json& result, Csr& a, const Sizes& sizes) {
  std::optional<double> on_cpus;
  for (const auto& [devices, partitioner] :
       {std::pair{"cpu", "adaptive"}, {"cpu,opencl:0", "static:0.5"}, {"cpu,opencl:0", "adaptive"}}) {
    yoke::Runtime runtime({.devices = devices, .cpus = 1, .remembers_costs = false, .partitioner = partitioner});
    ConjugateGradients solver(runtime, a);
    const std::size_t iterations = 5 * sizes.iterations;
    for (std::size_t i = 0; i < 2 * iterations; ++i) solver.step();
    std::vector<double> bytes;
    yoke::Report all = runtime.empty_report();
    for (std::size_t i = 0; i < iterations; ++i) {
      const yoke::Report report = runtime.measure({}, [&] { solver.step(); });
      bytes.push_back(static_cast<double>(report.bytes_moved()));
      all.add_work(report);
      all.seconds += report.seconds;
    }
    const auto count = static_cast<double>(iterations);
    const double by_cpu =
        static_cast<double>(all.workers.front().items) / (3 * count * static_cast<double>(solver.x.size()));
    on_cpus = on_cpus.value_or(solver.rr);
    result["split"].push_back(
        {{"workers", runtime.workers().size() == 1 ? "one core" : "one core and " + runtime.workers().back().model},
         {"partitioner", partitioner},
         {"cpu_share", by_cpu},
         {"ms_an_iteration", 1e3 * all.seconds / count},
         {"median_bytes_an_iteration", yoke::median_of(bytes)},
         {"mean_bytes_an_iteration", static_cast<double>(all.bytes_moved()) / count},
         {"same_residual", solver.rr == on_cpus}});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto has = [&](const char* word) { return std::ranges::count(words, word) != 0; };
  const Sizes sizes = has("--quick") ? Sizes{100, 1, 2} : Sizes{1000, 41, 20};
  Csr a = poisson(sizes.side);
  Json result{{"method",
               "Conjugate gradients on a 2-D Poisson matrix in CSR. On CPUs, yoke's defaults and OpenMP take turns at "
               "some iterations, and the ratio is the median over rounds. Split, the last third of a run's iterations "
               "is counted, and its residual is compared bit for bit with one core's."},
              {"unknowns", sizes.side * sizes.side},
              {"rounds", sizes.rounds},
              {"iterations_a_round", sizes.iterations}};
  if (!has("split")) add_cpus(result, a, sizes);
  if (!has("cpus")) add_split(result, a, sizes);
  std::cout << result.dump(2) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
