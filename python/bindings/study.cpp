// What yoke._study needs: plugins, and study::Sweep over a Python function.
#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "yoke/python/bindings/bindings.hpp"
#include "yoke/python/bindings/plugins.hpp"
#include "yoke/runtime/common/report_files.hpp"
#include "yoke/study/sweep.hpp"
#include "yoke/study/sweep/axis.hpp"
#include "yoke/study/sweep_files.hpp"
#include "yoke/study/sweep_output.hpp"

namespace yoke::python {
namespace {

/// Stands for a Python policy in a sweep's plan. Each call of the swept function makes the real one.
class PolicyName : public Adaptive {
 public:
  explicit PolicyName(std::string name) : name_(std::move(name)) {}

  std::string name() const override { return name_; }

 private:
  std::string name_;
};

/// Makes each run through a yoke._study._Runs. The sweep holds the GIL between runs, since it starts runtimes there.
class SweptFunction : public Workload {
 public:
  SweptFunction(std::string name, nb::handle runs, const RuntimeReservation& reservation)
      : name_(std::move(name)), runs_(runs), reservation_(reservation) {}

  std::string name() const override { return name_; }

  Report run(Runtime& runtime, const RunRequest& request) const override {
    Report report;
    std::string failure;
    try {
      reservation_.lend(runtime, request.run, [&] { failure = run_lent(runtime, request, report); });
    } catch (...) {
      fatal_ = std::current_exception();  // The sweep would take it for the failure of one case.
      throw;
    }
    if (!failure.empty()) throw std::runtime_error(failure);
    return report;
  }

  /// Throws what must end the whole sweep, such as Ctrl-C.
  void rethrow_fatal() const {
    if (fatal_) std::rethrow_exception(fatal_);
  }

 private:
  // Returns why the case fails, or nothing.
  std::string run_lent(Runtime& runtime, const RunRequest& request, Report& report) const {
    const std::shared_ptr<Partitioner> made = request.run.partitioner();
    const auto own = dynamic_cast<PolicyName*>(made.get()) != nullptr ? std::optional(made->name()) : std::nullopt;
    step("prepare", request.size);
    std::string failure;
    try {
      report = runtime.measure(request.run, [&] { failure = step("run", own).value_or(""); });
    } catch (const std::runtime_error& error) {
      if (failure.empty()) failure = error.what();  // A job failed, and the function went on.
    }
    if (!failure.empty()) return failure;
    if (std::ranges::none_of(report.workers, [](const WorkerReport& share) { return share.items != 0; })) {
      throw std::invalid_argument(fmt::format("'{}' ran no job of yoke's, so the sweep has nothing to compare", name_));
    }
    if (request.verify) report.verified = step<bool>("verify");
    return {};
  }

  template <class Result = std::string, class... Arguments>
  std::optional<Result> step(const char* method, const Arguments&... arguments) const {
    std::optional<Result> result;
    const auto call = [&] {
      result = nb::cast<std::optional<Result>>(call_python(runs_.attr(method), nb::make_tuple(arguments...)));
    };
    run_with_gil(call, /*may_compute=*/true);
    return result;
  }

  std::string name_;
  nb::handle runs_;
  const RuntimeReservation& reservation_;
  mutable std::exception_ptr fatal_;
};

struct SweepPlan {
  study::SweepResult run(nb::handle runs) const {
    const RuntimeReservation reservation;
    const SweptFunction function(name, runs, reservation);
    return study::Sweep(function, options).run([&](std::size_t, std::size_t) { function.rethrow_fatal(); });
  }

  std::string name;
  study::SweepOptions options;
};

using AxisText = std::optional<std::string>;

void make_sweep_plan(SweepPlan* self, const Call& defaults, const std::string& name,
                     const std::vector<std::string>& policies, const std::vector<std::string>& own,
                     const AxisText& alpha, const AxisText& chunk, const AxisText& cpus, const AxisText& memory,
                     const AxisText& placement, const std::vector<std::string>& sizes, std::size_t warmups,
                     std::size_t repeats, std::uint64_t seed) {
  study::SweepOptions options{.devices = defaults.options.devices};
  options.verify = defaults.options.verify;
  options.device_timeout_seconds = defaults.options.device_timeout_seconds;
  options.partitioners = policies;
  options.more_defaults = plugin_policies();
  for (const std::string& each : own)
    options.own_policies[each] = [each] { return std::make_shared<PolicyName>(each); };
  if (alpha) options.alphas = study::parse_shares(*alpha, "alpha");
  if (chunk) options.chunks = study::parse_counts(*chunk, "chunk", 1, std::numeric_limits<std::size_t>::max());
  if (defaults.options.cpus != 0) options.cpus = {defaults.options.cpus};
  if (cpus) options.cpus = study::parse_counts(*cpus, "cpus", 1, 256);
  for (const std::string& each :
       study::parse_names(memory.value_or(std::string(to_string(defaults.options.memory))), "memory"))
    options.memories.push_back(parse_memory_mode(each));
  for (const std::string& each :
       study::parse_names(placement.value_or(std::string(to_string(defaults.options.placement))), "placement"))
    options.placements.push_back(parse_placement(each));
  options.sizes = sizes;
  options.warmups = warmups;
  options.repeats = repeats;
  options.seed = seed;
  options.command = fmt::format("yoke.sweep({})", name);
  new (self) SweepPlan{name, std::move(options)};
}

}  // namespace

void bind_study(nb::module_& module) {
  using study::SweepResult;
  module.def("load_plugin", [](const std::filesystem::path& path) { return load_plugin(path); }, "path"_a);
  module.def(
      "parse_policies", [](const std::string& text) { return study::parse_policies(text, "partitioner"); }, "text"_a);
  module.def("parse_sizes", [](const std::string& text) { return study::parse_sizes(text, "size"); }, "text"_a);

  nb::class_<SweepResult>(module, "SweepResult")
      .def("page", [](const SweepResult& result) { return to_str(study::report_html(result)); })
      .def("csv", [](const SweepResult& result) { return to_str(study::results_csv(result)); })
      .def("json", [](const SweepResult& result) { return json_text(study::summary_json(result)); })
      .def("text", [](const SweepResult& result) { return to_str(study::summary_text(result)); })
      .def(
          "save",
          [](const SweepResult& result, const std::filesystem::path& directory) {
            run_without_gil([&] { study::SweepFiles(directory).write(result); });
          },
          "directory"_a);

  nb::class_<SweepPlan>(module, "SweepPlan")
      .def("__init__", make_sweep_plan, "defaults"_a, "name"_a, "policies"_a, "own"_a, "alpha"_a.none(),
           "chunk"_a.none(), "cpus"_a.none(), "memory"_a.none(), "placement"_a.none(), "sizes"_a, "warmups"_a,
           "repeats"_a, "seed"_a)
      .def("run", &SweepPlan::run, "runs"_a);
}

}  // namespace yoke::python
