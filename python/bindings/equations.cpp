// Programs of equations, for yoke.Stencil. Python has checked the arrays, and lets one thread in at a time.
#include "yoke/workloads/stencil/equations.hpp"

#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

#include <numeric>

#include "yoke/python/bindings/bindings.hpp"
#include "yoke/python/bindings/rank_group.hpp"
#include "yoke/python/bindings/strided_cells.hpp"

namespace yoke::python {
namespace {

/// A number, or this rank's rows of an array.
using GivenValue = std::variant<double, StridedCells>;

/// What a stencil is made from, apart from its values.
struct GridPlan {
  stencil::Program program;
  stencil::Shape shape;  ///< of the whole grid
  stencil::Boundaries boundaries;
  std::vector<std::size_t> rows_by_rank;
  std::size_t time_block;
  std::uint64_t steps_made;
  std::uint64_t broke_at;  // 0 stands for none
};

/// A Stencil that moves from one call's runtime and options to the next's. Use it without the GIL. `terms` are as for
/// RankGroup::agree().
template <class T>
class ResidentStencil : public BufferOwner {
 public:
  ResidentStencil(GridPlan plan, RankGroup group) : plan_(std::move(plan)), group_(std::move(group)) {}

  void load(Lease& lease, const std::map<std::string, GivenValue>& given) {
    typename stencil::Stencil<T>::Values values;
    for (const auto& [name, value] : given) values.emplace(name, value_of(value));
    on_lease(lease, "Stencil()", [&] {
      stencil_.emplace(lease.runtime, plan_.program, plan_.shape, values, plan_.boundaries, options_of(lease),
                       group_.ranks().size() == 1 ? std::vector<std::size_t>() : plan_.rows_by_rank);
      loaded().set_steps_made(plan_.steps_made, plan_.broke_at == 0 ? std::nullopt : std::optional(plan_.broke_at));
    });
  }

  stencil::Outcome run(Lease& lease, const std::string& terms, std::size_t steps, std::optional<double> until) {
    stencil::Outcome outcome;
    on_lease(lease, terms, [&] { shared_error_of<stencil::NotFinite>([&] { outcome = loaded().run(steps, until); }); });
    return outcome;
  }

  void set(Lease& lease, const std::string& terms, const std::string& name, const GivenValue& value) {
    const auto assign = [&] { loaded().set(name, value_of(value)); };
    on_lease(lease, terms, [&] {
      std::holds_alternative<double>(value) ? shared_error_of<std::invalid_argument>(assign) : assign();
    });
  }

  void read(const std::string& name, std::span<T> cells) {
    const std::scoped_lock lock(mutex_);
    loaded().read(name, cells);
  }

  /// Returns the value of a name that is a number, and not an array that was filled with one.
  std::optional<double> number(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const stencil::Operator& step = loaded().step();
    const auto found = std::ranges::find(step.names.numbers, name);
    if (found == step.names.numbers.end()) return std::nullopt;
    return step.numbers[found - step.names.numbers.begin()];
  }

  /// Any thread may call this at any time. It counts the calls that have ended.
  std::uint64_t steps_made() const { return steps_made_; }
  std::uint64_t broke_at() const { return broke_at_; }

  void release_buffers(bool keep) override {
    const std::scoped_lock lock(mutex_);
    keep ? unload() : stencil_.reset();
  }

 private:
  using Placing = std::pair<std::string, std::vector<std::string>>;  // a partitioner's name, and the workers

  stencil::Stencil<T>& loaded() {
    if (!stencil_) throw std::runtime_error("the stencil's fields are lost: " + loss_);
    return *stencil_;
  }

  stencil::Value<T> value_of(const GivenValue& given) const {
    if (const auto* number = std::get_if<double>(&given)) return *number;
    const auto own_rows = plan_.rows_by_rank.begin() + static_cast<std::ptrdiff_t>(group_.ranks().rank());
    std::size_t first_cell = std::accumulate(plan_.rows_by_rank.begin(), own_rows, std::size_t{0});
    for (std::size_t axis = 1; axis < plan_.shape.size(); ++axis) first_cell *= plan_.shape[axis];
    return stencil::Source<T>([cells = std::get<StridedCells>(given), first_cell](std::size_t first, std::span<T> to) {
      cells.read(first - first_cell, to);
    });
  }

  RunOptions options_of(const Lease& lease) const {
    RunOptions options = lease.run_options();
    options.ranks = group_.ranks();
    options.steps_per_exchange = plan_.time_block;
    return options;
  }

  /// Keeps an error that every rank meets alike from RankGroup::together(), which would make the ranks useless.
  template <class Error, class Body>
  void shared_error_of(const Body& body) {
    try {
      body();
    } catch (const Error&) {
      shared_error_ = std::current_exception();
    }
  }

  void on_lease(Lease& lease, const std::string& terms, const std::function<void()>& body) {
    const std::scoped_lock lock(mutex_);
    Placing placing{lease.partitioner, lease.workers};
    // Loading is collective, so if the fields move on one rank, they move on all.
    const std::vector<std::size_t> moves = group_.agree(
        fmt::format("{}\nverify = {}", terms, to_string(lease.runtime.options().verify)), placing != placing_ ? 1 : 0);
    shared_error_ = nullptr;
    placing_.reset();
    std::exception_ptr error;
    try {
      group_.together([&] {
        if (stencil_) stencil_->use(lease.runtime, options_of(lease), std::ranges::count(moves, 1) != 0);
        placing_ = std::move(placing);
        body();
      });
    } catch (...) {
      error = std::current_exception();
    }
    if (stencil_) {
      steps_made_ = stencil_->steps_made();
      broke_at_ = stencil_->broke_at().value_or(0);
      const Report report = stencil_->take_report();
      lease.add(report);
      if (const auto broke = report.result.find("not_finite_at_step"); broke != report.result.end())
        lease.report.result.insert(*broke);
    }
    if (!lease.may_keep_partitioners()) unload();
    if (error || shared_error_) std::rethrow_exception(error ? error : shared_error_);
  }

