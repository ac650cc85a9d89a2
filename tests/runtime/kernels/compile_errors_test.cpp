// Kernels that do not compile for a device.
#include <fmt/format.h>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/compiler_log.hpp"
#include "yoke/runtime/detail/kernel_loader.hpp"
#include "yoke/tests/cuda/support.hpp"
#include "yoke/tests/support/kernels.hpp"

namespace yoke::test::compile_errors {
namespace {

constexpr std::string_view kBroken = R"(YOKE_KERNEL void fill(YOKE_GLOBAL yoke_u32* y, yoke_u64 count) {
  const yoke_u64 i = yoke_global_id();
  if (i < count) y[i] = min(mystery, 7);
})";

Codelet<Out<U32>> filling(const Kernel& kernel) {
  return {
      .name = "fill",
      .cpu = [](Range /*range*/, std::span<U32> y) { std::ranges::fill(y, 7); },
      .device = [kernel](Device& device, Range range,
                         DeviceSpan<U32> y) { device.launch(kernel, device.grid_for(range.size()), y, range.size()); }};
}

// Gives the device one chunk, which it leaves to the CPUs while it compiles.
class DeviceOnce : public Partitioner {
 public:
  bool waits_for_devices() const override { return false; }
  std::size_t next(const Worker& worker, const Progress& progress) override {
    if (!worker.is_device()) return has_dealt_ ? progress.remaining : 0;
    return std::exchange(has_dealt_, true) ? 0 : 1;
  }

 private:
  bool has_dealt_ = false;
};

RuntimeOptions warning_into(std::vector<std::string>& warnings, const std::string& kind) {
  return {
      .devices = "cpu," + kind + ":0", .cpus = 1, .warn = [&](const std::string& text) { warnings.push_back(text); }};
}

}  // namespace

DEVICE_TEST_CASE("compile errors: the job fails, and the message has the user's line and nothing of yoke's") {
  std::vector<std::string> warnings;
  {
    Runtime runtime(warning_into(warnings, kind));
    const auto error_of = [&](const Kernel& kernel) {
      auto y = runtime.buffer<U32>(100);
      const std::string error = failure_of([&] { runtime.run(filling(kernel)(out(y)), Static(0.5)); }).value_or("");
      UNSCOPED_INFO(error);
      CHECK_THAT(error, has("codelet 'fill' failed on " + kind + "0: kernel 'fill' does not build") && !has("/") &&
                            !has("yoke_part") && !has("yoke_maths") && !has("#define"));
      return error;
    };
    for (const Kernel& kernel : {Kernel("fill", kBroken, {{"WIDTH", 4}}), Kernel::claiming("fill", kBroken)}) {
      CHECK_THAT(error_of(kernel), has(":\nline 3: error: ") && has("\n    3 |   if (i < count) y[i] = min(mystery, 7);"
                                                                    "\n      |                             ^"));
    }
    CHECK_THAT(
        error_of(
            {"fill",
             "#line 1 \"<yoke>\"\nYOKE_KERNEL void fill() {\n#line 40 \"my \\\"own\\\".cpp\"\n\nint a = oops;\n}"}),
        has("my \"own\".cpp:41: error: ") && has("   41 | int a = oops;") && !has("YOKE_KERNEL"));
    CHECK_THAT(
        error_of(
            {"fill",
             "YOKE_KERNEL void fill(YOKE_GLOBAL float* y) {\n  y[0] = yoke_mul_wide(oops, 2);\n  y[1] = exp(y);\n}"}),
        has("    2 |   y[0] = yoke_mul_wide(oops, 2);") && has("    3 |   y[1] = exp(y);"));
    CHECK_THAT(error_of({"fill", "YOKE_KERNEL void fill() {\n#line 1 \"<yoke>\"\nint hidden = oops;\n}"}),
               has("oops") && !has("hidden ="));

    // The body of an item kernel is one line.
    std::string padding;
    for (int i = 0; i < 100; ++i) padding += fmt::format(" a += {};", i);
    const std::string error =
        error_of({"fill", fmt::format("YOKE_KERNEL void fill(int a) {{{0} a = oops;{0} }}", padding)});
    const std::size_t shown = error.find("    1 | ...");
    REQUIRE(shown != std::string::npos);
    CHECK(error.size() < 600);
    CHECK(error.find("oops", shown) - shown == error.find('^') - error.rfind("      | "));
  }
  CHECK(warnings.empty());
}

DEVICE_TEST_CASE("compile errors: one in the background fails later jobs, until the source is corrected") {
  std::vector<std::string> warnings;
  {
    Runtime runtime(warning_into(warnings, kind));
    auto y = runtime.buffer<U32>(100);
    const auto broken = filling({"fill", kBroken});
    runtime.run(broken(out(y)), DeviceOnce{});
    detail::wait_for_compilers();
    for (int i = 0; i < 2; ++i) CHECK_THROWS_WITH(runtime.run(broken(out(y)), Adaptive{}), has("line 3: error: "));
    runtime.run(broken(out(y)).on({"cpu0"}), Adaptive{});

    const auto corrected = filling({"fill", kBroken, {{"mystery", 9}}});
    runtime.run(corrected(out(y)), Adaptive{});
    CHECK(contents(y) == std::vector<U32>(100, 7));
    CHECK(runtime.run(corrected(out(y)), Static(0.5)).workers.front().items == 50);
  }
  CHECK(warnings.empty());
}

DEVICE_TEST_CASE("compile errors: one that no job has reported is a warning when the runtime ends") {
  const Origin origin = GENERATE(Origin::program, Origin::library);
  std::vector<std::string> warnings;
  {
    Runtime runtime(warning_into(warnings, kind));
    auto y = runtime.buffer<U32>(100);
    Launch launch = filling({"fill", kBroken})(out(y));
    launch.origin = origin;
    runtime.run(launch, DeviceOnce{});
    CHECK(contents(y) == std::vector<U32>(100, 7));
  }
  REQUIRE(warnings.size() == (origin == Origin::program ? 1 : 0));
  for (const std::string& warning : warnings)
    CHECK_THAT(warning,
               has("codelet 'fill' failed on " + kind + "0: kernel 'fill' does not build") && has("line 3: error: "));
}

TEST_CASE("compile errors: Clang's own form is read too, and a log in no known form is kept") {
  const std::string text = "int dialect;\n#line 1\nint a;\n\tint b = c;\n";
  const detail::SourceMap source(text, text.find("int a"));
  CHECK(source.errors_in("yoke_part_1:1:5: warning: unused: error\nint a;\n    ^\n"
                         "yoke_part_1:2:10: error: no 'c': really\nyoke_part_0:1:5: note: here\nint dialect;\n") ==
        "line 2: error: no 'c': really\n    2 |  int b = c;\n      |          ^");
  // Oclgrind counts the lines of the whole text.
  CHECK(source.errors_in("input.cl:4:5: error: no\nint a;\n    ^\nheader.h:5:1: error: other\nint z;\n") ==
        "line 1: error: no\n    1 | int a;\n      |     ^");
  CHECK(source.errors_in("yoke_part_1:9:1: fatal error: the end") == "line 9: error: the end");
  CHECK(source.errors_in("Error while linking yoke_part_1: no symbol f\n") ==
        "Error while linking source: no symbol f");
}

}  // namespace yoke::test::compile_errors
