#include "yoke/runtime/slabs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "yoke/runtime/channel.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/detail/slabs/cutter.hpp"
#include "yoke/runtime/detail/slabs/slab_plan.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {

class RawSlabs::State {
 public:
  State(Runtime& runtime, const GridLayout& layout, HaloCodelet<SlabWord> codelet, const FillWords& cells,
        FillWords constants, RunOptions options, std::size_t planned_steps)
      : options_(std::move(options)),
        report_(runtime.empty_report()),
        context_{runtime,
                 options_,
                 report_,
                 layout,
                 std::make_shared<const HaloCodelet<SlabWord>>(std::move(codelet)),
                 options_.partitioner ? options_.partitioner() : nullptr},
        constants_(std::move(constants)),
        busy_ranks_(ranks_with_rows(layout.rows, context_.codelet->halo, options_.ranks.size())),
        rows_(rows_of(options_.ranks.rank())),
        later_steps_(planned_steps) {
    check_arguments(cells);
    sides_ = sides_for(context_, options_.workers);
    row_steps_.resize(sides_.size());
    report_.workload = context_.codelet->name;
    report_.partitioner = context_.cpu_partitioner->name();
    agree_on_depth();
    open_channels();
    cutter_ = std::make_unique<Cutter>(context_, sides_, rows_.size(), steps_per_exchange_);
    cut(cutter_->shares(planned_steps, false), cells);
  }

  Range rows() const { return rows_; }

  void plan_for(std::size_t steps) { later_steps_ = steps; }

  void advance(std::size_t steps) {
    const bool is_planned = later_steps_ >= steps;
    progress_ = {0, steps};
    later_steps_ -= std::min(later_steps_, steps);
    for (std::size_t done = 0; done < steps && !slabs_.empty();) {
      // A run with no plan is taken to last as long again.
      const std::size_t left = std::max(steps - done + later_steps_, is_planned ? 0 : steps_made_);
      if (const auto shares = cutter_->shares(left, steps_made_ == 0); shares != cutter_->present_shares())
        move_cuts(shares);
      Interval interval = start_interval(std::min(steps - done, interval_steps()));
      done += interval.steps;
      steps_made_ += interval.steps;
      finish_interval();
      running_ = std::move(interval);
    }
    finish_interval();
  }

  void read(const VisitWords& visit, bool notes) {
    for (const auto& slab : slabs_) slab->free_spare();
    for (const auto& slab : slabs_) visit(slab->rows(), notes ? slab->notes() : slab->cells());
  }

  void gather(const VisitWords& visit) {
    const Ranks& ranks = options_.ranks;
    const std::size_t row_size = context_.layout.row_size;
    const std::size_t piece = divide_up(std::size_t{1} << 20, row_size);
    if (ranks.rank() != 0) {
      if (rows_.empty()) return;
      Sender<SlabWord> sender(ranks, 0);
      const auto send = [&](Range rows, std::span<const SlabWord> words) {
        for (std::size_t row = 0; row < rows.size(); row += piece) {
          expect_open(sender.send_copy(words.subspan(row * row_size, std::min(piece, rows.size() - row) * row_size)));
        }
      };
      read(send, false);
      sender.flush();
      return;
    }
    read(visit, false);
    SlabWords words;
    for (std::size_t from = 1, row = rows_.end; from < busy_ranks_; ++from) {
      Receiver<SlabWord> receiver(ranks, from);
      for (; row < rows_of(from).end; row += words.size() / row_size) {
        expect_open(receiver.receive(words));
        visit({row, row + words.size() / row_size}, words);
      }
    }
  }

  // A side's rows are shared among its workers as its tiles were.
  Report report() const {
    Report report = report_;
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      std::size_t tiles = 0;
      for (const Worker& worker : sides_[i].workers) tiles += report.workers[worker.index].items;
      std::size_t left = row_steps_[i];
      for (const Worker& worker : sides_[i].workers) {
        std::size_t& items = report.workers[worker.index].items;
        const std::size_t own =
            items == tiles ? left : static_cast<std::size_t>(static_cast<__uint128_t>(left) * items / tiles);
        tiles -= std::exchange(items, own);
        left -= own;
      }
    }
    report.result["steps_per_exchange"] = static_cast<double>(steps_per_exchange_);
    report.result["cuts_moved"] = static_cast<double>(moves_);
    return report;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr double kBriefSeconds = 0.02;  // an interval this long hides the gap between two jobs

