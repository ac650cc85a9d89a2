#include "yoke/codelets/stencil/cpu.hpp"

#include <utility>

#include "yoke/codelets/stencil/line_loops.hpp"

namespace yoke::stencil {
namespace {

using Index = std::int64_t;

constexpr Index kCacheLineBytes = 64;
// A tile's planes take about this much, so that they stay in a cache near the core. The rate is the same from 0.5 to
// 1.5 MiB.
constexpr Index kKeptBytes = 1 << 20;

Index divided_up(Index count, Index step) { return (count + step - 1) / step; }
Index wrapped(Index place, Index size) { return place >= 0 && place < size ? place : (place % size + size) % size; }

template <class Body, class T>
auto line_function() {
  return simd::Widths<Body, const Line<T>&>::chosen();
}

template <class T>
auto sum_for(std::size_t taps) {
  if (taps == 3) return line_function<WeightedSum<T, 3>, T>();
  if (taps == 4) return line_function<WeightedSum<T, 4>, T>();
  if (taps == 5) return line_function<WeightedSum<T, 5>, T>();
  if (taps == 6) return line_function<WeightedSum<T, 6>, T>();
  if (taps == 7) return line_function<WeightedSum<T, 7>, T>();
  if (taps == 9) return line_function<WeightedSum<T, 9>, T>();
  return line_function<WeightedSum<T, 0>, T>();
}

}  // namespace

// One tile's walk along z. Level n is the grid after n steps. Each level but the last keeps its latest planes in a
// circular buffer, and lags the level before it by the radius.
template <class T>
class CpuStencil<T>::Tile {
 public:
  Tile(const CpuStencil& stencil, const Pass& pass, const PassArrays<DynamicSpan, T>& arrays, const Box& box)
      : stencil_(stencil),
        step_(stencil.step_),
        arrays_(arrays),
        box_(box),
        origin_(pass.origin),
        steps_(static_cast<Index>(pass.steps)),
        slots_(2 * step_.radius[0] + 1),
        first_z_(box.begin[0] - steps_ * step_.radius[0]),
        first_y_(box.begin[1] - steps_ * step_.radius[1]),
        first_x_(box.begin[2] - margin()),
        pitch_(in_odd_cache_lines(box.end[2] + margin() - first_x_)),
        plane_(in_odd_cache_lines((box.end[1] + steps_ * step_.radius[1] - first_y_) * pitch_)),
        sources_(step_.taps.size()) {
    thread_local std::vector<T> memory;
    const auto cells = static_cast<std::size_t>((steps_ * slots_ + 1) * plane_);
    if (memory.size() < cells + kCacheLineCells) memory.resize(cells + kCacheLineCells);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it divides a count of bytes
    planes_ = memory.data() + (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % kCacheLineBytes / sizeof(T);
    // Cells outside the grid are never written. Nor is the last plane, which stands for whole planes outside it.
    if (step_.boundaries[2] != Boundary::periodic) std::fill_n(planes_, cells, T{});
  }

  void run() {
    const Index lag = step_.radius[0];
    for (Index front = box_.begin[0] - steps_ * lag; front < box_.end[0] + steps_ * lag; ++front) {
      for (Index level = 0; level <= steps_; ++level) {
        const Box needed = needed_at(level);
        const Index z = front - level * lag;
        if (z < needed.begin[0] || z >= needed.end[0]) continue;
        level == 0 ? load(z, needed) : compute(level, z, needed);
      }
    }
  }

 private:
  static constexpr Index kCacheLineCells = kCacheLineBytes / sizeof(T);

  // Rounds a length up to an odd count of cache lines, so that rows and planes spread over the cache's sets.
  static Index in_odd_cache_lines(Index cells) { return (divided_up(cells, kCacheLineCells) | 1) * kCacheLineCells; }

  Index margin() const { return (divided_up(steps_ * step_.radius[2], kCacheLineCells) + 1) * kCacheLineCells; }
  bool is_periodic() const { return step_.boundaries[2] == Boundary::periodic; }

  // Returns the cells of a level that the tile's result depends on.
  Box needed_at(Index level) const {
    Box box = box_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      box.begin[axis] -= (steps_ - level) * step_.radius[axis];
      box.end[axis] += (steps_ - level) * step_.radius[axis];
      if (is_periodic()) continue;
      box.begin[axis] = std::max<Index>(box.begin[axis], 0);
      box.end[axis] = std::min(box.end[axis], step_.size[axis]);
    }
    return box;
  }

