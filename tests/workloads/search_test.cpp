// The search and what it remembers: on made-up settings, and then through `yoke tune`.
#include "yoke/workloads/search.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "yoke/runtime/tuning.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

using nlohmann::json;

// Settings 0 to 99, each a little faster than the last up to the peak.
struct Slope : SearchSpace {
  int peak = 6;
  std::vector<json> starts = std::vector<json>(1, {{"n", 0}});
  std::set<int> wrong, unbuildable, timed;
  std::chrono::milliseconds pause{0};

  std::string problem() const override { return "slope"; }
  std::vector<json> starting_points() const override { return starts; }
  std::vector<json> neighbours(const json& setting) const override {
    const int n = setting["n"];
    return {json{{"n", std::min(99, n + 1)}}, json{{"n", std::min(99, n + 2)}}};
  }
  bool is_right(const json& setting) override {
    if (unbuildable.contains(setting["n"])) throw std::runtime_error("no such kernel");
    return !wrong.contains(setting["n"]);
  }
  double rate(const json& setting) override {
    std::this_thread::sleep_for(pause);
    timed.insert(setting["n"].get<int>());
    return 1000 - 8 * std::abs(setting["n"].get<int>() - peak);
  }
};

const std::string kTune = "YOKE_CACHE_DIR=cache POCL_CACHE_DIR=" YOKE_BIN_DIR
                          "/../../test-cache/pocl yoke tune modexp "
                          "--devices opencl --bits 128 --json ";

json only_search(const Outcome& outcome) {
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const json all = json::parse(outcome.out);
  REQUIRE(all["searches"].size() == 1);  // PoCL's two devices are alike
  return all["searches"][0];
}

// The setting that a new process runs with.
json setting_in_use(const Sandbox& sandbox) {
  const Outcome outcome = sandbox.run("YOKE_CACHE_DIR=cache runtime_probe modexp-setting");
  REQUIRE(outcome.status == 0);
  return json::parse(outcome.out);
}

}  // namespace

TEST_CASE("search: climbs to the peak, and remembers it for that device and driver alone") {
  Slope space;
  Worker device{.name = "made-up", .model = "climbs", .driver = "1"};
  const auto result = search(device, space, 60);
  CHECK(result["best"]["n"] == 6);
  CHECK(result["complete"] == true);
  CHECK(result["failure"].is_null());
  CHECK(!space.timed.contains(30));  // far below the best
  CHECK(recall_tuning(device, "slope") == json{{"n", 6}});
  CHECK(recall_tuning(device, "other").is_null());
  device.driver = "2";
  CHECK(recall_tuning(device, "slope").is_null());
}

TEST_CASE("search: never times or chooses a setting that is wrong or does not build") {
  Slope space;
  space.wrong = {6};
  space.unbuildable = {7};
  const auto result = search({.model = "avoids"}, space, 60);
  CHECK(result["best"]["n"] == 5);
  CHECK(space.timed == std::set{0, 1, 2, 3, 4, 5});
  CHECK_THAT(result["tried"].dump(), has("differ from the reference") && has("no such kernel"));
  CHECK(result["failure"] == "1 of the settings gave wrong results");

  space.wrong = {0};
  CHECK_THAT(search({.model = "fails"}, space, 60)["failure"].dump(), has("no setting works"));
  CHECK(recall_tuning({.model = "fails"}, "slope").is_null());
}

TEST_CASE("search: keeps the default against a gain that may be noise, and stops when its time is spent") {
  Slope space;
  space.peak = 1;
  CHECK(search({.model = "keeps"}, space, 60)["best"]["n"] == 0);

  space.peak = 99;
  space.pause = std::chrono::milliseconds(20);
  const auto result = search({.model = "stops"}, space, 0.2);
  CHECK(result["complete"] == false);
  CHECK(result["tried"].size() <= 10);
  CHECK(search({.model = "stops"}, space, 0)["tried"].size() == 1);
}

TEST_CASE("search: with no time at all, does not lose what a longer one found") {
  Slope space;
  const Worker device{.model = "holds"};
  search(device, space, 60);
  space.starts.push_back(recall_tuning(device, "slope"));
  CHECK(search(device, space, 0)["tried"].size() == 2);
  CHECK(recall_tuning(device, "slope") == json{{"n", 6}});
}

