#define CATCH_CONFIG_RUNNER
#include <cstdlib>
#include <string>

#include "yoke/tests/support/catch.hpp"

int main(int argc, char** argv) {
  for (const char* name :
       {"YOKE_DEVICES", "YOKE_CPUS", "YOKE_PARTITIONER", "YOKE_MEMORY", "YOKE_REPORT", "YOKE_QUIET"}) {
    unsetenv(name);
  }
  setenv("POCL_DEVICES", "pthread pthread", 1);
  if (getenv("YOKE_BUNDLED") == nullptr) {  // a bundle has no build tree, and sets these two itself
    setenv("YOKE_CACHE_DIR", YOKE_BIN_DIR "/../../test-cache", 1);
    const char* path = getenv("PATH");
    setenv("PATH", (YOKE_BIN_DIR ":" + std::string(path != nullptr ? path : "/usr/bin:/bin")).c_str(), 1);
  }
  return Catch::Session().run(argc, argv);
}
