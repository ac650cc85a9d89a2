// A partitioner of one's own, on work whose items are uneven. Usage: own_partitioner [DEVICES]
#include <algorithm>
#include <iostream>
#include <yoke/yoke.hpp>

// Chunks shrink as the work runs out, so that the workers finish close together.
struct Halving : yoke::Partitioner {
  std::string name() const override { return "halving"; }
  std::size_t next(const yoke::Worker& worker, const yoke::Progress& progress) override {
    return std::max(worker.min_chunk, progress.remaining / (2 * progress.workers));
  }
};

// Trial division: a prime costs far more than its neighbours.
YOKE_ITEM_KERNEL(CountPrimes, (YOKE_GLOBAL yoke_u32 * count), {
  const yoke_u64 n = first + i;
  yoke_u64 divisor = 2;
  while (divisor * divisor <= n && n % divisor != 0) ++divisor;
  if (n >= 2 && divisor * divisor > n) yoke_atomic_add(count, 1);
});

int main(int argc, char** argv) try {
  const auto count_primes = yoke::item_codelet<CountPrimes, yoke::Reduce<yoke_u32>>();
  yoke::Runtime runtime({.devices = argc > 1 ? argv[1] : "auto"});

  auto count = runtime.buffer<yoke_u32>(1);
  const yoke::Report report = runtime.run(count_primes(yoke::reduce(count)).over(1'000'000), Halving{});
  std::cout << report.summary() << count.read()[0] << " primes below a million\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
