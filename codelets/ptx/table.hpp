#pragma once

#include "yoke/codelets/ptx/team.hpp"

namespace yoke::ptx {

/// Numbers in global memory, in the algorithm's own form. `width` threads lie side by side, 16 bytes each, so that
/// their accesses coalesce: a block's threads for tables of their own, or one team's for a table that all rows share.
class Table {
 public:
  /// `address` is aligned to 16 bytes, and `place` is this thread's, below `width`.
  Table(const Team& team, const Value& address, const Value& place, std::size_t width);

  static std::size_t entry_bytes(const Layout& layout, std::size_t width);

  /// The table whose entry 0 is this one.
  Table from(const Value& entry) const;

  void put(const Value& entry, const Registers& x) const;
  /// The address depends on `entry`, so it must be no secret.
  void get(const Value& entry, const Registers& x) const;
  /// Reads all of the first `entries`, whichever is wanted.
  void get_secret(const Value& entry, const Value& entries, const Registers& x) const;

 private:
  Value address_of(const Value& entry) const;
  void transfer(bool storing, const Value& entry, const Registers& x) const;

  const Team& team_;
  Value own_;
  std::size_t width_;
};

}  // namespace yoke::ptx
