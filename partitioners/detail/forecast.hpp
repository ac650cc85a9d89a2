// Predicts when workers would be done with more items.
#pragma once

#include <span>

namespace yoke::detail {

/// A worker could finish `n` more items, in whole minimum chunks, `lead + n / rate` seconds from now.
struct Forecast {
  double lead = 0;         ///< seconds for the chunks that it holds, a fixed cost, and copies that no kernel hides
  double rate = 0;         ///< items a second; 0 for a worker that has not been measured
  double min_chunk = 1;    ///< items
  double top_rate = 0;     ///< the highest in this batch, which compares workers better than rates on unlike items
  bool is_absent = false;  ///< it is left out or not ready, so the others count on nothing from it; its rate is 0

  double seconds_for(double items) const { return lead + items / rate; }
  double items_within(double seconds) const;
};

/// Returns the seconds until the workers would finish these items together, if minimum chunks could be split. That is
/// infinite when no worker has been measured.
double finish_together(std::span<const Forecast> workers, double items);

/// Returns finish_together()'s time if the chunks that the workers hold could be shared out too.
double finish_if_even(std::span<const Forecast> workers, double items);

/// Returns the seconds until the workers would finish these items in whole minimum chunks, as a GPU's waves are. That
/// is infinite when no worker has been measured.
double finish_in_min_chunks(std::span<const Forecast> workers, double items);

/// Returns the items that the workers could finish in this time.
double items_within(std::span<const Forecast> workers, double seconds);

}  // namespace yoke::detail
