// Presents the partitioners and balancers that a user wrote in Python to the runtime.
#pragma once

#include <nanobind/nanobind.h>

#include "yoke/python/bindings/callback_queue.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::python {

/// Returns a factory whose partitioners pass each call through `queue` to `host`, a yoke._partitioner.Host, which must
/// live while the queue is served. Any thread but the serving one may use them, without the GIL.
PartitionerFactory python_partitioners(nanobind::handle host, std::shared_ptr<CallbackQueue> queue);

}  // namespace yoke::python
