// Solves Poisson's equation on a square grid. Usage: conjugate_gradients [SIDE]
// YOKE_DEVICES, YOKE_PARTITIONER, YOKE_TRACE and YOKE_REPORT steer it, and its output is the same under all of them.
#include "conjugate_gradients.hpp"

#include <iostream>

int main(int argc, char** argv) try {
  Csr a = poisson(argc > 1 ? std::stoul(argv[1]) : 300);
  yoke::Runtime runtime;
  ConjugateGradients solver(runtime, a);
  std::size_t iterations = 0;
  for (; solver.rr > 1e-14; ++iterations) solver.step();
  std::cout.precision(17);
  std::cout << iterations << " iterations, and the greatest value is " << std::ranges::max(solver.x.read()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
