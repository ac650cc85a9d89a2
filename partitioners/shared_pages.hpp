// Counts the pages that several devices write in one job, for Report::shared_pages.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <vector>

#include "yoke/partitioners/range.hpp"

namespace yoke {

/// Which device wrote which items of one job. Give all CPU workers one device number.
class Writers {
 public:
  static constexpr std::size_t kPageBytes = 4096;

  /// Records a range's writer. Ranges may come in any order, and must not overlap.
  void add(Range items, std::size_t device) {
    if (items.empty()) return;
    auto after = runs_.lower_bound(items.begin);
    if (after != runs_.end() && after->first == items.end && after->second.device == device) {
      items.end = after->second.end;
      after = runs_.erase(after);
    }
    Run* before = after == runs_.begin() ? nullptr : &std::prev(after)->second;
    if (before != nullptr && before->end == items.begin && before->device == device) {
      before->end = items.end;
    } else {
      runs_.emplace_hint(after, items.begin, Run{items.end, device});
    }
  }

  /// Returns the runs of items that one device wrote, in order.
  std::vector<Range> written_by(std::size_t device) const {
    std::vector<Range> found;
    for (const auto& [begin, run] : runs_) {
      if (run.device == device) found.push_back({begin, run.end});
    }
    return found;
  }

  /// Returns the number of pages that more than one device wrote, in an array that starts on a page.
  std::size_t shared_pages(std::size_t item_bytes) const {
    return shared_pages([&](Range items) { return Range{items.begin * item_bytes, items.end * item_bytes}; });
  }

  /// Returns that number for items of any widths, which lie in order.
  std::size_t shared_pages(const std::function<Range(Range)>& bytes_of) const {
    std::size_t count = 0;
    std::optional<std::size_t> counted;
    std::optional<Run> before;  // the previous run, whose `end` is in bytes here
    for (const auto& [begin, run] : runs_) {
      const Range bytes = bytes_of({begin, run.end});
      if (bytes.empty()) continue;
      const std::size_t page = bytes.begin / kPageBytes;
      if (before && (before->end - 1) / kPageBytes == page && before->device != run.device && counted != page) {
        ++count;
        counted = page;
      }
      before = Run{bytes.end, run.device};
    }
    return count;
  }

 private:
  struct Run {
    std::size_t end;
    std::size_t device;
  };
  std::map<std::size_t, Run> runs_;  // by first item; neighbours with one writer are merged
};

}  // namespace yoke
