// `yoke stencil` advances a grid, or a program's fields, from file to file.
#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/cli/common/table_options.hpp"
#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/new_directories.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/formats/tables/number.hpp"
#include "yoke/workloads/stencil/file_job.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

struct StencilArguments {
  std::string grid;
  std::string weights;
  std::string coefficients;
  std::string program;
  std::vector<std::string> fields;
  std::optional<std::string> shape;
  std::optional<std::string> steps;
  std::string first_step = "0";
  std::optional<std::string> until;
  std::optional<std::string> every;
  std::optional<std::string> snapshot;
  std::string boundary = "zero";
  std::string type;
  std::string time_block = "0";
  OutputPath output;
  OutputPath png;
  bool png_alone = false;
  std::optional<std::string> slice;
  std::optional<std::string> scale;
  TableArguments table;

  bool draws_beside_results() const { return png_alone && png.empty(); }
};

std::vector<std::string> parts_between(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream list(text + separator);
  for (std::string part; std::getline(list, part, separator);) parts.emplace_back(formats::trim(part));
  return parts;
}

double field_number(const NamedValue& field) {
  // A comma could be a decimal mark or group thousands.
  const auto number = field.value.find(',') == std::string::npos ? formats::parse_number(field.value) : std::nullopt;
  if (!number) {
    throw std::invalid_argument(
        fmt::format("--field {}={}: write a number with no comma, such as 1000 or 0.5", field.name, field.value));
  }
  const double value = formats::nearest_real(*number);
  if (std::isinf(value) && formats::has_digit(field.value))
    throw std::invalid_argument(fmt::format("--field {}: the number is too large for a double", field.name));
  return value;
}

void read_field_arguments(const StencilArguments& given, stencil::FileOptions& options) {
  for (const std::string& text : given.fields) {
    const NamedValue field(text);
    const auto is_of_name = [](unsigned char c) { return c == '_' || std::isalnum(c) != 0; };
    if (field.name.empty() || field.value.empty() || !std::ranges::all_of(field.name, is_of_name))
      throw std::invalid_argument(fmt::format("--field takes NAME=FILE or NAME=NUMBER, not {}", formats::quote(text)));
    if (!options.fields.emplace(field.name, field.value).second)
      throw std::invalid_argument(fmt::format("--field {} is given twice", field.name));
    if (field.is_number()) options.fields[field.name] = field_number(field);
  }
  if (!given.shape) return;
  stencil::Shape& shape = options.shape.emplace();
  for (const std::string& side : parts_between(*given.shape, given.shape->find(',') == std::string::npos ? 'x' : ','))
    shape.push_back(parse_count(side, "each side of --shape", 0, std::size_t{1} << 48));
}

