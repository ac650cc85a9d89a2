// The arguments that say how a job uses a buffer. A chunk sees only its own items: element 0 of its span belongs to
// item range.begin.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>

#include "yoke/runtime/box.hpp"
#include "yoke/runtime/buffer.hpp"
#include "yoke/runtime/element_type.hpp"
#include "yoke/runtime/tiling.hpp"

namespace yoke {

enum class Access : std::uint8_t { read, write, read_write, reduce };

namespace detail {
/// How the private parts of a job's chunks are combined into a buffer. The functions run on the host, and on any
/// thread.
struct Reduction {
  std::size_t part_bytes;  ///< what a chunk gets in place of the buffer
  std::function<void(void* part)> start;
  /// If the reduction `is_ordered`, the items of `from` follow those of `into` with no gap.
  std::function<void(void* into, const void* from)> combine;
  /// Combines the part of all items with what the buffer holds.
  std::function<void(void* buffer, const void* total)> finish;
  bool is_ordered = false;   ///< the shared counter, whose claims lie anywhere, cannot serve it
  bool is_addition = false;  ///< it is reduce() with std::plus and an identity of 0
};

/// Says which parts of a buffer a chunk reads, in units of Argument::element_bytes: see neighbours.hpp.
struct Neighbours {
  /// Returns runs that are in order and do not touch. They may pass the buffer's end.
  std::function<std::vector<Range>(Range items)> named_by;
  std::optional<std::size_t> items{};  ///< the number that the job must have
  std::size_t least_length = 0;        ///< of the buffer
};

/// One buffer argument of a launch, without its element type.
struct Argument {
  std::shared_ptr<Storage> storage;
  Access access = Access::read;
  std::size_t item_bytes = 0;  ///< the bytes of the widest item; 0 when every chunk sees the same
  bool copy_back = false;
  std::shared_ptr<const Reduction> reduction{};  ///< set if, and only if, the access is `reduce`
  std::shared_ptr<const Neighbours> neighbours{};
  std::optional<Tiling> tiling{};
  std::optional<Box> box{};
  std::size_t item_rows = 0;      ///< of the box, on its first axis; 0 when every chunk sees all of it
  std::size_t element_bytes = 0;  ///< the size of what the neighbours, the tiling or the box count
  ElementType element{};          ///< set when a launch binds the argument

  bool is_written_anywhere() const { return access == Access::read_write && item_bytes == 0; }
};
}  // namespace detail

/// A buffer with the way in which a job uses it. The functions below make one. Runtime::submit checks it against the
/// job's other arguments.
template <class T, Access Mode>
struct BufferArgument {
  detail::Argument argument;

