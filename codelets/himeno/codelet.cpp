#include "yoke/codelets/himeno/codelet.hpp"

#include <algorithm>
#include <array>

#include "embedded/formula.hpp"
#include "embedded/himeno.hpp"
#include "yoke/codelets/cpu/simd.hpp"
#include "yoke/codelets/himeno/formula.cl"

namespace yoke::himeno {
namespace {

constexpr std::size_t kCellsAhead = 320;  // Both grids of pressures are prefetched this far ahead.

// The formula takes a block's constants out of order, which defeats the hardware's prefetcher. So for each `Bytes` that
// are read, this asks for as many of the next four pages, from each page in turn: a core reads four streams faster
// than one.
template <std::size_t Bytes>
[[gnu::always_inline]] inline void prefetch_constants(const float* reading) {
  constexpr std::size_t kPages = 4;
  constexpr std::size_t kPageLines = 64;
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(reading) / 64 + kPages * kPageLines;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < Bytes / 64; ++i) {
    const std::uintptr_t turn = (first + i) % (kPages * kPageLines);
    simd::prefetch_line(64 * (first + i - turn + turn % kPages * kPageLines + turn / kPages));
  }
}

/// Updates one line along k that is not on the boundary. Its two end cells are computed too, from neighbours in the
/// lines beside it, and then put right.
struct Line {
  template <std::size_t Bytes>
  [[gnu::always_inline]] static void run(const Size& size, const float* in, float* out, const float* constants,
                                         float* notes, float* squares) {
    using V = simd::Vector<float, Bytes>;
    const auto nk = static_cast<std::ptrdiff_t>(size.k);
    const auto plane = static_cast<std::ptrdiff_t>(size.plane());
    for (std::ptrdiff_t block = 0; block < nk; block += kBlock, constants += kFields * kBlock) {
      for (std::size_t lane = 0; lane < kBlock; lane += V::kCount) {
        const float* const p = in + block + lane;
        prefetch_constants<kFields * Bytes>(constants + kFields * lane);
        simd::prefetch<Bytes>(p, plane + nk + kCellsAhead);
        simd::prefetch<Bytes>(out, block + lane + kCellsAhead);
#define NEIGHBOUR(di, dj, dk) V::at(p + (di) * plane + (dj) * nk + (dk))
#define CONSTANT(field) V::at(constants + (field) * kBlock + lane)
        const typename V::Lanes ss = HIMENO_SS(NEIGHBOUR, CONSTANT);
#undef NEIGHBOUR
#undef CONSTANT
        V::at(out + block + lane) = V::at(p) + 0.8F * ss;
        V::at(squares + block + lane) = ss * ss;
      }
    }
    // The squares are added in a pass of their own, since sums that wait on memory would hold back the prefetches.
    squares[0] = squares[nk - 1] = 0;
    for (const float* block = squares; block != squares + nk; block += kBlock) {
      using Four = simd::Vector<float, 16>;
      const auto pair = [&](std::size_t lane) { return Four::at(block + lane) + Four::at(block + lane + 16); };
      const Four::Lanes four = (pair(0) + pair(8)) + (pair(4) + pair(12));
      *notes++ = (four[0] + four[2]) + (four[1] + four[3]);
    }
    out[0] = in[0];
    out[nk - 1] = in[nk - 1];
  }
};

}  // namespace

std::string_view kernel_formula() { return embedded::formula; }

HaloCodelet<float> codelet_for(const Size& size) {
  // Three planes of a part stay in a core's cache, and little is fetched past its end.
  constexpr std::size_t kPartCells = 32768;
  const std::size_t lines = divide_up(kPartCells, size.k);
  const auto line = simd::Widths<Line, const Size&, const float*, float*, const float*, float*, float*>::chosen();
  const auto cpu = [size, lines, line](const Pass& pass, const HaloCodelet<float>::OnHost& arrays) {
    const simd::StandardArithmetic arithmetic;
    std::vector<float> squares(size.k);
    for (std::size_t row = pass.rows.begin; row < pass.rows.end; ++row) {
      const std::size_t i = row + pass.origin;
      for (std::size_t j = pass.part * lines; j < std::min((pass.part + 1) * lines, size.j); ++j) {
        const std::size_t cell = row * size.plane() + j * size.k;
        if (i == 0 || i + 1 == size.i || j == 0 || j + 1 == size.j) {
          std::copy_n(&arrays.in[cell], size.k, &arrays.out[cell]);
          std::fill_n(&arrays.notes[cell / kBlock], size.k / kBlock, 0);
        } else {
          line(size, &arrays.in[cell], &arrays.out[cell], &arrays.constants[cell * kFields],
               &arrays.notes[cell / kBlock], squares.data());
        }
      }
    }
  };
  const Kernel kernel("himeno", std::string(kernel_formula()).append(embedded::himeno));
  const auto device = [size, kernel](Device& on, const Pass& pass, const HaloCodelet<float>::OnDevice& arrays) {
    const Grid plane = on.grid_for(size.plane());
    if (plane.group_size % kBlock != 0) throw std::runtime_error("himeno needs groups of 32 threads or more");
    const auto narrow = [](auto value) { return static_cast<std::int32_t>(value); };
    on.launch(kernel, {plane.groups * pass.rows.size(), plane.group_size}, arrays.in, arrays.out, arrays.constants,
              arrays.notes, narrow(size.i), narrow(size.j), narrow(size.k), narrow(pass.origin),
              narrow(pass.rows.begin), narrow(plane.groups));
  };
  return {.name = "himeno",
          .halo = 1,
          .cpu = cpu,
          .device = device,
          .parts = divide_up(size.j, lines),
          .origin = Origin::library};
}

}  // namespace yoke::himeno
