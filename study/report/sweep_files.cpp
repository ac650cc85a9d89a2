#include "yoke/study/sweep_files.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "yoke/runtime/common/report_files.hpp"
#include "yoke/study/report/text.hpp"
#include "yoke/study/sweep_output.hpp"

namespace yoke::study {

std::vector<std::string> sweep_files_in(const std::string& directory) {
  const std::filesystem::path folder = directory;
  return {folder / "results.csv", folder / "report.html", folder / "summary.json"};
}

std::string make_directory(std::string directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw std::invalid_argument(fmt::format("{}: cannot make the directory: {}", directory, error.message()));
  return directory;
}

std::string SweepFiles::write(const SweepResult& result) {
  // All are written before any is replaced, so that a full disk does not leave files of two sweeps.
  std::string json = json_text(summary_json(result));
  csv_.write(results_csv(result));
  page_.write(report_html(result));
  summary_.write(json);
  for (formats::OutputFile* file : {&csv_, &page_, &summary_}) file->commit();
  return json;
}

std::string SweepFiles::summary(const SweepResult& result) const {
  return fmt::format("{}See {}\n", summary_text(result), page_path_);
}

std::string trouble_text(const SweepResult& result) {
  std::string trouble;
  for (const SweepGroup& group : result.groups) {
    for (const std::string& failure : failures_in(group)) {
      trouble +=
          fmt::format("yoke: {}{}: {}\n", result.simulated() ? "simulated, " : "", group_text(result, group), failure);
    }
  }
  if (result.stopped) trouble += "yoke: stopped by a signal; the files hold the runs that were made\n";
  return trouble;
}

}  // namespace yoke::study
