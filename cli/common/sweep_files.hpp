// What sweep and sweep-merge share: the option for the directory of results, and the closing message.
#pragma once

#include "yoke/cli/common/descriptor.hpp"
#include "yoke/study/sweep_files.hpp"

namespace yoke::cli {

/// Adds -o DIR, which stands for the three files of a sweep.
Argument& add_sweep_directory(Command& command, OutputPath& directory);

/// Prints the summary, and then each failure, on standard error. Returns the exit status.
int conclude_sweep(const study::SweepResult& result, const std::string& summary);

}  // namespace yoke::cli
