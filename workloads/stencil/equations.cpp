#include "yoke/workloads/stencil/equations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "yoke/formats/io/line_reader.hpp"
#include "yoke/workloads/stencil/detail/slab_rows.hpp"

namespace yoke::stencil {

template <class T>
Value<T>::Value(std::span<const T> cells) : source(source_over(cells)), size(cells.size()) {}

// The arrays are either in slabs, or in `unloaded_`.
template <class T>
class Stencil<T>::State {
 public:
  State(Runtime& runtime, const Program& program, Shape shape, const Values& values, Boundaries boundaries,
        RunOptions options, std::vector<std::size_t> rows_by_rank)
      : runtime_(&runtime),
        options_(std::move(options)),
        boundaries_(std::move(boundaries)),
        rows_by_rank_(std::move(rows_by_rank)),
        step_(std::move(shape), program, numbers_of(values), boundaries_),
        report_(runtime.empty_report()) {
    for (const auto& [name, value] : values) check(name, value);
    load([&](const std::string& name) { return source_of(values.at(name)); });
    rows_ = step_.row_size() != 0 ? loaded_->slabs.rows() : rows_without_cells();
  }

  Outcome run(std::size_t steps, std::optional<double> until) {
    require_fields();
    if (runtime_ == nullptr) throw std::invalid_argument("the stencil is unloaded; give it a runtime with use()");
    // Loading is collective, so if one rank's fields have left their workers, all must.
    if (std::ranges::count(options_.ranks.gather_values(static_cast<char>(!loaded_)), 1) != 0) {
      move_to_host();
      reload();
    }
    auto& [stepper, slabs] = *loaded_;
    if (broke_at_ && (until || !renewed_.empty()) && !has_broken_field()) stepper.set_broke_at({});

    GridRun timed(*runtime_);
    const auto finish = [&] {
      if (slabs.steps_made() != steps_made_) renewed_.clear();
      steps_made_ = slabs.steps_made();
      broke_at_ = stepper.broke_at();
      collect(timed.report(slabs));
    };
    was_interrupted_ = false;
    try {
      const Outcome outcome = stepper.advance(timed, slabs, steps, true, until);
      finish();
      return outcome;
    } catch (const NotFinite&) {
      finish();
      throw;
    } catch (...) {
      // A bad `until` is refused before any step.
      is_lost_ = (!until || *until >= 0) && !(was_interrupted_ && options_.ranks.size() == 1);
      if (!is_lost_) finish();
      throw;
    }
  }

  void read(const std::string& name, std::span<T> cells) {
    const Place place = place_of(name);
    if (cells.size() != own_cells()) {
      throw std::invalid_argument(
          fmt::format("this rank has {} cells of '{}', and there is room for {}", own_cells(), name, cells.size()));
    }
    require_fields();
    if (place.kind == Node::Kind::number) {
      std::ranges::fill(cells, static_cast<T>(step_.numbers[place.index]));
    } else if (!loaded_) {
      std::ranges::copy(unloaded_.at(name), cells.begin());
    } else {
      const std::size_t row_size = step_.row_size();
      const auto take = [&](Range rows, std::span<const T> held) {
        take_array(*runtime_, held, place.arrays, place.index, row_size,
                   cells.subspan((rows.begin - rows_.begin) * row_size, rows.size() * row_size));
      };
      place.kind == Node::Kind::field ? loaded_->slabs.read(take) : loaded_->slabs.read_constants(take);
    }
  }

  void set(const std::string& name, const Value<T>& value) {
    const Place place = place_of(name);
    check(name, value);
    require_fields();
    if (place.kind != Node::Kind::number) {
      set_array(name, place, source_of(value));
    } else if (value.number) {
      step_.numbers[place.index] = *value.number;
      if (loaded_) loaded_->stepper.set_number(place.index, *value.number);
    } else {
      turn_into_array(name, value.source);
    }
  }

  void unload() {
    move_to_host();
    runtime_ = nullptr;
  }

