// The one place where bytes become text.
#pragma once

#include <iconv.h>

#include <string>

#include "yoke/formats/io/secret.hpp"

namespace yoke::formats {

/// Drops a byte order mark, and has iconv convert UTF-16 that starts with one to UTF-8. Any other bytes pass as they
/// are, so every superset of ASCII works.
class TextDecoder {
 public:
  /// The first block must have this many bytes, or be the whole file.
  static constexpr std::size_t kFirstBytes = 4;

  /// Returns the text of the next block. It is valid until the next call, and no longer than `bytes` is.
  std::string_view decode(std::string_view bytes);
  /// Counts the bytes that could not be decoded yet. Up to 3 may be a character that continues in the next block; more
  /// mean that the text is invalid.
  std::size_t left_over() const { return left_over_.size(); }
  /// Returns false if decode() gives the end of the very bytes that it is passed.
  bool converts() const { return converter_ != nullptr; }

 private:
  bool started_ = false;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  SecretText left_over_;
  SecretText text_;
};

/// Decodes a whole file, and leaves no copy in memory that is not wiped. Throws std::invalid_argument, with `name` in
/// the message, for invalid UTF-16.
SecretText to_text(SecretText bytes, const std::string& name);

}  // namespace yoke::formats
