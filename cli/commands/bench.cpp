// `yoke bench` measures each workload's rates beside its baselines, or the default beside each side alone.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/benchmarks.hpp"
#include "yoke/benchmarks/native/sides.hpp"
#include "yoke/cli/common/workload_command.hpp"

namespace yoke::cli {
namespace {

struct BenchArguments : WorkloadArguments {
  std::string rounds = "5";
  bool json = false;
  bool sides = false;
};

using Json = nlohmann::ordered_json;

// Lays out a list of objects with a column for each key. Text is aligned left, and numbers right.
std::string as_table(const Json& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& column : rows.front().items()) {
    std::vector<std::string> cells{column.key()};
    std::size_t width = cells[0].size();
    for (const Json& row : rows) {
      const Json& value = row.at(column.key());
      if (value.is_number_float()) {
        cells.push_back(fmt::format("{:.2f}", value.get<double>()));
      } else {
        cells.push_back(plain_text(value));
      }
      width = std::max(width, cells.back().size());
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      lines[i] += column.value().is_string() || column.value().is_object() ? fmt::format("  {:<{}}", cells[i], width)
                                                                           : fmt::format("  {:>{}}", cells[i], width);
    }
  }
  std::string text;
  for (const std::string& line : lines) text.append(line, 2).push_back('\n');
  return text;
}

// The columns have fixed widths, since each row is printed as soon as it has been measured.
std::string sides_line(const std::string& workload, const std::string& size, const std::vector<std::string>& cells) {
  std::string line = fmt::format("{:<15}{:>12}", workload, size);
  for (const std::string& cell : cells) line += fmt::format(" {:>10}", cell);
  return line + '\n';
}

std::string sides_line(const Json& row) {
  const auto number = [](const Json& value, double scale) {
    return value.is_null() ? "-" : fmt::format("{:.2f}", scale * value.get<double>());
  };
  std::vector<std::string> cells;
  for (const Json& side : row.at("sides")) {
    const Json& stopped = side.at("stopped_after_seconds");
    cells.push_back(stopped.is_null() ? number(side.at("seconds"), 1e3) : '>' + number(stopped, 1e3));
  }
  for (const char* run : {"first", "remembered"})
    cells.insert(cells.end(), {number(row.at(run).at("seconds"), 1e3), number(row.at(run).at("ratio"), 1)});
  if (!row.at("error").is_null()) cells.push_back("FAILED: " + plain_text(row.at("error")));
  return sides_line(plain_text(row.at("workload")), plain_text(row.at("size")), cells);
}

// Adds the table of sides to `all`, and returns the exit status.
int bench_sides(Runtime& runtime, const RunRequest& request, const BenchArguments& arguments, Json& all) {
  const std::vector<const Workload*> chosen = arguments.workload.empty()
                                                  ? std::vector(workloads().begin(), workloads().end())
                                                  : named_or_all(arguments.workload);
  std::vector<SidesRow> rows;
  for (const Workload* workload : chosen) {
    for (const SidesRow& row : sides_rows(*workload, arguments.size, runtime)) {
      workload->model({row.size, request.seed, request.parameters});  // This refuses a bad size before any run.
      rows.push_back(row);
    }
  }
  if (rows.empty()) throw std::invalid_argument(fmt::format("{} has no row in the table of sides", arguments.workload));

  const auto show = [&](const std::string& text) {
    if (!arguments.json) print(text);
  };
  for (const auto& part : all.at("hardware").items())
    show(fmt::format("{}: {}\n", part.key(), plain_text(part.value())));
  all["cpus"] = runtime.workers().size() - count_devices(runtime.workers());
  all["method"] = sides_method();
  show(fmt::format("CPU workers: {}; times in milliseconds\n\n", plain_text(all.at("cpus"))));
  std::vector<std::string> heads = side_names(runtime);
  heads.insert(heads.end(), {"first", "ratio", "remembered", "ratio"});
  show(sides_line("workload", "size", heads));
  int status = 0;
  for (const SidesRow& row : rows) {
    const Json measured = measure_sides(runtime, row, request, all.at("rounds").get<std::size_t>());
    if (!measured.at("error").is_null()) status = kFailed;
    show(sides_line(measured));
    all["rows"].push_back(measured);
  }
  show(fmt::format("\n{}\n", sides_method()));
  return status;
}

// Adds each workload's rates to `all`.
void bench_baselines(ComputeSession& session, const RunRequest& request, const BenchArguments& arguments, Json& all) {
  const auto rounds = all.at("rounds").get<std::size_t>();
  Runtime& runtime = session.runtime();
  for (const Workload* workload : named_or_all(arguments.workload)) {
    const Json& result = all["workloads"][workload->name()] = run_benchmark(workload->name(), runtime, request, rounds);
    session.clear_progress();
    if (arguments.json) continue;
    print(fmt::format("{}\n{}\n", workload->name(), as_table(result.at("rows"))));
    for (const auto& more : result.items()) {
      if (more.key() != "rows" && more.value().is_array() && !more.value().empty())
        print(as_table(more.value()) + '\n');
    }
    for (const Json& facts : {all.at("hardware"), result.at("software")}) {
      for (const auto& fact : facts.items())
        print(fmt::format("{}: {}\n", fact.key(), fact.value().get<std::string>()));
    }
    print(result.at("method").get<std::string>() + '\n');
  }
}

int bench_command(const ComputeArguments& compute, const BenchArguments& arguments) {
  refuse_trace(compute, "bench");
  if (arguments.sides && compute.partitioner != "adaptive")
    throw std::invalid_argument("--sides judges the default partitioner; `yoke sweep` compares others");
  const bool has_own_size = !arguments.size.empty() && arguments.size != "small" && arguments.size != "large";
  if (arguments.sides && has_own_size && arguments.workload.empty())
    throw std::invalid_argument("with --sides and no WORKLOAD, --size must be small or large");
  const std::size_t rounds = parse_count(arguments.rounds, "--rounds", 1, 1000);
  ComputeSession session(compute);
  const RunRequest request = run_request(session, arguments);
  Runtime& runtime = session.runtime();
  runtime.wait_for_devices();

  Json all = measurement_header(runtime, compute.command_line);
  all["rounds"] = rounds;
  int status = 0;
  if (arguments.sides) {
    status = bench_sides(runtime, request, arguments, all);
  } else {
    bench_baselines(session, request, arguments, all);
  }
  if (arguments.json) print(json_text(all));
  session.write_report(all);
  return status;
}

}  // namespace

void add_bench_command(CommandSet& commands) {
  auto& given = commands.arguments<BenchArguments>();
  Command& command = add_workload_command(commands, "bench", "Measure rates beside the baselines", given,
                                          [&given](const auto& compute) { return bench_command(compute, given); });
  command.footer =
      "With no WORKLOAD it measures all but Chai's fourteen, which the name chai stands for; --sides measures all.";
  command.setting(
      "--size", given.size,
      "The size of the input, for mandelbrot and Chai's workloads; with --sides for any, or small or large");
  command.flag("--sides", given.sides, "Time the default beside each side alone, at a small and a large size");
  command.count("--rounds", given.rounds, "How often each rate is measured (default 5)");
  command.flag("--json", given.json, "Print JSON");
}

}  // namespace yoke::cli
