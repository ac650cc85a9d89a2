// Keeps what partitioners have learnt, from one process to the next.
#pragma once

#include <string>

#include "yoke/partitioners/partitioner.hpp"

namespace yoke::detail {

/// The partitioners' records, by machine, policy and label. The engine's mutex guards it.
class CostRecords {
 public:
  explicit CostRecords(bool is_on) : is_on_(is_on) {}

  /// Returns the text for Batch::remembered.
  std::string recall(const Batch& /*batch*/, const Partitioner& /*partitioner*/) { return {}; }
  /// Takes the partitioner's record after a batch that ended well.
  void keep(const Batch& /*batch*/, const Partitioner& /*partitioner*/) {}

 private:
  bool is_on_;
};

}  // namespace yoke::detail
