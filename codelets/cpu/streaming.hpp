// Writes memory past the caches, without reading it first.
#pragma once

#include <cstddef>

namespace yoke::simd {

/// Copies bytes between places of any alignment that do not overlap. Where the CPU has streaming stores, they write the
/// whole cache lines.
void stream_bytes(const void* from, std::size_t bytes, void* to);

/// Call this before another thread may read what stream_bytes() wrote.
void end_streaming();

}  // namespace yoke::simd
