#include "yoke/cli/common/session.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "yoke/cli/common/stop_signals.hpp"
#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

void check_static_split(Partitioner& partitioner, const std::vector<Worker>& workers) {
  const std::string policy = partitioner.name();
  if (!policy.starts_with("static:")) return;
  // Starting an empty job refuses weights that do not match the workers, before any work is done.
  partitioner.start({"", 0, workers});
  if (policy.find(',') != std::string::npos) return;

  const std::size_t devices = count_devices(workers);
  const bool no_cpus = devices == workers.size();
  if ((devices == 0 && policy != "static:1") || (no_cpus && policy != "static:0")) {
    warn(fmt::format("{} has no {} to share with, so the {} take everything", policy, no_cpus ? "CPU worker" : "device",
                     no_cpus ? "devices" : "CPUs"));
  }
}

}  // namespace

bool run_alone(Invocation& invocation, std::string_view because) {
  if (invocation.ranks.size() > 1) warn(fmt::format("rank 0 works alone, because {}", because));
  return std::exchange(invocation.ranks, {}).rank() == 0;
}

void refuse_trace(const ComputeArguments& arguments, std::string_view command) {
  if (arguments.trace.empty()) return;
  throw std::invalid_argument(
      fmt::format("{} has no timeline to write, so leave out --trace (or YOKE_TRACE)", command));
}

Machine survey_machine() {
  RuntimeOptions options = RuntimeOptions::unsteered();
  options.devices = "cpu";
  return Runtime(options).machine();
}

ComputeSession::ComputeSession(const ComputeArguments& arguments)
    : arguments_(arguments), bar_(!arguments.quiet && arguments.ranks.rank() == 0 && arguments.mix_line == nullptr) {
  options_.devices = arguments.devices.value_or(options_.devices);
  if (arguments.cpus) options_.cpus = parse_cpus(*arguments.cpus, "--cpus", options_.devices);
  options_.memory = parse_memory_mode(arguments.memory);
  options_.placement = parse_placement(arguments.placement);
  options_.verify = parse_verify(arguments.verify);
  options_.device_timeout_seconds = parse_seconds(arguments.device_timeout, "--device-timeout");
  make_partitioner(arguments.partitioner);
  options_.timeline = !arguments.trace.empty();
  if (arguments.ranks.rank() == 0) files_.emplace(arguments.report.path, arguments.trace.path);
  open_checkpoint();
}

ComputeSession::~ComputeSession() {
  if (checkpoint_) arguments_.stop_signals->end_job();
}

void ComputeSession::open_checkpoint() {
  const double seconds = parse_seconds(arguments_.checkpoint_seconds, "--checkpoint-seconds");
  if (arguments_.checkpoint.empty() || arguments_.ranks.rank() != 0) return;
  if (arguments_.stop_signals == nullptr) {
    warn("this command saves no checkpoint, so a run that is stopped starts again");
    return;
  }
  Checkpoint& checkpoint = checkpoint_.emplace(CheckpointOptions{arguments_.checkpoint.path, seconds, warn});
  // What an earlier run left unchecked must not be reported as verified.
  checkpoint.depends_on("--verify", to_string(options_.verify));
  arguments_.stop_signals->save_to(checkpoint);
}

Runtime& ComputeSession::runtime() {
  if (runtime_ != nullptr) return *runtime_;
  runtime_ = arguments_.mix_line != nullptr ? &arguments_.mix_line->runtime : &own_runtime_.emplace(options_);
  Runtime& runtime = *runtime_;
  start_seconds_ = seconds_since(start_);

  // Runtime::machine() is not asked, since under --devices cpu that would load the devices' drivers.
  const std::size_t cpus = runtime.workers().size() - count_devices(runtime.workers());
  if (own_runtime_ && cpus > runtime.host_threads()) {
    warn(fmt::format("{} CPU workers share the {} cores that this job may use", cpus, runtime.host_threads()));
  }
  check_static_split(*make_partitioner(arguments_.partitioner), runtime.workers());
  return runtime;
}

PartitionerFactory ComputeSession::partitioner() const {
  return [text = arguments_.partitioner] { return std::shared_ptr(make_partitioner(text)); };
}

ProgressCallback ComputeSession::progress() {
  return [this](std::size_t done, std::size_t total) {
    arguments_.ranks.check();
    bar_.show(done, total);
  };
}

RunOptions ComputeSession::run_options() {
  RunOptions options{.partitioner = partitioner(), .progress = progress(), .ranks = arguments_.ranks};
  options.name = "command";  // Without a run's name, its jobs of different labels would compete, in short chunks.
  if (arguments_.mix_line != nullptr) {
    options.priority = arguments_.mix_line->priority;
    options.name = arguments_.mix_line->name;
  }
  return options;
}

void ComputeSession::write_report(const nlohmann::ordered_json& json) {
  if (files_) files_->write_report(json);
}

// Other ranks' devices are not known here, so with ranks this says nothing.
std::string ComputeSession::unopened_devices_text() const {
  std::string text;
  if (runtime_ == nullptr || arguments_.ranks.size() > 1) return text;
  for (const Worker& worker : runtime_->workers()) {
    if (!runtime_->is_open(worker))
      text += fmt::format("  {} was not opened: the CPUs finished without it\n", worker.name);
  }
  return text;
}

int ComputeSession::finish(Report report) { return finish(std::move(report), nlohmann::ordered_json::object()); }

int ComputeSession::finish(Report report, const nlohmann::ordered_json& more) {
  bar_.clear();
  arguments_.ranks.merge(report);
  if (arguments_.ranks.rank() != 0) return 0;
  const bool right = report.verified.value_or(true);
  if (arguments_.mix_line != nullptr) {
    arguments_.mix_line->report = std::move(report);
    return right ? 0 : 1;
  }
  const double seconds = seconds_since(start_);
  report.phases["start"] = start_seconds_;
  report.phases["other"] = seconds - start_seconds_ - report.seconds;
  report.seconds = seconds;
  if (checkpoint_) report.result.merge(checkpoint_->figures());
  if (files_ && files_->has_report()) {
    nlohmann::ordered_json json = report.to_json();
    json.update(more);
    files_->write_report(json);
  }
  if (files_) files_->write_trace(report, fmt::format("yoke {}, {}", report.workload, report.partitioner));

  if (!arguments_.quiet || !right) std::fputs((report.summary() + unopened_devices_text()).c_str(), stderr);
  return right ? 0 : 1;
}

}  // namespace yoke::cli
