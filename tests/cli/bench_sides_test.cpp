// `yoke bench --sides`, the table of the default beside each side alone.
#include <nlohmann/json.hpp>

#include "yoke/tests/support/command_sandbox.hpp"

namespace yoke::test {

TEST_CASE("sides: a row has each side alone, the default, and their ratio") {
  const CommandSandbox box("bench");
  const std::string text =
      box.ok("yoke bench pad --sides --size 40x39 --rounds 2 --devices cpu,opencl:0 --report r.json");
  CHECK_THAT(text, has("opencl0") && has("(the CPU)") && has("remembered") && has("40x39"));
  const nlohmann::json rows = nlohmann::json::parse(box.read("r.json")).at("rows");
  REQUIRE(rows.size() == 1);
  const nlohmann::json& row = rows[0];
  CHECK(row["verified"] == true);
  CHECK(row["error"].is_null());
  REQUIRE(row["sides"].size() == 2);
  const double best = row["sides"][row["best_side"].get<std::string>()]["seconds"];
  for (const nlohmann::json& side : row["sides"]) CHECK((side["seconds"].is_null() || side["seconds"] >= best));
  for (const char* run : {"first", "remembered"}) {
    CHECK(row[run]["runs"] == 2);
    CHECK(row[run]["ratio"] == row[run]["seconds"].get<double>() / best);
  }
}

TEST_CASE("sides: every workload has a row, and one that fails loses no other") {
  const CommandSandbox box("bench");
  const Outcome outcome =
      box.run("yoke bench --sides --size small --rounds 1 --json --devices cpu --bits 1024 --bins 0");
  CHECK(outcome.status == 1);
  std::string names;
  for (const nlohmann::json& row : nlohmann::json::parse(outcome.out).value("rows", nlohmann::json())) {
    const std::string name = row["workload"];
    INFO(row.dump());
    CHECK(row["error"].is_null() == !name.starts_with("histogram"));
    CHECK((row["verified"] == true) == row["error"].is_null());
    names += name + '\n';
  }
  CHECK(names == box.ok("yoke run --list | cut -d' ' -f1 | grep -v pingpong"));

  CHECK_THAT(box.error("--sides --size 100"), has("small or large"));
  CHECK_THAT(box.error("pad --sides --size x --json"), has("--size"));
  CHECK_THAT(box.error("pingpong --sides"), has("no row"));
  CHECK_THAT(box.error("--sides --partitioner guided"), has("yoke sweep"));
}

}  // namespace yoke::test
