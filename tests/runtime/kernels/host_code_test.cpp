#include "yoke/runtime/host_code.hpp"

#include <random>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

// tests/python/test_kernel_cache.py has the cases that need several processes.
namespace yoke::host_code_test {
namespace {

// No earlier run has left this source in the cache.
std::string returning(int value) {
  return "// " + std::to_string(std::random_device()()) + "\nextern \"C\" int f() { return " + std::to_string(value) +
         "; }";
}

TEST_CASE("host code: each source has its own code, and a cached one needs no compiler") {
  const std::string one = returning(1);
  const HostCode first(one);
  const HostCode second(returning(2));
  CHECK(!first.was_cached());
  CHECK(first.find<int()>("f")() == 1);
  CHECK(second.find<int()>("f")() == 2);
  CHECK_THROWS_AS(first.find<int()>("g"), std::invalid_argument);

  detail::ScopedEnvironment variables;
  variables.set("YOKE_CXX", "absent-compiler");
  const HostCode again(one);
  CHECK(again.was_cached());
  CHECK(again.find<int()>("f")() == 1);
  CHECK_THROWS_WITH(HostCode(returning(3)), has("YOKE_CXX is 'absent-compiler'"));
}

TEST_CASE("host code: an error quotes the line that #line names") {
  const std::string source = "int f() {\n#line 7 \"mine\"\nreturn absent + 1;\n}";
  CHECK_THROWS_AS(HostCode(source), std::invalid_argument);
  CHECK_THROWS_WITH(HostCode(source), has("mine:7: error") && has("return absent + 1;"));
}

TEST_CASE("host code: a poll that throws stops the compiler, and leaves no file") {
  const test::Sandbox sandbox;
  const std::string compiler = sandbox.write("slow", "#!/bin/sh\necho $$ > \"$0.id\"\nexec sleep 60\n");
  std::filesystem::permissions(compiler, std::filesystem::perms::owner_all);
  std::filesystem::create_directory(sandbox.path("tmp"));
  {
    detail::ScopedEnvironment variables;
    variables.set("YOKE_CXX", compiler);
    variables.set("TMPDIR", sandbox.path("tmp"));
    const auto stop_once_started = [&] {
      if (std::filesystem::exists(compiler + ".id") && !sandbox.read("slow.id").empty()) throw std::range_error("stop");
    };
    CHECK_THROWS_AS(HostCode(returning(4), stop_once_started), std::range_error);
  }
  CHECK(!std::filesystem::exists("/proc/" + std::to_string(std::stoi(sandbox.read("slow.id")))));
  CHECK(std::filesystem::is_empty(sandbox.path("tmp")));
}

}  // namespace
}  // namespace yoke::host_code_test
