// Turns a device compiler's log into errors that show the user's own lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace yoke::detail {

/// A kernel's text, cut at its #line directives. The compiler is given a file name for each part, so that its log tells
/// the parts apart.
class SourceMap {
 public:
  /// `text` must outlive this. The user's lines start at `source_offset`, which is 0 or follows a directive, and end at
  /// a directive that names the file "<yoke>". One that names another file starts more.
  explicit SourceMap(std::string_view text, std::size_t source_offset = 0);

  /// Returns the text to compile.
  const std::string& text() const { return text_; }

  /// Returns the log's first errors, each with the line of the source that it is about. It reads GCC's, Clang's, PoCL's
  /// and NVRTC's forms. A log with no error in any of those is returned whole.
  std::string errors_in(std::string_view log) const;

 private:
  struct Part {
    std::string file;  // as its directive names it, or empty for the kernel's source
    std::size_t first_line = 1;
    std::vector<std::string_view> lines{};
  };
  struct Place;

  std::string in_terms_of_parts(std::string_view diagnostic, std::string_view repeated) const;
  std::string describe(const Place& place, std::string_view message) const;
  std::string with_users_names(std::string_view message) const;

  std::vector<Part> parts_;
  std::string text_;
};

}  // namespace yoke::detail