void read_step_arguments(const StencilArguments& given, stencil::FileOptions& options) {
  constexpr std::size_t kMostSteps = 1'000'000'000;
  options.steps = parse_count(given.steps.value_or("1"), "--steps", 0, kMostSteps);
  options.first_step = parse_count(given.first_step, "--first-step", 0, 1'000'000'000'000'000);
  if (given.until) options.until = parse_real(*given.until, "--until");
  if (given.until && !given.steps) throw std::invalid_argument("--until needs --steps, the most steps to make");
  if (given.every) options.every = parse_count(*given.every, "--every", 1, kMostSteps);
  if (given.every && options.snapshot_count() == 0) {
    throw std::invalid_argument(fmt::format("--every {} would make no snapshot, since the run goes from step {} to {}",
                                            options.every, options.first_step, options.first_step + options.steps));
  }
  if (given.snapshot) options.snapshot_fields = parts_between(*given.snapshot, ',');
}

void read_picture_arguments(const StencilArguments& given, stencil::FileOptions& options) {
  if (given.draws_beside_results() && given.program.empty())
    throw std::invalid_argument("--png needs a file's name, unless there is a --program");
  options.picture = given.draws_beside_results() ? given.output.path : given.png.path;
  if ((given.slice || given.scale) && given.png.empty() && !given.png_alone)
    throw std::invalid_argument(
        fmt::format("{} says what --png shows, so give that too", given.slice ? "--slice" : "--scale"));
  if (given.scale) {
    const std::vector<std::string> ends = parts_between(*given.scale, ':');
    if (ends.size() != 2)
      throw std::invalid_argument(fmt::format("--scale must be LOW:HIGH, not {}", formats::quote(*given.scale)));
    options.scale = {parse_real(ends[0], "--scale's LOW"), parse_real(ends[1], "--scale's HIGH")};
  }
  if (!given.slice) return;
  const std::size_t colon = given.slice->find(':');
  options.slice = {colon == std::string::npos ? 0 : parse_count(given.slice->substr(0, colon), "--slice's axis", 0, 2),
                   parse_count(given.slice->substr(colon + 1), "--slice's index", 0, std::size_t{1} << 48)};
}

stencil::FileOptions stencil_options(const StencilArguments& given) {
  stencil::FileOptions options{
      .grid = given.grid, .weights = given.weights, .coefficients = given.coefficients, .program = given.program};
  if (!given.output.empty()) options.output = given.output.path;
  options.boundary = stencil::parse_boundaries(given.boundary);
  options.table = table_options(given.table);
  if (given.type == "float" || given.type == "float32") {
    options.precision = stencil::Precision::single;
  } else if (given.type == "double" || given.type == "float64") {
    options.precision = stencil::Precision::doubled;
  } else if (!given.type.empty()) {
    throw std::invalid_argument(fmt::format("--type must be float or double, not '{}'", given.type));
  }
  read_field_arguments(given, options);
  read_step_arguments(given, options);
  read_picture_arguments(given, options);
  return options;
}

void tell_convergence(const Report& report, const stencil::FileOptions& options, const ComputeArguments& compute) {
  if (!options.until) return;
  if (report.result.at("converged") == 0) {
    warn(fmt::format("it did not converge to {} within --steps {}; the result is that of the last step", *options.until,
                     options.steps));
  } else if (!compute.quiet) {
    note(fmt::format("{}converged at step {}", compute.mix_line != nullptr ? compute.mix_line->name + ": " : "",
                     static_cast<std::size_t>(report.result.at("steps"))));
  }
}

int stencil_command(const ComputeArguments& compute, const StencilArguments& given) {
  const std::size_t time_block = parse_count(given.time_block, "--time-block", 0, 1024);

  stencil::FileOptions options = stencil_options(given);
  // The session opens the report and the trace, which may lie in the new directory.
  formats::NewDirectories directories;
  if (!options.program.empty() && !options.output.value_or("").empty()) directories.make(options.output.value_or(""));
  ComputeSession session(compute);
  options.checkpoint = session.checkpoint();
  options.warn = warn;
  const stencil::FileJob job(session.runtime(), options);
  RunOptions run = session.run_options();
  run.steps_per_exchange = time_block;
  run.progress = [&session, shown = run.progress](std::size_t done, std::size_t total) {
    done == total ? session.clear_progress() : shown(done, total);
  };
  Report report = job.run(run);
  session.clear_progress();
  tell_convergence(report, options, compute);
  return session.finish(std::move(report));
}

void add_stencil_outputs(Command& command, StencilArguments& given) {
  const auto has_weights = [&given] { return given.program.empty(); };
  command.result(given.output, "A .npy file or text, in place of standard output; with --program, a directory")
      .shown_as("FILE|DIR")
      .is_public()
      .writes({".npy"})
      .or_standard_stream([&given] { return given.png.empty() && given.program.empty(); })
      .holds([&given](const std::string& /*path*/) {
        stencil::OutputPaths paths = stencil::output_paths(stencil_options(given));
        if (given.draws_beside_results()) std::ranges::move(paths.pictures, std::back_inserter(paths.arrays));
        return paths.arrays;
      })
      .or_file_if(has_weights);
  command.count("--every", given.every, "Also write NAME.STEP.npy after every N steps");
  command.setting("--snapshot", given.snapshot, "The fields that --every writes (default: all that are assigned)")
      .shown_as("NAME,...");
  command.output("--png", given.png, "Draw the result; with --program, in this directory or that of -o")
      .shown_as("FILE|[DIR]")
      .is_public()
      .writes({".png"})
      .or_alone(given.png_alone)
      .holds([&given](const std::string& /*path*/) { return stencil::output_paths(stencil_options(given)).pictures; })
      .or_file_if(has_weights);
  command.setting("--slice", given.slice,
                  "[AXIS:]INDEX, which --png shows of three axes (default: the middle of axis 0)");
  command.setting("--scale", given.scale, "The ends of --png's colours (default: a field's lowest and highest values)")
      .shown_as("LOW:HIGH");
}

}  // namespace

void add_stencil_command(CommandSet& commands) {
  auto& given = commands.arguments<StencilArguments>();
  Command& command = commands.add_computing(
      commands.top(), "stencil", "Advance a grid of one to three axes by a stencil, or fields by equations",
      [&given](const ComputeArguments& compute) { return stencil_command(compute, given); });
  command.on_ranks = OnRanks::spread;
  command.saves_checkpoints = true;
  command.footer =
      "It has two forms:\n"
      "  yoke stencil grid.npy --weights heat --steps 100 -o out.npy\n"
      "  yoke stencil --program wave.txt --field u=u.npy --field old=u.npy --field c=0.1 --steps 100 -o DIR";
  command.input("GRID", given.grid, "A .npy file or a table; - for standard input");
  command.input("--weights", given.weights, "An array with odd sides up to 9; or heat, heat:ALPHA or jacobi")
      .or_one_of({"heat", "jacobi"});
  command.input("--coefficients", given.coefficients,
                "An array that multiplies each cell's sum, or each of its weights");
  command.input("--program", given.program, "Equations, such as u = u + c*(u[-1] - 2*u + u[1]); - for standard input");
  command.input("--field", given.fields, "A .npy file, a table or a number, for each of the program's names")
      .named()
      .shown_as("NAME=VALUE");
  command.setting("--shape", given.shape, "The grid's shape, such as 64x64, if every --field is a number");
  command.count("--steps", given.steps, "The number of steps (default 1), or with --until the most");
  command.count("--first-step", given.first_step,
                "The steps that the inputs have made; step and snapshots count on from it");
  command.setting("--until", given.until, "Stop after the first step that moves no cell by more than this")
      .shown_as("E");
  command.setting("--boundary", given.boundary,
                  "One, or a list by axis: zero (default), periodic, fixed, nearest, reflect or mirror");
  command.setting("--type", given.type, "float or double (default: float for float32 and float16 files)");
  add_stencil_outputs(command, given);
  command.count("--time-block", given.time_block, "The steps between exchanges of halos, and the most on one tile");
  add_table_options(command, given.table);
}

}  // namespace yoke::cli
