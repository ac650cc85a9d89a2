// ReductionTotal combines the parts of one reduction as its chunks end.
#pragma once

#include <map>

#include "yoke/runtime/detail/starpu/storage.hpp"

namespace yoke::detail {

/// An ordered reduction's parts are combined only with their neighbours, so it holds one for each run of finished
/// items. Any other holds one in all. The calls throw what the reduction's functions throw.
class ReductionTotal {
 public:
  /// Takes over a part, which it may change.
  void add(const Reduction& reduction, Range items, const std::shared_ptr<Storage>& part) {
    if (!reduction.is_ordered && !parts_.empty()) {
      reduction.combine(parts_.begin()->second.storage->host(), part->host());
      return;
    }
    auto added = parts_.emplace(items.begin, Part{items.end, part}).first;
    if (added != parts_.begin() && std::prev(added)->second.end == items.begin) absorb_next(reduction, --added);
    if (parts_.contains(items.end) && !items.empty()) absorb_next(reduction, added);
  }

  void add(const Reduction& reduction, const ReductionTotal& other) {
    for (const auto& [begin, part] : other.parts_) add(reduction, {begin, part.end}, part.storage);
  }

  /// Combines the total with what the buffer holds, once every chunk has been added.
  void finish(const Reduction& reduction, void* buffer) const {
    for (const auto& [begin, part] : parts_) reduction.finish(buffer, part.storage->host());
  }

 private:
  struct Part {
    std::size_t end;
    std::shared_ptr<Storage> storage;
  };
  using Parts = std::map<std::size_t, Part>;  // by their first items

  void absorb_next(const Reduction& reduction, Parts::iterator part) {
    const auto next = std::next(part);
    reduction.combine(part->second.storage->host(), next->second.storage->host());
    part->second.end = next->second.end;
    parts_.erase(next);
  }

  Parts parts_;
};

}  // namespace yoke::detail
