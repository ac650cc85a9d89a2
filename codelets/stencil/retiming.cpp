#include "yoke/codelets/stencil/retiming.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "yoke/codelets/stencil/formula.hpp"

namespace yoke::stencil {
namespace {

// A node has time t if it is computed for plane z when plane z + t is at the front. Results are due at the radius. A
// value that is used later than its time passes through a delay line, which all its users share.
class Retiming {
 public:
  Retiming(const Problem& problem, bool is_eager)
      : problem_(problem), nodes_(problem.formula.nodes), due_(problem.radius[0]), is_eager_(is_eager) {
    choose_arrays();
    choose_times();
    for (std::size_t i = 0; i < nodes_.size(); ++i) compute(i);
    if (folds(problem.boundaries[0])) fold_planes();
    finish();
    count_values_at_once();
  }

  const Stream& stream() const { return stream_; }

 private:
  static constexpr std::int64_t kAnyTime = std::numeric_limits<std::int64_t>::min();
  // With more constant arrays than this, their delay lines would crowd out the steps.
  static constexpr std::int64_t kMostPassedConstants = 2;

  struct DelayLine {
    std::string source;
    std::int64_t time = 0;
    std::vector<std::size_t> slots{};
  };
  /// One carried value.
  struct Slot {
    std::string next;
    std::int64_t spare_at = kAnyTime;  // the time at which it takes a node's value, which a fixed cell does not need
  };

  static bool is_beside(const Node& node) { return node.offset[1] != 0 || node.offset[2] != 0; }

  /// Returns which of the stream's arrays a node reads, if any.
  std::optional<std::size_t> array_of(const Node& node) const {
    if (node.kind == Node::Kind::field) return node.index;
    const auto found = passed_constants_.find(node.index);
    if (node.kind != Node::Kind::constant || found == passed_constants_.end()) return std::nullopt;
    return found->second;
  }

  void choose_arrays() {
    for (std::int64_t field = 0; field < problem_.fields(); ++field) stream_.arrays.push_back({field, due_});
    for (const Node& node : nodes_) {
      if (node.kind != Node::Kind::constant) continue;
      if (problem_.constants > kMostPassedConstants && node.offset == Triple{}) continue;
      if (passed_constants_.try_emplace(node.index, stream_.arrays.size()).second)
        stream_.arrays.push_back({static_cast<std::int64_t>(node.index), due_});
    }
  }

  void choose_times() {
    times_.assign(nodes_.size(), is_eager_ ? kAnyTime : due_);
    for (std::size_t i = 0; i < nodes_.size() && is_eager_; ++i) {
      if (array_of(nodes_[i])) times_[i] = nodes_[i].offset[0];
      for (std::size_t k = 0; k < nodes_[i].arity(); ++k)
        times_[i] = std::max(times_[i], times_[nodes_[i].operands[k]]);
    }
    std::vector first_use(nodes_.size(), due_);
    for (std::size_t i = nodes_.size(); i-- != 0;) {
      const Node& node = nodes_[i];
      if (times_[i] == kAnyTime || (node.reads_array() && !is_beside(node))) times_[i] = first_use[i];
      for (std::size_t k = 0; k < node.arity(); ++k)
        first_use[node.operands[k]] = std::min(first_use[node.operands[k]], times_[i]);
      if (const auto read = array_of(node)) {
        Stream::Array& array = stream_.arrays[*read];
        const std::int64_t ahead = folds(problem_.boundaries[0]) ? std::abs(node.offset[0]) : node.offset[0];
        array.lag = std::min(array.lag, times_[i] - ahead);
        for (std::size_t axis = 0; axis < 3; ++axis)
          array.is_masked = array.is_masked || (node.offset[axis] != 0 && problem_.boundaries[axis] == Boundary::zero);
      }
    }
    for (const Stream::Array& array : stream_.arrays)
      planes_.push_back({fmt::format("a{}", planes_.size()), array.lag});
  }

