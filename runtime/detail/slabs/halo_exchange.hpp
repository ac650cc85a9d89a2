// Carries the edges of a rank's slabs to their neighbours, on this rank and on others.
#pragma once

#include "yoke/runtime/channel.hpp"
#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

class HaloExchange {
 public:
  using PackEdge = void (Slab::*)(Slab::End, SlabWords&);

  /// Opens channels to the nearest ranks that have rows, so all ranks must make their exchanges in the same order.
  HaloExchange(const Ranks& ranks, const std::vector<Range>& rows_by_rank, bool is_periodic, const HaloShape& shape);

  /// Sends each slab's edges, and waits for its halos. Returns them by slab, valid until the next call.
  const std::vector<Slab::Halos>& pass(const SlabList& slabs, PackEdge pack);
  /// Waits until the edges have left this rank.
  void flush();
  /// Returns the time spent waiting for other ranks since the last call.
  double take_waiting_seconds() { return std::exchange(waiting_seconds_, 0); }

 private:
  struct Neighbour {
    std::optional<Sender<SlabWord>> sender;
    std::optional<Receiver<SlabWord>> receiver;
  };

  template <class Wait>
  void wait_for_rank(const Wait& wait);

  std::array<bool, 2> has_halo_;     // by Slab::End; false where no field is read
  std::array<Neighbour, 2> remote_;  // by Slab::End
  std::vector<Slab::Halos> halos_;
  SlabWords outgoing_;
  double waiting_seconds_ = 0;
};

}  // namespace yoke::detail
