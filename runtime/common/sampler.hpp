// What every verification shares: the choice of a sample's items, and who computed each.
#pragma once

#include <map>
#include <mutex>
#include <random>

#include "yoke/runtime/report.hpp"

namespace yoke {

/// Returns false under a shared counter, whose timeline counts each worker's items and does not place them.
bool places_every_item(const Report& job);

/// Returns the last worker that had the item, since a failed device's range is done again. It is empty if not known.
std::string worker_of(const Report& job, std::size_t item);

/// Chooses the items of a sample. Each worker earns time for the reference as it works, and each item drawn spends
/// some. Any thread may use it.
class Sampler {
 public:
  /// Returns the items to check, in rising order and each once. A second draw for a job earns nothing, and only spends
  /// what the first left.
  std::vector<std::size_t> draw(const Report& job, bool is_second);

  /// Records what the reference takes for an item. Returns true if nothing was known of that for this label.
  bool learn(const std::string& label, double item_seconds);

 private:
  struct Budget {
    double item_seconds = 0;                // The reference takes this long for one item.
    std::map<std::string, double> credits;  // Each worker has these seconds left to spend.
  };

  std::size_t any_of(Range items);
  void draw_from(const Report& job, const WorkerReport& share, std::size_t count, std::vector<std::size_t>& items);

  std::mutex mutex_;
  std::map<std::string, Budget> budgets_;  // There is one for each label.
  // The seed varies, so that repeated runs look at different items.
  std::mt19937_64 random_{std::random_device{}()};
};

}  // namespace yoke
