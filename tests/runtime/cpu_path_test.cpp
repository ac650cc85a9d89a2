#include "yoke/runtime/cpu_path.hpp"

#include <map>

#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {

TEST_CASE("cpu path: one choice holds for big numbers, CKKS, stencils and group kernels") {
  const std::map<CpuPath, std::pair<std::string, std::string>> paths{
      {CpuPath::portable, {"portable", "portable portable 16 portable"}},
      {CpuPath::avx2, {"avx2", "avx2 avx2 32 avx2"}},
      {CpuPath::avx512, {"avx512", "avx2 avx512 64 avx2"}},
      {CpuPath::avx512_ifma, {"avx512-ifma", "avx512-ifma avx512 64 avx2"}}};
  const Sandbox sandbox;
  for (const auto& [path, texts] : paths) {
    const Outcome outcome = sandbox.run("YOKE_CPU_PATH=" + texts.first + " runtime_probe cpu-paths");
    INFO(texts.first << ": " << outcome.err);
    CHECK(outcome.out == (path <= widest_cpu_path() ? texts.second : ""));
  }
  CHECK(sandbox.run("YOKE_CPU_PATH= runtime_probe cpu-paths").out == paths.at(widest_cpu_path()).second);
}

TEST_CASE("cpu path: the widest is the one that Linux lists") {
  const auto lists = [](const std::string& flag) {
    return Sandbox().run("grep -qw " + flag + " /proc/cpuinfo").status == 0;
  };
  CHECK((widest_cpu_path() >= CpuPath::avx2) == (lists("avx2") && lists("fma")));
  CHECK((widest_cpu_path() >= CpuPath::avx512) == lists("avx512dq"));
  CHECK((widest_cpu_path() == CpuPath::avx512_ifma) == lists("avx512ifma"));
}

TEST_CASE("cpu path: an unknown one is refused, whatever the workload") {
  const Outcome outcome = Sandbox().run("YOKE_CPU_PATH=sse yoke run mandelbrot --size 100 --devices cpu");
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, has("YOKE_CPU_PATH is 'sse'") && has("portable"));
}

}  // namespace yoke::test