  /// Returns an argument that sends each chunk's results to the host while the next is computed. Otherwise results stay
  /// on the device until another worker or the host needs them.
  BufferArgument copied_back() const {
    BufferArgument copy = *this;
    copy.argument.copy_back = true;
    return copy;
  }
};

template <class T>
using In = BufferArgument<T, Access::read>;
template <class T>
using Out = BufferArgument<T, Access::write>;
template <class T>
using InOut = BufferArgument<T, Access::read_write>;
template <class T>
using Reduce = BufferArgument<T, Access::reduce>;

namespace detail {
template <Access Mode, class T>
BufferArgument<T, Mode> sliced(const Buffer<T>& buffer, std::size_t width) {
  if (width == 0) throw std::invalid_argument("an item must be at least one element wide");
  return {{buffer.raw().storage(), Mode, width * sizeof(T)}};
}

template <Access Mode, class T>
BufferArgument<T, Mode> tiled(const Buffer<T>& buffer, const Tiling& tiling) {
  BufferArgument<T, Mode> made = sliced<Mode>(buffer, tiling.widest());
  made.argument.tiling = tiling;
  made.argument.element_bytes = sizeof(T);
  return made;
}

template <Access Mode, class T>
BufferArgument<T, Mode> boxed(const Buffer<T>& buffer, const Box& box, std::size_t rows) {
  if (rows == 0) throw std::invalid_argument("an item must have at least one row of its box");
  const std::size_t item_rows = std::clamp<std::size_t>(box.size(0), 1, rows);
  return {{.storage = buffer.raw().storage(),
           .access = Mode,
           .item_bytes = item_rows * box.packed_stride(0) * sizeof(T),
           .box = box,
           .item_rows = item_rows,
           .element_bytes = sizeof(T)}};
}
}  // namespace detail

/// Each item reads `width` elements. Throws std::invalid_argument if `width` is 0, as out() and inout() do.
template <class T>
In<T> in(const Buffer<T>& buffer, std::size_t width = 1) {
  return detail::sliced<Access::read>(buffer, width);
}

/// Each item writes all its `width` elements. What they held is not copied to a device.
template <class T>
Out<T> out(Buffer<T>& buffer, std::size_t width = 1) {
  return detail::sliced<Access::write>(buffer, width);
}

/// Each item reads and may change `width` elements.
template <class T>
InOut<T> inout(Buffer<T>& buffer, std::size_t width = 1) {
  return detail::sliced<Access::read_write>(buffer, width);
}

/// These three are in(), out() and inout() for items that a tiling places. Jobs whose parts of a buffer do not overlap
/// may run at once.
template <class T>
In<T> in(const Buffer<T>& buffer, const Tiling& tiling) {
  return detail::tiled<Access::read>(buffer, tiling);
}
template <class T>
Out<T> out(Buffer<T>& buffer, const Tiling& tiling) {
  return detail::tiled<Access::write>(buffer, tiling);
}
template <class T>
InOut<T> inout(Buffer<T>& buffer, const Tiling& tiling) {
  return detail::tiled<Access::read_write>(buffer, tiling);
}

/// These three are in(), out() and inout() for a box, of which each item has `rows` on the first axis. Element 0 of a
/// chunk's span is the first corner of its rows, and the launch must pass the box's stride() too. Jobs whose boxes do
/// not overlap may run at once. They throw std::invalid_argument if `rows` is 0.
template <class T>
In<T> in(const Buffer<T>& buffer, const Box& box, std::size_t rows = 1) {
  return detail::boxed<Access::read>(buffer, box, rows);
}
template <class T>
Out<T> out(Buffer<T>& buffer, const Box& box, std::size_t rows = 1) {
  return detail::boxed<Access::write>(buffer, box, rows);
}
template <class T>
InOut<T> inout(Buffer<T>& buffer, const Box& box, std::size_t rows = 1) {
  return detail::boxed<Access::read_write>(buffer, box, rows);
}

/// The elements between a box's neighbours on one axis, which a codelet gets as a std::uint64_t. A worker that uses the
/// box in place gets the array's stride, and one that has a copy gets the copy's.
struct Stride {
  std::uint64_t in_array;
  std::uint64_t packed;

  bool operator==(const Stride&) const = default;
};

inline Stride stride(const Box& box, std::size_t axis = 0) { return {box.array_stride(axis), box.packed_stride(axis)}; }

/// Every item may read and write any element, with atomics where items meet. Atomics hold only among the CPU workers or
/// within one device, so the job's workers must be one or the other.
template <class T>
InOut<T> anywhere(Buffer<T>& buffer) {
  return {{buffer.raw().storage(), Access::read_write, 0}};
}

/// Every chunk reads the whole buffer, which is copied once to each device.
template <class T>
In<T> whole(const Buffer<T>& buffer) {
  return {{buffer.raw().storage(), Access::read, 0}};
}

/// Every chunk reads the whole box.
template <class T>
In<T> whole(const Buffer<T>& buffer, const Box& box) {
  return {{.storage = buffer.raw().storage(), .box = box, .element_bytes = sizeof(T)}};
}

/// Every chunk gets a private array of the buffer's size, filled with `identity`. When the job ends they are all
/// combined, element by element and in no fixed order, with what the buffer held.
template <class T, class Combine = std::plus<T>>
Reduce<T> reduce(Buffer<T>& buffer, Combine combine = {}, std::type_identity_t<T> identity = T{}) {
  const std::size_t size = buffer.size();
  const auto start = [identity, size](void* part) { std::fill_n(static_cast<T*>(part), size, identity); };
  const auto combine_all = [combine, size](void* into, const void* from) {
    const T* part = static_cast<const T*>(from);
    for (T& value : std::span(static_cast<T*>(into), size)) value = combine(value, *part++);
  };
  detail::Reduction reduction{size * sizeof(T), start, combine_all, combine_all};
  if constexpr (std::is_arithmetic_v<T> &&
                (std::is_same_v<Combine, std::plus<T>> || std::is_same_v<Combine, std::plus<>>))
    reduction.is_addition = identity == T{};
  return {{.storage = buffer.raw().storage(),
           .access = Access::reduce,
           .reduction = std::make_shared<const detail::Reduction>(std::move(reduction))}};
}

}  // namespace yoke