  // The steps between two exchanges, and the jobs that make them.
  struct Interval {
    std::size_t steps = 0;
    std::vector<Job> jobs;
    Clock::time_point started_at;
  };

  struct Neighbour {
    std::optional<Sender<SlabWord>> sender;
    std::optional<Receiver<SlabWord>> receiver;
  };

  Range rows_of(std::size_t rank) const {
    const auto start = [&](std::size_t of) {
      return static_cast<std::size_t>(static_cast<__uint128_t>(context_.layout.rows) * std::min(of, busy_ranks_) /
                                      busy_ranks_);
    };
    return {start(rank), start(rank + 1)};
  }

  void check_arguments(const FillWords& cells) const {
    const GridLayout& layout = context_.layout;
    if (!context_.cpu_partitioner || !cells || layout.row_size == 0 || context_.codelet->parts == 0 ||
        (layout.constants_per_row != 0 && !constants_)) {
      throw std::invalid_argument(
          "slabs need a partitioner, rows of one cell and one part or more, and a source for their cells and "
          "constants");
    }
    const auto memory = static_cast<double>(physical_memory_bytes());
    const double bytes = static_cast<double>(rows_.size()) * static_cast<double>(bytes_per_row(layout));
    if (bytes > memory) {
      throw std::invalid_argument(fmt::format(
          "the grid needs {:.1f} GiB on this rank, and the machine has {:.1f} GiB; spread it over more nodes",
          bytes / 0x1p30, memory / 0x1p30));
    }
  }

  void agree_on_depth() {
    StepLimits all{1, std::numeric_limits<std::size_t>::max()};
    for (const StepLimits each :
         options_.ranks.gather_values(step_limits(context_, sides_, rows_.size(), options_.steps_per_exchange))) {
      all = {std::max(all.wanted, each.wanted), std::min(all.most, each.most)};
    }
    steps_per_exchange_ = std::min(all.wanted, all.most);
    context_.depth = steps_per_exchange_ * context_.codelet->halo;
  }

  // With two ranks in a ring both channels join the same pair, so a rank's first sender, which goes down, must meet the
  // other's first receiver, which listens upward.
  void open_channels() {
    const std::size_t rank = options_.ranks.rank();
    if (busy_ranks_ == 1 || rank >= busy_ranks_ || context_.depth == 0) return;
    const ChannelOptions beside_workers{.capacity = 1, .spin = false};
    const std::array peers{(rank + busy_ranks_ - 1) % busy_ranks_, (rank + 1) % busy_ranks_};
    const std::array exists{context_.layout.periodic || rank != 0, context_.layout.periodic || rank + 1 != busy_ranks_};
    for (const std::size_t end : {0, 1}) {
      if (exists[end]) remote_[end].sender.emplace(options_.ranks, peers[end], beside_workers);
      if (exists[1 - end]) remote_[1 - end].receiver.emplace(options_.ranks, peers[1 - end], beside_workers);
    }
  }

  void cut(const std::vector<std::size_t>& shares, const FillWords& cells) {
    const GridLayout& layout = context_.layout;
    std::vector<std::unique_ptr<Slab>> slabs;
    side_of_slab_.clear();
    std::size_t first = rows_.begin;
    for (std::size_t i = 0; i < sides_.size(); first += shares[i++]) {
      Side& side = sides_[i];
      side.rows = shares[i];
      const std::size_t count = divide_up(side.rows, std::min(side.most_rows - 2 * context_.depth, layout.rows + 1));
      side.streams = side.is_device() &&
                     (side.rows + count * 4 * context_.depth) * bytes_per_row(layout) > side.workers[0].memory_bytes;
      for (std::size_t piece = 0; piece < count; ++piece) {
        const Range rows{first + side.rows * piece / count, first + side.rows * (piece + 1) / count};
        const std::array neighbours{layout.periodic || rows.begin != 0, layout.periodic || rows.end != layout.rows};
        slabs.push_back((side.is_device() ? make_device_slab : make_host_slab)(context_, side, rows, neighbours));
        if (slabs_.size() == 1 && slabs_[0]->rows() == rows && !side.streams) {
          slabs.back()->take_over(*slabs_[0]);
        } else {
          slabs.back()->load(cells, constants_);
        }
        side_of_slab_.push_back(&side);
      }
    }
    slabs_ = std::move(slabs);
    halos_.resize(slabs_.size());
    intervals_since_cut_ = brief_steps_ = 0;
  }