  /// Returns the variable that has a line's value at a time.
  std::string delayed(DelayLine& line, std::int64_t time, bool is_spare = false) {
    const auto at_depth = [&](std::int64_t depth) {
      return depth == 0 ? line.source : fmt::format("c{}", line.slots[depth - 1]);
    };
    for (std::int64_t depth = std::ssize(line.slots); depth < time - line.time; ++depth) {
      slots_.push_back({at_depth(depth), is_spare ? line.time + depth : kAnyTime});
      line.slots.push_back(slots_.size() - 1);
    }
    return at_depth(time - line.time);
  }

  /// Returns the kernel's name for what delayed() returns of an array.
  std::string place_of(std::size_t array, std::int64_t time) {
    DelayLine& line = planes_[array];
    delayed(line, time);
    return time == line.time ? fmt::format("CELL({})", array)
                             : fmt::format("CARRY({})", line.slots[time - line.time - 1]);
  }

  std::string value_at(std::size_t i, std::int64_t time) {
    const Node& node = nodes_[i];
    if (is_uniform_[i]) return values_[i].source;
    if (!node.reads_array() || is_beside(node)) return delayed(values_[i], time, true);
    if (const auto array = array_of(node)) return delayed(planes_[*array], time - node.offset[0]);
    return fmt::format("SCALAR(FETCH({}, {}))", node.index, time);
  }

  std::string neighbour(const Node& node, std::size_t array, std::int64_t time) {
    const std::string source = place_of(array, time - node.offset[0]);
    auto window = std::ranges::find(stream_.windows, source, &Stream::Window::source);
    if (window == stream_.windows.end()) window = stream_.windows.insert(window, {source, {}});
    window->offsets.insert({node.offset[1], node.offset[2]});
    return fmt::format("AT({}, {}, {})", window - stream_.windows.begin(), node.offset[1], node.offset[2]);
  }

  void compute(std::size_t i) {
    const Node& node = nodes_[i];
    bool is_uniform = !node.reads_array();
    std::array<std::string, 3> operands;
    for (std::size_t k = 0; k < node.arity(); ++k) {
      operands[k] = value_at(node.operands[k], times_[i]);
      is_uniform = is_uniform && is_uniform_[node.operands[k]];
    }
    is_uniform_.push_back(is_uniform);
    values_.push_back({fmt::format("v{}", i), times_[i]});
    const auto array = array_of(node);
    if (!node.reads_array()) {
      define(values_[i].source, node_text(node, operands, problem_.cell_bytes));
    } else if (!array) {
      ++stream_.fetched;
    } else if (is_beside(node)) {
      define(values_[i].source, neighbour(node, *array, times_[i]));
    }
  }

  void define(const std::string& name, const std::string& value) {
    body_ += fmt::format(" const real {} = SCALAR({});", name, value);
  }

  // A plane past the last is replaced when it arrives. One before the first is filled in when its image arrives. In
  // this order, a grid that is thinner than the radius folds as often as it must.
  void fold_planes() {
    for (std::size_t array = 0; array < planes_.size(); ++array) {
      const std::int64_t lag = planes_[array].time;
      std::string before_first;
      for (std::int64_t beyond = 1; beyond <= due_ - lag; ++beyond) {
        const Boundary boundary = problem_.boundaries[0];
        const std::int64_t inward =
            boundary == Boundary::nearest ? 0 : beyond - (boundary == Boundary::reflect ? 1 : 0);
        const std::string image = place_of(array, lag + beyond + inward);
        stream_.fold +=
            fmt::format(" CELL({0}) = either(PAST_LAST({1}) == {2}, {3}, CELL({0}));", array, lag, beyond, image);
        before_first +=
            fmt::format(" {3} = either(PAST_FIRST({1}) == {2}, CELL({0}), {3});", array, lag, inward, image);
      }
      stream_.fold += before_first;
    }
  }

  // A fixed cell's value takes the place of its sums where it can, and so needs no delay line of its own.
  std::string kept_value(std::size_t field) {
    std::int64_t time = std::min(planes_[field].time + std::ssize(planes_[field].slots), due_);
    std::string value = delayed(planes_[field], time);
    for (; time < due_; ++time) {
      auto slot = std::ranges::find(slots_, time, &Slot::spare_at);
      if (slot == slots_.end()) {
        slot = slots_.insert(slot, {value});
      } else {
        *slot = {fmt::format("SCALAR(CHANGES({}) ? {} : {})", time, slot->next, value)};
      }
      value = fmt::format("c{}", slot - slots_.begin());
    }
    return value;
  }

