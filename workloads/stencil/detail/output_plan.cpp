#include "yoke/workloads/stencil/detail/output_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/partitioners/parse_number.hpp"

namespace yoke::stencil {
namespace {

void require_option(bool holds, const std::string& otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

void check_names_directory(std::string_view option, const std::string& path) {
  constexpr std::array kFileSuffixes{".npy", ".npz", ".png", ".csv", ".txt"};
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (path != "-" && is_directory(status)) return;
  require_option(
      path != "-" && !exists(status) && std::ranges::count(kFileSuffixes, formats::extension_of(path)) == 0,
      fmt::format("{}: with --program, {} names a directory, which gets a file for each field", path, option));
}

void check_weights_form(const FileOptions& options) {
  require_option(options.fields.empty() && !options.shape && options.snapshot_fields.empty(),
                 "--field, --shape and --snapshot are for --program, so give that in place of GRID and --weights");
  require_option(!options.grid.empty(), "GRID is required, with --weights; or give --program and --field");
  require_option(!options.weights.empty(), "--weights is required with GRID; or give --program and --field");
  if (options.every == 0) return;
  require_option(formats::extension_of(options.output.value_or("")) == ".npy",
                 "--every writes NAME.STEP.npy beside the result, so give -o NAME.npy");
  require_option(options.picture.empty() || formats::extension_of(options.picture) == ".png",
                 "--every draws NAME.STEP.png beside the picture, so give --png NAME.png");
}

void check_program_form(const FileOptions& options) {
  require_option(options.grid.empty() && options.weights.empty() && options.coefficients.empty(),
                 "--program takes no GRID, --weights or --coefficients; give each of its arrays as --field NAME=FILE");
  const std::string directory = options.output.value_or("");
  require_option(!directory.empty(), "--program writes a file for each field, so give -o DIR");
  check_names_directory("-o", directory);
  if (!options.picture.empty()) check_names_directory("--png", options.picture);
}

void check_job_options(const FileOptions& options) {
  options.program.empty() ? check_weights_form(options) : check_program_form(options);
  require_option(!options.until || *options.until >= 0, "--until must be 0 or more");
  if (options.scale) {
    const auto [low, high] = *options.scale;
    require_option(std::isfinite(low) && std::isfinite(high) && low < high, "--scale's LOW must be below its HIGH");
  }
  require_option(options.every != 0 || options.snapshot_fields.empty(),
                 "--snapshot says which fields --every writes, so give that too");
  require_option(options.snapshot_count() <= FileOptions::kMostSnapshots,
                 fmt::format("--every {} would make {} snapshots of a field in {} steps, and the limit is {}",
                             options.every, options.snapshot_count(), options.steps, FileOptions::kMostSnapshots));
}

struct FoundSnapshot {
  std::string path;
  std::size_t step, digits;
};

std::vector<FoundSnapshot> snapshots_beside(const std::filesystem::path& result) {
  const std::string start = result.stem().string() + '.';
  std::vector<FoundSnapshot> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(result.parent_path() / ".", ignored)) {
    const std::string stem = entry.path().stem();
    std::string_view digits = stem;
    if (entry.path().extension() == result.extension() && formats::consume(digits, start) && formats::is_digits(digits))
      found.push_back({result.parent_path() / entry.path().filename(), parse_number<std::size_t>(digits).value_or(0),
                       digits.size()});
  }
  return found;
}

}  // namespace

OutputPlan::OutputPlan(const FileOptions& options, const std::vector<std::string>& assigned)
    : first_(options.first_step),
      last_(first_ + options.steps),
      every_(options.every),
      digits_(std::to_string(last_).size()) {
  check_job_options(options);
  if (options.program.empty()) {
    fields_.push_back({"", options.output, options.picture, every_ != 0});
    pad_as_continued_series();
    return;
  }
  const std::vector<std::string>& chosen = options.snapshot_fields;
  for (const std::string& name : chosen) {
    require_option(std::ranges::count(assigned, name) != 0,
                   fmt::format("--snapshot: the program does not assign {}; choose from {}", formats::quote(name),
                               formats::comma_separated(assigned)));
  }
  const auto inside = [](const std::filesystem::path& directory, const std::string& file) {
    return directory.empty() ? std::string() : (directory / file).string();
  };
  for (const std::string& name : assigned) {
    fields_.push_back({name, inside(options.output.value_or(""), name + ".npy"), inside(options.picture, name + ".png"),
                       every_ != 0 && (chosen.empty() || std::ranges::count(chosen, name) != 0)});
  }
  pad_as_continued_series();
}

// The shortest name has the series' padding, since later steps may have outgrown it.
void OutputPlan::pad_as_continued_series() {
  if (first_ == 0) return;
  std::vector<std::size_t> digits;
  for (const Field& field : fields_) {
    if (!field.has_snapshots) continue;
    for (const FoundSnapshot& snapshot : snapshots_beside(field.array.value_or(""))) {
      if (snapshot.step != 0 && snapshot.step <= first_) digits.push_back(snapshot.digits);
    }
  }
  if (!digits.empty()) digits_ = std::ranges::min(digits);
}

std::vector<std::size_t> OutputPlan::snapshot_steps(std::size_t last) const {
  std::vector<std::size_t> steps;
  if (every_ == 0) return steps;
  for (std::size_t step = (first_ / every_ + 1) * every_; step <= last; step += every_) steps.push_back(step);
  return steps;
}

std::string OutputPlan::at_step(const std::string& result, std::size_t step) const {
  const std::size_t dot = result.rfind('.');
  return fmt::format("{}.{:0{}}{}", result.substr(0, dot), step, digits_, result.substr(dot));
}

OutputPaths OutputPlan::paths() const {
  OutputPaths all;
  const auto add_files = [&](const OutputPlan& plan, bool must_exist) {
    for (const Field& field : plan.fields_) {
      const auto add = [&](const std::string& result, std::vector<std::string>& list) {
        std::vector<std::string> series{result};
        for (const std::size_t step : snapshot_steps(field.has_snapshots ? last_ : 0))
          series.push_back(at_step(result, step));
        std::error_code ignored;
        for (const std::string& path : series) {
          if (!must_exist || std::filesystem::exists(path, ignored)) list.push_back(path);
        }
      };
      if (field.array) add(*field.array, all.arrays);
      if (!field.picture.empty()) add(field.picture, all.pictures);
    }
  };
  add_files(*this, false);
  if (writes_in_stages()) add_files(unfinished(), true);
  return all;
}

bool OutputPlan::writes_in_stages() const {
  return every_ != 0 ||
         std::ranges::any_of(fields_, [](const Field& field) { return !field.name.empty() && !field.picture.empty(); });
}

OutputPlan OutputPlan::unfinished() const {
  OutputPlan plan = *this;
  for (Field& field : plan.fields_) {
    // Several jobs of weights may share a directory, so each has a subdirectory of its own.
    const auto moved = [&](const std::filesystem::path& file) {
      const std::string directory = field.name.empty() ? file.stem().string() + ".yoke-unfinished" : "yoke-unfinished";
      return (file.parent_path() / directory / file.filename()).string();
    };
    field.array = moved(field.array.value_or(""));
    if (!field.picture.empty()) field.picture = moved(field.picture);
  }
  return plan;
}

std::vector<std::string> OutputPlan::results() const {
  std::vector<std::string> all;
  for (const Field& field : fields_) {
    if (field.array) all.push_back(*field.array);
    if (!field.picture.empty()) all.push_back(field.picture);
  }
  return all;
}

OutputPlan::Leftovers OutputPlan::find_leftovers(std::size_t done) const {
  Leftovers found;
  for (const Field& field : fields_) {
    // Without --every, files such as heat.1.npy beside a result of weights are likelier the user's own than snapshots.
    if (!field.array || (field.name.empty() && !field.has_snapshots)) continue;
    look_beside(*field.array, field.has_snapshots, done, found);
    std::string picture = field.picture;
    if (picture.empty()) {
      picture = std::filesystem::path(*field.array).replace_extension(".png");
      std::error_code ignored;
      if (std::filesystem::exists(picture, ignored)) found.to_keep.push_back(picture);
    }
    // Pictures are drawn after the last step, so a run that resumes has none to keep.
    look_beside(picture, field.has_snapshots && !field.picture.empty(), 0, found);
  }
  std::ranges::sort(found.to_remove);
  std::ranges::sort(found.to_keep);
  std::ranges::sort(found.continued);
  return found;
}

void OutputPlan::look_beside(const std::string& result, bool has_snapshots, std::size_t done, Leftovers& found) const {
  for (const auto& [path, step, digits] : snapshots_beside(result)) {
    const bool is_continued = step != 0 && step <= first_;
    if (is_continued || !has_snapshots) {
      (is_continued ? found.continued : found.to_keep).push_back(path);
      continue;
    }
    require_option(
        step != 0 && step <= last_ && step % every_ == 0 && digits == std::max(digits_, std::to_string(step).size()),
        fmt::format("{}: this run would not replace this snapshot, so two runs would be mixed; remove the "
                    "earlier snapshots, or write to another place",
                    path));
    if (step <= done) continue;
    const formats::OutputFile refuses_protected_file(path);
    found.to_remove.push_back(path);
  }
}

}  // namespace yoke::stencil
