// `yoke run` runs a workload on a generated input, and verifies it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "yoke/cli/common/table_options.hpp"
#include "yoke/cli/common/workload_command.hpp"
#include "yoke/formats/io/strings.hpp"

namespace yoke::cli {
namespace {

struct RunArguments : WorkloadArguments {
  OutputPath output;
  TableArguments table;
  bool list = false;
};

// Runs this rank's share of the items, from a seed of its own. The rate is that of all items over the slowest rank.
Report run_by_items(Runtime& runtime, const Workload& workload, RunRequest request) {
  const Ranks ranks = std::exchange(request.run.ranks, {});
  const std::size_t items = workload.model(request).items;
  const auto first_item_of = [&](std::size_t rank) { return items * rank / ranks.size(); };
  request.size = std::to_string(first_item_of(ranks.rank() + 1) - first_item_of(ranks.rank()));
  request.seed += ranks.rank();
  Report report = workload.run(runtime, request);
  const double seconds = std::ranges::max(ranks.gather_values(report.phases["compute"]));
  std::erase_if(report.result, [](const auto& figure) { return figure.first.ends_with("per_second"); });
  if (seconds > 0) report.result["per_second"] = static_cast<double>(items) / seconds;
  return report;
}

// With --input and no -o, a text result goes to standard output.
bool prints_its_result(const RunArguments& arguments) {
  return !arguments.workload.empty() && arguments.parameters.contains("input") &&
         find_workload(arguments.workload).output() == Output::text;
}

void check_output(const Workload& workload, const RunArguments& arguments) {
  const std::string& path = arguments.output.path;
  if (!path.empty() && workload.output() == Output::none)
    throw std::invalid_argument(fmt::format("{} has no result to write, so leave out -o", workload.name()));
  if (workload.output() != Output::text) return;
  if (const std::string suffix = formats::extension_of(path); suffix == ".png" || suffix == ".pgm")
    throw std::invalid_argument(fmt::format("{}: {} writes text, so give it another name", path, workload.name()));
}

void check_table_options(const Workload& workload, const RunArguments& arguments) {
  const bool reads_graphs = std::ranges::count(workload.options(), "undirected", &Workload::Option::name) != 0;
  if (arguments.table.empty() || (reads_graphs && arguments.parameters.contains("input"))) return;
  throw std::invalid_argument(fmt::format("--{} is for the --input of bfs and sssp", arguments.table.begin()->first));
}

int run_command(ComputeArguments compute, const RunArguments& arguments) {
  const bool is_first = compute.ranks.rank() == 0;
  if (arguments.list) {
    for (const Workload* workload : workloads()) {
      std::string line = fmt::format("{:<16}{}", workload->name(), workload->description());
      for (const Workload::Option& option : workload->options()) line += fmt::format(" [--{}]", option.name);
      if (is_first) print(line + '\n');
    }
    return 0;
  }
  if (arguments.workload.empty()) throw std::invalid_argument("name a WORKLOAD; `yoke run --list` shows them");
  const Workload& workload = find_workload(arguments.workload);
  if (workload.spread() == Spread::none && !run_alone(compute, "this workload does not spread")) return 0;
  check_table_options(workload, arguments);
  check_output(workload, arguments);
  const std::string& output = arguments.output.path;
  ComputeSession session(compute);
  RunRequest request = run_request(session, arguments);
  request.output = output;
  request.parameters.insert(arguments.table.begin(), arguments.table.end());
  const bool by_items = workload.spread() == Spread::by_items && compute.ranks.size() > 1;
  const Report report =
      by_items ? run_by_items(session.runtime(), workload, request) : workload.run(session.runtime(), request);
  const int status = session.finish(report);
  for (const auto& [name, value] : report.result) {
    const int digits = value == std::floor(value) ? 15 : 6;  // A count is shown with all its digits.
    if (is_first && output != "-" && output != "/dev/stdout") print(fmt::format("{} {:.{}g}\n", name, value, digits));
  }
  return status;
}

}  // namespace

void add_run_command(CommandSet& commands) {
  auto& given = commands.arguments<RunArguments>();
  Command& command = add_workload_command(commands, "run", "Run a workload on a generated input, and verify it", given,
                                          [&given](const auto& compute) { return run_command(compute, given); });
  command.on_ranks = OnRanks::spread;
  command.runs_by_itself = false;
  command.setting("--size", given.size, "The size of the input");
  command.output("-o,--output", given.output, "Write the result here: distances, counts, or a picture of edges")
      .is_public()
      .writes({".pgm", ".png"})
      .or_standard_stream([&given] { return prints_its_result(given); });
  add_table_options(command, given.table);
  add_column_option(command, given.table, "an edge list's weights");
  command.flag("--list", given.list, "Name the workloads");
}

}  // namespace yoke::cli
