// What Adaptive keeps of a side's costs from one batch to the next, and its text.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace yoke::detail {

/// What copies in one direction cost. Both times are 0 until one has been measured.
struct LinkCosts {
  double per_item = 0;
  double shortest = 0;  ///< of a whole copy
};

/// The costs of one device, or of each CPU worker, for one label. Times are in seconds.
struct SideCosts {
  std::size_t measurements = 0;   ///< chunks; with none, only `idle_seconds` means anything
  std::size_t largest_chunk = 0;  ///< items
  bool is_rate_known = false;     ///< some chunk was long enough for the cost of its items to show
  double fixed = 0;
  double possible_fixed = 0;  ///< the most that a kernel's fixed cost may be
  double per_item = 0;
  double entry = 0;     ///< the first chunk of a batch waits this much longer, as for buffers that are read whole
  double shortest = 0;  ///< of a whole chunk, with its wait
  LinkCosts in{};
  LinkCosts out{};
  double idle_seconds = 0;  ///< the length of the batches since the side's last chunk
};

/// By a device's name, or "cpus".
using CostsBySide = std::map<std::string, SideCosts, std::less<>>;

/// Returns at most 4 KiB. Sides that do not fit are left out.
std::string to_record(const CostsBySide& sides);

/// Returns no sides for any text that to_record() could not have written.
CostsBySide from_record(std::string_view record);

}  // namespace yoke::detail
