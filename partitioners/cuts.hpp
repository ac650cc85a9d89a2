// Finds the balancer that any partitioner stands for, and turns a balancer's weights into rows.
#pragma once

#include "yoke/partitioners/balancer.hpp"
#include "yoke/partitioners/partitioner.hpp"

namespace yoke {

/// Returns the partitioner's own balancer. If it has none, it is started on `rows`, a batch with an item for each row.
/// Fixed shares then become a fixed cut. Any other policy gets Adaptive's balancer, kept to the sides to which it
/// offers a first chunk. Throws what the partitioner throws.
std::shared_ptr<Balancer> balancer_for(Partitioner& partitioner, const Batch& rows);

/// Returns each side's rows, in proportion to `weights`, which must not all be 0. A side gets `least` or more, or none,
/// and the one with the largest weight gets the rest.
std::vector<std::size_t> share_rows(std::size_t rows, const std::vector<double>& weights, std::size_t least);

}  // namespace yoke
