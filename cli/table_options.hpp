// The options that say how to read a table, which every command that reads one has.
#pragma once

#include "yoke/cli/descriptor.hpp"
#include "yoke/formats/array_layout.hpp"

namespace yoke::cli {

struct TableArguments {
  std::optional<std::string> decimal;
};

void add_table_options(Command& command, TableArguments& given);

/// Throws std::invalid_argument.
formats::ArrayOptions table_options(const TableArguments& given);

}  // namespace yoke::cli
