#include <nlohmann/json.hpp>
#include <random>

#include "yoke/runtime/common/report_files.hpp"
#include "yoke/tests/support/catch.hpp"
#include "yoke/tests/support/shell.hpp"

namespace yoke::test {
namespace {

nlohmann::json traced_events(const Report& report) {
  const Sandbox sandbox;
  formats::OutputFile file(sandbox.path("trace.json"));
  write_trace(report, "a \"title\"", file);
  file.commit();
  return nlohmann::json::parse(sandbox.read("trace.json")).at("traceEvents");
}

}  // namespace

TEST_CASE("trace: a named track for each worker, a slice for each chunk, and its wait inside it") {
  Report report;
  report.workload = "back\\slash";
  report.workers = {{{.name = "cpu0"}}, {{.name = "opencl0", .model = "bad \xFF\n", .is_host_cpu = true}}};
  report.timeline = {{"opencl0", {10, 40}, 0.5, 0.75, 0.125}};
  CHECK(traced_events(report) == nlohmann::json::parse(R"json([
    {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "a \"title\""}},
    {"ph": "M", "pid": 1, "tid": 2, "name": "thread_name", "args": {"name": "cpu0"}},
    {"ph": "M", "pid": 1, "tid": 3, "name": "thread_name", "args": {"name": "opencl0: bad \uFFFD\n (the CPU)"}},
    {"ph": "X", "pid": 1, "tid": 3, "ts": 500000, "dur": 250000, "cat": "chunk", "name": "back\\slash",
     "args": {"begin": 10, "end": 40, "items": 30}},
    {"ph": "X", "pid": 1, "tid": 3, "ts": 500000, "dur": 125000, "cat": "wait", "name": "wait"}])json"));
}

TEST_CASE("trace: slices never overlap, however short and in whatever order the chunks are") {
  std::mt19937_64 random(7);
  Report report;
  report.workers = {{{.name = "cpu0"}}};
  double now = 0.1;
  for (std::size_t item = 0; item < 1500; ++item) {  // several blocks of text
    const double seconds = 1e-7 * static_cast<double>(1 + random() % 60);
    report.timeline.push_back({"cpu0", {item, item + 1}, now, now + seconds, item % 2 == 0 ? seconds : 0});
    now += seconds;
  }
  std::ranges::shuffle(report.timeline, random);

  std::size_t chunks = 0;
  std::int64_t chunk_start = 0;
  std::int64_t chunk_end = 0;
  for (const nlohmann::json& event : traced_events(report)) {
    if (event["ph"] != "X") continue;
    const auto start = event["ts"].get<std::int64_t>();
    const auto end = start + event["dur"].get<std::int64_t>();
    REQUIRE(end > start);
    if (event["cat"] == "wait") {
      REQUIRE((start == chunk_start && end <= chunk_end));
      continue;
    }
    REQUIRE(start >= chunk_end);
    REQUIRE(event["args"]["begin"] == chunks++);
    chunk_start = start;
    chunk_end = end;
  }
  CHECK(chunks == 1500);
  CHECK(std::abs(static_cast<double>(chunk_end) - 1e6 * now) < 5);  // rounding does not add up
}

}  // namespace yoke::test
