#include "yoke/workloads/stencil/stepper.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <list>
#include <map>
#include <set>

#include "yoke/runtime/channel.hpp"
#include "yoke/workloads/stencil/detail/box_reference.hpp"
#include "yoke/workloads/verifier.hpp"

namespace yoke::stencil {
namespace {

/// Returns the rows outside `own` that lie within `reach` of it.
std::set<std::size_t> rows_around(const Operator& step, Range own, std::size_t reach) {
  const std::size_t total = step.shape[0];
  std::set<std::size_t> rows;
  for (std::size_t i = 0; i < std::min(reach, total) && !own.empty(); ++i) {
    if (step.boundaries[2] == Boundary::periodic || i < own.begin) rows.insert((own.begin + total - 1 - i) % total);
    if (step.boundaries[2] == Boundary::periodic || own.end + i < total) rows.insert((own.end + i) % total);
  }
  std::erase_if(rows, [&](std::size_t row) { return own.begin <= row && row < own.end; });
  return rows;
}

}  // namespace

/// A view of this rank's cells on the host, which is valid until its slabs next advance.
template <class T>
class HeldCells {
 public:
  HeldCells(const Operator& step, Slabs<T>& slabs) : step_(step), own_(slabs.rows()) {
    slabs.read([&](Range rows, std::span<const T> cells) {
      slabs_.push_back(rows);
      pieces_[rows.begin * step.row_size()] = cells;
    });
  }

  const std::vector<Range>& slabs() const { return slabs_; }

  void read(std::size_t first, std::span<T> values) const {
    while (!values.empty()) {
      const auto& [start, cells] = *std::prev(pieces_.upper_bound(first));
      const std::size_t count = std::min(values.size(), cells.size() - (first - start));
      std::copy_n(cells.data() + (first - start), count, values.data());
      first += count;
      values = values.subspan(count);
    }
  }

  /// Adds copies of the other ranks' rows within `reach` of this rank's. It is collective.
  void fetch_neighbours(const Ranks& ranks, std::size_t reach) {
    const std::vector<Range> all = ranks.gather_values(own_);
    const std::size_t row_size = step_.row_size();
    const auto rows_needed = [&](Range from, Range to) {
      std::set<std::size_t> rows = rows_around(step_, to, reach);
      std::erase_if(rows, [&](std::size_t row) { return row < from.begin || row >= from.end; });
      return rows;
    };
    std::list<Sender<T>> senders;
    for (std::size_t peer = 0; peer < all.size(); ++peer) {
      const std::set<std::size_t> rows = rows_needed(own_, all[peer]);
      if (rows.empty()) continue;
      Sender<T>& sender = senders.emplace_back(ranks, peer, ChannelOptions{.capacity = rows.size(), .spin = false});
      for (const std::size_t row : rows) {
        std::vector<T> cells(row_size);
        read(row * row_size, cells);
        expect_open(sender.send(cells));
      }
    }
    for (std::size_t peer = 0; peer < all.size(); ++peer) {
      const std::set<std::size_t> rows = rows_needed(all[peer], own_);
      if (rows.empty()) continue;
      Receiver<T> receiver(ranks, peer, {.spin = false});
      for (const std::size_t row : rows) {
        expect_open(receiver.receive(fetched_.emplace_back()));
        pieces_[row * row_size] = fetched_.back();
      }
    }
    for (Sender<T>& sender : senders) sender.flush();
  }

 private:
  const Operator& step_;
  Range own_;
  std::vector<Range> slabs_;
  std::map<std::size_t, std::span<const T>> pieces_;  // The key is the index of a piece's first cell.
  std::list<std::vector<T>> fetched_;
};

namespace {

/// Boxes, and the cells that each should have.
template <class T>
using Expected = std::vector<std::pair<Box, std::vector<T>>>;

/// Returns the index in the grid of the first wrong cell in these rows. A NaN matches any other.
template <class T>
std::optional<std::size_t> first_wrong_cell(const Operator& step, const HeldCells<T>& held, const Expected<T>& expected,
                                            Range rows) {
  const Range cells{rows.begin * step.row_size(), rows.end * step.row_size()};
  std::optional<std::size_t> wrong;
  for (const auto& [box, values] : expected) {
    std::vector<T> line(box.end[2] - box.begin[2]);
    auto right = values.begin();
    for_each_line(box, step.size, [&](std::size_t first) {
      held.read(first, line);
      for (std::size_t i = 0; i < line.size() && !wrong; ++i, ++right) {
        const bool is_same = line[i] == *right || (std::isnan(line[i]) && std::isnan(*right));
        if (!is_same && cells.begin <= first + i && first + i < cells.end) wrong = first + i;
      }
    });
  }
  return wrong;
}

/// Returns each worker's name with the rows that depend on it alone, for the steps between two reports. It returns none
/// if a cut moved.
std::vector<std::pair<std::string, Range>> rows_by_worker(const Operator& step, const Report& before,
                                                          const Report& after, std::size_t first_row,
                                                          std::size_t steps) {
  if (before.result.at("cuts_moved") != after.result.at("cuts_moved")) return {};
  // The CPU workers share a slab, and their separate counts are estimates that may fall.
  std::vector<std::pair<std::string, std::size_t>> sides{{"the CPU workers", 0}};
  for (std::size_t i = 0; i < after.workers.size(); ++i) {
    if (after.workers[i].worker.is_device()) sides.emplace_back(after.workers[i].worker.name, 0);
    sides.back().second += after.workers[i].items - before.workers[i].items;
  }
  std::vector<std::pair<std::string, Range>> found;
  for (const auto& [name, items] : sides) {
    const Range rows{first_row, first_row + items / steps / step.row_size()};
    first_row = rows.end;
    const std::size_t reach = rows.size() == step.shape[0] ? 0 : steps * step.radius[step.first_axis()];
    if (rows.size() > 2 * reach) found.emplace_back(name, Range{rows.begin + reach, rows.end - reach});
  }
  return found;
}

std::string indices_of(const Shape& shape, std::size_t cell) {
  Shape indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- != 0; cell /= shape[axis]) indices[axis] = cell % shape[axis];
  return fmt::format("[{}]", fmt::join(indices, ", "));
}

}  // namespace

