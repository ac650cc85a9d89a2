// The yoke binary and the examples, as they ship, on CUDA.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

std::string cuda_output(const Sandbox& sandbox, const std::string& command) {
  const Outcome outcome = sandbox.run(command);
  INFO(command << '\n' << outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

// How many CUDA workers the report r.json has, each of which must have done items.
std::size_t busy_cuda_workers(const Sandbox& sandbox) {
  const auto report = nlohmann::json::parse(sandbox.read("r.json"));
  std::size_t count = 0;
  for (const auto& worker : report["workers"]) {
    if (worker["kind"] != "cuda") continue;
    INFO(worker.dump());
    CHECK(worker["items"] > 0);
    CHECK(worker["bytes_in"] > 0);
    CHECK(worker["bytes_out"] > 0);
    ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("cuda cli: devices lists the stand-in's, and says that they are no GPUs", "[cuda]") {
  NEEDS_STAND_IN();
  const Sandbox sandbox;
  CHECK_THAT(cuda_output(sandbox, "env -u YOKE_STAND_IN_DEVICES -u YOKE_STAND_IN_ARCH yoke devices"),
             has("cuda:0   PTX interpreter (not a GPU), sm_90") && !has("cuda:1"));
  CHECK_THAT(cuda_output(sandbox, "YOKE_STAND_IN_DEVICES=2 YOKE_STAND_IN_ARCH=120 yoke devices"),
             has("cuda:1   PTX interpreter (not a GPU), sm_120"));
  const Outcome none = sandbox.run("YOKE_STAND_IN_DEVICES=0 yoke run modexp --devices cpu,cuda");
  CHECK(none.status == 1);
  CHECK_THAT(none.err, has("CUDA found no GPU"));
}

TEST_CASE("cuda cli: run gives every device items under each partitioner", "[cuda]") {
  NEEDS_CUDA();
  const Sandbox sandbox;
  // A partitioner that follows speed may leave a slow device out, so those run without the CPUs.
  for (const char* options : {"--devices cpu,cuda --partitioner static", "--devices cpu,cuda --partitioner static:0.1",
                              "--devices cuda --partitioner dynamic:16", "--devices cuda --partitioner adaptive"}) {
    for (const std::size_t devices : {1U, 2U}) {
      INFO(options << ", " << devices << " devices");
      const bool fills_a_card = !on_stand_in();
      cuda_output(sandbox,
                  fmt::format("YOKE_STAND_IN_DEVICES={} yoke run modexp --bits 64 --size {} {} --report r.json",
                              devices, fills_a_card ? 400'000 : 4000, options));
      CHECK(nlohmann::json::parse(sandbox.read("r.json"))["verified"] == true);
      CHECK(busy_cuda_workers(sandbox) == (fills_a_card ? cuda_device_count() : devices));
    }
  }
}

TEST_CASE("cuda cli: the second device alone, beside OpenCL, and other architectures", "[cuda]") {
  NEEDS_STAND_IN();
  const Sandbox sandbox;
  for (const auto& [environment, devices] : {std::pair{"YOKE_STAND_IN_DEVICES=2", "cpu,cuda:1"},
                                             {"", "cpu,cuda:0,opencl:0"},
                                             {"YOKE_STAND_IN_ARCH=75", "cuda:0"},
                                             {"YOKE_STAND_IN_ARCH=120", "cuda:0"}}) {
    cuda_output(sandbox, fmt::format("{} yoke run modexp --bits 64 --size 200 --devices {} --partitioner static "
                                     "--report r.json",
                                     environment, devices));
    CHECK(nlohmann::json::parse(sandbox.read("r.json"))["verified"] == true);
    CHECK(busy_cuda_workers(sandbox) == 1);
  }
}

TEST_CASE("cuda cli: selftest", "[cuda]") {
  NEEDS_CUDA();
  CHECK_THAT(cuda_output(Sandbox(), "yoke selftest --devices cuda:0"),
             has("ok     cuda0    modexp 4096 bits") && !has("FAILED"));
}

TEST_CASE("cuda cli: the reference cases", "[cuda]") {
  NEEDS_CUDA();
  SKIP_UNLESS(exists(kSharedData / "modexp"), "there is no ../shared/data");
  const Sandbox sandbox;
  // The interpreter takes the rows whose modulus has up to 1024 bits, and whose exponent is no longer.
  const std::size_t most_characters = on_stand_in() ? 2 + 1024 / 4 : std::string::npos;
  std::ifstream all_cases(kSharedData / "modexp/cases.csv");
  std::ifstream all_answers(kSharedData / "modexp/expected.txt");
  std::string cases;
  std::string answers;
  std::string row;
  std::getline(all_cases, row);  // the header
  for (std::string answer; std::getline(all_cases, row) && std::getline(all_answers, answer);) {
    const std::size_t last_comma = row.rfind(',');
    if (std::max(last_comma - row.find(','), row.size() - last_comma) - 1 > most_characters) continue;
    cases += row + '\n';
    answers += answer + '\n';
  }
  CHECK(std::ranges::count(cases, '\n') > 100);
  sandbox.write("cases", cases);
  CHECK(cuda_output(sandbox, "yoke modexp cases --devices cuda --partitioner static --report r.json") == answers);
  CHECK(busy_cuda_workers(sandbox) == cuda_device_count());
}

TEST_CASE("cuda cli: the examples", "[cuda]") {
  NEEDS_CUDA();
  const Sandbox sandbox;
  SKIP_UNLESS(sandbox.has_program("own_codelet"), "the examples are not here");
  CHECK_THAT(cuda_output(sandbox, "own_codelet cpu,cuda:0"), has("y = 3x") && has("cuda0"));
  CHECK_THAT(cuda_output(sandbox, "own_partitioner cpu,cuda:0"), has("78498 primes") && has("cuda0"));
  CHECK_THAT(cuda_output(sandbox, "own_cuda_kernel"), has("all squared"));
  if (!on_stand_in()) return;
  // The CPUs need only a millisecond, and may finish before a device has asked for work.
  cuda_output(sandbox, "for i in {1..20}; do YOKE_STAND_IN_TRACE=t own_cuda_kernel || exit; [ -s t ] && break; done");
  CHECK_THAT(sandbox.read("t"), has("square_kernel"));
}

}  // namespace yoke::test
