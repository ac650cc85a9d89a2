// Loops over the items of a batch, on the runtime's host threads.
#pragma once

#include <algorithm>
#include <vector>

#include "yoke/formats/io/secret.hpp"
#include "yoke/workloads/common/each_piece.hpp"

namespace yoke::rsa {

/// Unlike a vector<bool>, threads may write it side by side.
using Flags = std::vector<std::uint8_t>;

/// These many items are worth waking another thread for, which would then spin for a while beside the workers. The
/// first is for copying, comparing or encoding each, and the second for padding each.
inline constexpr std::size_t kItemsToCopy = 2048;
inline constexpr std::size_t kItemsToPad = 64;
/// An operation that runs no job takes this many items on one thread.
inline constexpr std::size_t kItemsToHash = 1024;

template <class Body>
void for_each_item(Runtime& runtime, std::size_t count, const Body& body, std::size_t piece = kItemsToCopy) {
  for_each_piece(runtime, count, piece, [&body](Range part) {
    for (std::size_t i = part.begin; i < part.end; ++i) body(i);
  });
}

template <class Body>
void pad_each_item(Runtime& runtime, std::size_t count, const Body& body) {
  for_each_item(runtime, count, body, kItemsToPad);
}

/// Returns what `test` says of each item. It runs for them all, whatever it finds.
template <class Test>
Flags test_each(Runtime& runtime, std::size_t count, const Test& test) {
  Flags flags(count);
  for_each_item(runtime, count, [&](std::size_t i) { flags[i] = test(i) ? 1 : 0; });
  return flags;
}

/// Returns the index of the first flag that is not set, or the count of flags if all are.
template <class List>
std::size_t first_unset(const List& flags) {
  return std::find(flags.begin(), flags.end(), false) - flags.begin();
}

/// Sets `text` to `count` parts end to end. Part i has `length_of(i)` bytes, which `fill(i, part)` writes.
template <class LengthOf, class Fill>
void join_parts(Runtime& runtime, std::size_t count, formats::SecretText& text, const LengthOf& length_of,
                const Fill& fill) {
  std::vector<std::size_t> starts(count + 1);
  for (std::size_t i = 0; i < count; ++i) starts[i + 1] = starts[i] + length_of(i);
  text.resize(starts.back());
  for_each_item(runtime, count,
                [&](std::size_t i) { fill(i, std::span(text).subspan(starts[i], starts[i + 1] - starts[i])); });
}

}  // namespace yoke::rsa
