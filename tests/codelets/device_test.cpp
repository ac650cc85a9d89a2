#include "yoke/codelets/modular/device.hpp"

#include "yoke/codelets/modexp/setting.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/cards.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/edge_cases.hpp"
#include "yoke/tests/support/shell.hpp"
#include "yoke/workloads/modexp/solver.hpp"

namespace yoke::test {

TEST_CASE("device kernel: agrees with GMP on both sides of word boundaries") {
  Runtime runtime({.devices = "opencl:0"});
  for (const std::size_t words : {1U, 2U, 3U, 4U, 5U, 6U, 7U, 8U, 15U, 16U, 31U, 32U, 63U, 64U, 255U, 256U}) {
    for (const std::size_t bits : {64 * words - 63, 64 * words - 32, 64 * words - 31, 64 * words - 1, 64 * words}) {
      const modexp::Problems problems = edge_cases(bits, 64);
      INFO(bits << " bits");
      REQUIRE(first_wrong(problems, modexp::solve(runtime, problems)) == -1);
    }
  }
}

TEST_CASE("device kernel: teams of threads agree with GMP") {
  Runtime runtime({.devices = "opencl:0"});
  // The last has the team that a GPU uses for 4096 bits. With no CPU workers, PoCL runs groups side by side.
  for (const modexp::ThreadMapping layout :
       {modexp::ThreadMapping{32, 4, 1, 8}, {32, 3, 2, 8}, {32, 1, 32, 64}, {32, 16, 8, 32}}) {
    const std::size_t full = layout.limb_bits * layout.limbs * layout.team;
    for (const std::size_t bits : {full, full - 1, full / 2 + 1, full / layout.team, std::size_t{1}}) {
      INFO("team " << layout.team << ", " << bits << " bits");
      modexp::Problems problems = edge_cases(bits, 40);
      REQUIRE(first_wrong(problems,
                          modexp::solve(runtime, problems, {.variant = {nullptr, modexp::Setting{layout}}})) == -1);
      problems.exponents = {65537};
      REQUIRE(first_wrong(problems,
                          modexp::solve(runtime, problems,
                                        {.is_public = true, .variant = {nullptr, modexp::Setting{layout}}})) == -1);
    }
  }
}

TEST_CASE("device kernel: a GPU's layout holds every size") {
  for (std::size_t words = 1; words <= 256; ++words) {
    const modexp::ThreadMapping layout = modexp::default_mapping(card(70), words);
    INFO(words << " words");
    CHECK(layout.limbs * layout.team >= 2 * words);
    CHECK(layout.limbs * layout.team % 2 == 0);
    CHECK(layout.limbs <= 16);
    CHECK(32 % layout.team == 0);
  }
}

TEST_CASE("device kernel: Oclgrind finds no overrun, race or divergent barrier") {
  const Sandbox sandbox;
  SKIP_UNLESS(!kSanitized && sandbox.has_program("oclgrind"), "needs Oclgrind, and a build without sanitizers");
  // The first time that it opens a device, StarPU tries other vendors' queries, which Oclgrind reports.
  sandbox.run("oclgrind yoke run mandelbrot --size 1 --devices opencl");
  const Outcome outcome = sandbox.run("oclgrind --data-races --check-api runtime_probe device-kernels");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "Oclgrind Simulator\n");
  CHECK(outcome.err.empty());  // Oclgrind exits with 0 whatever it finds
}

TEST_CASE("device kernel: compiles for CUDA with its numbers in registers", "[cuda]") {
  SKIP_UNLESS(built_with_cuda(), "this build has no CUDA");
  for (const std::size_t bits : {1024U, 4096U}) {
    const CudaBinary binary = compile_for_cuda(modexp::make_kernel(modexp::default_mapping(card(70), bits / 64)), 90);
    CHECK(binary.cubin.starts_with("\177ELF") != on_stand_in());  // which hands back PTX
    CHECK_THAT(binary.log, has(" 0 bytes stack frame, 0 bytes spill stores"));
  }
  CHECK_THAT(compile_for_cuda(modular::kernel_for(modexp::default_setting(card(70), 64)), 90).log,
             has(" 0 bytes stack frame, 0 bytes spill stores"));
  CHECK_THROWS_WITH(compile_for_cuda({"k", "YOKE_KERNEL void k() { mystery = 1; }"}, 90), has("mystery"));
}

}  // namespace yoke::test