  // Returns where a cell of a level lies in the circular buffers.
  T* kept(Index level, Index z, Index y, Index x) const {
    const bool is_outside = !is_periodic() && (z < 0 || z >= step_.size[0]);
    const Index plane = is_outside ? steps_ * slots_ : level * slots_ + (z - first_z_) % slots_;
    return planes_ + plane * plane_ + (y - first_y_) * pitch_ + (x - first_x_);
  }

  /// Returns a cell's index in an array with `fields` values for each cell. The arrays have the first axis's halo, and
  /// the other axes wrap.
  Index place(Index z, Index y, Index x, Index fields = 1) const {
    if (step_.first_axis() == 2) return (x - origin_) * fields;
    return ((z - origin_) * fields * step_.size[1] + wrapped(y, step_.size[1])) * step_.size[2] +
           wrapped(x, step_.size[2]);
  }

  /// Returns how many cells from x on lie side by side in the arrays.
  Index run_from(Index x, Index end) const {
    return step_.first_axis() == 2 ? end - x : std::min(end - x, step_.size[2] - wrapped(x, step_.size[2]));
  }

  void load(Index z, const Box& needed) const {
    for (Index x = needed.begin[2], count = 0; x < needed.end[2]; x += count) {
      count = run_from(x, needed.end[2]);
      T* to = kept(0, z, needed.begin[1], x);
      for (Index y = needed.begin[1]; y < needed.end[1]; ++y, to += pitch_)
        std::copy_n(&arrays_.in[place(z, y, x)], count, to);
    }
  }

  void compute(Index level, Index z, const Box& needed) {
    const bool has_constants = step_.constants() != 0;
    // Starting further left adds cells that are never read, and puts the rest on a cache line's start.
    const Index aligned = needed.begin[2] - (needed.begin[2] - first_x_) % kCacheLineCells;
    const bool can_align = level != steps_ && !has_constants && (is_periodic() || aligned >= 0);
    for (Index x = can_align ? aligned : needed.begin[2], count = 0; x < needed.end[2]; x += count) {
      count = has_constants ? run_from(x, needed.end[2]) : needed.end[2] - x;
      compute_columns(level, z, {{0, needed.begin[1], x}, {0, needed.end[1], x + count}});
    }
  }

  /// Returns the cells to prefetch, since memory would otherwise idle while the levels compute. The first level fetches
  /// the next plane to be loaded, and the last but one the next to be written.
  std::span<const T> needed_soon(Index level, Index z, const Box& part) const {
    if (step_.first_axis() == 2 || (level != 1 && level + 1 != steps_)) return {};
    const std::span<const T> array = level == 1 ? arrays_.in : arrays_.out;
    const Index plane = level == 1 ? z + step_.radius[0] + 1 : z - step_.radius[0];
    const auto first = static_cast<std::size_t>(place(plane, 0, 0) + part.begin[1] * step_.size[2] + part.begin[2]);
    return array.subspan(std::min(first, array.size()));
  }

  void compute_columns(Index level, Index z, const Box& part) {
    const Index x = part.begin[2];
    const bool is_last = level == steps_;
    const T* before = kept(level - 1, z, part.begin[1], x);
    for (Index k = 0, plane = -slots_; const Tap& tap : step_.taps) {
      if (std::exchange(plane, tap.offset[0]) != tap.offset[0])
        source_plane_ = kept(level - 1, z + plane, part.begin[1], x);
      sources_[k++] = source_plane_ + tap.offset[1] * pitch_ + tap.offset[2];
    }
    const auto fields = static_cast<Index>(step_.constants());
    Line<T> line{.out = is_last ? &arrays_.out[place(z, part.begin[1], x)] : kept(level, z, part.begin[1], x),
                 .count = static_cast<std::size_t>(part.end[2] - x),
                 .taps = sources_.size(),
                 .sources = sources_.data(),
                 .weights = stencil_.weights_.data(),
                 .ahead = before,
                 .field_stride = step_.row_size(),
                 .cell_stride = step_.first_axis() == 2 ? step_.constants() : 1};
    const std::span<const T> soon = needed_soon(level, z, part);
    for (Index y = part.begin[1];;) {
      const auto passed = static_cast<std::size_t>((y - part.begin[1]) * step_.size[2]);
      line.ahead = passed < soon.size() ? &soon[passed] : before;
      if (fields != 0) line.constants = &arrays_.constants[place(z, y, x, fields)];
      line.taps == 0 ? void(std::fill_n(line.out, line.count, T{})) : stencil_.sum_(line);
      if (stencil_.scale_ != nullptr) stencil_.scale_(line);
      if (step_.boundaries[2] == Boundary::fixed) keep_ends(z, y, x, before, line);
      if (++y == part.end[1]) return;
      line.out += is_last ? step_.size[2] : pitch_;
      before += pitch_;
      for (const T*& source : sources_) source += pitch_;
    }
  }

