#include "yoke/cli/common/sweep_files.hpp"

#include <cstdio>

namespace yoke::cli {

Argument& add_sweep_directory(Command& command, OutputPath& directory) {
  return command.output("-o,--output", directory, "The directory for results.csv, report.html and summary.json")
      .is_public()
      .holds(study::sweep_files_in)
      .shown_as("DIR");
}

int conclude_sweep(const study::SweepResult& result, const std::string& summary) {
  const std::string trouble = study::trouble_text(result);
  std::fputs((summary + trouble).c_str(), stderr);
  return trouble.empty() ? 0 : 1;
}

}  // namespace yoke::cli
