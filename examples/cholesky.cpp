// Tiled Cholesky factorisation, as a graph of tasks on the tiles of one matrix. Usage: cholesky [TILES [TILE_SIZE]]
#include <cmath>
#include <iostream>
#include <yoke/yoke.hpp>

// Every tile is n by n, and `ld` is the distance between its rows. Factor has one item, and the others one for each
// row.
YOKE_ITEM_KERNEL(Factor, (yoke_u64 n, YOKE_GLOBAL double* a, yoke_u64 ld), {
  for (yoke_u64 r = 0; r < n; ++r) {
    for (yoke_u64 c = 0; c <= r; ++c) {
      double rest = a[r * ld + c];
      for (yoke_u64 k = 0; k < c; ++k) rest -= a[r * ld + k] * a[c * ld + k];
      a[r * ld + c] = c == r ? sqrt(rest) : rest / a[c * ld + c];
    }
  }
});
YOKE_ITEM_KERNEL(Solve, (yoke_u64 n, YOKE_GLOBAL const double* l, YOKE_GLOBAL double* a, yoke_u64 ld), {
  for (yoke_u64 c = 0; c < n; ++c) {
    double rest = a[i * ld + c];
    for (yoke_u64 k = 0; k < c; ++k) rest -= a[i * ld + k] * l[c * ld + k];
    a[i * ld + c] = rest / l[c * ld + c];
  }
});
YOKE_GROUP_KERNEL(Update, (yoke_u64 n, YOKE_GLOBAL const double* x, YOKE_GLOBAL const double* y, YOKE_GLOBAL double* a, yoke_u64 ld), {
  YOKE_EACH(c, n) {
    double product = 0;
    for (yoke_u64 k = 0; k < n; ++k) product += x[i * ld + k] * y[c * ld + k];
    a[i * ld + c] -= product;
}
});

int main(int argc, char** argv) try {
  using namespace yoke;
  const std::size_t count = argc > 1 ? std::stoul(argv[1]) : 16;
  const std::size_t n = argc > 2 ? std::stoul(argv[2]) : 128;
  const std::size_t size = count * n;
  Runtime runtime;
  auto a = runtime.buffer<double>(size * size);
  const std::span<double> given = a.write();
  for (std::size_t k = 0; k < given.size(); ++k) given[k] = static_cast<double>(std::min(k / size, k % size) + 1);

  // Each task waits for the earlier ones whose tiles it needs, and runs whole on the worker that suits it.
  const Tiles tile({size, size}, {n, n});
  const Stride ld = stride(tile(0, 0));
  for (std::size_t k = 0; k < count; ++k) {
    runtime.submit(item_launch<Factor>(n, inout(a, tile(k, k), n), ld).unsplit());
    for (std::size_t r = k + 1; r < count; ++r) {
      runtime.submit(item_launch<Solve>(n, whole(a, tile(k, k)), inout(a, tile(r, k)), ld).unsplit());
      for (std::size_t c = k + 1; c <= r; ++c) {
        runtime.submit(
            group_launch<Update>(n, whole(a, tile(r, k)), whole(a, tile(c, k)), inout(a, tile(r, c)), ld).unsplit());
      }
    }
  }

  // The factor of this matrix has ones on and below its diagonal.
  const std::span<const double> factor = a.read();
  double error = 0;
  for (std::size_t k = 0; k < factor.size(); ++k) error += k % size <= k / size ? std::abs(factor[k] - 1) : 0;
  std::cout << "factored " << size << " rows, with an error of " << error << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
