// Splits jobs at random, for tests that compare a series of them with plain loops.
#pragma once

#include <random>

#include "yoke/yoke.hpp"

namespace yoke::test {

class RandomSplits {
 public:
  RandomSplits(Runtime& runtime, std::uint64_t seed) : runtime_(runtime), random_(seed) {}

  /// Returns a number below `bound`.
  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// Returns a range within `length` that is not empty.
  Range range(std::size_t length) {
    const std::size_t begin = below(length);
    return {begin, begin + 1 + below(length - begin)};
  }

  /// Submits the launch to all workers or to one, under some policy. Chunks have at least `least_chunk` items.
  void submit(Launch launch, std::size_t least_chunk) {
    const std::string chunk = std::to_string(least_chunk * (1 + below(3)));
    const std::array<std::string, 6> policies{"adaptive",      "static:0.5",       "static:0.3",
                                              "dmda:" + chunk, "dynamic:" + chunk, "dynamic:" + chunk};
    if (below(3) == 0) launch.workers = {runtime_.workers()[below(runtime_.workers().size())].name};
    jobs_.push_back(runtime_.submit(std::move(launch), make_partitioner(policies[below(policies.size())])));
  }

  /// Throws if a job has failed.
  void wait() const {
    for (const Job& job : jobs_) job.wait();
  }

 private:
  Runtime& runtime_;
  std::mt19937_64 random_;
  std::vector<Job> jobs_;
};

}  // namespace yoke::test
