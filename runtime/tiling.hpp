#pragma once

#include <memory>
#include <vector>

#include "yoke/partitioners/range.hpp"

namespace yoke {

/// Where a job's items lie in a buffer, when they use only part of it or are not all of one width. Each item starts
/// where the one before it ends. Both constructors throw std::invalid_argument.
class Tiling {
 public:
  /// Items of `width` elements. The last is shorter if that does not divide them.
  Tiling(Range elements, std::size_t width);
  /// Item i has the elements from starts[i] up to starts[i + 1], which may be none.
  explicit Tiling(std::vector<std::size_t> starts);

  /// These rows of a buffer whose rows have `width` elements.
  static Tiling rows(Range which, std::size_t width) { return {{which.begin * width, which.end * width}, width}; }

  std::size_t items() const { return starts_ ? starts_->size() - 1 : divide_up(elements_.size(), widest_); }
  /// 1 or more.
  std::size_t widest() const { return widest_; }
  Range elements() const { return elements_; }
  /// `item` may be items(), for the end.
  std::size_t start(std::size_t item) const;
  /// The items that lie wholly among these elements.
  Range items_within(Range elements) const;

 private:
  Range elements_;
  std::size_t widest_ = 1;
  std::shared_ptr<const std::vector<std::size_t>> starts_;
};

}  // namespace yoke
