#include "yoke/runtime/detail/memory/runs.hpp"

#include <algorithm>

namespace yoke::detail {
namespace {

// `sorted` is in the order of its beginnings.
Runs joined_over_gaps(const std::vector<Range>& sorted, std::size_t widest_gap) {
  Runs runs;
  for (const Range range : sorted) {
    if (range.empty()) continue;
    if (!runs.empty() && range.begin <= runs.back().end + widest_gap) {
      runs.back().end = std::max(runs.back().end, range.end);
    } else {
      runs.push_back(range);
    }
  }
  return runs;
}

}  // namespace

Runs united(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  return joined_over_gaps(ranges, 0);
}

Runs united(Runs a, const Runs& b) {
  a.insert(a.end(), b.begin(), b.end());
  return united(std::move(a));
}

Runs without(const Runs& runs, const Runs& removed) {
  Runs rest;
  for (Range run : runs) {
    for (const Range gap : within(removed, run)) {
      if (run.begin < gap.begin) rest.push_back({run.begin, gap.begin});
      run.begin = gap.end;
    }
    if (!run.empty()) rest.push_back(run);
  }
  return rest;
}

Runs within(const Runs& runs, Range bounds) {
  Runs inside;
  if (bounds.empty()) return inside;
  for (auto run = std::ranges::upper_bound(runs, bounds.begin, {}, &Range::end);
       run != runs.end() && run->begin < bounds.end; ++run) {
    inside.push_back({std::max(run->begin, bounds.begin), std::min(run->end, bounds.end)});
  }
  return inside;
}

Runs coarsened(const Runs& runs, std::size_t most) {
  if (runs.size() <= most) return runs;
  std::vector<std::size_t> gaps(runs.size() - 1);
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = runs[i + 1].begin - runs[i].end;
  const auto widest_filled = gaps.end() - static_cast<std::ptrdiff_t>(most);
  std::ranges::nth_element(gaps, widest_filled);
  return joined_over_gaps(runs, *widest_filled);
}

}  // namespace yoke::detail