TEST_CASE("tune: searches OpenCL's settings, and later runs use the best") {
  const Sandbox sandbox;
  const json result = only_search(sandbox.run(kTune + "--seconds 12"));
  CHECK(result["problem"] == "modexp-128");
  CHECK(result["per_second"] >= result["default_per_second"]);
  CHECK(result["tried"].size() > 1);
  for (const json& trial : result["tried"]) CHECK(!trial.contains("failure"));
  CHECK(setting_in_use(sandbox) == result["best"]);
}

TEST_CASE("tune: jobs share a cache, a stored sample is read, and a damaged one is rebuilt") {
  const Sandbox sandbox;
  const json standard = setting_in_use(sandbox);
  const std::string one = kTune + "--seconds 1";
  const std::string file =
      only_search(sandbox.run(fmt::format("{0} >a & A=$!; {0} >b & B=$!; {0} && wait $A && wait $B", one)))["file"];
  CHECK(sandbox.run("ls cache/tuning | wc -l").out == "1\n");

  const std::string sample = read_text(YOKE_SOURCE_DIR "/tests/samples/tuning-1");
  sandbox.write(file, sample);
  CHECK(setting_in_use(sandbox)["group"] == 3);

  const auto checksummed = [&](const std::string& text) {
    sandbox.write("entry", text);
    return sandbox.run("sha256sum entry").out.substr(0, 64) + text;
  };
  const std::string unsuitable = R"({"schema": 1, "setting": {"algorithm": "portable", "group": 1, "limb_bits": 32,
                                    "limbs": 2, "resident": 1, "team": 1, "window": 2}})";
  for (const std::string& damaged :
       {std::string(), sample.substr(0, 200), "x" + sample, checksummed("[1]"), checksummed(unsuitable),
        checksummed(R"({"schema": 1, "setting": {"window": "wide"}})")}) {
    sandbox.write(file, damaged);
    CHECK(setting_in_use(sandbox) == standard);
  }
  const json rebuilt = only_search(sandbox.run(one));
  CHECK(json::parse(sandbox.read(file).substr(64))["setting"] == rebuilt["best"]);
}

TEST_CASE("tune: says when there is nothing to tune, nowhere to keep it, or a bad argument") {
  const Sandbox sandbox;
  const Outcome none = sandbox.run("yoke tune --devices cpu --json");
  CHECK(none.status == 0);
  CHECK(json::parse(none.out)["searches"].empty());
  CHECK_THAT(none.err, has("nothing to tune"));

  const Outcome homeless = sandbox.run("env -u YOKE_CACHE_DIR -u XDG_CACHE_HOME -u HOME yoke tune --devices opencl");
  CHECK(homeless.status == 1);
  CHECK_THAT(homeless.err, has("set YOKE_CACHE_DIR"));

  for (const char* arguments : {"--seconds 0", "--seconds soon", "mystery", "--bits 0 --devices opencl"}) {
    INFO(arguments);
    CHECK(sandbox.run(std::string("yoke tune ") + arguments).status == 2);
  }
}

TEST_CASE("tune and bench: the stand-in yields no timing", "[cuda]") {
  NEEDS_STAND_IN();
  const Sandbox sandbox;
  for (const char* command : {"tune --seconds 1", "bench --rounds 1"}) {
    const Outcome outcome =
        sandbox.run(fmt::format("YOKE_CACHE_DIR=cache yoke {} --bits 64 --devices cpu,cuda:0", command));
    CHECK(outcome.status == 1);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, has("cudaEventElapsedTime failed"));
  }
  CHECK(!std::filesystem::exists(sandbox.path("cache/tuning")));

  // The failure costs the other device's search nothing.
  const Outcome both = sandbox.run(kTune + "--seconds 1 --devices opencl,cuda");
  CHECK(both.status == 1);
  const json searches = json::parse(both.out)["searches"];
  CHECK(searches.at(0).contains("best"));
  CHECK(searches.at(1)["tried"].at(0)["per_second"] == 0);
}

TEST_CASE("cuda cache: damaged machine code is rebuilt", "[cuda]") {
  NEEDS_CUDA();
  const Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("own_codelet"), "the examples are not here");
  const std::string run = "YOKE_CACHE_DIR=cache own_codelet cuda:0 >/dev/null && cat cache/cuda/*";
  const Outcome first = sandbox.run(run);
  REQUIRE(first.status == 0);
  const Outcome second = sandbox.run("truncate -s 99 cache/cuda/* && " + run);
  CHECK(second.status == 0);
  CHECK(second.out.size() == first.out.size());
}

}  // namespace yoke::test
