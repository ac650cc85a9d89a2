// Compares the partitioners on a function of your own, and writes report.html and results.csv into a directory:
//   YOKE_DEVICES=cpu,opencl own_sweep saxpy-study
#include <yoke/study/function_sweep.hpp>
#include <yoke/yoke.hpp>

YOKE_ITEM_KERNEL(Saxpy, (float a, YOKE_GLOBAL const float* x, YOKE_GLOBAL float* y), { y[i] = a * x[i] + y[i]; });

// Only jobs are timed, so filling the buffers and checking the result cost nothing.
bool run_saxpy(yoke::Runtime& runtime, yoke::Trial& trial) {
  const std::size_t n = trial.size(1'000'000);
  auto x = runtime.buffer<float>(n), y = runtime.buffer<float>(n);
  std::ranges::fill(x.write(), 3.0F);
  runtime.run(
      yoke::item_codelet<Saxpy, float, yoke::In<float>, yoke::InOut<float>>()(2.0F, yoke::in(x), yoke::inout(y)));
  return std::ranges::all_of(y.read(), [](float value) { return value == 6.0F; });
}

// NOLINTNEXTLINE(bugprone-exception-escape): an error ends the example with its message
int main(int argc, char** argv) {
  const yoke::study::SweepOptions options{.sizes = {"10000", "1000000"}, .repeats = 3};
  return yoke::study::sweep("saxpy", run_saxpy, argc > 1 ? argv[1] : "saxpy-study", options).failed() ? 1 : 0;
}
