#include "yoke/workloads/verifier.hpp"

#include <atomic>
#include <cmath>
#include <mutex>
#include <set>
#include <thread>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/tests/support/ranks.hpp"
#include "yoke/workloads/common/generated_grid.hpp"
#include "yoke/workloads/stencil/stepper.hpp"

namespace yoke::test {
namespace {

/// A job of 1000 items, in which the second CPU had only five.
Report job_of_three(double busy_seconds) {
  Report job;
  job.workload = "saxpy";
  job.items = 1000;
  job.timeline = {{"cpu0", {0, 495}}, {"cuda0", {500, 990}}, {"cpu1", {495, 500}}, {"cuda0", {990, 1000}}};
  for (const auto& [name, items] : {std::pair{"cpu0", 495}, {"cpu1", 5}, {"cpu2", 0}, {"cuda0", 500}}) {
    WorkerReport& share = job.workers.emplace_back();
    share.worker.name = name;
    share.worker.kind = share.worker.name == "cuda0" ? WorkerKind::cuda : WorkerKind::cpu;
    share.items = items;
    share.busy_seconds = busy_seconds;
  }
  return job;
}

std::set<std::size_t> items_seen(const Verifier& verifier, Report job) {
  std::mutex mutex;
  std::set<std::size_t> seen;
  const auto note = [&](std::size_t item) {
    std::this_thread::sleep_for(std::chrono::microseconds(10));
    const std::scoped_lock lock(mutex);
    seen.insert(item);
    return true;
  };
  verifier.check(job, [&] { return note; }, {});
  CHECK(job.verified == (seen.empty() ? std::nullopt : std::optional(true)));
  return seen;
}

bool has_any_of(const std::set<std::size_t>& items, Range range) {
  return items.lower_bound(range.begin) != items.lower_bound(range.end);
}

/// Heat on 60 by 50, whose last rank's codelet lets `tamper` at each row that it writes. Returns each rank's error.
std::vector<std::string> tampered_heat(Runtime& runtime, std::size_t rank_count, std::size_t steps,
                                       const std::function<void(std::int64_t row, std::span<float> cells)>& tamper) {
  const stencil::Operator step({60, 50}, stencil::preset("heat", 2).value_or(stencil::Weights{}),
                               stencil::Boundary::periodic);
  std::vector<std::string> errors(rank_count);
  on_ranks(rank_count, [&](const Ranks& ranks) {
    HaloCodelet<float> codelet = stencil::codelet_for<float>(step, {.most_steps = 1});
    if (ranks.rank() + 1 == rank_count) {
      codelet.cpu = [&tamper, honest = codelet.cpu](const Pass& pass, const auto& arrays) {
        honest(pass, arrays);
        for (std::size_t row = pass.rows.begin; row < pass.rows.end; ++row)
          tamper(pass.origin + static_cast<std::int64_t>(row), arrays.out.subspan(row * 50, 50));
      };
    }
    const auto fill = [](Range rows, std::span<float> cells) {
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = seeded_cell(1, rows.begin * 50 + i);
    };
    const RunOptions options{.ranks = ranks, .steps_per_exchange = 1};
    Slabs<float> slabs(runtime, step.layout(), codelet, fill, {}, options);
    GridRun run(runtime);
    stencil::Stepper<float> stepper(runtime, step, {}, options);
    errors[ranks.rank()] = failure_of([&] { stepper.advance(run, slabs, steps); }).value_or("");
  });
  return errors;
}

}  // namespace

TEST_CASE("verify: none looks at nothing, and all at everything", "[verify]") {
  const Verify extent = GENERATE(Verify::none, Verify::all);
  Runtime runtime({.devices = "cpu", .verify = extent});
  CHECK(items_seen(Verifier(runtime), job_of_three(1)).size() == (extent == Verify::all ? 1000 : 0));
}

TEST_CASE("verify: a sample has every worker, a device's last chunk each time, and more as time allows", "[verify]") {
  Runtime runtime({.devices = "cpu", .verify = Verify::sample});
  const Verifier verifier(runtime);
  const std::set<std::size_t> first = items_seen(verifier, job_of_three(0));
  CHECK(first.size() == 3);
  for (const Range own : {Range{0, 495}, Range{495, 500}, Range{990, 1000}}) CHECK(has_any_of(first, own));

  const std::set<std::size_t> second = items_seen(verifier, job_of_three(0));
  CHECK(second.size() == 1);
  CHECK(has_any_of(second, {990, 1000}));

  CHECK(items_seen(verifier, job_of_three(0.001)).size() <= 6);  // 20 µs for each worker
  const std::set<std::size_t> long_job = items_seen(verifier, job_of_three(1e4));
  CHECK(long_job.size() > 100);
  CHECK(has_any_of(long_job, {500, 990}));
}

TEST_CASE("verify: a wrong item is named, with its worker where the timeline tells", "[verify]") {
  Runtime runtime({.devices = "cpu", .verify = Verify::sample});
  const MakeCheck five_wrong = [] { return [](std::size_t item) { return item < 495 || item >= 500; }; };
  Report job = job_of_three(0);
  CHECK_THROWS_WITH(Verifier(runtime).check(job, five_wrong, {}),
                    has("verification failed: saxpy: item ") && has(" of 1000, computed by cpu1, differs"));
  job.timeline = {{"cpu0", {0, 495}}, {"cpu1", {0, 5}}, {"cuda0", {0, 500}}};  // as under a shared counter
  CHECK_THROWS_WITH(Verifier(runtime).check(job, five_wrong, {}), has("item 496 of 1000 differs"));
}

TEST_CASE("verify: all finds one cell that was wrong in one step, and every rank throws", "[verify]") {
  Runtime runtime({.devices = "cpu", .verify = Verify::all});
  const std::size_t ranks = GENERATE(1, 3);
  std::atomic<int> visits = 0;
  // Row 50 is more than a window's eight steps from either cut, so only one rank can have computed it.
  const auto at_step_eight = [&](std::int64_t row, std::span<float> cells) {
    if (row == 50 && ++visits == 8) cells[7] = std::nextafter(cells[7], 2.0F);
  };
  for (const std::string& error : tampered_heat(runtime, ranks, 30, at_step_eight)) {
    CHECK_THAT(error, has("stencil: cell [50, 7], computed by the CPU workers"));
    CHECK((error.find("of rank 2") != std::string::npos) == (ranks == 3));
  }
}

TEST_CASE("verify: a stencil's sample finds a worker that goes wrong for good, however late", "[verify]") {
  Runtime runtime({.devices = "cpu", .verify = Verify::sample});
  const int honest_steps = GENERATE(0, 99, 100);
  std::array<std::atomic<int>, 60> visits{};
  const auto from_then_on = [&](std::int64_t row, std::span<float> cells) {
    if (++visits.at(row) > honest_steps) std::ranges::fill(cells, 1);
  };
  for (const std::string& error : tampered_heat(runtime, 2, 100, from_then_on))
    CHECK(error.starts_with("verification failed") == (honest_steps < 100));
}

TEST_CASE("verify: a program's wrong cell is named with its field, and a wrong mark with its step", "[verify]") {
  using stencil::Watch;
  const Verify extent = GENERATE(Verify::sample, Verify::all);
  Runtime runtime({.devices = "cpu", .cpus = 1, .verify = extent});
  const stencil::Operator step({40}, stencil::Program("u = 0.5 * u; v = 0 * u[1]"), {{"u", {}}, {"v", {}}}, {});
  // The cells move by 2^-k in step k, so the run should stop at step 6, inside its first window.
  const auto failure = [&](const std::function<void(const Pass&, const HaloCodelet<float>::OnHost&)>& tamper) {
    HaloCodelet<float> codelet = stencil::codelet_for<float>(step, {.most_steps = 1});
    codelet.cpu = [&, honest = codelet.cpu](const Pass& pass, const auto& arrays) {
      honest(pass, arrays);
      tamper(pass, arrays);
    };
    const auto ones = [](Range /*rows*/, std::span<float> cells) { std::ranges::fill(cells, 1); };
    Slabs<float> slabs(runtime, step.layout(), codelet, ones, {}, {.steps_per_exchange = 1});
    GridRun run(runtime);
    stencil::Stepper<float> stepper(runtime, step, {}, {});
    std::size_t made = 0;
    const auto error = failure_of([&] { made = stepper.advance(run, slabs, 100, true, 0x1p-6).steps; });
    return error.value_or(std::to_string(made) + " steps");
  };
  const auto setting_mark = [&](std::uint64_t step_number, std::size_t mark, std::uint32_t value) {
    return failure([=](const Pass& pass, const auto& arrays) {
      if (pass.first_step + 1 == step_number) arrays.marks[pass.first_mark + mark] = value;
    });
  };
  CHECK(failure([](const Pass& /*pass*/, const auto& /*arrays*/) {}) == "6 steps");
  CHECK_THAT(failure([](const Pass& pass, const auto& arrays) {
               if (pass.rows.begin == 0) arrays.out[1] = -0.0F;
             }),
             has("cell [0] of 'v'"));
  CHECK_THAT(setting_mark(3, Watch::kMovedMark, 0), has("the test of step 3 for convergence differs"));
  if (extent != Verify::all) return;
  CHECK_THAT(setting_mark(6, Watch::kMovedMark, 1), has("the test of step 6 for convergence differs"));
  CHECK_THAT(setting_mark(2, Watch::kBrokeMark, 1), has("the test of step 2 for infinity and NaN differs"));
}

TEST_CASE("verify: a stencil's sample in several calls has a window only at the start, before a save, and at the end",
          "[verify]") {
  Runtime runtime({.devices = "cpu", .verify = Verify::sample});
  stencil::Stepper<float> stepper(runtime, {{64}, {{3}, {0.25, 0.5, 0.25}}, stencil::Boundary::zero}, {}, {});
  Slabs<float> slabs = stepper.load([](std::size_t /*first*/, std::span<float> cells) { std::ranges::fill(cells, 1); });
  const auto has_window = [&](const std::function<void(GridRun&)>& advance) {
    GridRun run(runtime);
    advance(run);
    return run.report(slabs).verified.has_value();
  };
  CHECK(has_window([&](GridRun& run) { stepper.advance(run, slabs, 10, false); }));
  CHECK_FALSE(has_window([&](GridRun& run) { stepper.advance(run, slabs, 10, false); }));
  CHECK(has_window([&](GridRun& run) { CHECK(stepper.advance_to_save(run, slabs, 100) == 16); }));
  CHECK(has_window([&](GridRun& run) { stepper.advance(run, slabs, 10); }));
  CHECK(slabs.report().items == std::size_t{46} * 64);
}

TEST_CASE("verify: a stencil's NaNs are no mismatch, and its progress counts the whole call", "[verify]") {
  Runtime runtime({.devices = "cpu", .verify = Verify::all});
  std::vector<double> grid{1, NAN, 3, 4, INFINITY, 6};
  std::vector<std::size_t> heard;
  const RunOptions options{.progress = [&](std::size_t done, std::size_t total) {
    CHECK(total == 10);
    heard.push_back(done);
  }};
  const stencil::Operator step({6}, {{3}, {1, -2, 1}}, stencil::Boundary::zero);
  CHECK(stencil::apply<double>(runtime, step, 10, grid, grid, {}, options).verified == true);
  CHECK(std::ranges::is_sorted(heard));
  CHECK(heard.back() == 10);
}

}  // namespace yoke::test
