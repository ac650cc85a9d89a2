#pragma once

#include <string>
#include <string_view>

namespace yoke::formats {

/// A file that appears whole or not at all. Until commit(), an existing file is untouched, and the new one has no name
/// where the file system allows that, so that even a killed process leaves nothing behind.
///
/// Standard output ("" or "-"), pipes and devices are written directly.
class OutputFile {
 public:
  /// Throws std::invalid_argument if the file cannot be created.
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Both throw std::runtime_error, on a full disk for one.
  void write(std::string_view bytes);
  void commit();

 private:
  void open_beside_target();
  [[noreturn]] void fail() const;

  std::string name_;
  std::string target_;     // empty when writing directly
  std::string temporary_;  // where it waits to be renamed
  bool named_ = false;     // whether `temporary_` exists
  int file_ = -1;
};

}  // namespace yoke::formats
