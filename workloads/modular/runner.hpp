// Runs modular programs as jobs, and makes the buffers that they read.
#pragma once

#include "yoke/codelets/modular/routine.hpp"
#include "yoke/workloads/job_runner.hpp"
#include "yoke/workloads/modular/rows.hpp"

namespace yoke::modular {

/// One batch may have this many rows, since lists number them in 31 bits.
inline constexpr std::size_t kMostRows = kSecondInput - 2;

/// Throws std::invalid_argument for more than kMostRows rows, or if the machine's memory could not hold that many rows
/// of `words` words.
void require_room(std::size_t rows, std::size_t words);

/// How many items a job should have, or a multiple of.
struct Filling {
  std::size_t items = 1;
  bool is_of_accelerators = false;
};

/// A JobRunner for routines, which verifies their results against the reference interpreter where the runtime asks for
/// that. Any thread may use it.
class Runner : public JobRunner {
 public:
  using JobRunner::JobRunner;

  /// Returns `count` rows of zeros. Throws as require_room() does.
  Rows rows(std::size_t count, std::size_t words) const;
  /// Returns `count` numbers drawn uniformly from 1 to m - 1.
  Rows random_rows(std::size_t count, const Natural& m) const;

  /// Copies the values into a buffer that is wiped.
  template <class T>
  Buffer<T> buffer_of(std::span<const T> values) const {
    Buffer<T> buffer = runtime().secret_buffer<T>(values.size());
    std::ranges::copy(values, buffer.write().begin());
    return buffer;
  }

  /// Builds a program's lists. Each is the loop count `count`, followed by the next `each` of the indices.
  Buffer<std::uint32_t> lists_of(std::span<const std::uint32_t> indices, std::size_t each, std::size_t count = 0) const;

  /// Runs `items` items to their end. Their results stay where they were computed unless `copy_back` is set.
  Rows run(const Routine& routine, std::size_t items, const Inputs& inputs, bool copy_back = false);

  /// Returns what fills the workers that will do most of a job of this routine. Those are the accelerators, unless they
  /// are closed and the job's `products` are too few to be worth opening them.
  Filling filling(const Routine& routine, double products) const;
};

}  // namespace yoke::modular
