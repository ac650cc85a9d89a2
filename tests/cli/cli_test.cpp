#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/samples.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

using Json = nlohmann::json;

}  // namespace

TEST_CASE("cli: the 121 reference cases on CPU, on OpenCL and split") {
  SKIP_UNLESS(exists(kSharedData / "modexp"), "there is no ../shared/data");
  const Sandbox sandbox;
  for (const char* options : {"--devices cpu", "--devices opencl:0", "--devices cpu,opencl --partitioner static:0.5",
                              "--devices cpu,opencl:0 --partitioner dynamic:2 --public"}) {
    const Outcome outcome =
        sandbox.run(fmt::format("yoke modexp '{}/modexp/cases.csv' {}", kSharedData.string(), options));
    INFO(options << outcome.err);
    CHECK(outcome.status == 0);
    CHECK(outcome.out == read_text(kSharedData / "modexp/expected.txt"));
  }
}

TEST_CASE("cli: modexp reads files and standard input, and takes columns as options") {
  const Sandbox sandbox;
  const Outcome piped = sandbox.run("printf '2,10,1000\\n-0x2,3,7\\n' | yoke modexp - -q");
  CHECK(piped.out == "24\n6\n");
  CHECK(piped.err.empty());
  CHECK(sandbox.run("printf '2 7\\n3 7\\n' | yoke modexp --exponent -1").out == "4\n5\n");
  CHECK(sandbox.run("printf '2;5\\n' | yoke modexp --modulus 0x10").out == "0\n");

  sandbox.write("t.csv", "Base,Modulus\n2,5\n3,5\n");
  const Outcome overridden = sandbox.run("yoke modexp t.csv --exponent 4 --modulus 100 -o out");
  CHECK(overridden.status == 0);
  CHECK_THAT(overridden.err, has("--modulus overrides"));
  CHECK(sandbox.read("out") == "16\n81\n");
}

TEST_CASE("cli: a bad row gives file, line and cause, and leaves the output as it was") {
  const Sandbox sandbox;
  std::string good;
  for (int row = 0; row < 20000; ++row) good += "2,3,5\n";  // several batches are written before the bad row
  sandbox.write("out", "precious");
  for (const auto& [row, cause] : {std::pair{std::string("1.23E+45,3,5"), "a spreadsheet has rounded it"},
                                   {"2,3,0", "the modulus must be 1 or more"},
                                   {"2,-3,4", "no inverse"},
                                   {"2,x,4", "column 2: the exponent is not an integer"},
                                   {"2,3," + std::string(500000, '7'), "the limit is 16384 bits"}}) {
    sandbox.write("t.csv", good + row + "\n2,3,5\n");
    const Outcome outcome = sandbox.run("yoke modexp t.csv -o out --report r.json --trace t.json");
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, has("yoke: t.csv:20001: ") && has(cause));
    CHECK(sandbox.read("out") == "precious");
    CHECK(sandbox.file_count() == 2);
  }
}

