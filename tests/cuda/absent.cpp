// Takes the place of the tests that need CUDA's headers, in a build that has none.
#include "yoke/runtime/device.hpp"
#include "yoke/tests/cuda/support.hpp"

TEST_CASE("cuda: the interpreter and the stand-in", "[cuda]") {
  SKIP_UNLESS(yoke::built_with_cuda(), "this build has no CUDA");
  FAIL("a build with CUDA should have the tests themselves");
}
