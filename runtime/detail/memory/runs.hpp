// Sets of bytes or items, as runs that are in order, not empty, and do not touch.
#pragma once

#include <vector>

#include "yoke/partitioners/range.hpp"

namespace yoke::detail {

using Runs = std::vector<Range>;

/// Returns the union of any ranges.
Runs united(std::vector<Range> ranges);
Runs united(Runs a, const Runs& b);
Runs without(const Runs& runs, const Runs& removed);
Runs within(const Runs& runs, Range bounds);

/// Fills the narrowest gaps, until there are at most this many runs. `most` must not be 0.
Runs coarsened(const Runs& runs, std::size_t most);

}  // namespace yoke::detail
