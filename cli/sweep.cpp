#include "yoke/study/sweep.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "yoke/cli/session.hpp"
#include "yoke/study/axis.hpp"
#include "yoke/study/sweep_output.hpp"
#include "yoke/study/sweep_words.hpp"
#include "yoke/study/trace.hpp"

namespace yoke::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> stop_asked = false;

// A sweep can take hours, so a job's time limit or Ctrl-C ends it after the present run, with what it has.
void stop_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int /*number*/) { stop_asked = true; };
    action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));  // a second Ctrl-C kills
    sigaction(number, &action, nullptr);
  }
}

study::SweepOptions sweep_options(const ComputeArguments& compute, const WorkloadArguments& workload,
                                  const SweepArguments& sweep) {
  constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();
  study::SweepOptions options{.more_defaults = sweep.plugin_policies,
                              .warmups = parse_count(sweep.warmups, "--warmups", 0, 1000),
                              .repeats = parse_count(sweep.repeats, "--repeats", 1, 1000),
                              .seed = parse_count(workload.seed, "--seed", 0, kNoLimit),
                              .parameters = workload.parameters,
                              .devices = compute.devices.value_or("auto")};
  if (!compute.partitioner.empty()) options.partitioners = study::parse_policies(compute.partitioner, "--partitioner");
  if (sweep.alpha) options.alphas = study::parse_shares(*sweep.alpha, "--alpha");
  if (sweep.chunk) options.chunks = study::parse_counts(*sweep.chunk, "--chunk", 1, kNoLimit);
  if (compute.cpus) options.cpus = study::parse_counts(*compute.cpus, "--cpus", 1, 256);
  if (!workload.size.empty()) options.sizes = study::parse_sizes(workload.size, "--size");
  for (const std::string& name : study::parse_names(compute.memory, "--memory")) {
    options.memories.push_back(parse_memory_mode(name));
  }
  for (const std::string& name : study::parse_names(compute.placement, "--placement")) {
    options.placements.push_back(parse_placement(name));
  }
  if (sweep.simulate) options.platform = study::read_platform(*sweep.simulate);
  if (sweep.simulate && compute.devices) warn("--devices is ignored: a simulation takes its devices from the platform");
  return options;
}

// Two outputs with one name would leave only the later.
void check_outputs_differ(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (std::ranges::count_if(paths, [&](const std::string& other) { return are_one_file(path, other); }) > 1) {
      throw std::invalid_argument(fmt::format("{} would be overwritten by another of the sweep's files", path));
    }
  }
}

// Keeps in --trace the first timed run of the first policy that is not one of the static splits, if there is one.
study::Sweep::Observer trace_writer(const study::SweepResult& plan, formats::OutputFile& file) {
  const study::Group& group = plan.groups.front();
  const auto dynamic =
      std::ranges::find_if(group.cases, [](const study::Case& one) { return !one.alpha && one.solo.empty(); });
  const std::string policy = (dynamic != group.cases.end() ? *dynamic : group.cases.front()).policy;
  return [&plan, &file, policy, written = false](const study::Group& ran, const study::Case& one,
                                                 const Report& report) mutable {
    if (written || one.policy != policy || !one.solo.empty()) return;
    written = true;
    study::write_trace(report,
                       fmt::format("{}: {}, {}, {}", study::machine_text(plan, &ran), plan.label,
                                   study::group_text(plan, ran), policy),
                       file);
    file.commit();
  };
}

}  // namespace

int sweep_command(const ComputeArguments& compute, const WorkloadArguments& workload, const SweepArguments& arguments,
                  const std::string& command_line) {
  if (workload.workload.empty()) throw std::invalid_argument("name a WORKLOAD; `yoke run --list` lists them");
  if (workload.output.empty()) throw std::invalid_argument("give a directory for the results with -o DIR");
  refuse_foreign_options(workload);
  study::SweepOptions options = sweep_options(compute, workload, arguments);
  options.command = command_line;
  options.stop = [] { return stop_asked.load(); };
  const study::Sweep sweep(find_workload(workload.workload), options);

  const fs::path directory = workload.output;
  const std::string csv_path = directory / "results.csv";
  const std::string page_path = directory / "report.html";
  const std::string summary_path = directory / "summary.json";
  check_outputs_differ(
      {arguments.simulate.value_or(""), csv_path, page_path, summary_path, compute.report, compute.trace});
  std::error_code error;
  fs::create_directories(directory, error);
  if (error)
    throw std::invalid_argument(fmt::format("{}: cannot make the directory: {}", workload.output, error.message()));
  formats::OutputFile csv(csv_path);
  formats::OutputFile page(page_path);
  formats::OutputFile summary(summary_path);
  std::optional<formats::OutputFile> report;
  std::optional<formats::OutputFile> trace;
  if (!compute.report.empty()) report.emplace(compute.report);
  if (!compute.trace.empty()) trace.emplace(compute.trace);

  stop_on_signals();
  if (!compute.quiet) {
    std::fputs(
        fmt::format("sweep: {}\n", study::count_text(sweep.runs(), options.platform ? "simulated run" : "run")).c_str(),
        stderr);
  }
  ProgressBar bar(!compute.quiet);
  const study::SweepResult result = sweep.run([&bar](std::size_t done, std::size_t total) { bar.show(done, total); },
                                              trace ? trace_writer(sweep.plan(), *trace) : nullptr);
  bar.clear();

  // All are written before any is replaced, so that a full disk does not leave files of two sweeps.
  const std::string json = json_text(study::summary_json(result));
  csv.write(study::results_csv(result));
  page.write(study::report_html(result));
  summary.write(json);
  for (formats::OutputFile* file : {&csv, &page, &summary}) file->commit();
  if (report) {
    report->write(json);
    report->commit();
  }

  std::string text = compute.quiet ? "" : fmt::format("{}See {}\n", study::summary_text(result), page_path);
  for (const study::Group& group : result.groups) {
    for (const std::string& failure : study::failures_in(group)) {
      text += fmt::format("yoke: {}{}: {}\n", result.simulated() ? "simulated, " : "", study::group_text(result, group),
                          failure);
    }
  }
  if (result.stopped) text += "yoke: stopped by a signal; the files hold the runs that were made\n";
  std::fputs(text.c_str(), stderr);
  return result.failed() || result.stopped ? 1 : 0;
}

}  // namespace yoke::cli
