#include "yoke/workloads/ckks/host_work.hpp"

#include <algorithm>
#include <exception>

namespace yoke::ckks {

void for_each_share(Runtime& runtime, std::size_t items, std::size_t item_bytes,
                    const std::function<void(Range items)>& body) {
  constexpr std::size_t kLeastShareBytes = std::size_t{256} << 10;
  const std::size_t cores = runtime.host_threads();
  const std::size_t shares = std::min({items, items * item_bytes / kLeastShareBytes, cores == 1 ? 1 : 2 * cores});
  if (shares <= 1) {
    body({0, items});
    return;
  }
  std::vector<std::exception_ptr> errors(shares);
  runtime.parallel_for(shares, [&](Range part) {
    for (std::size_t share = part.begin; share < part.end; ++share) {
      try {
        body({items * share / shares, items * (share + 1) / shares});
      } catch (...) {
        errors[share] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace yoke::ckks
