// Gives steps their places in the slabs' buffers of marks, and merges what they set there.
#pragma once

#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

/// Watched steps take the places in turn, from one call to the next, so the buffers are cleared only once they are
/// full. Calls that take the slabs need them to have no running job.
class MarkLog {
 public:
  /// What the ranks have told each other.
  struct Merged {
    std::vector<std::uint8_t> marks;  ///< by step, with a bit for each mark
    std::size_t most_steps = 0;       ///< the least of the ranks' figures
  };

  explicit MarkLog(std::size_t marks_per_step) : marks_per_step_(marks_per_step) {}

  /// Makes room for the marks of up to kMarkedSteps coming steps.
  void watch(const SlabList& slabs, std::size_t steps);
  /// Lets the coming steps set marks that are never read.
  void ignore();
  /// Returns the place of the first of the next steps.
  std::size_t place_for(std::size_t steps);

  /// Takes the marks of the watched steps out of the slabs, which may then be replaced.
  void collect(const SlabList& slabs);
  /// Returns all ranks' marks that were collected since the last call, and agrees on `most_steps` in the same message.
  /// Collective.
  Merged merge(const Ranks& ranks, std::size_t most_steps = 0);

 private:
  std::size_t marks_per_step_;
  bool is_watching_ = false;
  Range uncollected_;  // the places from its end on are clear
  std::vector<std::uint8_t> collected_;
};

}  // namespace yoke::detail
