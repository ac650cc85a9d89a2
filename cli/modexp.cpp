#include <unistd.h>

#include <filesystem>

#include "yoke/cli/session.hpp"
#include "yoke/workloads/modexp/table_job.hpp"

namespace yoke::cli {

int modexp_command(const ComputeArguments& compute, const ModexpArguments& arguments) {
  if (arguments.table.empty() && isatty(STDIN_FILENO) != 0) {
    throw std::invalid_argument("give a TABLE, or - to read standard input; see yoke modexp --help");
  }
  for (const std::string& other : {arguments.table, arguments.output}) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    if (compute.report.empty() || other.empty() || other == "-" || other.starts_with("/dev/")) continue;
    if (fs::weakly_canonical(fs::absolute(other), ignored) ==
        fs::weakly_canonical(fs::absolute(compute.report), ignored)) {
      throw std::invalid_argument("--report would overwrite " + other);
    }
  }

  ComputeSession session(compute);
  modexp::TableJob job(arguments.table.empty() ? "-" : arguments.table, arguments.exponent, arguments.modulus);
  for (const std::string& column : job.overridden_columns()) {
    warn(std::string("--").append(column).append(" overrides the table's column of that name"));
  }
  formats::OutputFile output(arguments.output);
  const auto write = [&](std::string_view text) {
    if (arguments.output.empty()) session.clear_progress();
    output.write(text);
  };
  const Report report =
      job.run(session.runtime(), {arguments.is_public, session.partitioner()}, write, session.progress());
  output.commit();
  if (report.items == 0) warn("the table has no rows");
  return session.finish(report);
}

}  // namespace yoke::cli
