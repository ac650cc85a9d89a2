#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace yoke::formats {

/// The existing files that an output may take the place of.
enum class Replace : std::uint8_t {
  nothing,       ///< not even one that appears before commit()
  all_but_keys,  ///< see precious.hpp
  anything,
};

/// For a key's own file.
inline Replace replace_if(bool asked) { return asked ? Replace::anything : Replace::nothing; }

struct OutputOptions {
  bool is_private = false;  ///< mode 0600 from the start, whatever mode an existing file has
  Replace replace = Replace::all_but_keys;
};

/// A file that appears whole or not at all. Until commit(), an existing file is untouched, and the new one has no name
/// where the file system allows that, so that even a killed process leaves nothing behind.
///
/// Standard output ("" or "-"), pipes and devices are written directly.
class OutputFile {
 public:
  /// Throws std::invalid_argument if the file cannot be created.
  explicit OutputFile(const std::string& path, OutputOptions options = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Both throw std::runtime_error, on a full disk for one. A file that may not be overwritten is
  /// std::invalid_argument.
  void write(std::string_view bytes);
  void commit();

 private:
  void open_beside_target();
  void rename_to_target();
  [[noreturn]] void fail() const;
  [[noreturn]] void refuse_existing() const;

  OutputOptions options_;
  std::string name_;
  std::string target_;     // empty when writing directly
  std::string temporary_;  // where it waits to be renamed
  bool named_ = false;     // whether `temporary_` exists
  int file_ = -1;
};

}  // namespace yoke::formats
