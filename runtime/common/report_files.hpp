// Writes a run's report and its trace, for the command, for Python and for a program's own runtime.
#pragma once

#include "yoke/formats/io/output_file.hpp"
#include "yoke/runtime/report.hpp"

namespace yoke {

/// A timeline that lasts as long as its process keeps only so many chunks, which take about 60 MB.
inline constexpr std::size_t kMostTracedChunks = 500'000;

/// Returns indented JSON that ends in a newline. It is valid even if a driver's text is not UTF-8.
std::string json_text(const nlohmann::ordered_json& json);

/// Writes Report::timeline in Chrome's trace event format, which Perfetto opens: under `title`, a track for each
/// worker, a slice for each chunk, and inside that a slice for its wait. The caller commits the file.
void write_trace(const Report& report, const std::string& title, formats::OutputFile& file);

/// Returns NAME.3.json for NAME.json in task 3 of a launcher, so that tasks which were given one path write a file
/// each. Task 0 and a process that is alone keep the path, as every task does for a stream such as /dev/stderr.
std::string path_for_this_task(const std::string& path);

/// A report's file and a trace's. They are opened first, so that a bad path fails before any work, and each appears
/// whole or not at all. The calls that write throw std::runtime_error if the system refuses.
class ReportFiles {
 public:
  /// An empty path means no such file. Throws std::invalid_argument if one cannot be written, or if both are one file.
  ReportFiles(const std::string& report, const std::string& trace);

  bool has_report() const { return report_.has_value(); }
  bool has_trace() const { return trace_.has_value(); }

  /// Each of these writes and commits its file, if there is one. Call it once.
  void write_report(const nlohmann::ordered_json& json);
  void write_trace(const Report& report, const std::string& title);
  /// Writes both files.
  void write(const Report& report);

 private:
  std::optional<formats::OutputFile> report_;
  std::optional<formats::OutputFile> trace_;
};

}  // namespace yoke
