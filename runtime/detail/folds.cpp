#include "yoke/runtime/folds.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace yoke::detail {
namespace {

using host::kLeaf;
using host::SumPart;

// Returns the part of the items before `end`, where each gives the identity.
template <class T>
SumPart<T> identities_up_to(yoke_u64 end) {
  SumPart<T> part{0, end, {}, {}, {}};
  std::ranges::fill(part.head, -T{0});
  std::ranges::fill(part.tail, -T{0});
  for (auto& level : part.nodes) std::ranges::fill(level, -T{0});
  return part;
}

// Calls visit(level, value) for each node of a part, in the order of their items.
template <class T, class Visit>
void for_each_node(const SumPart<T>& part, const Visit& visit) {
  const yoke_u64 end = part.end / kLeaf;
  for (yoke_u64 leaf = divide_up(part.begin, kLeaf); leaf < end;) {
    std::size_t level = 0;
    while ((leaf >> level) % 2 == 0 && leaf + (yoke_u64{2} << level) <= end) ++level;
    visit(level, part.nodes[level][(leaf >> level) % 2]);
    leaf += yoke_u64{1} << level;
  }
}

template <class T>
void append_part(SumPart<T>& into, const SumPart<T>& from) {
  if (from.begin == from.end) return;
  if (into.begin == into.end) into.begin = into.end = from.begin;
  if (into.end != from.begin) throw std::logic_error("the parts of a sum leave a gap");
  while (into.end < from.end && into.end % kLeaf != 0) into.add_item(from.head[into.end % kLeaf]);
  for_each_node(from, [&](std::size_t level, T value) { into.add_node(level, value); });
  while (into.end < from.end) into.add_item(from.tail[into.end % kLeaf]);
}

// The tree is padded with identities, so each node is added to the total of all that follow it.
template <class T>
T total_of(const SumPart<T>& items) {
  SumPart<T> part = identities_up_to<T>(items.begin);
  append_part(part, items);
  std::array<T, kLeaf> last;
  for (std::size_t k = 0; k < kLeaf; ++k) last[k] = k < part.end % kLeaf ? part.tail[k] : -T{0};
  T total = host::halved<Fold::sum, kLeaf>(last.data());
  for (std::size_t level = 0; level < SumPart<T>::kLevels; ++level) {
    if ((part.end / kLeaf >> level) % 2 == 1) total = part.nodes[level][0] + total;
  }
  return total;
}

// Workers differ in which NaN an operation returns.
template <class T>
T with_one_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
  return value;
}

template <Fold Kind, class T>
Reduction reduction_of(std::size_t size) {
  constexpr bool kOrdered = host::kIsOrdered<Kind, T>;
  using Part = std::conditional_t<kOrdered, SumPart<T>, T>;
  const auto start = [size](void* memory) {
    for (Part& part : std::span(static_cast<Part*>(memory), size)) {
      if constexpr (kOrdered) {
        part = identities_up_to<T>(0);
      } else {
        part = host::identity<Kind, T>();
      }
    }
  };
  const auto combine = [size](void* into, const void* from) {
    const Part* next = static_cast<const Part*>(from);
    for (Part& part : std::span(static_cast<Part*>(into), size)) {
      if constexpr (kOrdered) {
        append_part(part, *next++);
      } else {
        part = host::combined<Kind>(part, *next++);
      }
    }
  };
  const auto finish = [size](void* buffer, const void* total) {
    const Part* next = static_cast<const Part*>(total);
    for (T& value : std::span(static_cast<T*>(buffer), size)) {
      if constexpr (kOrdered) {
        value = with_one_nan(value + total_of(*next++));
      } else {
        value = with_one_nan(host::combined<Kind>(value, *next++));
      }
    }
  };
  return {size * sizeof(Part), start, combine, finish, kOrdered};
}

template <Fold Kind>
Reduction reduction_by_type(FoldType type, std::size_t size) {
  constexpr std::array kByType{reduction_of<Kind, float>,    reduction_of<Kind, double>,
                               reduction_of<Kind, yoke_i32>, reduction_of<Kind, yoke_u32>,
                               reduction_of<Kind, yoke_i64>, reduction_of<Kind, yoke_u64>};
  return kByType.at(static_cast<std::size_t>(type))(size);
}

}  // namespace

Argument fold_argument(std::shared_ptr<Storage> storage, Fold fold, FoldType type, std::size_t size) {
  if (size == 0 || size > kMostFoldElements) {
    throw std::invalid_argument(
        fmt::format("a sum, minimum or maximum needs a buffer of 1 to {} elements, not {}", kMostFoldElements, size));
  }
  Reduction reduction = fold == Fold::sum       ? reduction_by_type<Fold::sum>(type, size)
                        : fold == Fold::minimum ? reduction_by_type<Fold::minimum>(type, size)
                                                : reduction_by_type<Fold::maximum>(type, size);
  return {.storage = std::move(storage),
          .access = Access::reduce,
          .reduction = std::make_shared<const Reduction>(std::move(reduction))};
}

}  // namespace yoke::detail
