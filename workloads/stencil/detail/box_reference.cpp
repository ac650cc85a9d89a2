#include "yoke/workloads/stencil/detail/box_reference.hpp"

#include <algorithm>
#include <cmath>

#include "yoke/codelets/cpu/simd.hpp"
#include "yoke/workloads/common/each_piece.hpp"

namespace yoke::stencil {
namespace {

constexpr std::size_t kCellsAtOnce = 256;

std::int64_t wrapped(std::int64_t place, std::int64_t size) { return (place % size + size) % size; }

// `values` has kCellsAtOnce cells for each node. A node that has no operands is left alone.
template <class T>
void interpret(const Node& node, const std::vector<T>& values, std::span<T> results) {
  const T* const a = &values[node.operands[0] * kCellsAtOnce];
  const T* const b = &values[node.operands[1] * kCellsAtOnce];
  const T* const c = &values[node.operands[2] * kCellsAtOnce];
  const auto each = [&](const auto& result_at) {
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = static_cast<T>(result_at(i));
  };
  using Kind = Node::Kind;
  switch (node.kind) {
    case Kind::negate:
      return each([&](std::size_t i) { return -a[i]; });
    case Kind::abs:
      return each([&](std::size_t i) { return std::abs(a[i]); });
    case Kind::sqrt:
      return each([&](std::size_t i) { return std::sqrt(a[i]); });
    case Kind::add:
      return each([&](std::size_t i) { return a[i] + b[i]; });
    case Kind::subtract:
      return each([&](std::size_t i) { return a[i] - b[i]; });
    case Kind::multiply:
      return each([&](std::size_t i) { return a[i] * b[i]; });
    case Kind::divide:
      return each([&](std::size_t i) { return a[i] / b[i]; });
    case Kind::min:
      return each([&](std::size_t i) { return a[i] < b[i] || std::isnan(a[i]) ? a[i] : b[i]; });
    case Kind::max:
      return each([&](std::size_t i) { return a[i] > b[i] || std::isnan(a[i]) ? a[i] : b[i]; });
    case Kind::less:
      return each([&](std::size_t i) { return a[i] < b[i]; });
    case Kind::less_equal:
      return each([&](std::size_t i) { return a[i] <= b[i]; });
    case Kind::equal:
      return each([&](std::size_t i) { return a[i] == b[i]; });
    case Kind::not_equal:
      return each([&](std::size_t i) { return a[i] != b[i]; });
    case Kind::where:
      return each([&](std::size_t i) { return a[i] != 0 ? b[i] : c[i]; });
    default:
      return;
  }
}

}  // namespace

template <class T>
BoxReference<T>::BoxReference(const Operator& step, const Box& box, std::size_t steps, const Source<T>& fields,
                              const Source<T>& constants)
    : step_(step), formula_(step.formula()) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t whole = step.size[axis];
    const auto reach = static_cast<std::int64_t>(std::min<std::size_t>(steps, whole)) * step.radius[axis];
    std::int64_t first = box.begin[axis] - reach;
    std::int64_t end = box.end[axis] + reach;
    if (step.boundaries[axis] != Boundary::periodic) {
      first = std::max<std::int64_t>(first, 0);
      end = std::min(end, whole);
    } else if (end - first >= whole) {
      first = 0;
      end = whole;
    }
    origin_[axis] = first;
    size_[axis] = end - first;
    box_.begin[axis] = box.begin[axis] - first;
    box_.end[axis] = box.end[axis] - first;
  }
  fields_ = copy_of(fields, step.fields());
  constants_ = copy_of(constants, step.constants());
  other_fields_.resize(fields_.size());
}

template <class T>
std::vector<T> BoxReference<T>::copy_of(const Source<T>& source, std::size_t arrays) const {
  const Triple& whole = step_.size;
  std::vector<T> copy(arrays * volume());
  for (std::size_t array = 0, done = 0; array < arrays; ++array) {
    Range run;  // These are cells that follow one another in the source, and are asked for together.
    const auto read_run = [&] {
      if (!run.empty()) source(run.begin, std::span(copy).subspan(done, run.size()));
      done += run.size();
    };
    for (std::int64_t line = 0; line < size_[0] * size_[1]; ++line) {
      const std::int64_t z = wrapped(origin_[0] + line / size_[1], whole[0]);
      const std::int64_t y = wrapped(origin_[1] + line % size_[1], whole[1]);
      for (std::int64_t along = 0, count = 0; along < size_[2]; along += count) {
        const std::int64_t x = wrapped(origin_[2] + along, whole[2]);
        count = std::min(size_[2] - along, whole[2] - x);
        const std::size_t first = ((array * whole[0] + z) * whole[1] + y) * whole[2] + x;
        if (first != run.end) {
          read_run();
          run.begin = first;
        }
        run.end = first + count;
      }
    }
    read_run();
  }
  return copy;
}

template <class T>
std::vector<typename BoxReference<T>::Segment> BoxReference<T>::segments_of(Range places) const {
  std::vector<Segment> segments;
  const auto end = static_cast<std::int64_t>(places.end);
  for (auto place = static_cast<std::int64_t>(places.begin); place < end; place += segments.back().count) {
    const std::int64_t line = place / size_[2];
    const std::int64_t x = place % size_[2];
    segments.push_back({{line / size_[1], line % size_[1], x}, std::min(size_[2] - x, end - place)});
  }
  return segments;
}