template <class T>
Stepper<T>::Stepper(Runtime& runtime, Operator step, Source<T> coefficients, RunOptions options)
    : runtime_(runtime), step_(std::move(step)), coefficients_(std::move(coefficients)), options_(std::move(options)) {}

template <class T>
Slabs<T> Stepper<T>::load(const Source<T>& grid, std::size_t planned_steps) const {
  RunOptions options = options_;
  if (options.progress) {
    options.progress = [tell = options_.progress, left = steps_left_](std::size_t done, std::size_t total) {
      tell(left->begin + done, left->empty() ? total : left->end);
    };
  }
  return stencil::load<T>(runtime_, step_, grid, coefficients_, options, planned_steps);
}

// A window has as many steps as a GPU makes in one launch by default, so that it checks the kernel which does the work.
// A wider stencil gets fewer, since the cells that a box depends on grow with the radius.
template <class T>
std::size_t Stepper<T>::window() const {
  const auto axes = std::ranges::count_if(step_.shape, [](std::size_t extent) { return extent > 1; });
  const std::size_t at_radius_one = std::size_t{32} >> std::max<std::ptrdiff_t>(axes, 1);
  return at_radius_one / std::max<std::size_t>(std::ranges::max(step_.radius), 1);
}

template <class T>
void Stepper<T>::advance(GridRun& run, Slabs<T>& slabs, std::size_t steps, bool is_last) {
  // A window brings a GPU's slab to the host twice, which takes about as long as a few hundred steps.
  constexpr std::size_t kStepsBetweenSamples = 8192;
  const Verify extent = runtime_.options().verify;
  if (extent == Verify::none || step_.layout().rows == 0) return run.advance(slabs, steps);

  Range& left = *steps_left_;
  for (left = {0, steps}; !left.empty();) {
    const std::size_t unchecked =
        std::min(steps_to_window_, left.size() - (is_last ? std::min(left.size(), window()) : 0));
    run.advance(slabs, unchecked);
    left.begin += unchecked;
    steps_to_window_ -= unchecked;
    if (left.empty()) break;
    const std::size_t checked = std::min(left.size(), window());
    advance_window(run, slabs, checked);
    left.begin += checked;
    steps_to_window_ = extent == Verify::all ? 0 : kStepsBetweenSamples;
  }
  left = {};
}

template <class T>
std::size_t Stepper<T>::advance_to_save(GridRun& run, Slabs<T>& slabs, std::size_t most) {
  if (runtime_.options().verify != Verify::sample) return 0;
  const std::size_t steps = std::min(most, window());
  advance(run, slabs, steps);
  return steps;
}

template <class T>
void Stepper<T>::advance_window(GridRun& run, Slabs<T>& slabs, std::size_t steps) const {
  const Ranks& ranks = options_.ranks;
  const std::size_t reach = steps * static_cast<std::size_t>(step_.radius[step_.first_axis()]);
  const bool checks_all = runtime_.options().verify == Verify::all;
  HeldCells<T> start(step_, slabs);
  start.fetch_neighbours(ranks, reach);
  const Source<T> grid = [&](std::size_t first, std::span<T> values) { start.read(first, values); };
  Expected<T> expected;
  for (const Range rows : start.slabs()) {
    for (const Box& box : checks_all ? covering_boxes(step_, rows, reach) : sampled_boxes(step_, rows)) {
      ranks.check();
      if (options_.progress) options_.progress(steps_left_->begin, steps_left_->end);
      expected.emplace_back(box, reference_in<T>(runtime_, step_, steps, box, grid, coefficients_));
    }
  }
  const Report before = slabs.report();
  ranks.gather_all("");  // This is a barrier, so that no rank's steps are timed while another's reference runs.
  run.end("verify");

  run.advance(slabs, steps);
  const HeldCells<T> end(step_, slabs);
  std::optional<std::size_t> cell = first_wrong_cell(step_, end, expected, slabs.rows());
  // Near a cut, the error may have come in a halo. A cell further in tells whose it is.
  std::string worker;
  for (const auto& [name, rows] : rows_by_worker(step_, before, slabs.report(), slabs.rows().begin, steps)) {
    if (!cell || !worker.empty()) break;
    if (const std::optional<std::size_t> inner = first_wrong_cell(step_, end, expected, rows)) {
      cell = inner;
      worker = ranks.size() > 1 ? fmt::format("{} of rank {}", name, ranks.rank()) : name;
    }
  }
  // No rank may hand its rows on while another's are wrong.
  const std::vector<std::optional<std::size_t>> cells = ranks.gather_values(cell);
  if (std::ranges::count(cells, std::optional<std::size_t>()) != std::ssize(cells)) {
    const std::vector<std::string> workers = ranks.gather_all(worker);
    // The message names the first rank's cell whose worker is known, or else the first wrong cell.
    std::size_t named = 0;
    for (std::size_t rank = 1; rank < cells.size(); ++rank) {
      if (!cells[named] || (workers[named].empty() && !workers[rank].empty())) named = rank;
    }
    throw std::runtime_error(
        wrong_result("stencil", "cell " + indices_of(step_.shape, cells[named].value_or(0)), workers[named]));
  }
  run.mark_verified();
  run.end("verify");
}

template class Stepper<float>;
template class Stepper<double>;

}  // namespace yoke::stencil
