#include "yoke/runtime/slabs.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/detail/slabs/cutter.hpp"
#include "yoke/runtime/detail/slabs/halo_exchange.hpp"
#include "yoke/runtime/detail/slabs/mark_log.hpp"
#include "yoke/runtime/detail/slabs/slab_plan.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {

class RawSlabs::State {
 public:
  State(Runtime& runtime, const GridLayout& layout, HaloCodelet<SlabWord> codelet, const FillWords& cells,
        const FillWords& constants, RunOptions options, std::size_t planned_steps)
      : options_(std::move(options)),
        context_{runtime,
                 options_,
                 report_,
                 layout,
                 std::make_shared<const HaloCodelet<SlabWord>>(std::move(codelet)),
                 options_.partitioner ? options_.partitioner() : nullptr},
        rows_by_rank_(rows_of_ranks(layout, context_.codelet->halo, options_.ranks.size())),
        rows_(rows_by_rank_[options_.ranks.rank()]),
        marks_(layout.marks_per_step),
        later_steps_(planned_steps) {
    if (!context_.cpu_partitioner || !cells || layout.row_size == 0 || context_.codelet->parts == 0 ||
        (layout.constants_per_row != 0 && !constants)) {
      throw std::invalid_argument(
          "slabs need a partitioner, rows of one cell and one part or more, and a source for their cells and "
          "constants");
    }
    check_grid(context_, rows_.size());
    sides_ = sides_for(context_, options_.workers);
    partitioner_name_ = context_.cpu_partitioner->name();
    clear_report();
    agree_on_depth();
    exchange_ = std::make_unique<HaloExchange>(options_.ranks, rows_by_rank_, layout.periodic, context_.cell_halo);
    cutter_ = std::make_unique<Cutter>(context_, sides_, rows_.size(), steps_per_exchange_);
    cut(cutter_->shares(planned_steps, false), [&](Slab& slab) { slab.load(cells, constants); });
    exchange_constants();
  }

  Range rows() const { return rows_; }

  void plan_for(std::size_t steps) { later_steps_ = steps; }

  void set_options(RunOptions options) {
    options_.progress = std::move(options.progress);
    options_.priority = options.priority;
    options_.name = std::move(options.name);
    options_.timeline = options.timeline;
  }

  void set_parameters(std::vector<double> parameters) {
    context_.parameters = std::make_shared<const std::vector<double>>(std::move(parameters));
  }

  void set_steps_made(std::uint64_t steps) { steps_made_ = steps; }
  std::uint64_t steps_made() const { return steps_made_; }

  std::size_t advance(std::size_t steps, const MarkWatcher& watcher) {
    require_whole();
    is_lost_ = true;
    is_planned_ = later_steps_ >= steps;
    later_steps_ -= std::min(later_steps_, steps);
    progress_ = {0, steps};
    if (!watcher.sees) {
      marks_.ignore();
      advance_without_stops(steps);
    } else if (watcher.may_stop) {
      advance_call_by_call(watcher);
    } else {
      advance_in_stretches(watcher);
    }
    is_lost_ = false;
    if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
    return progress_.begin;
  }

  void change(const FillWords& change, bool constants) {
    if (!change) throw std::invalid_argument("a change of a grid needs a function");
    require_whole();
    is_lost_ = true;
    for (const auto& slab : slabs_) constants ? slab->change_constants(change) : slab->change_cells(change);
    if (constants) exchange_constants();
    is_lost_ = false;
  }

  void read_constants(const VisitWords& visit) {
    require_whole();
    for (const auto& slab : slabs_) visit(slab->rows(), slab->constants());
  }

