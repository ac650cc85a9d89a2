#define CATCH_CONFIG_RUNNER
#include <cstdlib>
#include <string>

#include "yoke/tests/cuda/support.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 catches what its session throws
int main(int argc, char** argv) {
  for (const char* name : {"YOKE_DEVICES", "YOKE_CPUS", "YOKE_PARTITIONER", "YOKE_MEMORY", "YOKE_PLACEMENT",
                           "YOKE_PLUGIN", "YOKE_TRACE", "YOKE_REPORT", "YOKE_QUIET", "YOKE_CHECKPOINT",
                           "YOKE_CHECKPOINT_SECONDS", "YOKE_VERIFY", "YOKE_DEVICE_TIMEOUT"}) {
    unsetenv(name);
  }
  setenv("YOKE_REMEMBER_COSTS", "0", 1);  // or a test would depend on those that ran before it
  setenv("POCL_DEVICES", "pthread pthread", 1);
  setenv("YOKE_STAND_IN_DEVICES", "2", 0);
  // Or StarPU cuts small buffers from one allocation, within which the interpreter sees no overrun.
  if (yoke::test::on_stand_in()) setenv("STARPU_SUBALLOCATOR", "0", 0);
  if (getenv("YOKE_BUNDLED") == nullptr) {  // a bundle has no build tree, and sets these two itself
    setenv("YOKE_CACHE_DIR", YOKE_BIN_DIR "/../../test-cache", 1);
    const char* path = getenv("PATH");
    setenv("PATH", (YOKE_BIN_DIR ":" + std::string(path != nullptr ? path : "/usr/bin:/bin")).c_str(), 1);
  }
  return Catch::Session().run(argc, argv);
}