  // Under a fixed boundary, this puts back the old values of the cells within a radius of an end.
  void keep_ends(Index z, Index y, Index x, const T* before, const Line<T>& line) const {
    const auto count = static_cast<Index>(line.count);
    const auto is_at_end = [&](std::size_t axis, Index at) {
      return at < step_.radius[axis] || at >= step_.size[axis] - step_.radius[axis];
    };
    const Index left = is_at_end(0, z) || is_at_end(1, y) ? count : std::clamp<Index>(step_.radius[2] - x, 0, count);
    const Index right = std::clamp(step_.size[2] - step_.radius[2] - x, left, count);
    std::copy(before, before + left, line.out);
    std::copy(before + right, before + count, line.out + right);
  }

  const CpuStencil& stencil_;
  const Operator& step_;
  const PassArrays<DynamicSpan, T>& arrays_;
  Box box_;
  Index origin_, steps_, slots_;
  // These give the origin of the kept planes, and the cells in one of their rows and planes.
  Index first_z_, first_y_, first_x_, pitch_, plane_;
  T* planes_ = nullptr;
  std::vector<const T*> sources_;
  const T* source_plane_ = nullptr;
};

template <class T>
CpuStencil<T>::CpuStencil(const Operator& step, std::size_t most_steps) : step_(step) {
  for (const Tap& tap : step.taps) weights_.push_back(static_cast<T>(tap.weight));
  sum_ =
      step.coefficients == Coefficients::per_weight ? line_function<VaryingSum<T>, T>() : sum_for<T>(step.taps.size());
  if (step.coefficients == Coefficients::per_cell) scale_ = line_function<Scaling<T>, T>();
  choose_tiles(most_steps);
}

// More steps save traffic to memory, and cost a wider border that is computed twice.
template <class T>
void CpuStencil<T>::choose_tiles(std::size_t most_steps) {
  const Triple& radius = step_.radius;
  const Index widest = std::max({radius[0], radius[1], radius[2], Index{1}});
  const bool has_planes = step_.size[1] > 1 && radius[1] != 0;
  const Index wanted = std::max<Index>((has_planes ? 4 : 16) / widest, 1);
  most_steps_ = most_steps == 0 ? wanted : std::min<std::size_t>(most_steps, 4 * wanted);
  const auto steps = static_cast<Index>(most_steps_);

  const auto evenly = [](Index size, Index most, Index unit) {
    const Index tiles = divided_up(std::max<Index>(size, 1), most);
    const Index length = divided_up(size, tiles);
    return std::max<Index>(divided_up(length, unit) * unit, unit);
  };
  constexpr Index kCell = sizeof(T);
  tile_[2] = evenly(step_.size[2], (has_planes ? 4096 : 8192) / kCell, kCacheLineBytes / kCell);
  const Index rows = kKeptBytes / (steps * (2 * radius[0] + 1) * tile_[2] * kCell);
  tile_[1] = evenly(step_.size[1], std::max({rows - 2 * steps * radius[1], 4 * steps * radius[1], Index{1}}), 1);
}

template <class T>
std::size_t CpuStencil<T>::parts() const {
  if (step_.first_axis() == 2) return 1;
  return std::max<Index>(divided_up(step_.size[1], tile_[1]) * divided_up(step_.size[2], tile_[2]), 1);
}

template <class T>
void CpuStencil<T>::run(const Pass& pass, const PassArrays<DynamicSpan, T>& arrays) const {
  const simd::StandardArithmetic arithmetic;
  Box whole = box_of(step_, pass);
  if (step_.first_axis() != 2) {
    const Index across = divided_up(step_.size[2], tile_[2]);
    whole.begin[1] = static_cast<Index>(pass.part) / across * tile_[1];
    whole.begin[2] = static_cast<Index>(pass.part) % across * tile_[2];
    for (const std::size_t axis : {1, 2}) whole.end[axis] = std::min(whole.begin[axis] + tile_[axis], whole.end[axis]);
  }
  for (Box box = whole; box.begin[2] < whole.end[2]; box.begin[2] += tile_[2]) {
    box.end[2] = std::min(box.begin[2] + tile_[2], whole.end[2]);
    Tile(*this, pass, arrays, box).run();
  }
}

template class CpuStencil<float>;
template class CpuStencil<double>;

}  // namespace yoke::stencil