  void use(Runtime& runtime, RunOptions options, bool has_new_partitioner) {
    if (options.ranks.size() != options_.ranks.size() || options.ranks.rank() != options_.ranks.rank())
      throw std::invalid_argument("a stencil must stay on the ranks that it was made for");
    if (has_new_partitioner || &runtime != runtime_ || options.workers != options_.workers ||
        options.steps_per_exchange != options_.steps_per_exchange)
      move_to_host();
    // The work on other workers cannot be added to that on these.
    const auto is_alike = [](const WorkerReport& share, const Worker& worker) {
      return share.worker.name == worker.name;
    };
    if (!std::ranges::equal(report_.workers, runtime.workers(), is_alike)) report_ = runtime.empty_report();
    runtime_ = &runtime;
    options_ = std::move(options);
    if (loaded_) loaded_->stepper.set_options(loaded_->slabs, watched_options());
  }

  const Operator& step() const { return step_; }
  Range rows() const { return rows_; }
  std::size_t own_cells() const { return rows_.size() * step_.row_size(); }
  std::uint64_t steps_made() const { return steps_made_; }

  std::optional<std::uint64_t> broke_at() const { return broke_at_; }
  void set_steps_made(std::uint64_t steps, std::optional<std::uint64_t> broke_at) {
    steps_made_ = steps;
    broke_at_ = broke_at;
    if (!loaded_) return;
    loaded_->slabs.set_steps_made(steps);
    loaded_->stepper.set_broke_at(broke_at);
  }

  Report take_report() {
    if (loaded_ && !is_lost_) collect(loaded_->slabs.report());
    Report rest;
    rest.workload = report_.workload;
    rest.partitioner = report_.partitioner;
    rest.memory = report_.memory;
    for (const WorkerReport& share : report_.workers) rest.workers.push_back({share.worker});
    return std::exchange(report_, std::move(rest));
  }

 private:
  struct Loaded {
    Loaded(Stepper<T> given, const Source<T>& fields) : stepper(std::move(given)), slabs(stepper.load(fields)) {}

    Stepper<T> stepper;
    Slabs<T> slabs;
  };

  /// A name is one of so many fields, constant arrays or numbers.
  struct Place {
    Node::Kind kind;
    std::size_t index, arrays;
  };

  static std::map<std::string, std::optional<double>> numbers_of(const Values& values) {
    std::map<std::string, std::optional<double>> numbers;
    for (const auto& [name, value] : values) numbers[name] = value.number;
    return numbers;
  }

  static Source<T> source_of(const Value<T>& value) {
    if (!value.number) return [&value](std::size_t first, std::span<T> cells) { value.source(first, cells); };
    return [number = static_cast<T>(*value.number)](std::size_t /*first*/, std::span<T> cells) {
      std::ranges::fill(cells, number);
    };
  }

  std::size_t grid_cells() const { return step_.shape[0] * step_.row_size(); }

  // Slabs have no rows when a row has no cells.
  Range rows_without_cells() const {
    const std::size_t rank = options_.ranks.rank();
    const std::size_t ranks = options_.ranks.size();
    if (rows_by_rank_.size() != ranks) return {step_.shape[0] * rank / ranks, step_.shape[0] * (rank + 1) / ranks};
    const std::size_t first = std::reduce(rows_by_rank_.data(), rows_by_rank_.data() + rank);
    return {first, first + rows_by_rank_[rank]};
  }

  Place place_of(const std::string& name) const {
    const Names& names = step_.names;
    for (const auto& [kind, alike] : {std::pair{Node::Kind::field, &names.fields},
                                      {Node::Kind::constant, &names.constants},
                                      {Node::Kind::number, &names.numbers}}) {
      if (const auto found = std::ranges::find(*alike, name); found != alike->end())
        return {kind, static_cast<std::size_t>(found - alike->begin()), alike->size()};
    }
    std::vector<std::string> all = names.fields;
    all.insert(all.end(), step_.program->inputs().begin(), step_.program->inputs().end());
    throw std::invalid_argument(
        fmt::format("the program has no {}; its names are {}", formats::quote(name), fmt::join(all, ", ")));
  }

