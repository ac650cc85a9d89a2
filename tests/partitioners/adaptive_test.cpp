#include "yoke/partitioners/adaptive.hpp"

#include "yoke/partitioners/dealer.hpp"
#include "yoke/partitioners/detail/cost_model.hpp"
#include "yoke/study/simulate/scores.hpp"
#include "yoke/tests/partitioners/models.hpp"

namespace yoke::test::models {
namespace {

constexpr double kTask = 40e-6;

double adaptive_efficiency(const Simulation& simulation) {
  return study::SoloRates(simulation).efficiency(under("adaptive", simulation).seconds);
}

// Four cores and a device of their joint speed, for iterations of 0.2 s.
Simulation iterated_job(double jitter) {
  std::vector workers(4, cpu(625'000, 1, kTask));
  workers.push_back(gpu(2.5e6, 1000, kTask));
  workers.back().bytes_per_second = 1e8;
  Simulation simulation = machine(workers, 1'000'000, jitter);
  simulation.job.bytes_in = 8;
  return simulation;
}

struct Stretch {
  double seconds_each;
  std::size_t bytes;
};

// The iterations from `first` up to `end`.
Stretch iterations(Simulation simulation, bool fresh, std::size_t first, std::size_t end) {
  const auto run = [&](std::size_t count) {
    simulation.job.iterations = count;
    const Report report = fresh ? study::simulate_fresh(simulation, [] { return std::make_unique<Adaptive>(); })
                                : under("adaptive", simulation);
    return std::pair(report.seconds, report.workers.back().bytes_in + report.workers.back().bytes_out);
  };
  const auto before = run(first);
  const auto after = run(end);
  return {(after.first - before.first) / static_cast<double>(end - first), after.second - before.second};
}

}  // namespace

TEST_CASE("adaptive: its model finds the fixed cost, the rate and the copies, past a slow first chunk") {
  detail::CostModel costs(gpu(1).worker);
  costs.computed(1, 0.4);
  for (const std::size_t items : {1, 8, 64, 512, 4096}) {
    const auto count = static_cast<double>(items);
    costs.computed(items, 1e-3 + 1e-5 * count);
    costs.copied_in(items, 1e-5 + 2e-6 * count);
    costs.copied_out(items, 1e-5 + 3e-6 * count);
  }
  CHECK(std::abs(costs.fixed() / 1e-3 - 1) < 0.1);
  CHECK(std::abs(costs.per_item() / 1e-5 - 1) < 0.01);
  CHECK(std::abs(costs.in_per_item() / 2e-6 - 1) < 0.01);
  CHECK(std::abs(costs.out_per_item() / 3e-6 - 1) < 0.01);
}

TEST_CASE("adaptive: unequal workers finish together on the first run") {
  for (const double ratio : {0.1, 1.0, 3.0, 50.0, 1000.0}) {
    INFO("ratio " << ratio);
    const Simulation simulation = machine({cpu(1000, 8, kTask), cpu(1000, 8, kTask), gpu(1000 * ratio, 16, kTask)},
                                          static_cast<std::size_t>(2000 * (2 + ratio)));
    CHECK(under("adaptive", simulation).seconds < 2 * 1.02);
  }
}

TEST_CASE("adaptive: a GPU gets whole minimum chunks, which shrink toward the end") {
  const Report report = under("adaptive", machine({cpu(1e5, 1, kTask), gpu(1e6, 500, 1e-3)}, 2'200'000));
  const std::vector<std::size_t> sizes = chunk_sizes(report, "gpu1");
  CHECK(std::ranges::count_if(sizes, [](std::size_t size) { return size % 500 != 0; }) <= 1);
  CHECK(10 * sizes.back() < std::ranges::max(sizes));
}

TEST_CASE("adaptive: chunks amortise a fixed cost, in the kernel or in the copies") {
  const auto with_launch = [](double seconds) {
    return machine({cpu(1e5, 1, kTask), gpu(1e6, 1, seconds)}, 5'500'000);
  };
  const Report dear = under("adaptive", with_launch(0.005));
  CHECK(dear.seconds < 5 * 1.05);
  CHECK(4 * dear.workers[1].chunks < under("adaptive", with_launch(kTask)).workers[1].chunks);

  Simulation distant = with_launch(kTask);
  distant.job.bytes_in = 1;
  distant.workers[1].copy_seconds = 0.005;
  CHECK(under("adaptive", distant).seconds < 5 * 1.05);
}

TEST_CASE("adaptive: a device whose link is slower than its kernel gets the link's share") {
  for (const bool inward : {true, false}) {
    Simulation simulation = machine({cpu(1e5, 1, kTask), gpu(1e6, 100, kTask)}, 200'000);
    (inward ? simulation.job.bytes_in : simulation.job.bytes_out) = 100;
    simulation.workers[1].bytes_per_second = 1e7;
    INFO("inward " << inward);
    CHECK(under("adaptive", simulation).seconds < 1.03);
  }
}

TEST_CASE("adaptive: a worker that would only delay the finish is left out") {
  // A second minimum chunk of the device would end at 1.2 s.
  const Report report = under("adaptive", machine({cpu(1000), gpu(100, 60)}, 1060));
  CHECK(report.workers[1].items == 60);
  CHECK(same_time(report.seconds, 1));
  CHECK(under("adaptive", machine({cpu(1000, 8), gpu(1000)}, 8)).workers[1].items == 0);
}

TEST_CASE("adaptive: an object remembers a slow worker, for one label, and tries it again later") {
  Adaptive adaptive;
  Simulation simulation = machine({cpu(1000), gpu(10, 20)}, 500);
  const auto device_items = [&] { return study::simulate(simulation, adaptive).workers[1].items; };
  CHECK(device_items() == 20);
  CHECK(device_items() == 0);

  Adaptive copy = adaptive;
  CHECK(study::simulate(simulation, copy).workers[1].items == 0);
  simulation.job.label = "another";
  CHECK(study::simulate(simulation, copy).workers[1].items == 20);

  simulation.job = {.label = "test", .items = 500, .iterations = 300};  // 150 s; a minimum chunk takes the GPU 2 s
  CHECK(device_items() == 20);
}

TEST_CASE("adaptive: a device whose first chunk is slow still gets its share") {
  for (const double first : {0.05, 0.7}) {
    Simulation simulation = machine({cpu(1e5, 1, kTask), gpu(9e5, 10, kTask)}, 100'000);
    simulation.workers[1].first_chunk_seconds = first;
    CHECK(under("adaptive", simulation).seconds < first + (1 - first) / 10 + 0.005);
  }
}

TEST_CASE("adaptive: it follows a worker whose speed changes") {
  for (const double factor : {1.0 / 3, 3.0}) {
    for (const double when : {0.1, 0.5, 0.9}) {
      Simulation simulation = machine({cpu(1e5, 1, kTask), gpu(3e5, 100, kTask)}, 400'000);
      simulation.workers[1].changes_at = when;
      simulation.workers[1].changes_to = factor;
      INFO("to " << factor << " at " << when);
      CHECK(adaptive_efficiency(simulation) > 0.98);
    }
  }
}

TEST_CASE("adaptive: it copes with items whose cost varies 100-fold") {
  const std::vector<std::vector<double>> profiles{
      {1, 1, 1, 100}, {100, 1, 1, 1}, {1, 1, 1, 1, 100, 1, 1, 1, 1, 1}, {1, 3, 10, 30, 100}, {100, 1, 100, 1, 100}};
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    for (const double ratio : {1.0, 10.0}) {
      Simulation simulation =
          machine({cpu(1e6 / (1 + ratio), 1, kTask), gpu(1e6 * ratio / (1 + ratio), 1, 2e-4)}, 1'000'000, 0.1);
      simulation.job.costs = profiles[i];
      INFO("profile " << i << ", ratio " << ratio);
      CHECK(adaptive_efficiency(simulation) > 0.93);
    }
  }
}

TEST_CASE("adaptive: cores beside a far faster GPU with long minimum chunks do not slow it") {
  WorkerModel card = gpu(450'000, 17'000, kTask);
  card.worker.compute_units = 132;
  card.bytes_per_second = 2e10;
  std::vector workers(16, cpu(1800, 16, kTask));
  workers.push_back(card);
  for (std::size_t rows = 1000; rows < 1'000'000; rows += rows / 5) {
    Simulation joint = machine(workers, rows, 0.1);
    joint.workers.back().jitter = 0;
    joint.job = {"modexp", rows, 768, 256};
    Simulation alone = joint;
    alone.workers = {card};
    INFO(rows << " rows");
    CHECK(under("adaptive", joint).seconds <= (rows > 500'000 ? 0.97 : 1.001) * under("adaptive", alone).seconds);
  }
}

TEST_CASE("adaptive: an iterated job moves no bytes once it has settled") {
  for (const bool fresh : {false, true}) {
    INFO("fresh " << fresh);
    const Stretch settled = iterations(iterated_job(0.1), fresh, 1, 20);
    CHECK(settled.bytes == 0);
    CHECK(settled.seconds_each < 0.2 * 1.05);
  }
}

TEST_CASE("adaptive: an iterated job's cut moves when a speed changes, and then settles again") {
  for (const bool fresh : {false, true}) {
    for (const double factor : {1.0 / 3, 3.0}) {
      Simulation simulation = iterated_job(0.1);
      simulation.workers.back().changes_at = 1;
      simulation.workers.back().changes_to = factor;
      INFO("fresh " << fresh << ", to " << factor);
      CHECK(iterations(simulation, fresh, 4, 10).bytes > 1'500'000);
      const Stretch settled = iterations(simulation, fresh, 10, 20);
      CHECK(settled.bytes == 0);
      CHECK(settled.seconds_each < 1.1 * 0.4 / (1 + factor));  // 5% is tolerated, and jitter adds to it
    }
  }
}

TEST_CASE("adaptive: a device behind a slow link earns its kernel's share over the iterations") {
  Simulation simulation = iterated_job(0);
  simulation.workers.back().bytes_per_second = 2e6;  // a tenth of its kernel's rate
  for (const bool fresh : {false, true}) CHECK(iterations(simulation, fresh, 20, 25).seconds_each < 0.2 * 1.12);
}

TEST_CASE("adaptive: chunks do not shrink toward the end of a batch that others follow") {
  const auto chunks = [](std::size_t following) {
    Adaptive adaptive;
    Dealer dealer(adaptive, {"test", 10'000, {{0, "cpu0"}, {1, "cpu1"}}});
    dealer.set_following(following);
    std::array<double, 2> free_at{1, 1};
    std::size_t count = 0;
    for (; dealer.remaining() != 0; ++count) {
      const std::size_t worker = free_at[0] <= free_at[1] ? 0 : 1;
      const Range chunk = dealer.take(worker, free_at[worker]);
      const double seconds = 2e-4 + 1e-4 * static_cast<double>(chunk.size());
      free_at[worker] += seconds;
      if (!chunk.empty()) dealer.finish(worker, free_at[worker], {chunk, seconds});
    }
    return count;
  };
  CHECK(chunks(100'000) < chunks(0) * 2 / 3);
}

TEST_CASE("adaptive: in unified memory each side keeps to its own data") {
  Batch batch{"test", 1000, {{0, "cpu0"}, {1, "gpu1", WorkerKind::cuda}}, Placement::home, 8};
  batch.resident = {{}, {{300, 1000}}};
  batch.exact_pieces = false;
  Adaptive adaptive;
  Dealer dealer(adaptive, batch);
  // The CPU is a little too fast for its share: it is done at 0.96 s, and the device at 1 s.
  const std::array seconds_each{0.96 / 300, 1.0 / 700};
  std::array chunks{dealer.take(0, 0), dealer.take(1, 0)};
  std::array<double, 2> starts{};
  while (!chunks[0].empty() || !chunks[1].empty()) {
    const auto end = [&](std::size_t i) { return starts[i] + seconds_each[i] * static_cast<double>(chunks[i].size()); };
    const std::size_t worker = chunks[0].empty() || (!chunks[1].empty() && end(1) < end(0)) ? 1 : 0;
    REQUIRE((worker == 0 ? chunks[0].end <= 300 : chunks[1].begin >= 300));
    const double now = end(worker);
    dealer.finish(worker, now, {chunks[worker], now - starts[worker]});
    starts[worker] = now;
    chunks[worker] = dealer.take(worker, now);
  }
  CHECK(dealer.remaining() == 0);
}

TEST_CASE("adaptive: 256 workers need few chunks each") {
  const Report report = under("adaptive", machine(std::vector(256, cpu(1e6, 1, kTask)), 25'600'000, 0.1));
  CHECK(report.seconds < 0.1 * 1.05);
  CHECK(report.timeline.size() < std::size_t{256} * 40);
}

}  // namespace yoke::test::models
