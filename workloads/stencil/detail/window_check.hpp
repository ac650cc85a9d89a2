// Verifies one window of a stencil's steps. See docs/verification.md.
#pragma once

#include "yoke/workloads/stencil/stencil.hpp"

namespace yoke::stencil {

/// Returns true if a step with these marks is the last of its run.
bool ends_run(const Watch& watch, std::uint32_t marks);

/// What the reference expects of the slabs' next steps. Both calls are collective.
template <class T>
class WindowCheck {
 public:
  /// Computes up to `steps` steps from the slabs as they are now. `poll` is called between boxes. The arguments must
  /// outlive the object.
  WindowCheck(Runtime& runtime, const Operator& step, const Ranks& ranks, const Watch& watch, Slabs<T>& slabs,
              std::size_t steps, const std::function<void()>& poll);

  /// Checks the slabs, which have since made a step for each of `marks`. On a difference, every rank throws
  /// std::runtime_error.
  void compare(Slabs<T>& slabs, const std::vector<std::uint32_t>& marks) const;

 private:
  struct Expected {
    Box box;
    /// These are its cells by the count of steps, for the counts at which the window may end.
    std::map<std::size_t, std::vector<T>> cells{};
  };
  struct WrongCell {
    std::size_t field, index;
  };

  std::optional<WrongCell> first_wrong_cell(const Source<T>& fields, std::size_t steps, Range rows) const;
  void compare_cells(Slabs<T>& slabs, std::size_t steps) const;
  void compare_marks(const std::vector<std::uint32_t>& marks) const;

  const Operator& step_;
  const Ranks& ranks_;
  const Watch& watch_;
  bool checks_all_;
  std::uint64_t first_step_;
  std::vector<Expected> boxes_;
  std::vector<std::uint32_t> marks_;  ///< For each step, these are the marks that the boxes of all ranks set.
  Report before_;
};

}  // namespace yoke::stencil