  void finish() {
    const std::vector<std::size_t>& results = problem_.formula.results;
    const bool keeps_cells = std::ranges::count(problem_.boundaries, Boundary::fixed) != 0;
    std::vector<std::string> next(results.size());
    for (std::size_t field = 0; field < results.size(); ++field) {
      next[field] = value_at(results[field], due_);
      if (problem_.is_watched) body_ += fmt::format(" BEFORE({}) = {};", field, delayed(planes_[field], due_));
    }
    for (std::size_t field = 0; field < results.size(); ++field) {
      const std::int64_t time = due_ + planes_[field].time;
      DelayLine chosen{fmt::format("r{}", field), due_};
      define(chosen.source,
             keeps_cells ? fmt::format("CHANGES({}) ? {} : {}", due_, next[field], kept_value(field)) : next[field]);
      if (problem_.is_watched) body_ += fmt::format(" AFTER({}) = {};", field, chosen.source);
      const std::string passed = keeps_cells ? delayed(chosen, time) : value_at(results[field], time);
      body_ += fmt::format(" CELL({}) = {};", field, passed);
    }
    const std::int64_t for_fields = std::ssize(slots_);
    for (std::size_t array = results.size(); array < planes_.size(); ++array)
      body_ += fmt::format(" CELL({}) = {};", array, delayed(planes_[array], due_ + planes_[array].time));
    stream_.carried = std::ssize(slots_);
    stream_.only_passed = stream_.carried - for_fields;

    for (std::size_t array = 0; array < planes_.size(); ++array)
      stream_.statements += fmt::format(" const real a{0} = SCALAR(CELL({0}));", array);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      stream_.statements += fmt::format(" const real c{0} = SCALAR(CARRY({0}));", slot);
      body_ += fmt::format(" CARRY({}) = {};", slot, slots_[slot].next);
    }
    stream_.statements += body_;
  }

  // A uniform value that takes arithmetic is computed before the loop, and so is always held.
  void count_values_at_once() {
    std::vector<std::size_t> last_use(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (std::size_t k = 0; k < nodes_[i].arity(); ++k) {
        const std::size_t operand = nodes_[i].operands[k];
        last_use[operand] = std::max(last_use[operand], is_uniform_[operand] && !is_uniform_[i] ? nodes_.size() : i);
      }
    }
    std::vector<std::int64_t> ended(nodes_.size() + 1);
    std::int64_t held = 0;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      held -= ended[i];
      if (nodes_[i].arity() == 0 || last_use[i] <= i) continue;
      ++ended[last_use[i]];
      stream_.most_at_once = std::max(stream_.most_at_once, ++held);
    }
  }

  const Problem& problem_;
  const std::vector<Node>& nodes_;
  std::int64_t due_;
  bool is_eager_;

  std::map<std::size_t, std::size_t> passed_constants_;  // For a constant array, this is its place in the stream.
  std::vector<std::int64_t> times_;
  std::vector<bool> is_uniform_;            // The node is the same in every cell.
  std::vector<DelayLine> values_, planes_;  // one for each node, and for each of the stream's arrays
  std::vector<Slot> slots_;
  std::string body_;
  Stream stream_;
};

}  // namespace

std::string node_text(const Node& node, const std::array<std::string, 3>& operands, std::int64_t cell_bytes) {
  if (node.kind == Node::Kind::literal) return literal_text(node.value, static_cast<std::size_t>(cell_bytes));
  if (node.kind == Node::Kind::step) return "given.step[step]";
  if (node.kind == Node::Kind::number) return fmt::format("NUMBER({})", node.index);
  return operation_text(node.kind, operands);
}

Stream stream_of(const Problem& problem) {
  Stream late = Retiming(problem, false).stream();
  // Before the first plane, such a boundary reads planes that have not yet arrived.
  if (folds(problem.boundaries[0])) return late;
  Stream eager = Retiming(problem, true).stream();
  const auto cost = [&](const Stream& stream) {
    return stream.carried + 2 * problem.radius[0] * std::ssize(stream.windows);
  };
  return cost(eager) <= cost(late) ? std::move(eager) : std::move(late);
}

}  // namespace yoke::stencil
