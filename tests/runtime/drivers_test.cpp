// Drivers and devices that are unlike PoCL and the stand-in as they come.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/tests/support/faults.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

const std::string kSmallJob = "yoke run mandelbrot --size 3000 --verify all ";

/// The report of a command that must succeed.
nlohmann::json report_of_run(const Sandbox& sandbox, const std::string& command) {
  const Outcome outcome = sandbox.run(command + " --report r.json");
  INFO(command << '\n' << outcome.err);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(sandbox.read("r.json"));
}

/// Of the workers whose names start so.
std::size_t total_on(const nlohmann::json& report, const std::string& name, const std::string& figure = "items") {
  std::size_t total = 0;
  for (const nlohmann::json& worker : report.at("workers")) {
    if (worker.at("name").get<std::string>().starts_with(name)) total += worker.at(figure).get<std::size_t>();
  }
  return total;
}

}  // namespace

TEST_CASE("drivers: long names stop nothing, and are shown whole") {
  const Sandbox sandbox;
  const std::string start = posing_as("long-names,long-platform");
  CHECK(total_on(report_of_run(sandbox, start + kSmallJob + "--devices cpu"), "cpu") == 3000);
  CHECK(total_on(report_of_run(sandbox, start + kSmallJob + "--devices opencl:1"), "opencl1") == 3000);
  CHECK_THAT(sandbox.run(start + "yoke devices").out, has(std::string(300, 'n')));
}

TEST_CASE("drivers: a StarPU without yoke's patches gets a name that fits") {
  CHECK(Sandbox().run(posing_as("long-names") + "runtime_probe short-name").out == "0 " + std::string(63, 'n'));
}

TEST_CASE("drivers: more than four may be installed") {
  const std::string command = "POCL_DEVICES=pthread " + posing_as("many-platforms") + kSmallJob + "--devices cpu";
  CHECK(total_on(report_of_run(Sandbox(), command), "cpu") == 3000);
}

TEST_CASE("drivers: the cache's path may be longer than StarPU's buffer") {
  const Sandbox sandbox;
  const std::string command =
      fmt::format("YOKE_CACHE_DIR=$PWD/{0}/{0} {1}--devices cpu", std::string(150, 'd'), kSmallJob);
  for (int start = 0; start < 2; ++start) CHECK(total_on(report_of_run(sandbox, command), "cpu") == 3000);
  CHECK(sandbox.run("ls d*/d*/starpu/*/bus/*.config").status == 0);
}

TEST_CASE("drivers: a chunk ends though no callback comes") {
  // The callbacks' own data is never freed.
  const std::string start = "ASAN_OPTIONS=detect_leaks=0 " + posing_as("no-callbacks");
  const std::string options = "--devices opencl:0 --partitioner dynamic:1000 --device-timeout 60 --memory ";
  const std::string command = start + kSmallJob + options;
  for (const char* memory : {"explicit", "unified"}) {
    CHECK(total_on(report_of_run(Sandbox(), command + memory), "opencl0") == 3000);
  }
}

TEST_CASE("drivers: auto keeps a stencil off a GPU that cannot give the same bits") {
  const Sandbox sandbox;
  sandbox.write("grid.csv", "1,2,3\n4,5,6\n7,8,9.5\n1,0,1\n2,4,8\n3,9,27\n");
  const std::string stencil = "yoke stencil grid.csv --weights heat --steps 2 --time-block 1 --partitioner static:0.5 ";
  const auto on_gpus = [&](const std::string& lack, const std::string& type) {
    const nlohmann::json report = report_of_run(
        sandbox, fmt::format("POCL_DEVICES=pthread {}{}--type {} -o out.csv", posing_as("gpu," + lack), stencil, type));
    CHECK(sandbox.read("out.csv") == sandbox.run(stencil + "--devices cpu --type " + type).out);
    return total_on(report, "opencl");
  };
  CHECK(on_gpus("no-doubles", "double") == 0);
  CHECK(on_gpus("no-doubles", "float") > 0);
  CHECK(on_gpus("no-subnormals", "float") == 0);
  const std::string paths = posing_as("gpu,no-doubles") + "yoke run sssp --size 400 --threshold 1 --partitioner static";
  CHECK(total_on(report_of_run(Sandbox(), paths), "opencl0") == 0);
  CHECK_THAT(sandbox.run(posing_as("gpu,no-doubles") + stencil + "--devices cpu,opencl").err,
             has("opencl0 has no doubles"));
}

TEST_CASE("drivers: auto leaves out an OpenCL GPU that cannot be opened") {
  const Sandbox sandbox;
  const std::string command = posing_as("gpu,busy") + kSmallJob;
  const Outcome automatic = sandbox.run(command);
  CHECK(automatic.status == 0);
  CHECK_THAT(automatic.err, has("opencl0 is left out, as it cannot be opened"));
  const Outcome named = sandbox.run(command + "--devices cpu,opencl:0");
  CHECK(named.status == 1);
  CHECK_THAT(named.err, has("opencl:0 was requested, but it cannot be opened"));
}

TEST_CASE("drivers: a CUDA card that another process holds fails only a run that names it", "[cuda]") {
  NEEDS_STAND_IN();
  const Sandbox sandbox;
  const std::string command =
      "YOKE_STAND_IN_BUSY=0 yoke run modexp --bits 64 --size 8 --partitioner static:0.5 --devices ";
  for (const char* devices : {"auto", "cpu,cuda"}) {
    const nlohmann::json report = report_of_run(sandbox, command + devices);
    CHECK(total_on(report, "cuda") == 4);
    CHECK(total_on(report, "cuda1") == 4);
  }
  const Outcome named = sandbox.run(command + "cpu,cuda:0");
  CHECK(named.status == 1);
  CHECK_THAT(named.err, has("cuda:0 was requested, but it cannot be opened") && has("busy"));
}

TEST_CASE("drivers: an OpenCL GPU never gets a whole batch in its first kernel") {
  const Sandbox sandbox;
  const std::string command = posing_as("gpu") + kSmallJob + "--devices opencl:0 --partitioner ";
  CHECK(total_on(report_of_run(sandbox, command + "dynamic:3000"), "opencl0", "chunks") > 1);
  CHECK(total_on(report_of_run(sandbox, command + "shared --memory unified"), "opencl0") == 3000);
  CHECK(total_on(report_of_run(sandbox, kSmallJob + "--devices opencl:0 --partitioner dynamic:3000"), "opencl0",
                 "chunks") == 1);
}

TEST_CASE("drivers: NVRTC works where the toolkit is not on the loader's path", "[cuda]") {
  NEEDS_CUDA();
  const Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("runtime_probe"), "needs the build's probes");
  const Outcome outcome = sandbox.run(
      "probe=$(command -v runtime_probe); loader=$(ldd $probe | grep -o '/[^ ]*/ld-linux[^ ]*'); "
      "LD_LIBRARY_PATH= $loader --inhibit-cache $probe cubin");
  INFO(outcome.err);
  CHECK(outcome.out == "ELF");
}

}  // namespace yoke::test