  void check(const std::string& name, const Value<T>& value) const {
    if (value.number) return check_number<T>(name, *value.number);
    if (!value.source) throw std::invalid_argument(fmt::format("'{}' has neither a number nor an array", name));
    if (value.size.value_or(grid_cells()) == grid_cells()) return;
    throw std::invalid_argument(fmt::format("'{}' has {} cells, and a grid of shape ({}) has {}", name,
                                            value.size.value_or(0), fmt::join(step_.shape, ", "), grid_cells()));
  }

  void require_fields() const {
    if (is_lost_) throw std::runtime_error("the stencil's fields were lost in an earlier failure; make a new stencil");
  }

  RunOptions watched_options() {
    RunOptions options = options_;
    if (!options.progress) return options;
    options.progress = [this](std::size_t done, std::size_t total) {
      was_interrupted_ = true;
      options_.progress(done, total);
      was_interrupted_ = false;
    };
    return options;
  }

  void load(const std::function<Source<T>(const std::string&)>& source_for) {
    const auto joined = [&](const std::vector<std::string>& names) -> Source<T> {
      std::vector<Source<T>> sources;
      std::ranges::transform(names, std::back_inserter(sources), source_for);
      return [sources, cells = grid_cells()](std::size_t first, std::span<T> values) {
        sources[first / cells](first % cells, values);
      };
    };
    GridRun timed(*runtime_);
    loaded_ = std::make_unique<Loaded>(Stepper<T>(*runtime_, step_, joined(step_.names.constants), watched_options(),
                                                  {.first_step = steps_made_, .rows_by_rank = rows_by_rank_}),
                                       joined(step_.names.fields));
    loaded_->stepper.set_broke_at(broke_at_);
    timed.end("read");
    collect(timed.report(loaded_->slabs));
  }

  void reload() {
    const std::size_t origin = rows_.begin * step_.row_size();
    load([&](const std::string& name) { return source_over<T>(unloaded_.at(name), origin); });
    unloaded_.clear();
  }

  void move_to_host() {
    if (!loaded_) return;
    try {
      for (const auto* names : {&step_.names.fields, &step_.names.constants}) {
        for (const std::string& name : *names) {
          if (is_lost_) break;
          unloaded_[name].resize(own_cells());
          read(name, unloaded_[name]);
        }
      }
    } catch (...) {
      unloaded_.clear();
      throw;
    }
    if (!is_lost_) collect(loaded_->slabs.report());
    loaded_.reset();
  }

  std::vector<T> own_cells_of(const Source<T>& source) const {
    std::vector<T> cells(own_cells());
    if (!cells.empty()) source(rows_.begin * step_.row_size(), cells);
    return cells;
  }

  void set_array(const std::string& name, const Place& place, const Source<T>& source) {
    if (loaded_) {
      const auto put = [&](Range rows, std::span<T> held) {
        put_array(source, 0, place.arrays, place.index, step_.row_size(), rows, held);
      };
      is_lost_ = true;  // A source that throws leaves the array half changed.
      place.kind == Node::Kind::field ? loaded_->slabs.change(put) : loaded_->slabs.change_constants(put);
      is_lost_ = false;
    } else {
      unloaded_.at(name) = own_cells_of(source);
    }
    if (place.kind == Node::Kind::field) renewed_.insert(name);
  }

  void turn_into_array(const std::string& name, const Source<T>& source) {
    std::map<std::string, std::optional<double>> given;
    for (const auto* names : {&step_.names.fields, &step_.names.constants}) {
      for (const std::string& array : *names) given[array] = std::nullopt;
    }
    for (std::size_t i = 0; i < step_.numbers.size(); ++i) given[step_.names.numbers[i]] = step_.numbers[i];
    given[name] = std::nullopt;
    Operator changed(step_.shape, *step_.program, given, boundaries_);
    std::vector<T> cells = own_cells_of(source);
    move_to_host();
    unloaded_[name] = std::move(cells);
    step_ = std::move(changed);
  }

