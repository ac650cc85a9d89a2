#include "yoke/study/function_sweep.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/common/launcher.hpp"
#include "yoke/runtime/plugins.hpp"
#include "yoke/study/sweep/axis.hpp"
#include "yoke/study/sweep/remembered.hpp"
#include "yoke/study/sweep_files.hpp"

namespace yoke::study {
namespace {

/// Refuses a run that never asked for the sweep's partitioner.
class SteerableFunction : public FunctionWorkload {
 public:
  explicit SteerableFunction(const FunctionWorkload& given) : FunctionWorkload(given) {}

  Report run(Runtime& runtime, const RunRequest& request) const override {
    const auto was_asked = std::make_shared<std::atomic<bool>>(false);
    RunRequest watched = request;
    watched.run.partitioner = [was_asked, make = request.run.partitioner] {
      *was_asked = true;
      return make();
    };
    Report report = FunctionWorkload::run(runtime, watched);
    if (*was_asked) return report;
    throw std::runtime_error(name() + " gives every job a partitioner; leave that out, so that the sweep can choose");
  }
};

// Calls `take` with a variable's text and name, unless it is unset or empty. An error names the variable.
void with_variable(const char* name, const std::function<void(const std::string&, const std::string&)>& take) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return;
  const std::optional<std::string> error = failure_of([&] { take(text, name); });
  if (!error) return;
  throw std::invalid_argument(error->find(name) != std::string::npos ? *error : fmt::format("{}: {}", name, *error));
}

void steer_sweep(SweepOptions& options) {
  using Text = const std::string&;
  with_variable("YOKE_PLUGIN", [&](Text path, Text /*name*/) {
    for (Text policy : load_plugins({path})) options.more_defaults.push_back(policy);
  });
  with_variable("YOKE_PARTITIONER", [&](Text text, Text name) {
    if (!options.partitioners.empty()) return;
    options.partitioners = parse_policies(text, name);
    for (Text policy : options.partitioners) make_swept_partitioner(policy, options.own_policies);
  });
  with_variable("YOKE_CPUS", [&](Text text, Text name) {
    if (options.cpus.empty()) options.cpus = parse_counts(text, name, 1, 256);
  });
  with_variable("YOKE_MEMORY", [&](Text text, Text name) {
    if (!options.memories.empty()) return;
    for (Text mode : parse_names(text, name)) options.memories.push_back(parse_memory_mode(mode));
  });
  with_variable("YOKE_PLACEMENT", [&](Text text, Text name) {
    if (!options.placements.empty()) return;
    for (Text placement : parse_names(text, name)) options.placements.push_back(parse_placement(placement));
  });
}

}  // namespace

SweepResult sweep(const Workload& workload, const std::string& directory, SweepOptions options) {
  if (directory.empty()) throw std::invalid_argument("a sweep needs a directory for its results");
  if (options.part.count != 1) throw std::invalid_argument("only `yoke sweep` can write a part of a sweep");
  steer_sweep(options);
  const Sweep planned(workload, std::move(options));
  const std::size_t task = launcher_task().value_or(LauncherTask{}).index;
  SweepFiles files(task == 0 ? directory : fmt::format("{}/task-{}", directory, task));
  SweepResult result = planned.run();
  files.write(result);
  const char* quiet = std::getenv("YOKE_QUIET");
  const bool is_quiet = quiet != nullptr && std::string_view(quiet) == "1";
  std::fputs(((is_quiet ? "" : files.summary(result)) + trouble_text(result)).c_str(), stderr);
  return result;
}

SweepResult sweep(const FunctionWorkload& workload, const std::string& directory, SweepOptions options) {
  const SteerableFunction steerable(workload);
  return sweep(static_cast<const Workload&>(steerable), directory, std::move(options));
}

}  // namespace yoke::study
