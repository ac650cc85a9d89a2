#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include "yoke/tests/cuda/support.hpp"

int main(int argc, char** argv) {
  for (const char* name :
       {"YOKE_DEVICES", "YOKE_CPUS", "YOKE_PARTITIONER", "YOKE_MEMORY", "YOKE_REPORT", "YOKE_QUIET"}) {
    unsetenv(name);
  }
  setenv("POCL_DEVICES", "pthread pthread", 1);
  setenv("YOKE_STAND_IN_DEVICES", "2", 0);
  // Or StarPU cuts small buffers from one allocation, within which the interpreter sees no overrun.
  if (yoke::test::on_stand_in()) setenv("STARPU_SUBALLOCATOR", "0", 0);
  // The stand-in's compiled kernels are PTX, and must not be mixed up with a card's.
  const char* cache = yoke::test::on_stand_in() ? "/../../test-cache/stand-in" : "/../../test-cache";
  setenv("YOKE_CACHE_DIR", (std::string(YOKE_BIN_DIR) + cache).c_str(), 1);
  return Catch::Session().run(argc, argv);
}
