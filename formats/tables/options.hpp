#pragma once

#include <array>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

namespace yoke::formats {

/// The separator of a table whose every line is one cell.
inline constexpr char kNoSeparator = '\n';

/// What the user has said of a table. The reader works out the rest, or refuses with a Doubt.
struct TableOptions {
  char decimal_mark = '\0';      ///< --decimal: '.' or ','
  char separator = '\0';         ///< --separator. A space stands for any run of spaces and tabs
  std::optional<bool> header{};  ///< --header, --no-header
  std::optional<bool> index{};   ///< --index, --no-index
  std::string column{};          ///< --column: that of the IDs or of a graph's weights, by name or by number from 1

  /// From the options' names, without their dashes, and their values; a flag's is "true" or "false". Other names are
  /// ignored. Throws std::invalid_argument.
  static TableOptions parse(const std::map<std::string, std::string>& given);

  /// For a checkpoint: the options, other than the decimal mark, that change what is read from a table that could be
  /// read without them. Empty if there are none.
  std::string identity() const;
};

/// A table has two plausible readings. The message names the options that choose between them.
struct Doubt : std::invalid_argument {
  using Answer = void (*)(TableOptions&);

  Doubt(const std::string& message, std::array<Answer, 2> both) : invalid_argument(message), answers(both) {}

  static constexpr std::array<Answer, 2> kHeader{[](TableOptions& options) { options.header = true; },
                                                 [](TableOptions& options) { options.header = false; }};
  static constexpr std::array<Answer, 2> kIndex{[](TableOptions& options) { options.index = true; },
                                                [](TableOptions& options) { options.index = false; }};
  static constexpr std::array<Answer, 2> kDecimal{[](TableOptions& options) { options.decimal_mark = '.'; },
                                                  [](TableOptions& options) { options.decimal_mark = ','; }};

  std::array<Answer, 2> answers;
};

}  // namespace yoke::formats
