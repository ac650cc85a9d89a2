// Conway's Life on a torus: a codelet that asks for halos. Usage: [mpirun -n N] own_halos [DEVICES]
#include <iostream>
#include <yoke/yoke.hpp>

constexpr std::size_t kSide = 64;
using Life = yoke::HaloCodelet<std::uint32_t>;

// yoke has put a row of halo on either side of `pass.rows`. A device function would do the same with a kernel.
void generation(const yoke::Pass& pass, const Life::OnHost& grid) {
  for (std::size_t y = pass.rows.begin; y < pass.rows.end; ++y) {
    for (std::size_t x = 0; x < kSide; ++x) {
      std::uint32_t block = 0;
      for (std::size_t i = 0; i < 9; ++i) block += grid.in[(y + i / 3 - 1) * kSide + (x + kSide + i % 3 - 1) % kSide];
      grid.out[y * kSide + x] = block == 3 || (block == 4 && grid.in[y * kSide + x] != 0) ? 1 : 0;
    }
  }
}

void glider(yoke::Range rows, std::span<std::uint32_t> cells) {
  for (const std::size_t cell : {std::size_t{1}, kSide + 2, 2 * kSide, 2 * kSide + 1, 2 * kSide + 2}) {
    if (cell / kSide >= rows.begin && cell / kSide < rows.end) cells[cell - rows.begin * kSide] = 1;
  }
}

int main(int argc, char** argv) try {
  const yoke::Ranks ranks = yoke::Ranks::world();
  std::vector<std::size_t> live;
  ranks.together([&] {
    yoke::Runtime runtime({.devices = argc > 1 ? argv[1] : "auto"});
    yoke::Slabs<std::uint32_t> life(runtime, {.rows = kSide, .row_size = kSide, .periodic = true},
                                    {.name = "life", .halo = 1, .cpu = generation}, glider, {}, {.ranks = ranks});
    life.advance(100);
    life.gather([&](yoke::Range rows, std::span<const std::uint32_t> cells) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (cells[i] != 0) live.push_back(rows.begin * kSide + i);
      }
    });
  });
  if (ranks.rank() != 0) return 0;
  std::cout << live.size() << " cells live after 100 generations, the first at row " << live.at(0) / kSide
            << ", column " << live[0] % kSide << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
