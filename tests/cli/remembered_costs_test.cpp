// What one command remembers of its workers for the next.
#include "yoke/runtime/cpu_path.hpp"
#include "yoke/tests/support/command_sandbox.hpp"

namespace yoke::test {

TEST_CASE("cost records: a command leaves them for the next, unless they are turned off") {
  SKIP_UNLESS(cpu_path() >= CpuPath::avx2, "needs AVX2, with which two powers are one chunk");
  const CommandSandbox sandbox("");
  const auto run = [&](int is_on) {
    sandbox.ok(
        fmt::format("YOKE_CACHE_DIR=cache YOKE_REMEMBER_COSTS={} yoke run modexp --bits 64 --size 2 --cpus 1", is_on));
  };
  // Adaptive's line for a side begins with the number of chunks that it has measured, which stops at 2.
  const auto measured_chunks = [&] { return sandbox.ok("grep -a '^cpus ' cache/costs/* | cut -d ' ' -f 2"); };
  run(0);
  CHECK(!std::filesystem::exists(sandbox.path("cache/costs")));
  run(1);
  CHECK(measured_chunks() == "1\n");
  run(0);
  CHECK(measured_chunks() == "1\n");
  run(1);
  CHECK(measured_chunks() == "2\n");
  CHECK_THAT(sandbox.ok("cat cache/costs/*"), !has("modexp"));
}

}  // namespace yoke::test