  // Infinities that the user has just set are input, like those of a distance map.
  bool has_broken_field() {
    bool has_any = false;
    const std::size_t row_size = step_.row_size();
    loaded_->slabs.read([&](Range rows, std::span<const T> held) {
      for (std::size_t field = 0; field < step_.fields(); ++field) {
        if (renewed_.contains(step_.names.fields[field])) continue;
        for (std::size_t row = 0; row < rows.size() && !has_any; ++row) {
          has_any = !std::ranges::all_of(held.subspan((row * step_.fields() + field) * row_size, row_size),
                                         [](T cell) { return std::isfinite(cell); });
        }
      }
    });
    return std::ranges::count(options_.ranks.gather_values(static_cast<char>(has_any)), 1) != 0;
  }

  // Adds a report of the slabs, whose counts then begin again.
  void collect(const Report& part) {
    loaded_->slabs.clear_report();
    report_.add_work(part);
    report_.workload = part.workload;
    report_.partitioner = part.partitioner;
    report_.items += part.items;
    report_.seconds += part.seconds;
    for (const auto& [phase, seconds] : part.phases) report_.phases[phase] += seconds;
    for (const auto& [name, figure] : part.result)
      report_.result[name] = figure + (name == "cuts_moved" ? report_.result[name] : 0);
  }

  Runtime* runtime_;  // This is null after unload().
  RunOptions options_;
  Boundaries boundaries_;
  std::vector<std::size_t> rows_by_rank_;
  Operator step_;
  Report report_;
  Range rows_;
  std::uint64_t steps_made_ = 0;
  std::optional<std::uint64_t> broke_at_;
  std::set<std::string> renewed_;  // These fields were set after the last step.
  bool was_interrupted_ = false;   // The progress callback has thrown.
  bool is_lost_ = false;
  std::map<std::string, std::vector<T>> unloaded_;
  std::unique_ptr<Loaded> loaded_;
};

template <class T>
Stencil<T>::Stencil(Runtime& runtime, const Program& program, Shape shape, const Values& values,
                    const Boundaries& boundaries, RunOptions options, std::vector<std::size_t> rows_by_rank)
    : state_(std::make_unique<State>(runtime, program, std::move(shape), values, boundaries, std::move(options),
                                     std::move(rows_by_rank))) {}
template <class T>
Stencil<T>::Stencil(Stencil&& other) noexcept = default;
template <class T>
Stencil<T>& Stencil<T>::operator=(Stencil&& other) noexcept = default;
template <class T>
Stencil<T>::~Stencil() = default;

template <class T>
Outcome Stencil<T>::run(std::size_t steps, std::optional<double> until) {
  return state_->run(steps, until);
}

template <class T>
void Stencil<T>::read(const std::string& name, std::span<T> cells) {
  state_->read(name, cells);
}

template <class T>
std::vector<T> Stencil<T>::operator[](const std::string& name) {
  std::vector<T> cells(state_->own_cells());
  read(name, cells);
  return cells;
}

template <class T>
void Stencil<T>::set(const std::string& name, const Value<T>& value) {
  state_->set(name, value);
}

template <class T>
void Stencil<T>::unload() {
  state_->unload();
}

template <class T>
void Stencil<T>::use(Runtime& runtime, RunOptions options, bool has_new_partitioner) {
  state_->use(runtime, std::move(options), has_new_partitioner);
}

template <class T>
const Operator& Stencil<T>::step() const {
  return state_->step();
}

template <class T>
Range Stencil<T>::rows() const {
  return state_->rows();
}

template <class T>
std::uint64_t Stencil<T>::steps_made() const {
  return state_->steps_made();
}

template <class T>
std::optional<std::uint64_t> Stencil<T>::broke_at() const {
  return state_->broke_at();
}

template <class T>
void Stencil<T>::set_steps_made(std::uint64_t steps, std::optional<std::uint64_t> broke_at) {
  state_->set_steps_made(steps, broke_at);
}

template <class T>
Report Stencil<T>::take_report() {
  return state_->take_report();
}

template struct Value<float>;
template struct Value<double>;
template class Stencil<float>;
template class Stencil<double>;

}  // namespace yoke::stencil
