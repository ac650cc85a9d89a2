#include "yoke/cli/table_options.hpp"

#include <fmt/format.h>

#include "yoke/cli/session.hpp"

namespace yoke::cli {

void add_table_options(Command& command, TableArguments& given) {
  command.setting("--decimal", given.decimal, "A table's decimal mark: point or comma");
}

formats::ArrayOptions table_options(const TableArguments& given) {
  if (!given.decimal) return {.warn = warn};
  if (*given.decimal == "point" || *given.decimal == ".") return {'.', warn};
  if (*given.decimal == "comma" || *given.decimal == ",") return {',', warn};
  throw std::invalid_argument(fmt::format("--decimal must be point or comma, not {}", formats::quote(*given.decimal)));
}

}  // namespace yoke::cli