  // Returns true if this rank has one slab, which needs nothing from the host between its steps. A ring begins with
  // ordinary intervals, from which a CPU worker can take over if the device's compiler refuses the kernel.
  bool is_alone() const {
    if (slabs_.size() != 1 || side_of_slab_[0]->streams) return false;
    if (!slabs_[0]->has_neighbour(Slab::low) && !slabs_[0]->has_neighbour(Slab::high)) return true;
    return busy_ranks_ == 1 && side_of_slab_[0]->is_device() && rows_.size() >= context_.depth &&
           intervals_since_cut_ != 0;
  }

  // Where no halo limits an interval, it is whole calls of the codelet. A device gets up to 16 exchange intervals'
  // worth, since the gap between two jobs costs it more. If the balancer may want to leave it, it begins with one call.
  std::size_t interval_steps() const {
    constexpr std::size_t kMostIntervals = 16;
    if (!is_alone()) return steps_per_exchange_;
    const Side& side = *side_of_slab_[0];
    const std::size_t call = slabs_[0]->has_neighbour(Slab::low) ? steps_per_exchange_ : side.most_steps;
    if (!side.is_device()) return steps_per_exchange_ < call ? steps_per_exchange_ : steps_per_exchange_ / call * call;
    const std::size_t most = kMostIntervals * steps_per_exchange_;
    return round_up(sides_.size() == 1 ? most : std::clamp<std::size_t>(brief_steps_, 1, most), call);
  }

  Interval start_interval(std::size_t steps) {
    Interval interval{steps, {}, Clock::now()};
    if (is_alone()) {
      slabs_[0]->start_alone(steps, interval.jobs);
      return interval;
    }
    for (const auto& slab : slabs_) slab->start_interior(steps, interval.jobs);
    if (context_.depth != 0) exchange(interval.jobs);
    for (const auto& slab : slabs_) slab->start_boundary(steps, interval.jobs);
    return interval;
  }

  // No cut on this rank can shorten such a wait, so the balancer is not told of it.
  template <class Wait>
  void wait_for_rank(const Wait& wait) {
    const auto start = Clock::now();
    wait();
    seconds_for_ranks_ += seconds_since(start);
  }

  void exchange(std::vector<Job>& jobs) {
    const std::size_t count = slabs_.size();
    const auto outermost = [&](std::size_t end) { return end == Slab::low ? 0 : count - 1; };
    for (std::size_t i = 0; i < count; ++i) {
      for (const Slab::End end : {Slab::low, Slab::high}) {
        if (!slabs_[i]->has_neighbour(end)) continue;
        if (remote_[end].sender && i == outermost(end)) {
          slabs_[i]->edge(end, outgoing_);
          wait_for_rank([&] { expect_open(remote_[end].sender->send(outgoing_)); });
        } else {
          slabs_[i]->edge(end, halos_[(end == Slab::low ? i + count - 1 : i + 1) % count][1 - end]);
        }
      }
    }
    for (const Slab::End end : {Slab::low, Slab::high}) {
      if (!remote_[end].receiver) continue;
      wait_for_rank([&] { expect_open(remote_[end].receiver->receive(halos_[outermost(end)][end])); });
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (slabs_[i]->has_neighbour(Slab::low) || slabs_[i]->has_neighbour(Slab::high))
        slabs_[i]->set_halos(halos_[i], jobs);
    }
  }

