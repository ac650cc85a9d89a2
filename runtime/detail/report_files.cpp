#include "yoke/runtime/common/report_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "yoke/runtime/common/launcher.hpp"

namespace yoke {
namespace {

// Returns a JSON string, which is valid even if a driver's text is not UTF-8.
std::string trace_string(const std::string& text) {
  return nlohmann::ordered_json(text).dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

// The format counts in microseconds. Whole ones stay exact in a viewer's arithmetic, so slices that touch do not
// overlap.
std::int64_t trace_time(double seconds) { return std::llround(seconds * 1e6); }

// Returns true for what OutputFile writes directly, and so never replaces.
bool is_output_stream(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  return path == "-" || path == "/dev/stdout" || path == "/dev/stderr" ||
         (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status));
}

}  // namespace

std::string json_text(const nlohmann::ordered_json& json) {
  return json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

void write_trace(const Report& report, const std::string& title, formats::OutputFile& file) {
  constexpr std::size_t kBlockBytes = std::size_t{64} << 10;
  std::map<std::string_view, std::vector<const ChunkReport*>> by_worker;
  for (const ChunkReport& chunk : report.timeline) by_worker[chunk.worker].push_back(&chunk);

  std::string text = fmt::format(
      "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
      R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
      trace_string(title));
  const auto add = [&](const std::string& event) {
    text.append(",\n").append(event);
    if (text.size() < kBlockBytes) return;
    file.write(text);
    text.clear();
  };

  std::size_t track = 1;  // a thread with the process's own number would be shown as its main thread
  for (const WorkerReport& share : report.workers) {
    const Worker& worker = share.worker;
    const std::string model = worker.model.empty() ? "" : fmt::format(": {}", worker.model);
    add(fmt::format(R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}}}})", ++track,
                    trace_string(fmt::format("{}{}{}", worker.name, model, worker.is_host_cpu ? " (the CPU)" : ""))));

    std::vector<const ChunkReport*>& chunks = by_worker[worker.name];
    std::ranges::stable_sort(chunks, {}, &ChunkReport::start);
    std::int64_t end = 0;
    for (const ChunkReport* chunk : chunks) {
      // A slice of no length would be drawn inside the next.
      const std::int64_t start = std::max(end, trace_time(chunk->start));
      end = std::max(start + 1, trace_time(chunk->end));
      const std::string slice_name = trace_string(chunk->job.empty() ? report.workload : chunk->job);
      add(fmt::format(R"({{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},"cat":"chunk","name":{},)"
                      R"("args":{{"begin":{},"end":{},"items":{}}}}})",
                      track, start, end - start, slice_name, chunk->range.begin, chunk->range.end,
                      chunk->range.size()));
      const std::int64_t wait = std::min(end - start, trace_time(chunk->wait_seconds));
      if (wait <= 0) continue;
      add(fmt::format(R"({{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},"cat":"wait","name":"wait"}})", track, start,
                      wait));
    }
  }
  file.write(text.append("\n]}\n"));
}

std::string path_for_this_task(const std::string& path) {
  const std::optional<LauncherTask> task = launcher_task();
  if (path.empty() || !task || task->index == 0 || is_output_stream(path)) return path;
  std::filesystem::path own = path;
  return own.replace_extension(fmt::format("{}{}", task->index, own.extension().string()));
}

ReportFiles::ReportFiles(const std::string& report, const std::string& trace) {
  if (!report.empty() && !trace.empty() && !is_output_stream(report) &&
      formats::resolved_target(report) == formats::resolved_target(trace)) {
    throw std::invalid_argument(fmt::format("{}: the report and the trace cannot be one file", report));
  }
  if (!report.empty()) report_.emplace(report);
  if (!trace.empty()) trace_.emplace(trace);
}

void ReportFiles::write_report(const nlohmann::ordered_json& json) {
  if (!report_) return;
  report_->write(json_text(json));
  report_->commit();
}

void ReportFiles::write_trace(const Report& report, const std::string& title) {
  if (!trace_) return;
  yoke::write_trace(report, title, *trace_);
  trace_->commit();
}

void ReportFiles::write(const Report& report) {
  if (report_) write_report(report.to_json());
  write_trace(report, fmt::format("yoke {}, {}", report.workload, report.partitioner));
}

}  // namespace yoke
