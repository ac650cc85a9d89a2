// Under "auto" a CUDA card opens only for work that pays for it, and a command loads only the drivers that it needs.
#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "yoke/runtime/codelet.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/memory/host_memory.hpp"
#include "yoke/runtime/detail/memory/pinned_pool.hpp"
#include "yoke/runtime/detail/starpu/library.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/shell.hpp"

#define NEEDS_LATE_OPENING() \
  NEEDS_STAND_IN();          \
  SKIP_UNLESS(!detail::cuda_starts_with_starpu(), "needs the StarPU that scripts/starpu builds")

namespace yoke::test {
namespace {

/// Runs commands on one modelled card, with a cache of their own.
struct StartSandbox : Sandbox {
  Outcome compute(const std::string& options, const std::string& variables = "") const {
    const Outcome outcome =
        run("unset STARPU_SUBALLOCATOR YOKE_STAND_IN_DEVICES; rm -f counts.json loader.*; echo 2,10,1001 >one\n" +
            variables + " YOKE_CACHE_DIR=$PWD/cache YOKE_STAND_IN_MODEL=counts.json LD_DEBUG=files " +
            "LD_DEBUG_OUTPUT=loader yoke modexp one -q " + options);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }

  // The model writes its counts only once it has been called.
  bool called_cuda() const { return std::filesystem::exists(path("counts.json")); }
  nlohmann::json counts() const { return nlohmann::json::parse(read("counts.json")); }
  bool loaded_opencl() const { return run("grep -q libpocl loader.*").status == 0; }

  std::filesystem::path survey_record() const {
    for (const auto& entry : std::filesystem::directory_iterator(path("cache/devices"))) {
      if (!entry.path().has_extension()) return entry.path();
    }
    return {};
  }
};

/// Deals one item at a time, and begins without a card that is closed.
struct ImpatientPolicy : Partitioner {
  explicit ImpatientPolicy(bool cpus_decline = false) : only_devices(cpus_decline) {}
  std::string name() const override { return "impatient"; }
  bool waits_for_devices() const override { return false; }
  std::size_t next(const Worker& worker, const Progress& progress) override {
    if (worker.is_device()) return progress.remaining;
    return only_devices ? 0 : 1;
  }

