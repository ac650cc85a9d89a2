// A fast checksum, for telling whether a file has changed.
#pragma once

#include <cstdint>
#include <memory>

#include "yoke/formats/io/bytes.hpp"

namespace yoke::formats {

/// Computes XXH3 of 128 bits, which is ten times as fast as SHA-256. It detects damage and change, but not forgery, and
/// short data can be guessed from it.
class Checksum {
 public:
  static constexpr std::size_t kBytes = 16;

  Checksum();
  ~Checksum();

  void add(std::string_view bytes);
  /// Returns the checksum of all that was added so far, as kBytes bytes with the least significant first.
  std::string value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Returns XXH3 of 64 bits, which is quicker than a Checksum for a few bytes that are not stored.
std::uint64_t short_checksum(std::string_view bytes);

/// Returns Checksum::value() of the whole source.
std::string checksum_of(const ByteSource& source);

}  // namespace yoke::formats
