// Heat evens out along an insulated rod: a program of equations, run until it settles. Usage: insulated_rod [DEVICES]
#include <iostream>
#include <yoke/workloads/stencil/equations.hpp>

int main(int argc, char** argv) try {
  using namespace yoke::stencil;
  std::vector<double> heat(100, 20.0);
  heat[0] = 520;

  yoke::Runtime runtime({.devices = argc > 1 ? argv[1] : "auto"});
  const Program diffusion("u = u + alpha * (u[-1] - 2*u + u[1])");
  Stencil<double> rod(runtime, diffusion, {heat.size()}, {{"u", heat}, {"alpha", 0.4}}, Boundary::nearest);
  const Outcome outcome = rod.run(1'000'000, 1e-9);

  heat = rod["u"];
  std::cout << "after " << outcome.steps << " steps, the ends are at " << heat.front() << " and " << heat.back()
            << '\n';
  return outcome.converged ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
