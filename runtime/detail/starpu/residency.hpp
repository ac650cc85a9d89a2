// Tells a partitioner which of a job's items a device has the data of.
#pragma once

#include "yoke/runtime/launch.hpp"

namespace yoke::detail {

/// Returns Batch::resident for the device with this memory node. It goes by the first buffer that the job reads item by
/// item and of which the device holds some. A job that reads neighbours goes by a buffer that it writes too, since
/// those lie where its items last ran.
std::vector<Range> resident_items(const Launch& launch, unsigned node);

}  // namespace yoke::detail
