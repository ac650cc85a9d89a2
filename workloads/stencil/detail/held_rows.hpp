// Shows the reference what slabs hold, with the rows of neighbouring ranks.
#pragma once

#include <list>
#include <map>
#include <set>

#include "yoke/runtime/channel.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"

namespace yoke::stencil {

/// A view of this rank's fields or constants on the host, which is valid until its slabs next advance.
template <class T>
class HeldRows {
 public:
  static HeldRows fields_of(const Operator& step, Slabs<T>& slabs) {
    HeldRows held(step, step.fields(), slabs.rows());
    slabs.read([&](Range rows, std::span<const T> cells) { held.add(rows, cells); });
    return held;
  }

  static HeldRows constants_of(const Operator& step, Slabs<T>& slabs) {
    HeldRows held(step, step.constants(), slabs.rows());
    if (held.arrays_ != 0) slabs.read_constants([&](Range rows, std::span<const T> cells) { held.add(rows, cells); });
    return held;
  }

  /// Returns the rows of each of this rank's slabs.
  const std::vector<Range>& slabs() const { return slabs_; }

  /// Returns the arrays one after another. It may be asked only for rows that are held, and while this object stays.
  Source<T> source() const {
    return arrays_in<T>([this](std::size_t first, std::span<T> values) { read(first, values); }, step_, arrays_);
  }

  /// Adds copies of the other ranks' rows within `reach` of this rank's. It is collective.
  void fetch_neighbours(const Ranks& ranks, std::size_t reach) {
    if (arrays_ == 0) return;
    const std::vector<Range> all = ranks.gather_values(own_);
    std::list<Sender<T>> senders;
    for (std::size_t peer = 0; peer < all.size(); ++peer) {
      const std::set<std::size_t> rows = rows_needed(own_, all[peer], reach);
      if (rows.empty()) continue;
      Sender<T>& sender = senders.emplace_back(ranks, peer, ChannelOptions{.capacity = rows.size(), .spin = false});
      for (const std::size_t row : rows) {
        std::vector<T> cells(row_size_);
        read(row * row_size_, cells);
        expect_open(sender.send(cells));
      }
    }
    for (std::size_t peer = 0; peer < all.size(); ++peer) {
      const std::set<std::size_t> rows = rows_needed(all[peer], own_, reach);
      if (rows.empty()) continue;
      Receiver<T> receiver(ranks, peer, {.spin = false});
      for (const std::size_t row : rows) {
        expect_open(receiver.receive(fetched_.emplace_back()));
        pieces_[row * row_size_] = fetched_.back();
      }
    }
    for (Sender<T>& sender : senders) sender.flush();
  }

 private:
  HeldRows(const Operator& step, std::size_t arrays, Range own)
      : step_(step), arrays_(arrays), row_size_(arrays * step.row_size()), own_(own) {}

  void add(Range rows, std::span<const T> cells) {
    slabs_.push_back(rows);
    pieces_[rows.begin * row_size_] = cells;
  }

  void read(std::size_t first, std::span<T> values) const {
    while (!values.empty()) {
      const auto& [start, cells] = *std::prev(pieces_.upper_bound(first));
      const std::size_t count = std::min(values.size(), cells.size() - (first - start));
      std::copy_n(cells.data() + (first - start), count, values.data());
      first += count;
      values = values.subspan(count);
    }
  }

  /// Returns the rows of `from` that lie outside `to`, and within `reach` of it.
  std::set<std::size_t> rows_needed(Range from, Range to, std::size_t reach) const {
    const std::size_t total = step_.shape[0];
    const bool wraps = step_.boundaries[step_.first_axis()] == Boundary::periodic;
    std::set<std::size_t> rows;
    for (std::size_t i = 0; i < std::min(reach, total) && !to.empty(); ++i) {
      if (wraps || i < to.begin) rows.insert((to.begin + total - 1 - i) % total);
      if (wraps || to.end + i < total) rows.insert((to.end + i) % total);
    }
    std::erase_if(rows, [&](std::size_t row) {
      return (to.begin <= row && row < to.end) || row < from.begin || row >= from.end;
    });
    return rows;
  }

  const Operator& step_;
  std::size_t arrays_;
  std::size_t row_size_;  // of all arrays together
  Range own_;
  std::vector<Range> slabs_;
  std::map<std::size_t, std::span<const T>> pieces_;  // The key is the index of a piece's first element.
  std::list<std::vector<T>> fetched_;
};

}  // namespace yoke::stencil