  void unload() {
    placing_.reset();
    try {
      if (stencil_) stencil_->unload();
    } catch (const std::exception& error) {
      loss_ = error.what();
      stencil_.reset();
    }
  }

  const GridPlan plan_;
  RankGroup group_;
  std::mutex mutex_;
  std::optional<stencil::Stencil<T>> stencil_;
  std::optional<Placing> placing_;  // This is empty while the fields are on no workers.
  std::string loss_ = "the process is ending";
  std::exception_ptr shared_error_;
  std::atomic<std::uint64_t> steps_made_ = 0, broke_at_ = 0;
};

template <class T>
struct SharedStencil {
  std::shared_ptr<ResidentStencil<T>> resident;
};

template <class T>
void bind_equations_of(nb::module_& module, const char* name) {
  using Shared = SharedStencil<T>;
  nb::class_<Shared>(module, name)
      .def(
          "__init__",
          [](Shared* self, const Call& call, const GridPlan& plan, const RankGroup& group,
             const std::map<std::string, GivenValue>& values) {
            const auto resident = make_buffer_owner<ResidentStencil<T>>(plan, group);
            run_on_runtime(call, [&](Lease& lease) { resident->load(lease, values); });
            new (self) Shared{resident};
          },
          "call"_a, "plan"_a, "group"_a, "values"_a)
      .def(
          "run",
          [](const Shared& self, const Call& call, const std::string& terms, std::size_t steps,
             std::optional<double> until) {
            const stencil::Outcome outcome =
                on_runtime(call, [&](Lease& lease) { return self.resident->run(lease, terms, steps, until); });
            return std::pair(outcome.steps, outcome.converged);
          },
          "call"_a, "terms"_a, "steps"_a, "until"_a.none())
      .def(
          "set",
          [](const Shared& self, const Call& call, const std::string& terms, const std::string& key,
             const GivenValue& value) {
            run_on_runtime(call, [&](Lease& lease) { self.resident->set(lease, terms, key, value); });
          },
          "call"_a, "terms"_a, "name"_a, "value"_a)
      .def(
          "read",
          [](const Shared& self, const std::string& key, const OutputVector<T>& out) {
            run_without_gil([&] { self.resident->read(key, {out.data(), out.size()}); });
          },
          "name"_a, "out"_a.noconvert())
      .def(
          "number",
          [](const Shared& self, const std::string& key) {
            std::optional<double> number;
            run_without_gil([&] { number = self.resident->number(key); });
            return number;
          },
          "name"_a)
      .def("unload", [](const Shared& self) { run_without_gil([&] { self.resident->release_buffers(true); }); })
      .def("broke_at", [](const Shared& self) { return self.resident->broke_at(); })
      .def("steps_made", [](const Shared& self) { return self.resident->steps_made(); });
}

void bind_rank_group(nb::module_& module) {
  nb::class_<RankGroup>(module, "RankGroup")
      .def(nb::init<>())
      .def(
          "__init__",
          [](RankGroup* self, int handle) { new (self) RankGroup(without_gil([&] { return RankGroup(handle); })); },
          "fortran_handle"_a)
      .def("agreements", &RankGroup::agreements)
      .def(
          "agree",
          [](RankGroup& self, const std::string& terms, std::size_t own) {
            return without_gil([&] { return self.agree(terms, own); });
          },
          "terms"_a, "own"_a)
      .def(
          "refuse",
          [](const RankGroup& self, bool is_bad_input, const std::string& cause) {
            run_without_gil([&] { self.refuse(is_bad_input, cause); });
          },
          "is_bad_input"_a, "cause"_a);
}

}  // namespace

void bind_equations(nb::module_& module) {
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (const stencil::NotFinite& broke) {
      PyErr_SetString(PyExc_FloatingPointError, broke.what());
    }
  });
  bind_rank_group(module);
  nb::class_<StridedCells>(module, "StridedCells")
      .def(nb::init<std::uintptr_t, const std::string&, const std::vector<std::size_t>&,
                    const std::vector<std::ptrdiff_t>&>(),
           "address"_a, "type"_a, "shape"_a, "strides"_a);
  nb::class_<stencil::Program>(module, "Program")
      .def(
          "__init__",
          [](stencil::Program* self, const nb::bytes& text, const std::string& origin) {
            new (self) stencil::Program(view_of(text), origin);
          },
          "text"_a, "origin"_a)
      .def_ro_static("most_bytes", &stencil::Program::kMostBytes);
  nb::class_<GridPlan>(module, "GridPlan")
      .def(
          "__init__",
          [](GridPlan* self, const stencil::Program& program, const stencil::Shape& shape,
             const std::map<std::string, std::optional<double>>& names, const std::string& boundaries,
             const std::vector<std::size_t>& rows_by_rank, std::size_t time_block, std::uint64_t steps_made,
             std::uint64_t broke_at) {
            const stencil::Boundaries ends = stencil::parse_boundaries(boundaries);
            // This refuses what does not fit together, before the workers start.
            const stencil::Operator checked(shape, program, names, ends);
            new (self) GridPlan{program, shape, ends, rows_by_rank, time_block, steps_made, broke_at};
          },
          "program"_a, "shape"_a, "names"_a, "boundaries"_a, "rows_by_rank"_a, "time_block"_a, "steps_made"_a,
          "broke_at"_a);
  bind_equations_of<float>(module, "Equations32");
  bind_equations_of<double>(module, "Equations64");
}

}  // namespace yoke::python
