// Text for the user: warnings on standard error, and results on standard output.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "yoke/runtime/common/report_files.hpp"

namespace yoke::cli {

/// Writes "yoke: warning: " and the text, as one line on standard error.
void warn(const std::string& text);
/// Writes "yoke: " and the text in the same way, for news that is no cause for concern.
void note(const std::string& text);
/// Turns warn() and note() off, on ranks that would only repeat rank 0.
void silence_warnings();

/// Writes to standard output. Throws std::runtime_error if that fails.
void print(std::string_view text);

/// What print() and warn() were given.
struct CapturedText {
  std::string printed{};
  std::vector<std::string> warnings{};
};

/// While it lives, print() and warn() on this thread add to `text`, and write nothing.
class TextCapture {
 public:
  explicit TextCapture(CapturedText& text);
  TextCapture(const TextCapture&) = delete;
  TextCapture& operator=(const TextCapture&) = delete;
  ~TextCapture();
};

/// Returns a value as a table shows it: text without quotes, and an object as name=value words.
std::string plain_text(const nlohmann::ordered_json& value);

}  // namespace yoke::cli
