#include "yoke/workloads/common/each_piece.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace yoke {

void for_each_piece(Runtime& runtime, std::size_t count, std::size_t piece, const std::function<void(Range)>& body) {
  if (count <= piece) {
    body({0, count});
    return;
  }
  const std::size_t pieces = divide_up(count, piece);
  std::atomic<std::size_t> first_failed = pieces;
  std::mutex mutex;
  std::exception_ptr error;
  runtime.parallel_for(pieces, [&](Range part) {
    for (std::size_t i = part.begin; i < part.end && i < first_failed; ++i) {
      try {
        body({i * piece, std::min(count, (i + 1) * piece)});
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (i > first_failed) return;
        first_failed = i;
        error = std::current_exception();
      }
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace yoke