  /// Waits for the interval before the one that was just started, and for the new one's edges to be sent.
  void finish_interval() {
    const auto check_and_report = [&] {
      options_.ranks.check();
      if (options_.progress) options_.progress(progress_.begin, progress_.end);
    };
    for (Neighbour& neighbour : remote_) {
      if (neighbour.sender) wait_for_rank([&] { neighbour.sender->flush(); });
    }
    const Interval interval = std::exchange(running_, {});
    if (interval.steps == 0) return;
    std::vector<double> busy_seconds(sides_.size());
    for (const Job& job : interval.jobs) {
      while (!job.wait_for(std::chrono::milliseconds(100))) check_and_report();
      const Report done = job.wait();
      report_.add_work(done);
      for (std::size_t i = 0; i < sides_.size(); ++i) {
        for (const Worker& worker : sides_[i].workers)
          busy_seconds[i] += done.workers[worker.index].busy_seconds / static_cast<double>(sides_[i].workers.size());
      }
    }
    for (std::size_t i = 0; i < sides_.size(); ++i)
      row_steps_[*sides_[i].replaced ? 0 : i] += sides_[i].rows * interval.steps;
    const double seconds =
        seconds_since(std::max(interval.started_at, finished_at_)) - std::exchange(seconds_for_ranks_, 0);
    finished_at_ = Clock::now();
    const double wall_seconds = std::max({seconds, std::ranges::max(busy_seconds), 1e-9});
    brief_steps_ = static_cast<std::size_t>(kBriefSeconds / wall_seconds * static_cast<double>(interval.steps));
    cutter_->measured(interval.steps, wall_seconds, busy_seconds, intervals_since_cut_++ == 0);
    progress_.begin += interval.steps;
    check_and_report();
  }

  void move_cuts(const std::vector<std::size_t>& shares) {
    finish_interval();
    std::vector<std::pair<Range, std::span<const SlabWord>>> old;
    read([&](Range rows, std::span<const SlabWord> words) { old.emplace_back(rows, words); }, false);
    const std::size_t row_size = context_.layout.row_size;
    cut(shares, [&](Range rows, std::span<SlabWord> words) {
      for (const auto& [held, cells] : old) {
        const std::size_t first = std::max(rows.begin, held.begin);
        const std::size_t end = std::min(rows.end, held.end);
        if (first >= end) continue;
        std::memcpy(&words[(first - rows.begin) * row_size], &cells[(first - held.begin) * row_size],
                    (end - first) * row_size * sizeof(SlabWord));
      }
    });
    if (steps_made_ != 0) ++moves_;
  }

  RunOptions options_;
  Report report_;
  SlabContext context_;
  FillWords constants_;
  std::size_t busy_ranks_;
  Range rows_;
  std::size_t later_steps_;  // those that are planned after the running call
  std::vector<Side> sides_;
  std::vector<std::size_t> row_steps_;  // by side
  std::size_t steps_per_exchange_ = 1;
  std::unique_ptr<Cutter> cutter_;

  std::array<Neighbour, 2> remote_;  // by Slab::End
  std::vector<std::unique_ptr<Slab>> slabs_;
  std::vector<const Side*> side_of_slab_;
  std::vector<std::array<SlabWords, 2>> halos_;  // by slab
  SlabWords outgoing_;

  Interval running_;
  Range progress_;
  std::size_t intervals_since_cut_ = 0, moves_ = 0, steps_made_ = 0;
  std::size_t brief_steps_ = 0;    // the steps in kBriefSeconds at the last interval's rate; 0 for a new cut
  Clock::time_point finished_at_;  // when the last interval was seen to end
  double seconds_for_ranks_ = 0;   // the time in wait_for_rank() since then
};

RawSlabs::RawSlabs(Runtime& runtime, const GridLayout& layout, HaloCodelet<SlabWord> codelet, const FillWords& cells,
                   FillWords constants, RunOptions options, std::size_t planned_steps) {
  if (runtime.options().verify != Verify::none && codelet.origin == Origin::program && codelet.device &&
      count_devices(runtime.workers()) != 0) {
    give_warning(runtime.options(), "codelet '" + codelet.name + "' is not verified: it advances a grid");
  }
  state_ = std::make_unique<State>(runtime, layout, std::move(codelet), cells, std::move(constants), std::move(options),
                                   planned_steps);
}

RawSlabs::~RawSlabs() = default;

Range RawSlabs::rows() const { return state_->rows(); }

void RawSlabs::plan_for(std::size_t steps) { state_->plan_for(steps); }

std::size_t RawSlabs::advance(std::size_t steps, const MarkWatcher& /*watcher*/) {
  state_->advance(steps);
  return steps;
}

void RawSlabs::read(const VisitWords& visit, bool notes) { state_->read(visit, notes); }

void RawSlabs::gather(const VisitWords& visit) { state_->gather(visit); }

Report RawSlabs::report() const { return state_->report(); }

}  // namespace yoke::detail
