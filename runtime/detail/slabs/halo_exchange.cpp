#include "yoke/runtime/detail/slabs/halo_exchange.hpp"

#include <algorithm>

#include "yoke/runtime/common/phase_timer.hpp"

namespace yoke::detail {

// With two ranks in a ring both channels join the same pair, so a rank's first sender, which goes down, must meet the
// other's first receiver, which listens upward.
HaloExchange::HaloExchange(const Ranks& ranks, const std::vector<Range>& rows_by_rank, bool is_periodic,
                           const HaloShape& shape)
    : has_halo_{shape.words(Slab::low) != 0, shape.words(Slab::high) != 0} {
  std::vector<std::size_t> busy;
  for (std::size_t rank = 0; rank < rows_by_rank.size(); ++rank) {
    if (!rows_by_rank[rank].empty()) busy.push_back(rank);
  }
  const std::size_t count = busy.size();
  const auto place = static_cast<std::size_t>(std::ranges::find(busy, ranks.rank()) - busy.begin());
  if (count < 2 || place == count) return;
  const ChannelOptions beside_workers{.capacity = 1, .spin = false};
  const std::array peers{busy[(place + count - 1) % count], busy[(place + 1) % count]};
  const std::array exists{is_periodic || place != 0, is_periodic || place + 1 != count};
  for (const std::size_t end : {0U, 1U}) {
    if (!has_halo_[1 - end]) continue;
    if (exists[end]) remote_[end].sender.emplace(ranks, peers[end], beside_workers);
    if (exists[1 - end]) remote_[1 - end].receiver.emplace(ranks, peers[1 - end], beside_workers);
  }
}

template <class Wait>
void HaloExchange::wait_for_rank(const Wait& wait) {
  const auto start = std::chrono::steady_clock::now();
  wait();
  waiting_seconds_ += seconds_since(start);
}

const std::vector<Slab::Halos>& HaloExchange::pass(const SlabList& slabs, PackEdge pack) {
  const std::size_t count = slabs.size();
  halos_.resize(count);
  const auto outermost = [&](Slab::End end) { return end == Slab::low ? 0 : count - 1; };
  for (std::size_t i = 0; i < count; ++i) {
    for (const Slab::End end : {Slab::low, Slab::high}) {
      if (!slabs[i]->has_neighbour(end) || !has_halo_[1 - end]) continue;
      if (auto& sender = remote_[end].sender; sender && i == outermost(end)) {
        std::invoke(pack, slabs[i], end, outgoing_);
        wait_for_rank([&] { expect_open(sender->send(outgoing_)); });
      } else {
        std::invoke(pack, slabs[i], end, halos_[(end == Slab::low ? i + count - 1 : i + 1) % count][1 - end]);
      }
    }
  }
  for (const Slab::End end : {Slab::low, Slab::high}) {
    if (auto& receiver = remote_[end].receiver)
      wait_for_rank([&] { expect_open(receiver->receive(halos_[outermost(end)][end])); });
  }
  return halos_;
}

void HaloExchange::flush() {
  for (Neighbour& neighbour : remote_) {
    if (neighbour.sender) wait_for_rank([&] { neighbour.sender->flush(); });
  }
}

}  // namespace yoke::detail
