#include "yoke/workloads/stencil/detail/window_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "yoke/workloads/stencil/detail/box_reference.hpp"
#include "yoke/workloads/stencil/detail/held_rows.hpp"

namespace yoke::stencil {
namespace {

/// Returns boxes that cover these rows. Each is thick enough to repay the `reach` rows that the reference adds on
/// either side.
std::vector<Box> covering_boxes(const Operator& step, Range rows, std::size_t reach) {
  constexpr std::size_t kLeastCells = std::size_t{1} << 18;
  const std::size_t thickness = std::max(8 * reach, divide_up(kLeastCells, step.row_size()));
  std::vector<Box> boxes;
  for (std::size_t first = rows.begin; first < rows.end; first += thickness)
    boxes.push_back(box_of(step, {.rows = {first, std::min(first + thickness, rows.end)}}));
  return boxes;
}

/// Returns a few small boxes at random places, spread over these rows from the first to the last.
std::vector<Box> sampled_boxes(const Operator& step, Range rows) {
  constexpr std::size_t kBoxes = 16;
  constexpr Triple kSides{1, 2, 32};
  std::minstd_rand random(std::random_device{}());
  const Box slab = box_of(step, {.rows = rows});
  std::vector<Box> boxes(kBoxes);
  for (std::size_t i = 0; i < kBoxes; ++i) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::int64_t side = std::min(kSides[axis], slab.end[axis] - slab.begin[axis]);
      const std::int64_t room = slab.end[axis] - slab.begin[axis] - side;
      const std::int64_t offset = axis == step.first_axis()
                                      ? room * static_cast<std::int64_t>(i) / std::int64_t{kBoxes - 1}
                                      : std::uniform_int_distribution<std::int64_t>(0, room)(random);
      boxes[i].begin[axis] = slab.begin[axis] + offset;
      boxes[i].end[axis] = boxes[i].begin[axis] + side;
    }
  }
  return boxes;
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

bool ends_run(const Watch& watch, std::uint32_t marks) {
  return watch.until && ((marks & kBrokeBit) != 0 || (marks & kMovedBit) == 0);
}

template <class T>
WindowCheck<T>::WindowCheck(Runtime& runtime, const Operator& step, const Ranks& ranks, const Watch& watch,
                            Slabs<T>& slabs, std::size_t steps, const std::function<void()>& poll)
    : step_(step),
      ranks_(ranks),
      watch_(watch),
      checks_all_(runtime.options().verify == Verify::all),
      first_step_(slabs.steps_made()) {
  const std::size_t reach = steps * static_cast<std::size_t>(step.radius[step.first_axis()]);
  auto constants = HeldRows<T>::constants_of(step, slabs);
  auto fields = HeldRows<T>::fields_of(step, slabs);
  constants.fetch_neighbours(ranks, reach);
  fields.fetch_neighbours(ranks, reach);
  for (const Range rows : fields.slabs()) {
    for (const Box& box : checks_all_ ? covering_boxes(step, rows, reach) : sampled_boxes(step, rows))
      boxes_.push_back({box});
  }

  // A sample cannot tell where the run will stop, so it keeps its few cells for every step.
  const auto expect = [&](std::size_t count) {
    std::string marks(count, 0);
    for (Expected& expected : boxes_) {
      poll();
      expected.cells.clear();
      BoxReference<T> reference(step, expected.box, count, fields.source(), constants.source());
      for (std::size_t made = 1; made <= count; ++made) {
        reference.advance(runtime, first_step_ + made - 1);
        marks[made - 1] = static_cast<char>(marks[made - 1] | reference.marks(watch));
        if (made == count || (watch.until && !checks_all_)) expected.cells[made] = reference.cells();
      }
    }
    // This is also a barrier, so that no rank's steps are timed while another's reference runs.
    marks_.assign(count, 0);
    for (const std::string& of_rank : ranks.gather_all(marks)) {
      for (std::size_t i = 0; i < count; ++i) marks_[i] |= static_cast<unsigned char>(of_rank[i]);
    }
  };
  expect(steps);
  const auto last = std::ranges::find_if(marks_, [&](std::uint32_t marks) { return ends_run(watch, marks); });
  if (checks_all_ && marks_.end() - last > 1) expect(last - marks_.begin() + 1);
  before_ = slabs.report();
}

// A wrong cell says more than the wrong mark that it may lead to, so cells come first.
template <class T>
void WindowCheck<T>::compare(Slabs<T>& slabs, const std::vector<std::uint32_t>& marks) const {
  if (!checks_all_ || marks.size() == marks_.size()) compare_cells(slabs, marks.size());
  compare_marks(marks);
}

template <class T>
auto WindowCheck<T>::first_wrong_cell(const Source<T>& fields, std::size_t steps, Range rows) const
    -> std::optional<WrongCell> {
  const Range cells{rows.begin * step_.row_size(), rows.end * step_.row_size()};
  std::optional<WrongCell> wrong;
  for (const Expected& expected : boxes_) {
    std::vector<T> line(expected.box.end[2] - expected.box.begin[2]);
    auto right = expected.cells.at(steps).begin();
    for (std::size_t field = 0; field < step_.fields(); ++field) {
      for_each_line(expected.box, step_.size, [&](std::size_t first) {
        fields(field * step_.shape[0] * step_.row_size() + first, line);
        for (std::size_t i = 0; i < line.size() && !wrong; ++i, ++right) {
          if (!is_same_cell(line[i], *right) && cells.begin <= first + i && first + i < cells.end)
            wrong = {field, first + i};
        }
      });
    }
  }
  return wrong;
}

template <class T>
void WindowCheck<T>::compare_cells(Slabs<T>& slabs, std::size_t steps) const {
  const auto held = HeldRows<T>::fields_of(step_, slabs);
  std::optional<WrongCell> cell = first_wrong_cell(held.source(), steps, slabs.rows());
  // Near a cut, the error may have come in a halo. A cell further in tells whose it is.
  std::string worker;
  for (const auto& [name, rows] : rows_by_worker(step_, before_, slabs.report(), slabs.rows().begin, steps)) {
    if (!cell || !worker.empty()) break;
    if (const std::optional<WrongCell> inner = first_wrong_cell(held.source(), steps, rows)) {
      cell = inner;
      worker = ranks_.size() > 1 ? fmt::format("{} of rank {}", name, ranks_.rank()) : name;
    }
  }
  // No rank may hand its rows on while another's are wrong.
  const std::vector<std::optional<WrongCell>> cells = ranks_.gather_values(cell);
  if (std::ranges::none_of(cells, [](const auto& of_rank) { return of_rank.has_value(); })) return;
  const std::vector<std::string> workers = ranks_.gather_all(worker);
  // The message names the first rank's cell whose worker is known, or else the first wrong cell.
  std::size_t named = 0;
  for (std::size_t rank = 1; rank < cells.size(); ++rank) {
    if (!cells[named] || (workers[named].empty() && !workers[rank].empty())) named = rank;
  }
  const WrongCell wrong = cells[named].value_or(WrongCell{});
  std::string place = "cell " + indices_of(step_.shape, wrong.index);
  if (step_.program) place += fmt::format(" of '{}'", step_.names.fields[wrong.field]);
  throw std::runtime_error(wrong_result("stencil", place, workers[named]));
}

// A sample sees only some cells, so it can show that a mark is missing, and not that one is false.
template <class T>
void WindowCheck<T>::compare_marks(const std::vector<std::uint32_t>& marks) const {
  for (std::size_t i = 0; i < std::min(marks.size(), marks_.size()); ++i) {
    const std::uint32_t wrong = checks_all_ ? marks[i] ^ marks_[i] : marks_[i] & ~marks[i];
    const bool is_break_wrong = (wrong & kBrokeBit) != 0;
    if (!is_break_wrong && (marks[i] & kBrokeBit) != 0) return;  // Nothing depends on the other marks from here on.
    if (wrong == 0) continue;
    const std::string test = fmt::format("the test of step {} for {}", first_step_ + i + 1,
                                         is_break_wrong ? "infinity and NaN" : "convergence");
    throw std::runtime_error(wrong_result("stencil", test, ""));
  }
}

template class WindowCheck<float>;
template class WindowCheck<double>;

}  // namespace yoke::stencil
