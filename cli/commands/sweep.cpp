// `yoke sweep` compares partitioners and settings, for real or simulated.
#include "yoke/study/sweep.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "yoke/cli/common/sweep_files.hpp"
#include "yoke/cli/common/workload_command.hpp"
#include "yoke/study/report/text.hpp"
#include "yoke/study/sweep/axis.hpp"
#include "yoke/study/sweep/parts.hpp"

namespace yoke::cli {
namespace {

/// A sweep also takes lists in `size`, and in several members of ComputeArguments.
struct SweepArguments : WorkloadArguments {
  OutputPath output;
  std::optional<std::string> alpha;
  std::optional<std::string> chunk;
  std::string warmups = "1";
  std::string repeats = "5";
  std::optional<std::string> simulate;
  std::optional<std::string> part;
};

std::atomic<bool> stop_asked = false;

// A sweep can take hours, so a job's time limit or Ctrl-C ends it after the present run, with what it has.
void stop_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int /*number*/) { stop_asked = true; };
    action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));  // A second Ctrl-C kills.
    sigaction(number, &action, nullptr);
  }
}

study::SweepPart parse_part(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) throw std::invalid_argument("--part must be I/N, such as 2/8");
  study::SweepPart part;
  part.count = parse_count(text.substr(slash + 1), "N in --part I/N", 1, study::kMostRuns);
  part.number = parse_count(text.substr(0, slash), "I in --part I/N", 1, part.count);
  return part;
}

// A part of a sweep writes one file of its own, in place of the three of a whole sweep.
std::vector<std::string> sweep_outputs_in(const std::string& directory, const SweepArguments& arguments) {
  if (!arguments.part) return study::sweep_files_in(directory);
  return {std::filesystem::path(directory) / study::part_file_name(parse_part(*arguments.part))};
}

study::SweepOptions sweep_options(const ComputeArguments& compute, const SweepArguments& sweep) {
  constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();
  study::SweepOptions options{.more_defaults = compute.plugin_policies,
                              .warmups = parse_count(sweep.warmups, "--warmups", 0, 1000),
                              .repeats = parse_count(sweep.repeats, "--repeats", 1, 1000),
                              .seed = parse_count(sweep.seed, "--seed", 0, kNoLimit),
                              .parameters = sweep.parameters,
                              .devices = compute.devices.value_or("auto")};
  if (!compute.partitioner.empty()) options.partitioners = study::parse_policies(compute.partitioner, "--partitioner");
  if (sweep.alpha) options.alphas = study::parse_shares(*sweep.alpha, "--alpha");
  if (sweep.chunk) options.chunks = study::parse_counts(*sweep.chunk, "--chunk", 1, kNoLimit);
  if (compute.cpus) options.cpus = study::parse_counts(*compute.cpus, "--cpus", 1, 256);
  if (!sweep.size.empty()) options.sizes = study::parse_sizes(sweep.size, "--size");
  for (const std::string& name : study::parse_names(compute.memory, "--memory")) {
    options.memories.push_back(parse_memory_mode(name));
  }
  for (const std::string& name : study::parse_names(compute.placement, "--placement")) {
    options.placements.push_back(parse_placement(name));
  }
  if (sweep.part) options.part = parse_part(*sweep.part);
  if (sweep.simulate) options.platform = study::read_platform(*sweep.simulate);
  if (sweep.simulate && compute.devices) warn("--devices is ignored: a simulation takes its devices from the platform");
  return options;
}

// Returns an observer that writes one timed run to --trace: the first of the first policy that is not a static split,
// or of the first policy if all are static.
study::Sweep::Observer trace_writer(const study::SweepResult& plan, ReportFiles& files) {
  const study::SweepGroup& group = plan.groups.front();
  const auto dynamic =
      std::ranges::find_if(group.cases, [](const study::SweepCase& one) { return !one.alpha && one.solo.empty(); });
  const std::string policy = (dynamic != group.cases.end() ? *dynamic : group.cases.front()).policy;
  return [&plan, &files, policy, written = false](const study::SweepGroup& ran, const study::SweepCase& one,
                                                  const Report& report) mutable {
    if (written || one.policy != policy || !one.solo.empty()) return;
    written = true;
    files.write_trace(report, fmt::format("{}: {}, {}, {}", study::machine_text(plan, &ran), plan.label,
                                          study::group_text(plan, ran), policy));
  };
}

