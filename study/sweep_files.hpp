// The directory of a sweep's results, and its three files.
#pragma once

#include "yoke/formats/io/output_file.hpp"
#include "yoke/study/sweep_result.hpp"

namespace yoke::study {

/// Returns the paths of results.csv, report.html and summary.json in the directory, in that order.
std::vector<std::string> sweep_files_in(const std::string& directory);

/// Makes the directory and its parents, unless they exist, and returns it. Throws std::invalid_argument if it cannot.
std::string make_directory(std::string directory);

/// The three files of a whole sweep. They are opened first, so that a bad path fails before the sweep runs.
class SweepFiles {
 public:
  /// Makes the directory if it is absent. Throws std::invalid_argument if a file cannot be written.
  explicit SweepFiles(const std::string& directory) : SweepFiles(sweep_files_in(make_directory(directory))) {}

  /// Writes and commits all three, and returns the text of summary.json.
  std::string write(const SweepResult& result);
  /// Returns the summary for the terminal, which ends by naming report.html.
  std::string summary(const SweepResult& result) const;

 private:
  explicit SweepFiles(const std::vector<std::string>& paths)
      : page_path_(paths[1]), csv_(paths[0]), page_(paths[1]), summary_(paths[2]) {}

  std::string page_path_;
  formats::OutputFile csv_;
  formats::OutputFile page_;
  formats::OutputFile summary_;
};

/// Returns a line for each case that failed, and one if the sweep was stopped. It is empty if all went well.
std::string trouble_text(const SweepResult& result);

}  // namespace yoke::study