TEST_CASE("cli: bad arguments exit with 2, and a failed write with 1") {
  const Sandbox sandbox;
  sandbox.write("t", "2,3,5\n");
  for (const auto& [arguments, cause] : {std::pair{"modexp none.csv", "none.csv: cannot open"},
                                         {"modexp .", "Is a directory"},
                                         {"modexp t -o no/out", "no/out: cannot write"},
                                         {"modexp t --report ./t", "would overwrite t"},
                                         {"modexp t --trace ./t", "--trace would overwrite t"},
                                         {"modexp t -o out --trace out", "--trace would overwrite out"},
                                         {"run modexp --report r --trace ./r", "--trace would overwrite r"},
                                         {"run modexp --trace no/t", "no/t: cannot write"},
                                         {"bench --trace x", "bench has no timeline"},
                                         {"tune --trace x", "tune has no timeline"},
                                         {"selftest --trace x", "selftest has no timeline"},
                                         {"platform --trace x", "platform has no timeline"},
                                         {"platform -o p --report p", "--report would overwrite p"},
                                         {"platform -o no/p", "no/p: cannot write"},
                                         {"platform --size 0", "--size of 1 or more"},
                                         {"run mandelbrot --bits 64", "mandelbrot takes no --bits"},
                                         {"run mandelbrot --size 1073741825", "from 0 to 1073741824"},
                                         {"modexp t --devices cpu --partitioner static:1,2", "has 2 weights"},
                                         {"modexp t --devices gpu", "unknown device 'gpu'"},
                                         {"modexp t --devices cpu,", "unknown device ''"},
                                         {"modexp t --cpus 0", "--cpus"},
                                         {"modexp t --cpus -1", "--cpus"},
                                         {"modexp t --partitioner static:2", "from 0 to 1"},
                                         {"modexp t --memory shared", "explicit"},
                                         {"modexp t --modulus 1E+09", "--modulus is in scientific notation"},
                                         {"modexp t --fast", "--fast"},
                                         {"run sort", "choose from modexp"},
                                         {"run modexp --size 99999999999999", "--size must be"},
                                         {"frobnicate", "frobnicate"}}) {
    const Outcome outcome = sandbox.run(std::string("yoke ") + arguments);
    INFO(arguments);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, has(cause));
  }
  CHECK(sandbox.file_count() == 1);
  const Outcome full = sandbox.run("yoke modexp t >/dev/full");
  CHECK(full.status == 1);
  CHECK_THAT(full.err, has("No space left"));
}

TEST_CASE("cli: the report has schema 1, adds up, and follows the environment") {
  const Sandbox sandbox;
  REQUIRE(sandbox
              .run("YOKE_DEVICES=cpu,opencl:0 YOKE_CPUS=2 YOKE_PARTITIONER=static:0.25 YOKE_REPORT=r.json "
                   "yoke run modexp --size 400 --bits 256 --cpus 1")
              .status == 0);
  const Json report = Json::parse(sandbox.read("r.json"));
  check_has_fields(report, sample("report-1.json"));
  CHECK(report["schema"] == 1);
  CHECK(report["verified"] == true);
  CHECK(report["partitioner"] == "static:0.25");
  REQUIRE(report["workers"].size() == 2);
  CHECK(report["workers"][0]["items"] == 100);
  CHECK(report["workers"][1]["bytes_in"] == 300 * 3 * 32);
  CHECK(report["workers"][1]["bytes_out"] == 300 * 32);
  double phases = 0;
  for (const Json& seconds : report["phases"]) phases += seconds.get<double>();
  CHECK(std::abs(phases - report["seconds"].get<double>()) < 1e-6);

  REQUIRE(sandbox.run("echo 2,3,5 | yoke modexp --report r.json").status == 0);
  CHECK(Json::parse(sandbox.read("r.json"))["verified"].is_null());
}

TEST_CASE("cli: static warns only when its alpha cannot be followed") {
  const Sandbox sandbox;
  const auto warnings = [&](const std::string& options) {
    const Outcome outcome = sandbox.run("yoke run mandelbrot -q --size 0 " + options);
    CHECK(outcome.status == 0);
    return outcome.err;
  };
  CHECK_THAT(warnings("--devices cpu --partitioner static"), has("no device to share with"));
  CHECK_THAT(warnings("--devices opencl --partitioner static:0.1"), has("no CPU worker to share with"));
  CHECK(warnings("--devices cpu --partitioner static:1").empty());
  CHECK(warnings("--devices opencl --partitioner static:1,3").empty());
}

