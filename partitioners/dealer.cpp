#include "yoke/partitioners/dealer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "yoke/partitioners/detail/regions.hpp"

namespace yoke {

using detail::Region;

Dealer::Dealer(Partitioner& partitioner, Batch batch)
    : partitioner_(partitioner),
      batch_(std::move(batch)),
      remaining_(batch_.items),
      loads_(batch_.workers.size()),
      sides_(sides_of(batch_.workers)),
      at_home_(count_sides(batch_.workers)),
      current_(at_home_.size(), std::numeric_limits<std::size_t>::max()) {
  partitioner_.start(batch_);
  quotas_ = fixed_sizes();
  if (batch_.placement == Placement::interleaved) {
    regions_ = {{{0, batch_.items}, 0}};
    return;
  }
  regions_ = quotas_.empty() ? detail::resident_regions(batch_) : detail::regions_of_sizes(quotas_);
  if (regions_.empty()) regions_ = detail::equal_regions(batch_);
  for (const Region& region : regions_) at_home_[region.side] += region.items.size();
}

Dealer::Dealer(const Dealer& other) = default;
Dealer::~Dealer() = default;

std::vector<std::size_t> Dealer::fixed_sizes() const {
  const std::vector<std::size_t> shares = partitioner_.fixed_shares();
  if (shares.empty()) return {};
  std::vector<std::size_t> sizes(at_home_.size());
  bool valid = shares.size() == sides_.size();
  std::size_t left = batch_.items;
  for (std::size_t worker = 0; valid && worker < shares.size(); ++worker) {
    valid = shares[worker] <= left;
    left -= shares[worker];
    sizes[sides_[worker]] += shares[worker];
  }
  if (!valid || left != 0) {
    throw std::runtime_error("partitioner '" + partitioner_.name() +
                             "' must give one fixed share a worker, and they must sum to the batch");
  }
  return sizes;
}

Dealer::Edge Dealer::edge_for(std::size_t side) {
  if (batch_.placement == Placement::interleaved) {
    while (regions_.back().items.empty()) regions_.pop_back();  // all but the first are chunks that were taken back
    return {regions_.size() - 1, true};
  }
  const bool at_home = at_home_[side] != 0;
  std::size_t& current = current_[side];
  if (current >= regions_.size() || regions_[current].items.empty()) {
    const auto fullest = std::ranges::max_element(
        regions_, {}, [&](const Region& region) { return at_home && region.side != side ? 0 : region.items.size(); });
    current = static_cast<std::size_t>(fullest - regions_.begin());
  }
  return {current, (regions_[current].side == 0) == at_home};
}

// Returns the size of the piece that the worker holds at the edge, or 0 if another chunk has cut into it.
std::size_t Dealer::held_at(std::size_t worker, Edge edge) const {
  if (batch_.resident.empty() || !batch_.exact_pieces) return 0;
  const Range left = regions_[edge.region].items;
  const std::vector<Range>& pieces = batch_.resident[worker];
  const auto piece = std::ranges::upper_bound(pieces, edge.upward ? left.begin : left.end - 1, {}, &Range::end);
  if (piece == pieces.end() || piece->begin < left.begin || piece->end > left.end) return 0;
  return (edge.upward ? piece->begin == left.begin : piece->end == left.end) ? piece->size() : 0;
}

Range Dealer::cut(Edge edge, std::size_t size) {
  Region& region = regions_[edge.region];
  const Range left = region.items;
  size = std::min(size, left.size());
  const Range chunk = edge.upward ? Range{left.begin, left.begin + size} : Range{left.end - size, left.end};
  region.items = edge.upward ? Range{chunk.end, left.end} : Range{left.begin, chunk.begin};
  if (batch_.placement == Placement::home) at_home_[region.side] -= size;
  return chunk;
}

// A chunk that outgrows its region extends into the next, rather than leave a device half filled.
Range Dealer::extend(Range chunk, Edge edge, std::size_t size) {
  if (edge.upward ? edge.region + 1 == regions_.size() : edge.region == 0) return chunk;
  const Edge next{edge.upward ? edge.region + 1 : edge.region - 1, edge.upward};
  const Range beyond = regions_[next.region].items;
  if (edge.upward ? beyond.begin != chunk.end : beyond.end != chunk.begin) return chunk;
  const Range more = cut(next, size - chunk.size());
  return {std::min(chunk.begin, more.begin), std::max(chunk.end, more.end)};
}

Range Dealer::take(std::size_t worker, double now, std::size_t most_items, std::size_t fair_items) {
  const std::size_t side = sides_[worker];
  if (!quotas_.empty()) most_items = std::min(most_items, quotas_[side]);
  if (remaining_ == 0 || most_items == 0) return {};
  const Edge edge = edge_for(side);
  const std::size_t held = held_at(worker, edge);
  std::size_t size = partitioner_.next(
      batch_.workers[worker], {batch_.items, remaining_, loads_.size(), now, loads_, at_home_, held, following_});
  if (size == 0) return {};

  // Data stays on a device only if the chunk has the same bounds, which is worth a size that is a little off.
  const bool keeps_piece = held != 0 && (loads_.size() == 1 || held / 2 <= size);
  size = std::min(keeps_piece ? held : std::min(size, fair_items), most_items);
  Range chunk = cut(edge, size);
  if (chunk.size() < size && at_home_[side] == 0) chunk = extend(chunk, edge, size);

  Load& load = loads_[worker];
  if (load.pending == 0) load.busy_since = now;
  load.given += chunk.size();
  load.pending += chunk.size();
  remaining_ -= chunk.size();
  if (!quotas_.empty()) quotas_[side] -= chunk.size();
  partitioner_.dealt(batch_.workers[worker], chunk);
  return chunk;
}

// Returns a region that adjoins the chunk: the side's current one if it does, else any, else a new and empty one.
Region& Dealer::region_beside(Range chunk, std::size_t side) {
  const auto adjoins = [&](const Region& region) {
    return region.items.end == chunk.begin || region.items.begin == chunk.end;
  };
  if (current_[side] < regions_.size() && adjoins(regions_[current_[side]])) return regions_[current_[side]];
  const auto found = std::ranges::find_if(regions_, adjoins);
  return found != regions_.end() ? *found : regions_.emplace_back(Region{{chunk.begin, chunk.begin}, side});
}

void Dealer::take_back(std::size_t worker, Range chunk) {
  const std::size_t side = sides_[worker];
  Region& region = region_beside(chunk, side);
  region.items = {std::min(region.items.begin, chunk.begin), std::max(region.items.end, chunk.end)};
  if (batch_.placement == Placement::home) at_home_[region.side] += chunk.size();

  loads_[worker].given -= chunk.size();
  loads_[worker].pending -= chunk.size();
  remaining_ += chunk.size();
  if (!quotas_.empty()) quotas_[side] += chunk.size();
  partitioner_.taken_back(batch_.workers[worker], chunk);
}

std::vector<Range> Dealer::rest() const {
  std::vector<Range> ranges;
  for (const Region& region : regions_) {
    if (!region.items.empty()) ranges.push_back(region.items);
  }
  return ranges;
}

void Dealer::finish(std::size_t worker, double now, const Timing& timing) {
  loads_[worker].pending -= timing.range.size();
  loads_[worker].busy_since = now;
  partitioner_.measured(batch_.workers[worker], {timing.range, timing.seconds, timing.wait_seconds, now});
}

void Dealer::returned(std::size_t worker, std::size_t items, double seconds) {
  partitioner_.returned(batch_.workers[worker], items, seconds);
}

}  // namespace yoke
