// What every command that computes has: the common options, and the session that turns them into a runtime.
#pragma once

#include <chrono>
#include <optional>

#include "yoke/cli/common/descriptor.hpp"
#include "yoke/cli/common/printing.hpp"
#include "yoke/cli/common/progress_bar.hpp"
#include "yoke/formats/io/output_file.hpp"
#include "yoke/runtime/common/launcher.hpp"
#include "yoke/runtime/ranks.hpp"
#include "yoke/runtime/runtime.hpp"
#include "yoke/workloads/checkpoint.hpp"

namespace yoke::cli {

class StopSignals;

/// What a line of `yoke mix` shares with the mix.
struct MixLine {
  Runtime& runtime;
  int priority = 0;
  std::string name{};              ///< as RunOptions::name
  std::optional<Report> report{};  ///< ComputeSession::finish leaves it here, and prints and writes nothing.
};

/// What a command is given beside its arguments.
struct Invocation {
  Ranks ranks{};                        ///< There are several only if the command is OnRanks::spread.
  std::string command_line{};           ///< This is the text that reports record, with no secrets in it.
  StopSignals* stop_signals = nullptr;  ///< This is null unless the command saves checkpoints and has --checkpoint.
  std::optional<LauncherTask> task{};   ///< This is set if the command must claim its outputs from other tasks.
  MixLine* mix_line = nullptr;          ///< This is null unless the command is a line of a mix.
};

/// The options of every command that computes, as they were typed. ComputeSession checks them.
struct ComputeArguments : Invocation {
  std::optional<std::string> devices;
  std::optional<std::string> cpus;
  std::string partitioner = "adaptive";
  std::string memory = "explicit";
  std::string placement = "home";
  std::vector<std::string> plugins;
  std::vector<std::string> plugin_policies;  ///< These name the partitioners that the plugins have added.
  OutputPath report;
  OutputPath trace;
  OutputPath checkpoint;
  std::string checkpoint_seconds = "60";
  std::string verify = "none";
  std::string device_timeout = "600";
  bool quiet = false;
};

/// Leaves the command to rank 0 alone, and warns with the reason if there are other ranks. Returns false on those,
/// which then have nothing to do.
bool run_alone(Invocation& invocation, std::string_view because);

/// Throws std::invalid_argument if --trace was given. A command that has no timeline calls this.
void refuse_trace(const ComputeArguments& arguments, std::string_view command);

/// Returns the cores and devices that this job may use. It starts and stops a runtime to find out.
Machine survey_machine();

/// One run of a computing command. It owns the runtime, the checkpoint, the progress bar, the report and the trace.
class ComputeSession {
 public:
  /// Checks the arguments, and that the report and the trace can be written, before any work is done. Throws
  /// std::invalid_argument for a bad value.
  explicit ComputeSession(const ComputeArguments& arguments);
  ComputeSession(const ComputeSession&) = delete;
  ComputeSession& operator=(const ComputeSession&) = delete;
  ~ComputeSession();

  /// Returns the runtime, which the first call starts. A line of a mix gets the mix's.
  Runtime& runtime();

  /// Returns null without --checkpoint, and on ranks other than 0.
  Checkpoint* checkpoint() { return checkpoint_ ? &*checkpoint_ : nullptr; }

  PartitionerFactory partitioner() const;
  /// Returns options that hold the partitioner, the progress bar, the ranks, and a line's priority and name.
  RunOptions run_options();
  ProgressCallback progress();
  void clear_progress() { bar_.clear(); }

  /// Joins the ranks' reports, adds the time that the workload did not count, writes the report and the trace, and
  /// prints the summary. Returns the exit status.
  int finish(Report report);
  /// Does the same, and adds the fields of `more` to the report's file.
  int finish(Report report, const nlohmann::ordered_json& more);

  /// Writes the file of --report, if there is one. A command whose report is not a Report calls this, not finish().
  void write_report(const nlohmann::ordered_json& json);

 private:
  void open_checkpoint();
  std::string unopened_devices_text() const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  ComputeArguments arguments_;
  // The arguments have had the variables already, and the session writes the files itself.
  RuntimeOptions options_ = RuntimeOptions::unsteered();
  std::optional<ReportFiles> files_;  // set on rank 0
  std::optional<Runtime> own_runtime_;
  Runtime* runtime_ = nullptr;
  // The checkpoint is destroyed first, so the last progress is saved before the runtime waits for any device.
  std::optional<Checkpoint> checkpoint_;
  double start_seconds_ = 0;
  ProgressBar bar_;
};

}  // namespace yoke::cli
