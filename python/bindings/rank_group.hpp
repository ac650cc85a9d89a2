// The ranks of one yoke.Stencil, and how they check that they make the same call.
#pragma once

#include "yoke/runtime/ranks.hpp"

namespace yoke::python {

/// Every collective call begins with agree(), or with refuse() on a rank that cannot make it. So a mistake on one rank
/// is an error on all, after which they can go on. Use it without the GIL, on one thread at a time.
class RankGroup {
 public:
  /// Makes a group of this process alone.
  RankGroup() = default;
  /// Joins a communicator, as Ranks::of_communicator() does, and throws as that does. Its duplicate lasts until MPI
  /// ends, since freeing it waits for the other ranks, whose garbage may be collected at any time.
  explicit RankGroup(int fortran_handle);

  const Ranks& ranks() const { return ranks_; }
  /// Returns how often agree() was called, on any copy.
  std::size_t agreements() const { return *agreements_; }

  /// Returns every rank's `own`. Each line of `terms` is something that the call has, such as "steps = 5". Throws
  /// std::invalid_argument if the ranks' terms differ, and what refuse() says if a rank called that.
  std::vector<std::size_t> agree(const std::string& terms, std::size_t own);
  /// Makes the other ranks' agree() throw std::invalid_argument if `is_bad_input`, and otherwise std::runtime_error.
  void refuse(bool is_bad_input, const std::string& cause) const;

  /// Calls Ranks::together(), and also stops the other ranks if `body` is interrupted or cancelled.
  void together(const std::function<void()>& body) const;

 private:
  Ranks ranks_;
  std::shared_ptr<std::size_t> agreements_ = std::make_shared<std::size_t>();
};

}  // namespace yoke::python