int sweep_command(const ComputeArguments& compute, const SweepArguments& arguments) {
  if (arguments.workload.empty()) throw std::invalid_argument("name a WORKLOAD; `yoke run --list` lists them");
  if (arguments.output.empty()) throw std::invalid_argument("give a directory for the results with -o DIR");
  refuse_foreign_options(arguments);
  study::SweepOptions options = sweep_options(compute, arguments);
  options.command = compute.command_line;
  options.stop = [] { return stop_asked.load(); };
  const study::Sweep sweep(find_workload(arguments.workload), options);

  const std::vector<std::string> paths = sweep_outputs_in(arguments.output.path, arguments);
  study::make_directory(arguments.output.path);
  std::optional<study::SweepFiles> files;
  std::optional<formats::OutputFile> part;
  std::optional<formats::OutputFile> report;
  if (arguments.part) part.emplace(paths[0]);
  if (!arguments.part) files.emplace(arguments.output.path);
  if (!compute.report.empty()) report.emplace(compute.report.path);
  ReportFiles trace("", compute.trace.path);

  stop_on_signals();
  if (!compute.quiet) {
    std::fputs(
        fmt::format("sweep: {}\n", study::count_text(sweep.runs(), options.platform ? "simulated run" : "run")).c_str(),
        stderr);
  }
  ProgressBar bar(!compute.quiet);
  const study::SweepResult result = sweep.run([&bar](std::size_t done, std::size_t total) { bar.show(done, total); },
                                              trace.has_trace() ? trace_writer(sweep.plan(), trace) : nullptr);
  bar.clear();

  const std::string json = files ? files->write(result) : study::part_text(result);
  for (std::optional<formats::OutputFile>* file : {&part, &report}) {
    if (!*file) continue;
    (*file)->write(json);
    (*file)->commit();
  }
  if (compute.quiet) return conclude_sweep(result, "");
  return conclude_sweep(result,
                        files ? files->summary(result) : fmt::format("Wrote {}, for yoke sweep-merge\n", paths[0]));
}

}  // namespace

void add_sweep_command(CommandSet& commands) {
  auto& given = commands.arguments<SweepArguments>();
  ComputeArguments defaults;
  defaults.partitioner.clear();  // A sweep has its own default list of partitioners.
  Command& command = add_workload_command(
      commands, "sweep", "Compare partitioners and settings, and plot the results", given,
      [&given](const auto& compute) { return sweep_command(compute, given); }, defaults);
  add_sweep_directory(command, given.output).holds([&given](const std::string& directory) {
    return sweep_outputs_in(directory, given);
  });
  command.setting("--size", given.size, "Sizes of the input");
  command.setting("--alpha", given.alpha, "The CPUs' shares for static (default 0:1:0.05)");
  command.setting("--chunk", given.chunk, "Chunk sizes for dynamic, and for dmda and shared if they are named");
  command.count("--warmups", given.warmups, "Untimed runs of each case (default 1)");
  command.count("--repeats", given.repeats, "Timed runs of each case (default 5)");
  command.input("--simulate", given.simulate, "Simulate this platform: a JSON file, or a shipped one's name")
      .or_one_of({"laptop", "workstation", "node"});
  command.setting("--part", given.part, "I/N: make only the I-th of N parts of the runs, for sweep-merge");
  for (Argument& argument : command.arguments) {
    for (const char* axis : {"--partitioner", "--alpha", "--chunk", "--cpus", "--memory", "--placement", "--size"}) {
      if (argument.has_name(axis)) argument.repeats = Argument::Repeats::joined_by_commas;
    }
  }
  command.footer =
      "--partitioner, --alpha, --chunk, --cpus, --memory, --placement and --size each take a list, such as 1,2,4.\n"
      "Numbers may be ranges: FIRST:LAST:STEP, or for whole numbers FIRST:LAST and FIRST:LAST:xFACTOR too.\n"
      "Every run is a first run, except under --partitioner remembered, which is adaptive on a later run.";
}

}  // namespace yoke::cli