TEST_CASE("cli: the trace has every chunk of the report") {
  const Sandbox sandbox;
  // A long table is several jobs.
  for (const auto& [command, items] : {std::pair{"yoke run mandelbrot --size 3000 --devices cpu,opencl:0", 3000},
                                       {"seq 20000 | yoke modexp --exponent 3 --modulus 77 --devices cpu", 20000}}) {
    REQUIRE(sandbox.run(fmt::format("{} --partitioner static --report r --trace t", command)).status == 0);
    const Json report = Json::parse(sandbox.read("r"));
    const Json trace = Json::parse(sandbox.read("t"));
    int chunks = 0;
    int traced_items = 0;
    for (const Json& worker : report["workers"]) chunks += worker["chunks"].get<int>();
    for (const Json& event : trace["traceEvents"]) {
      if (event.value("cat", "") != "chunk") continue;
      --chunks;
      CHECK(event["name"].get<std::string>().starts_with("command: "));  // A command's jobs are one run.
      traced_items += event["args"]["items"].get<int>();
    }
    CHECK(chunks == 0);
    CHECK(traced_items == items);
  }
}

TEST_CASE("cli: ten times the rows take no more memory, and keep their order") {
  const Sandbox sandbox;
  SKIP_UNLESS(!kSanitized && sandbox.has_program("/usr/bin/time"), "needs GNU time, and a build without sanitizers");
  const auto peak_for = [&](int rows) {
    const Outcome outcome = sandbox.run(fmt::format(
        "seq {0} | /usr/bin/time -f %M yoke modexp -q --exponent 1 --modulus 1000000007 --devices cpu,opencl:0 "
        "--partitioner static | cmp - <(seq {0})",
        rows));
    REQUIRE(outcome.status == 0);
    return std::stod(outcome.err);
  };
  peak_for(100);  // compiling the kernel takes memory too
  const double small = peak_for(100'000);
  CHECK(peak_for(1'000'000) <= 1.2 * small);
}

TEST_CASE("cli: the progress bar appears only on a terminal") {
  const Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("script"), "needs script(1)");
  const std::string slow_input = "(seq 20000; sleep 2; seq 20000) | yoke modexp --exponent 3 --modulus 77 -o out";
  CHECK_THAT(sandbox.run("script -qec '" + slow_input + "' /dev/null").out, has(" done in ") && has("\033[K"));
  CHECK_THAT(sandbox.run(slow_input).err, !has("\r") && has("40000 items"));
}

TEST_CASE("cli: devices, selftest, bench and the demonstration") {
  const Sandbox sandbox;
  const Json machine = Json::parse(sandbox.run("yoke devices --json").out);
  CHECK(machine["workers"][0]["kind"] == "cpu");
  CHECK_THAT(sandbox.run("yoke devices").out, has("it is the CPU itself"));
  CHECK_THAT(sandbox.run("yoke run --list").out, has("modexp"));

  const Outcome selftest = sandbox.run("POCL_DEVICES=pthread yoke selftest");
  CHECK(selftest.status == 0);
  CHECK_THAT(selftest.out, has("ok     opencl0  modexp 4096 bits") && has("portable") && !has("FAILED"));
  CHECK_THAT(selftest.out, has("ok     opencl0  mandelbrot"));

  const Outcome bench = sandbox.run("yoke bench modexp --bits 256 --rounds 1 --json");
  REQUIRE(bench.status == 0);
  check_has_fields(Json::parse(bench.out), sample("bench-1.json"));

  if (kSanitized) return;  // the demonstration's size is set for an optimised build
  const Outcome demo = sandbox.run("yoke demo");
  CHECK(demo.status == 0);
  CHECK_THAT(demo.out + demo.err, has("verified") && has("GMP on the same"));
}

TEST_CASE("examples: run on CPUs and a device") {
  const Sandbox sandbox;
  CHECK_THAT(sandbox.run("own_codelet cpu,opencl").out, has("y = 3x") && has("opencl0"));
  CHECK_THAT(sandbox.run("own_partitioner cpu,opencl").out, has("partitioner halving") && has("78498 primes"));
}

TEST_CASE("examples: a program with its own CUDA kernel builds, and runs without a GPU too") {
  const Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("own_cuda_kernel"), "this build has no CUDA");
  CHECK_THAT(sandbox.run("own_cuda_kernel").out, has("all squared"));
}

}  // namespace yoke::test
