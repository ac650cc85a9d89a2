#include "yoke/runtime/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "yoke/runtime/detail/memory/runs.hpp"

namespace yoke {
namespace {

// A chunk gets the columns of every block of rows that it touches, so it may get those of 63 more rows at each end.
constexpr std::size_t kBlockRows = 64;
// Each run is a copy of its own, which costs about as much as 100 kB do.
constexpr std::size_t kMostColumnRuns = 32;

}  // namespace

struct SparseRows::Summary {
  /// Returns the columns that the rows name, and perhaps some more.
  detail::Runs columns_of(Range rows) const {
    std::vector<Range> found;
    const auto take = [&](const detail::Runs& runs) { found.insert(found.end(), runs.begin(), runs.end()); };
    Range nodes{rows.begin / kBlockRows, rows.empty() ? rows.begin / kBlockRows : divide_up(rows.end, kBlockRows)};
    for (std::size_t level = 0; !nodes.empty(); ++level, nodes = {nodes.begin / 2, nodes.end / 2}) {
      if (nodes.begin % 2 != 0) take(levels[level][nodes.begin++]);
      if (nodes.end % 2 != 0) take(levels[level][--nodes.end]);
    }
    return detail::coarsened(detail::united(std::move(found)), kMostColumnRuns);
  }

  /// The columns of each block of rows, then of each pair of blocks, and so on.
  std::vector<std::vector<detail::Runs>> levels;
  std::vector<std::size_t> block_starts;  ///< the first entry of each block, and the end of the last
  detail::Neighbours columns;
  detail::Neighbours entries;
};

SparseRows::SparseRows(const Indices& starts, const Indices& columns) {
  if (starts.size == 0) throw std::invalid_argument("sparse rows need each row's start, and the last one's end");
  const std::size_t rows = starts.size - 1;
  std::int64_t end = 0;
  for (std::size_t row = 0; row <= rows; ++row) {
    const std::int64_t start = starts.at(row);
    if (start < end || static_cast<std::size_t>(start) > columns.size) {
      throw std::invalid_argument(fmt::format("sparse rows: start {} is {}, and must be from {} to the {} entries", row,
                                              start, end, columns.size));
    }
    end = start;
  }

  const auto summary = std::make_shared<Summary>();
  std::vector<detail::Runs> level(divide_up(rows, kBlockRows));
  std::size_t column_count = 0;
  summary->block_starts.push_back(static_cast<std::size_t>(starts.at(0)));
  for (std::size_t block = 0; block < level.size(); ++block) {
    const auto last = static_cast<std::size_t>(starts.at(std::min(rows, (block + 1) * kBlockRows)));
    std::vector<Range> named;
    named.reserve(last - summary->block_starts.back());
    for (std::size_t entry = summary->block_starts.back(); entry < last; ++entry) {
      const std::int64_t column = columns.at(entry);
      if (column < 0) throw std::invalid_argument(fmt::format("sparse rows: entry {} has a negative column", entry));
      named.push_back({static_cast<std::size_t>(column), static_cast<std::size_t>(column) + 1});
      column_count = std::max(column_count, named.back().end);
    }
    level[block] = detail::coarsened(detail::united(std::move(named)), kMostColumnRuns);
    summary->block_starts.push_back(last);
  }
  while (!level.empty()) {
    std::vector<detail::Runs> pairs(level.size() / 2);
    for (std::size_t i = 0; i < pairs.size(); ++i)
      pairs[i] = detail::coarsened(detail::united(level[2 * i], level[2 * i + 1]), kMostColumnRuns);
    summary->levels.push_back(std::exchange(level, std::move(pairs)));
  }

  const Summary* kept = summary.get();
  summary->columns = {[kept](Range items) { return kept->columns_of(items); }, rows, column_count};
  const auto entries_of = [kept](Range items) {
    return detail::united(
        {{kept->block_starts[items.begin / kBlockRows], kept->block_starts[divide_up(items.end, kBlockRows)]}});
  };
  summary->entries = {entries_of, rows, static_cast<std::size_t>(end)};
  summary_ = summary;
}

std::size_t SparseRows::rows() const { return summary_->columns.items.value_or(0); }

std::shared_ptr<const detail::Neighbours> SparseRows::columns() const { return {summary_, &summary_->columns}; }

std::shared_ptr<const detail::Neighbours> SparseRows::entries() const { return {summary_, &summary_->entries}; }

std::shared_ptr<const detail::Neighbours> detail::items_around(std::size_t reach) {
  const auto named_by = [reach](Range items) {
    const std::size_t room = std::numeric_limits<std::size_t>::max() - items.end;
    return united({{items.begin - std::min(reach, items.begin), items.end + std::min(reach, room)}});
  };
  return std::make_shared<const Neighbours>(Neighbours{named_by});
}

}  // namespace yoke
