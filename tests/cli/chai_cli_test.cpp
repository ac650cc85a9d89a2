#include <nlohmann/json.hpp>

#include "yoke/tests/support/command_sandbox.hpp"

namespace yoke::test {

TEST_CASE("chai commands: distances, with the source numbered as the file numbers it") {
  const CommandSandbox sandbox("run");
  sandbox.write("g.mtx", "%%MatrixMarket matrix coordinate real general\n4 4 3\n1 2 0.5\n2 3 1000000\n1 3 2e6\n");
  sandbox.write("g.txt", "0 1\n1 2\n");
  CHECK(sandbox.ok("yoke run sssp --input g.mtx --source 1 -o out > figures; cat out") == "0\n0.5\n1000000.5\n-1\n");
  CHECK(sandbox.ok("yoke run bfs --input g.mtx") == "0\n1\n1\n-1\n");
  CHECK(sandbox.ok("yoke run bfs --input g.mtx --source 2") == "-1\n0\n1\n-1\n");
  CHECK(sandbox.ok("yoke run bfs --input - --source 1 < g.txt") == "-1\n0\n1\n");

  CHECK_THAT(sandbox.error("bfs --input g.mtx --source 0 -o new"), has("--source"));
  CHECK_THAT(sandbox.error("bfs --input g.txt --source 3"), has("0 to 2"));
  CHECK_THAT(sandbox.error("bfs --input g.txt -o g.txt"), has("g.txt"));
  CHECK_THAT(sandbox.error("bfs --input absent"), has("absent: cannot open"));
  CHECK_THAT(sandbox.error("bfs --input g.txt --size 5"), has("leave it out"));
  CHECK(sandbox.read("g.txt") == "0 1\n1 2\n");
}

TEST_CASE("chai commands: counts and edges of the user's pictures") {
  const CommandSandbox sandbox("run");
  sandbox.write("p.pgm", "P2 5 1 7 0 1 3 7 7");
  for (const char* name : {"histogram", "histogram-bins"})
    CHECK(sandbox.ok(fmt::format("yoke run {} --input p.pgm --bins 4", name)) == "2\n1\n0\n2\n");
  CHECK(sandbox.ok("yoke run frame-queue --input p.pgm | cut -d, -f1,2,33,225") == "1,0,1,2\n");

  // A step from dark to bright is one upright line, without the margin of two pixels.
  sandbox.ok("(echo P2 8 9 255; yes 0 0 0 0 200 200 200 200 | head -9) > step.pgm || true");
  CHECK_THAT(sandbox.ok("yoke run canny --input step.pgm -o a.pgm"), has("edge_pixels 5\n"));
  sandbox.ok("yoke run canny-pipeline --input step.pgm -o b.pgm; cmp a.pgm b.pgm");
  CHECK(sandbox.read("a.pgm").substr(11 + 2 * 8, 8) == std::string("\0\0\0\xFF\0\0\0\0", 8));
}

TEST_CASE("chai commands: bad sizes and options are refused at once") {
  const CommandSandbox sandbox("run");
  CHECK_THAT(sandbox.error("pad --size 1x2x3"), has("ROWSxCOLUMNS"));
  CHECK_THAT(sandbox.error("pad --size 5x-1"), has("COLUMNS"));
  CHECK_THAT(sandbox.error("pad --size 1000000x1000000"), has("the limit is 4294967295"));
  CHECK_THAT(sandbox.error("canny --size 4000000000x4000000000x4000000000"), has("2^48"));
  CHECK_THAT(sandbox.error("bfs --size 300000000"), has("at most 268435456 vertices"));
  CHECK_THAT(sandbox.error("task-queue --queue 0"), has("--queue"));
  CHECK_THAT(sandbox.error("canny --low 9 --high 8"), has("is above --high"));
  CHECK_THAT(sandbox.error("pad --input x"), has("pad takes no --input"));
  CHECK_THAT(sandbox.error("pad -o x"), has("no result to write"));
}

TEST_CASE("chai commands: a sweep counts a run's items, and verifies in both memory modes") {
  const CommandSandbox sandbox("sweep");
  sandbox.ok(
      "yoke sweep histogram --size 64x1024 --devices cpu,opencl:0 --alpha 0.5 --partitioner adaptive --repeats 1 "
      "--warmups 0 --memory explicit,unified -o s");
  const nlohmann::json groups = nlohmann::json::parse(sandbox.read("s/summary.json")).at("groups");
  REQUIRE(groups.size() == 2);
  CHECK(groups[1].at("items") == 4);
  CHECK_THAT(sandbox.error("pad --simulate laptop -o t"), has("pad"));
}

}  // namespace yoke::test