  void read(const VisitWords& visit, bool notes) {
    // Faulting a new array in costs several steps, and a caller has room for a third copy of a grid up to this size.
    constexpr std::size_t kMostKeptWords = (std::size_t{32} << 20) / sizeof(SlabWord);
    require_whole();
    if (rows_.size() * context_.layout.row_size > kMostKeptWords) {
      for (const auto& slab : slabs_) slab->free_spare();
    }
    for (const auto& slab : slabs_) {
      const auto start = Clock::now();
      const std::span<const SlabWord> words = notes ? slab->notes() : slab->cells();
      download_seconds_ += seconds_since(start);
      visit(slab->rows(), words);
    }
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
    for (std::size_t from = 1, row = rows_.end; from < ranks.size(); ++from) {
      if (rows_by_rank_[from].empty()) continue;
      Receiver<SlabWord> receiver(ranks, from);
      for (; row < rows_by_rank_[from].end; row += words.size() / row_size) {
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

  void clear_report() {
    report_ = context_.runtime.empty_report();
    report_.workload = context_.codelet->name;
    report_.partitioner = partitioner_name_;
    row_steps_.assign(sides_.size(), 0);
    moves_ = 0;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr double kBriefSeconds = 0.02;  // an interval this long hides the gap between two jobs

  // The steps between two exchanges, and the jobs that make them.
  struct Interval {
    StepRun steps{0};
    std::vector<Job> jobs;
    Clock::time_point started_at;
  };

  void require_whole() const {
    if (is_lost_) throw std::runtime_error("the grid was lost when an earlier call failed");
  }

  void agree_on_depth() {
    StepLimits all{1, std::numeric_limits<std::size_t>::max()};
    for (const StepLimits each :
         options_.ranks.gather_values(step_limits(context_, sides_, rows_.size(), options_.steps_per_exchange))) {
      all = {std::max(all.wanted, each.wanted), std::min(all.most, each.most)};
    }
    steps_per_exchange_ = std::min(all.wanted, all.most);
    shape_halos(context_, steps_per_exchange_);
  }

  void exchange_constants() {
    if (context_.constant_halo.words(Slab::low) == 0) return;
    HaloExchange exchange(options_.ranks, rows_by_rank_, context_.layout.periodic, context_.constant_halo);
    const std::vector<Slab::Halos>& halos = exchange.pass(slabs_, &Slab::constant_edge);
    for (std::size_t i = 0; i < slabs_.size(); ++i) slabs_[i]->set_constant_halos(halos[i]);
    exchange.flush();
  }

  // Replaces the slabs with ones of these shares, each of which is given to `load`.
  void cut(const std::vector<std::size_t>& shares, const std::function<void(Slab&)>& load) {
    const GridLayout& layout = context_.layout;
    SlabList slabs;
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
        load(*slabs.back());
      }
    }
    slabs_ = std::move(slabs);
    intervals_since_cut_ = brief_steps_ = 0;
  }

  // Returns the shares for the next interval, before which the running call has `steps` left. A run with no plan is
  // taken to last as long again.
  std::vector<std::size_t> next_shares(std::size_t steps) {
    return cutter_->shares(std::max(steps + later_steps_, is_planned_ ? 0 : steps_run_), steps_run_ == 0);
  }

  void move_cuts(const std::vector<std::size_t>& shares) {
    if (shares == cutter_->present_shares()) return;
    finish_running();
    marks_.collect(slabs_);
    for (const auto& slab : slabs_) slab->free_spare();
    cut(shares, [&](Slab& slab) {
      const bool is_same = slabs_.size() == 1 && slabs_[0]->rows() == slab.rows() && !slab.side().streams;
      is_same ? slab.take_over(*slabs_[0]) : slab.copy_from(slabs_);
    });
    if (steps_run_ != 0) ++moves_;
  }

  // Each interval is started before the one before it is waited for, so that no worker waits for this thread.
  void advance_without_stops(std::size_t steps) {
    const std::size_t end = progress_.begin + steps;
    for (std::size_t started = progress_.begin; started < end && !interruption_;) {
      move_cuts(next_shares(progress_.end - started));
      Interval interval = start_interval(std::min(end - started, interval_steps()));
      started += interval.steps.count;
      count_as_made(interval.steps.count);
      finish_running();
      running_ = std::move(interval);
    }
    finish_running();
  }

  // A stretch's length depends on nothing that differs between ranks, and is whole exchange intervals if it can be.
  void advance_in_stretches(const MarkWatcher& watcher) {
    const std::size_t stretch = kMarkedSteps - kMarkedSteps % std::min(steps_per_exchange_, kMarkedSteps);
    while (!progress_.empty() && !interruption_) {
      const std::size_t steps = std::min(progress_.size(), stretch);
      std::uint64_t step = steps_made_;
      marks_.watch(slabs_, steps);
      advance_without_stops(steps);
      marks_.collect(slabs_);
      for (const std::uint8_t marks : marks_.merge(options_.ranks).marks) watcher.sees(++step, marks);
    }
  }

  // Each interval is one call of the codelet on every side that has rows, on any rank, so that its input is intact if
  // it has gone too far. The ranks choose their next cuts early, to agree on its length along with the marks.
  void advance_call_by_call(const MarkWatcher& watcher) {
    if (progress_.empty()) return;
    std::vector<std::size_t> shares = next_shares(progress_.size());
    MarkLog::Merged merged = marks_.merge(options_.ranks, steps_in_one_call(shares));
    for (bool stops = false; !stops && !progress_.empty() && !interruption_;) {
      move_cuts(shares);
      const std::size_t steps = std::min(progress_.size(), merged.most_steps);
      marks_.watch(slabs_, steps);
      const Interval interval = start_interval(steps);
      finish(interval);
      const auto start = Clock::now();
      marks_.collect(slabs_);
      download_seconds_ += seconds_since(start);
      if (steps < progress_.size()) shares = next_shares(progress_.size() - steps);
      merged = marks_.merge(options_.ranks, steps_in_one_call(shares));

      std::size_t kept = 0;
      for (; !stops && kept < steps; ++kept) stops = watcher.sees(steps_made_ + kept + 1, merged.marks[kept]);
      if (kept < steps) make_again(interval.steps.part(0, kept));
      count_as_made(kept);
      count_as_finished(kept);
    }
  }

  std::size_t steps_in_one_call(const std::vector<std::size_t>& shares) const {
    std::size_t steps = std::min(steps_per_exchange_, kMarkedSteps);
    for (std::size_t i = 0; i < sides_.size(); ++i) {
      if (shares[i] != 0) steps = std::min(steps, sides_[i].most_steps);
    }
    return steps;
  }

  // Replaces the last interval, which was one call, with its first steps.
  void make_again(StepRun steps) {
    std::vector<Job> jobs;
    for (const auto& slab : slabs_) {
      slab->take_back();
      is_alone() ? slab->start_alone(steps, jobs) : slab->start_whole(steps, jobs);
    }
    wait_for(jobs);
  }

  // Returns true if this rank has one slab, which needs nothing from the host between its steps. A ring begins with
  // ordinary intervals, from which a CPU worker can take over if the device's compiler refuses the kernel.
  bool is_alone() const {
    if (slabs_.size() != 1 || slabs_[0]->side().streams) return false;
    if (!slabs_[0]->has_neighbours()) return true;
    return rows_.size() == context_.layout.rows && slabs_[0]->side().is_device() && intervals_since_cut_ != 0;
  }

  std::size_t interval_steps() const {
    if (slabs_.empty()) return std::numeric_limits<std::size_t>::max();
    const std::size_t steps = is_alone() ? steps_alone() : steps_per_exchange_;
    return context_.layout.marks_per_step == 0 ? steps : std::min(steps, kMarkedSteps);
  }

  // Where no halo limits an interval, it is whole calls of the codelet. A device gets up to 16 exchange intervals'
  // worth, since the gap between two jobs costs it more. If the balancer may want to leave it, it begins with one call.
  std::size_t steps_alone() const {
    constexpr std::size_t kMostIntervals = 16;
    const Side& side = slabs_[0]->side();
    const std::size_t call = slabs_[0]->has_neighbour(Slab::low) ? steps_per_exchange_ : side.most_steps;
    if (!side.is_device()) return steps_per_exchange_ < call ? steps_per_exchange_ : steps_per_exchange_ / call * call;
    const std::size_t most = kMostIntervals * steps_per_exchange_;
    return round_up(sides_.size() == 1 ? most : std::clamp<std::size_t>(brief_steps_, 1, most), call);
  }

  Interval start_interval(std::size_t count) {
    Interval interval{{count, steps_made_, marks_.place_for(count)}, {}, Clock::now()};
    if (is_alone()) {
      slabs_[0]->start_alone(interval.steps, interval.jobs);
      return interval;
    }
    for (const auto& slab : slabs_) slab->start_interior(interval.steps, interval.jobs);
    const std::vector<Slab::Halos>& halos = exchange_->pass(slabs_, &Slab::edge);
    for (std::size_t i = 0; i < slabs_.size(); ++i) {
      if (slabs_[i]->has_neighbours()) slabs_[i]->set_halos(halos[i], interval.jobs);
    }
    for (const auto& slab : slabs_) slab->start_boundary(interval.steps, interval.jobs);
    return interval;
  }

  // Waits for the interval before the one that was just started, and for the new one's edges to be sent.
  void finish_running() {
    const Interval interval = std::exchange(running_, {});
    finish(interval);
    if (interval.steps.count != 0) count_as_finished(interval.steps.count);
  }

  // Waits for an interval, and tells the balancer its times. No cut on this rank can shorten a wait for another, so
  // those are left out. Downloads between intervals count, since a caller who reads after every step pays for them.
  void finish(const Interval& interval) {
    exchange_->flush();
    if (interval.jobs.empty()) return;
    const std::vector<double> busy_seconds = wait_for(interval.jobs);
    const double seconds =
        seconds_since(std::max(interval.started_at, finished_at_)) - exchange_->take_waiting_seconds();
    finished_at_ = Clock::now();
    const double wall_seconds = std::max({seconds, std::ranges::max(busy_seconds), 1e-9});
    const std::size_t steps = interval.steps.count;
    brief_steps_ = static_cast<std::size_t>(kBriefSeconds / wall_seconds * static_cast<double>(steps));
    cutter_->measured(steps, wall_seconds + std::exchange(download_seconds_, 0), busy_seconds,
                      intervals_since_cut_++ == 0);
  }

  // Returns the time for which each side's workers were busy with the jobs, on average.
  std::vector<double> wait_for(const std::vector<Job>& jobs) {
    std::vector<double> busy_seconds(sides_.size());
    for (const Job& job : jobs) {
      while (!job.wait_for(std::chrono::milliseconds(100))) check_and_report();
      const Report done = job.wait();
      report_.add_work(done);
      for (std::size_t i = 0; i < sides_.size(); ++i) {
        for (const Worker& worker : sides_[i].workers)
          busy_seconds[i] += done.workers[worker.index].busy_seconds / static_cast<double>(sides_[i].workers.size());
      }
    }
    return busy_seconds;
  }

  // Counts steps that the next interval is to follow, though they may still be running.
  void count_as_made(std::size_t steps) {
    steps_made_ += steps;
    steps_run_ += steps;
  }

  void count_as_finished(std::size_t steps) {
    for (std::size_t i = 0; i < sides_.size(); ++i) row_steps_[*sides_[i].replaced ? 0 : i] += sides_[i].rows * steps;
    progress_.begin += steps;
    check_and_report();
  }

  // A single rank keeps what the callback throws until the steps that were started have ended. Several could not agree
  // on a step without a message for each interval.
  void check_and_report() {
    options_.ranks.check();
    if (!options_.progress || interruption_) return;
    try {
      options_.progress(progress_.begin, progress_.end);
    } catch (...) {
      if (options_.ranks.size() == 1) interruption_ = std::current_exception();
      if (!interruption_) throw;  // the unwinding of a thread that is being ended cannot be kept either
    }
  }

  RunOptions options_;
  Report report_;
  SlabContext context_;
  std::string partitioner_name_;  // the cutter may replace the context's
  std::vector<Range> rows_by_rank_;
  Range rows_;
  std::vector<Side> sides_;
  std::vector<std::size_t> row_steps_;  // by side
  std::size_t steps_per_exchange_ = 1;
  std::unique_ptr<Cutter> cutter_;
  std::unique_ptr<HaloExchange> exchange_;
  SlabList slabs_;
  MarkLog marks_;

  std::uint64_t steps_made_ = 0;
  std::size_t steps_run_ = 0;  // since the grid was loaded, whatever set_steps_made() was told
  std::size_t later_steps_;    // those that are planned after the running call
  bool is_planned_ = false;    // the plan covered the running call
  bool is_lost_ = false;       // a call that changes the grid has begun, and has not ended well

  Interval running_;
  Range progress_;                   // the running call's steps that are not finished
  std::exception_ptr interruption_;  // what the progress callback has thrown in the running call
  std::size_t intervals_since_cut_ = 0, moves_ = 0;
  std::size_t brief_steps_ = 0;    // the steps in kBriefSeconds at the last interval's rate; 0 for a new cut
  Clock::time_point finished_at_;  // when the last interval was seen to end
  double download_seconds_ = 0;    // the time since then in which cells, notes or marks came to the host
};

RawSlabs::RawSlabs(Runtime& runtime, const GridLayout& layout, HaloCodelet<SlabWord> codelet, const FillWords& cells,
                   const FillWords& constants, RunOptions options, std::size_t planned_steps) {
  if (runtime.options().verify != Verify::none && codelet.origin == Origin::program && codelet.device &&
      count_devices(runtime.workers()) != 0) {
    give_warning(runtime.options(), "codelet '" + codelet.name + "' is not verified: it advances a grid");
  }
  state_ =
      std::make_unique<State>(runtime, layout, std::move(codelet), cells, constants, std::move(options), planned_steps);
}

RawSlabs::RawSlabs(RawSlabs&& other) noexcept = default;

RawSlabs::~RawSlabs() = default;

Range RawSlabs::rows() const { return state_->rows(); }

void RawSlabs::plan_for(std::size_t steps) { state_->plan_for(steps); }

void RawSlabs::set_options(RunOptions options) { state_->set_options(std::move(options)); }

void RawSlabs::set_parameters(std::vector<double> parameters) { state_->set_parameters(std::move(parameters)); }

void RawSlabs::set_steps_made(std::uint64_t steps) { state_->set_steps_made(steps); }

std::uint64_t RawSlabs::steps_made() const { return state_->steps_made(); }

std::size_t RawSlabs::advance(std::size_t steps, const MarkWatcher& watcher) { return state_->advance(steps, watcher); }

void RawSlabs::change(const FillWords& change, bool constants) { state_->change(change, constants); }

void RawSlabs::read_constants(const VisitWords& visit) { state_->read_constants(visit); }

void RawSlabs::read(const VisitWords& visit, bool notes) { state_->read(visit, notes); }

void RawSlabs::gather(const VisitWords& visit) { state_->gather(visit); }

Report RawSlabs::report() const { return state_->report(); }

void RawSlabs::clear_report() { state_->clear_report(); }

}  // namespace yoke::detail