  bool only_devices;
};

/// Each item takes a CPU a millisecond, and a device no time.
Launch slow_on_cpus(std::size_t items) {
  const Codelet<> codelet{
      .name = "slow on CPUs",
      .cpu = [](Range range) { std::this_thread::sleep_for(std::chrono::milliseconds(range.size())); },
      .device = [](Device& /*device*/, Range /*range*/) {}};
  return codelet().over(items);
}

std::size_t items_on_cards(const Report& report) {
  std::size_t items = 0;
  for (const WorkerReport& each : report.workers) items += each.worker.is_device() ? each.items : 0;
  return items;
}

}  // namespace

TEST_CASE("late opening: a command on the CPUs loads no driver, even with an empty cache", "[cuda]") {
  NEEDS_LATE_OPENING();
  const StartSandbox sandbox;
  CHECK(sandbox.compute("--devices cpu").out == "23\n");
  CHECK(!sandbox.called_cuda());
  CHECK(!sandbox.loaded_opencl());
}

TEST_CASE("late opening: a small command opens no card, and from its second run loads no driver", "[cuda]") {
  NEEDS_LATE_OPENING();
  const StartSandbox sandbox;
  CHECK(sandbox.compute("").out == "23\n");
  CHECK(sandbox.counts()["driver_starts"] == 1);
  CHECK(sandbox.counts()["contexts"] == 0);
  CHECK(sandbox.loaded_opencl());

  CHECK(sandbox.compute("--report r.json").out == "23\n");
  CHECK(!sandbox.called_cuda());
  CHECK(!sandbox.loaded_opencl());
  CHECK_THAT(sandbox.read("r.json"), has("Modelled H100"));

  sandbox.compute("", "CUDA_VISIBLE_DEVICES=0");
  CHECK(sandbox.called_cuda());
}

TEST_CASE("late opening: a card that opens late copies as a named one does, and is not torn down", "[cuda]") {
  NEEDS_LATE_OPENING();
  const StartSandbox sandbox;
  sandbox.compute("--devices cuda");
  const nlohmann::json named = sandbox.counts();
  sandbox.compute("--partitioner static:0");
  const nlohmann::json late = sandbox.counts();
  CHECK(!sandbox.loaded_opencl());
  CHECK(late["contexts"] == 1);
  CHECK(late["launches"].size() == 1);
  CHECK(late["pinned_copies"] > 0);
  CHECK(late["pageable_copies"] == named["pageable_copies"]);
  CHECK(late["exit_handlers_ran"] == kSanitized);
}

TEST_CASE("late opening: a stale or damaged record costs only speed", "[cuda]") {
  NEEDS_LATE_OPENING();
  const StartSandbox sandbox;
  sandbox.compute("");
  const std::filesystem::path record = sandbox.survey_record();
  const std::string good = detail::load_cached(record).value_or("");
  std::string stale = good;
  stale.replace(stale.find("H100"), 4, "A100");

  REQUIRE(detail::store_cached(record, stale));
  const Outcome left_out = sandbox.compute("--partitioner static:0");
  CHECK(left_out.out == "23\n");
  CHECK_THAT(left_out.err, has("cuda0 is left out, as CUDA's devices are no longer those that were remembered"));
  CHECK(sandbox.counts()["contexts"] == 0);
  CHECK(!std::filesystem::exists(record));

  REQUIRE(detail::store_cached(record, stale));
  sandbox.compute("--devices cuda --report r.json");
  CHECK_THAT(sandbox.read("r.json"), has("Modelled H100") && !has("A100"));

  for (const std::string& damaged : {good.substr(0, good.size() / 2), std::string("[]")}) {
    REQUIRE(detail::store_cached(record, damaged));
    CHECK(sandbox.compute("").out == "23\n");
    CHECK(sandbox.loaded_opencl());
  }
}

TEST_CASE("late opening: a card opens for a long job, and takes part in it", "[cuda]") {
  NEEDS_LATE_OPENING();
  const std::size_t named_memory = Runtime({.devices = "cuda:1"}).workers().back().memory_bytes;
  Runtime runtime({.cpus = 2});
  const Worker card = runtime.workers().back();
  CHECK(card.memory_bytes == named_memory);
  CHECK(!runtime.is_open(card));
  CHECK(runtime.is_open(runtime.workers().front()));

  constexpr std::size_t kItems = 100'000;
  const std::size_t on_cards = items_on_cards(runtime.run(slow_on_cpus(kItems), ImpatientPolicy()));
  CHECK(on_cards > 0);
  CHECK(on_cards < kItems);
}

TEST_CASE("late opening: a card opens for a hint, and for a job that the CPUs decline or may not run", "[cuda]") {
  NEEDS_LATE_OPENING();
  Runtime runtime({.cpus = 1});
  const Worker card = runtime.workers().back();
  runtime.expect_work(0.01);
  CHECK(items_on_cards(runtime.run(slow_on_cpus(5).on({"cpu0"}), ImpatientPolicy())) == 0);
  CHECK(!runtime.is_open(card));

  SECTION("a hint") {
    runtime.expect_work(60);
    for (int tries = 0; tries < 6000 && !runtime.is_open(card); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(runtime.is_open(card));
  }
  SECTION("declined") { CHECK(items_on_cards(runtime.run(slow_on_cpus(5), ImpatientPolicy(true))) == 5); }
  SECTION("kept to it") { CHECK(items_on_cards(runtime.run(slow_on_cpus(5).on({card.name}), ImpatientPolicy())) == 5); }
  SECTION("a runtime may stop while it opens") { runtime.expect_work(60); }
}

TEST_CASE("late opening: a card that cannot be opened is left out, with one warning", "[cuda]") {
  NEEDS_LATE_OPENING();
  detail::ScopedEnvironment environment;
  environment.set("YOKE_STAND_IN_BUSY", "0");
  std::vector<std::string> warnings;
  {
    Runtime runtime({.cpus = 1, .warn = [&](const std::string& text) { warnings.push_back(text); }});
    SECTION("before any job") {}
    SECTION("within a job") {
      CHECK(items_on_cards(runtime.run(slow_on_cpus(5).on({"cpu0", "cuda0"}), ImpatientPolicy(true))) == 0);
    }
    runtime.wait_for_devices();
    CHECK(!runtime.is_open(runtime.workers()[1]));
    CHECK(runtime.is_open(runtime.workers()[2]));
    CHECK(items_on_cards(runtime.run(slow_on_cpus(5), ImpatientPolicy(true))) == 5);
    CHECK(runtime.run(slow_on_cpus(5).on({"cuda0"}), ImpatientPolicy()).workers[0].items == 5);

    Launch only_on_devices = slow_on_cpus(5).on({"cuda0"});
    only_on_devices.cpu = nullptr;
    CHECK_THROWS_WITH(runtime.run(only_on_devices), has("needs cuda0, but it cannot be opened"));
  }
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], has("cuda0") && has("it cannot be opened"));
}

TEST_CASE("pools: a large block is zeroed at once if it is secret, and otherwise for its next user") {
  constexpr std::size_t kBytes = std::size_t{16} << 20;
  detail::PinnedPool pool;
  pool.start(detail::map_without_children, 4 * kBytes);
  for (const bool is_secret : {false, true}) {
    std::shared_ptr<detail::PinnedBlock> block = pool.take(kBytes, is_secret);
    std::byte* const last = block->address() + kBytes - 1;
    block->touch({kBytes - 1, kBytes});
    *last = std::byte{7};
    block.reset();
    CHECK((*last == std::byte{0}) == is_secret);
    block = pool.take(kBytes, !is_secret);
    REQUIRE(block->address() + kBytes - 1 == last);
    CHECK(*last == std::byte{0});
  }
}

}  // namespace yoke::test
