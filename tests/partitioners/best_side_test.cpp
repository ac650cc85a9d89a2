// Adaptive beside the best side alone, on first and later runs, with workers modelled on an H200 and on PoCL.
#include "yoke/partitioners/adaptive.hpp"
#include "yoke/partitioners/dealer.hpp"
#include "yoke/partitioners/detail/side_costs.hpp"
#include "yoke/study/simulate/scores.hpp"
#include "yoke/tests/partitioners/models.hpp"

namespace yoke::test::models {
namespace {

constexpr std::size_t kModexpWave = 16'896;

Simulation beside_h200(const WorkerModel& core, double per_second, std::size_t wave, JobModel job) {
  WorkerModel card = gpu(per_second, wave, 60e-6);
  card.worker.compute_units = 132;
  card.bytes_per_second = 25e9;
  card.copy_seconds = 20e-6;
  std::vector workers(15, core);
  workers.push_back(card);
  Simulation simulation = machine(workers, 0, 0.02);
  simulation.workers.back().jitter = 0;
  simulation.job = std::move(job);
  return simulation;
}

Simulation modexp_beside_h200(std::size_t rows) {
  return beside_h200(cpu(1315, 8, 30e-6), 453'700, kModexpWave, {"modexp", rows, 768, 256});
}

Simulation saxpy_beside_h200(std::size_t items) {
  return beside_h200(cpu(1e9, 1, 10e-6), 1e11, 67'584, {"saxpy", items, 8, 4});
}

Simulation beside_pocl(const WorkerModel& core, double per_second, JobModel job) {
  WorkerModel device = gpu(per_second, 1, 200e-6);
  device.worker.kind = WorkerKind::opencl;
  device.worker.is_host_cpu = true;
  device.bytes_per_second = 3e9;
  Simulation simulation = machine({core, device}, 0, 0.02);
  simulation.job = std::move(job);
  return simulation;
}

double best_side_seconds(const Simulation& simulation) {
  Simulation cpus = simulation;
  cpus.workers.pop_back();
  Simulation device = simulation;
  device.workers = {simulation.workers.back()};
  return std::min({under("adaptive", cpus).seconds, under("static", cpus).seconds, under("adaptive", device).seconds,
                   under("static", device).seconds});
}

/// Runs a new Adaptive, and leaves its record in the simulation.
Report run_and_remember(Simulation& simulation) {
  Adaptive adaptive;
  Report report = study::simulate(simulation, adaptive);
  simulation.remembered = adaptive.record();
  ++simulation.seed;
  return report;
}

std::size_t device_share(const Report& report) { return report.workers.back().items; }

}  // namespace

TEST_CASE("best side: adaptive is within 5% and 2 ms of it at every size, on a first run and later") {
  std::vector<Simulation> cases;
  for (std::size_t size = 1; size < 400'000; size += 1 + size / 2) {
    cases.push_back(modexp_beside_h200(size));
    cases.push_back(saxpy_beside_h200(size * 500));
    cases.push_back(beside_h200(cpu(9e5, 1, 30e-6), 1e9, 67'584, {"mandelbrot", size * 100, 0, 4}));
    cases.push_back(beside_pocl(cpu(1e5, 1, 10e-6), 5e3, {"histogram", size / 8 + 1, 4096, 0}));
  }
  for (const std::size_t waves : {1, 2, 3}) {
    for (std::size_t more = 0; more < 3000; more += 150)
      cases.push_back(modexp_beside_h200(waves * kModexpWave + more));
  }
  for (Simulation& simulation : cases) {
    const double limit = 1.05 * best_side_seconds(simulation) + 0.002;
    for (int run = 0; run < 3; ++run) {
      INFO(simulation.job.label << ", " << simulation.job.items << " items, run " << run);
      CHECK(run_and_remember(simulation).seconds <= limit);
    }
  }
}

TEST_CASE("best side: a device that was never measured gets nothing where the CPUs leave it no room") {
  CHECK(device_share(under("adaptive", modexp_beside_h200(500))) == 0);
  CHECK(device_share(under("adaptive", saxpy_beside_h200(1'000'000))) == 0);
  CHECK(device_share(under("adaptive", beside_pocl(cpu(1e5), 5e3, {"histogram", 200, 4096, 0}))) == 0);
  // A GPU does not wait for a CPU's chunk of 6 ms where the count of rows shows that there is room.
  const Report full = under("adaptive", modexp_beside_h200(kModexpWave));
  CHECK(std::ranges::find(full.timeline, "gpu15", &ChunkReport::worker)->start == 0);
}

TEST_CASE("best side: the CPUs join a GPU only where they save it a wave") {
  Simulation simulation = modexp_beside_h200(10 * kModexpWave);
  run_and_remember(simulation);
  simulation.job.items = 3 * kModexpWave - 1000;
  CHECK(device_share(run_and_remember(simulation)) == simulation.job.items);
  simulation.job.items = 3 * kModexpWave + 1000;
  CHECK(device_share(run_and_remember(simulation)) == 3 * kModexpWave);
}

TEST_CASE("best side: a chain of short jobs leaves no crumbs on the CPUs") {
  Simulation simulation = beside_h200(cpu(1e5, 8, 30e-6), 3e7, 6336, {"product", 150'000, 512, 0});
  simulation.workers.back().bytes_per_second = 0;
  simulation.job.iterations = 40;
  const Report report = under("adaptive", simulation);
  std::size_t done = 0;
  for (const ChunkReport& chunk : report.timeline) {
    if (done >= 2 * simulation.job.items) REQUIRE(chunk.worker == "gpu15");
    done += chunk.range.size();
  }
}

TEST_CASE("best side: sharing reaches 0.92 on a first run and 0.95 later, with dear rows first") {
  for (const std::size_t rows : {400, 1000, 4000}) {
    Simulation simulation = beside_pocl(cpu(800, 4, 10e-6), 200, {"modexp", rows, 768, 256, {4, 1, 1, 1, 1, 1, 1, 1}});
    const study::SoloRates solos(simulation);
    const double hguided = under("hguided", simulation).seconds;
    const double first = run_and_remember(simulation).seconds;
    INFO(rows << " rows");
    CHECK(first <= hguided);
    CHECK(solos.efficiency(first) >= 0.92);
    CHECK(solos.efficiency(run_and_remember(simulation).seconds) >= 0.95);
  }
}

TEST_CASE("best side: no batch waits for a device that is not ready, and one that gets ready joins") {
  for (const bool is_known : {false, true}) {
    Simulation simulation = modexp_beside_h200(100'000);  // 5.1 s on the CPUs
    if (is_known) run_and_remember(simulation);
    Simulation cpus = simulation;
    cpus.workers.pop_back();
    simulation.workers.back().ready_at = 100;
    INFO("known " << is_known);
    CHECK(under("adaptive", simulation).seconds < 1.01 * under("adaptive", cpus).seconds);
    CHECK(under("hguided", simulation).seconds > 100);
    simulation.workers.back().ready_at = 1;
    CHECK(under("adaptive", simulation).seconds < 1 + 5 * 0.0373 + 0.01);  // five waves are left by then
  }
}

TEST_CASE("best side: the CPUs leave a batch to a GPU that is busy only while it would still be sooner") {
  Simulation simulation = modexp_beside_h200(10 * kModexpWave);
  run_and_remember(simulation);
  Batch batch{"modexp", 5000, {}, Placement::home, 768, 256};  // 260 ms on the CPUs
  batch.remembered = simulation.remembered;
  for (const WorkerModel& model : simulation.workers) {
    batch.workers.push_back(model.worker);
    batch.workers.back().index = batch.workers.size() - 1;
  }
  for (const double busy : {0.08, 0.4}) {
    Adaptive adaptive;
    Dealer dealer(adaptive, batch);
    dealer.set_hindrances(15, false, busy);
    CHECK(dealer.take(0, 0).empty() == (busy < 0.2));
    CHECK(dealer.take(15, 0).empty() == (busy > 0.2));
  }

  // The GPU's chunk is taken back for its kernel to be compiled, so the CPUs begin after all.
  Adaptive adaptive;
  adaptive.start(batch);
  std::vector<Load> loads(batch.workers.size());
  const std::vector<std::size_t> at_home{0, 5000};
  const Progress progress{5000, 5000, loads.size(), 0, loads, at_home};
  CHECK(adaptive.next(batch.workers[0], progress) == 0);
  CHECK(adaptive.next(batch.workers[15], progress) == 5000);
  adaptive.dealt(batch.workers[15], {0, 5000});
  adaptive.taken_back(batch.workers[15], {0, 5000});
  loads[15].is_preparing = true;
  CHECK(adaptive.next(batch.workers[0], progress) == 8);
}

TEST_CASE("best side: a record from other work or another state of the machine heals") {
  for (const std::size_t changed : {0, 15}) {
    for (const double factor : {1.0 / 64, 64.0}) {
      Simulation then = modexp_beside_h200(200'000);
      for (std::size_t i = changed; i < (changed == 0 ? 15 : 16); ++i) then.workers[i].per_second *= factor;
      run_and_remember(then);
      Simulation now = modexp_beside_h200(200'000);
      now.remembered = then.remembered;
      for (int run = 0; run < 4; ++run) run_and_remember(now);
      INFO("worker " << changed << " was " << factor << " times as fast");
      CHECK(run_and_remember(now).seconds <= 1.05 * best_side_seconds(now));
    }
  }
}

TEST_CASE("best side: a damaged record costs only speed") {
  Simulation simulation = beside_pocl(cpu(1e4, 4, 10e-6), 5e3, {"test", 300, 64, 64});
  run_and_remember(simulation);
  const std::string record = simulation.remembered;
  REQUIRE(detail::from_record(record).size() == 2);
  CHECK(detail::to_record(detail::from_record(record)) == record);
  for (std::size_t at = 0; at < record.size(); ++at) {
    for (const char* damage : {"", "9", "e9", "e-99", "-", "nan", " ", "\n", "18446744073709551615"}) {
      simulation.remembered = std::string(record).replace(at, *damage == 0 ? std::string::npos : 1, damage);
      INFO(simulation.remembered);
      const Report report = run_and_remember(simulation);
      REQUIRE(report.workers[0].items + report.workers[1].items == 300);
      REQUIRE(detail::from_record(simulation.remembered).size() == 2);
    }
  }
}

}  // namespace yoke::test::models