// Returns -1 for a place that reads as 0, and for one past a false end.
template <class T>
std::int64_t BoxReference<T>::place_in_copy(std::size_t axis, std::int64_t place) const {
  if (place >= 0 && place < size_[axis]) return place;
  const std::int64_t in_grid = place_read(step_.boundaries[axis], origin_[axis] + place, step_.size[axis]);
  const std::int64_t in_copy = wrapped(in_grid - origin_[axis], step_.size[axis]);
  return in_grid >= 0 && in_copy < size_[axis] ? in_copy : -1;
}

template <class T>
void BoxReference<T>::read(const T* array, const Segment& segment, const Triple& offset, T* values) const {
  const std::int64_t z = place_in_copy(0, segment.first[0] + offset[0]);
  const std::int64_t y = place_in_copy(1, segment.first[1] + offset[1]);
  for (std::int64_t i = 0, count = 0; i < segment.count; i += count) {
    const std::int64_t wanted = segment.first[2] + offset[2] + i;
    const std::int64_t x = place_in_copy(2, wanted);
    count = wanted >= 0 && wanted < size_[2] ? std::min(segment.count - i, size_[2] - wanted) : 1;
    if (z < 0 || y < 0 || x < 0) {
      std::fill_n(values + i, count, T{0});
    } else {
      std::copy_n(array + (z * size_[1] + y) * size_[2] + x, count, values + i);
    }
  }
}

template <class T>
bool BoxReference<T>::is_fixed(const Triple& at) const {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t place = origin_[axis] + at[axis];
    const std::int64_t to_end = std::min(place, step_.size[axis] - 1 - place);
    if (step_.boundaries[axis] == Boundary::fixed && to_end < step_.radius[axis]) return true;
  }
  return false;
}

template <class T>
void BoxReference<T>::advance_cells(Range places, std::uint64_t step_number, std::vector<T>& values) {
  const std::vector<Segment> segments = segments_of(places);
  for (std::size_t i = 0; i < formula_.nodes.size(); ++i) {
    const Node& node = formula_.nodes[i];
    const std::span<T> results(&values[i * kCellsAtOnce], places.size());
    if (node.reads_array()) {
      const T* const array = &(node.kind == Node::Kind::field ? fields_ : constants_)[node.index * volume()];
      T* next = results.data();
      for (const Segment& segment : segments) {
        read(array, segment, node.offset, next);
        next += segment.count;
      }
    } else if (node.arity() != 0) {
      interpret(node, values, results);
    } else if (node.kind == Node::Kind::step) {
      std::ranges::fill(results, static_cast<T>(step_number));
    } else {
      const double number = node.kind == Node::Kind::number ? step_.numbers[node.index] : node.value;
      std::ranges::fill(results, static_cast<T>(number));
    }
  }
  for (std::size_t field = 0; field < formula_.results.size(); ++field) {
    std::size_t place = field * volume() + places.begin;
    std::copy_n(&values[formula_.results[field] * kCellsAtOnce], places.size(), &other_fields_[place]);
    if (std::ranges::count(step_.boundaries, Boundary::fixed) == 0) continue;
    for (const auto& [first, count] : segments) {
      for (std::int64_t i = 0; i < count; ++i, ++place) {
        if (is_fixed({first[0], first[1], first[2] + i})) other_fields_[place] = fields_[place];
      }
    }
  }
}

template <class T>
void BoxReference<T>::advance(Runtime& runtime, std::uint64_t step_number) {
  for_each_piece(runtime, volume(), 32 * kCellsAtOnce, [&](Range piece) {
    const simd::StandardArithmetic standard;
    std::vector<T> values(formula_.nodes.size() * kCellsAtOnce);
    for (std::size_t first = piece.begin; first < piece.end; first += kCellsAtOnce)
      advance_cells({first, std::min(first + kCellsAtOnce, piece.end)}, step_number, values);
  });
  fields_.swap(other_fields_);
}

template <class T>
std::vector<T> BoxReference<T>::cells() const {
  const Triple sides{box_.end[0] - box_.begin[0], box_.end[1] - box_.begin[1], box_.end[2] - box_.begin[2]};
  std::vector<T> inside;
  inside.reserve(step_.fields() * sides[0] * sides[1] * sides[2]);
  for (std::size_t field = 0; field < step_.fields(); ++field) {
    const T* const array = &fields_[field * volume()];
    for_each_line(box_, size_,
                  [&](std::size_t first) { inside.insert(inside.end(), array + first, array + first + sides[2]); });
  }
  return inside;
}

template <class T>
std::uint32_t BoxReference<T>::marks(const Watch& watch) const {
  if (!watch.is_on) return 0;
  const simd::StandardArithmetic standard;
  const auto until = static_cast<T>(watch.until.value_or(0));
  bool broke = false;
  bool moved = false;
  for (std::size_t field = 0; field < step_.fields(); ++field) {
    for_each_line(box_, size_, [&](std::size_t first) {
      for (std::int64_t i = 0; i < box_.end[2] - box_.begin[2]; ++i) {
        const T before = other_fields_[field * volume() + first + i];
        const T after = fields_[field * volume() + first + i];
        broke = broke || (std::isfinite(before) && !std::isfinite(after)) || (watch.until && std::isnan(after));
        moved = moved || (watch.until && after != before && !(std::abs(after - before) <= until));
      }
    });
  }
  return (broke ? kBrokeBit : 0) | (moved ? kMovedBit : 0);
}

template class BoxReference<float>;
template class BoxReference<double>;

}  // namespace yoke::stencil
