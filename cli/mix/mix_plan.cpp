#include "yoke/cli/mix/mix_plan.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "yoke/cli/common/file_guards.hpp"
#include "yoke/cli/mix/line_command.hpp"
#include "yoke/formats/io/line_reader.hpp"

namespace yoke::cli {
namespace {

/// Adds lines to a plan in the file's order. Its errors give only the cause.
class MixPlanner {
 public:
  MixPlanner(MixPlan& plan, const Command& mix) : plan_(plan) {
    for (const FileUse& use : uses_of(mix, Argument::Kind::input)) {
      if (is_standard_input(use)) standard_input_reader_ = "yoke mix itself";
      if (use.identity) files_[*use.identity].mix_reads_as = use.option;
    }
    for (const FileUse& use : uses_of(mix, Argument::Kind::output)) {
      if (use.identity && use.identity->type != S_IFCHR) files_[*use.identity].mix_writes_as = use.option;
    }
  }

  void add(JobsFile::Line text, const LineCommand& parsed) {
    const Command& command = parsed.command();
    plan_.lines.push_back({.number = text.number,
                           .words = std::move(text.words),
                           .priority = parsed.priority(),
                           .prints = command.prints});
    for (const FileUse& use : uses_of(command, Argument::Kind::input)) read(use);
    for (const FileUse& use : uses_of(command, Argument::Kind::output)) write(use);
    for (const Argument& argument : command.arguments) {
      if (argument.output == nullptr || argument.output->empty()) continue;
      if (argument.is_secret() && identity_of_output(argument.output->path) == standard_output_)
        plan_.prints_secrets = true;
    }
    if (line().streams) line().waits_for.insert(line().waits_for.end(), stream_users_.begin(), stream_users_.end());
    if (line().streams) stream_users_.clear();
    if (line().streams || line().prints) stream_users_.push_back(place());

    std::vector<std::size_t>& earlier = line().waits_for;
    earlier.insert(earlier.end(), line().reads_from.begin(), line().reads_from.end());
    std::erase(earlier, place());
    std::ranges::sort(earlier);
    earlier.erase(std::ranges::unique(earlier).begin(), earlier.end());
  }

 private:
  struct FileHistory {
    std::optional<std::size_t> writer;  // the last line that writes it
    std::vector<std::size_t> readers;   // the lines that read it after that one
    std::string mix_reads_as, mix_writes_as;
  };

  PlannedLine& line() { return plan_.lines.back(); }
  std::size_t place() const { return plan_.lines.size() - 1; }
  std::string name_of(std::size_t index) const { return fmt::format("line {}", plan_.lines[index].number); }

  // Two lines would each get a part of a pipe's bytes, and a reader that waits for its writer would never open it.
  void require_only_user(const FileUse& use, const FileHistory& file) const {
    if (file.writer || !file.readers.empty()) {
      throw std::invalid_argument(fmt::format("{} is a pipe that {} uses too; join lines by a file", use.path,
                                              name_of(file.writer ? *file.writer : file.readers[0])));
    }
  }

  void read(const FileUse& use) {
    if (is_standard_input(use)) {
      if (!standard_input_reader_.empty()) {
        throw std::invalid_argument(
            fmt::format("{} would be standard input, which {} reads; name a file", use.option, standard_input_reader_));
      }
      standard_input_reader_ = name_of(place());
    }
    // An earlier line may yet make the file, perhaps behind a link.
    const std::optional<FileIdentity> identity = use.identity ? use.identity : identity_of_output(use.path);
    if (!identity || identity->type == S_IFCHR) return;
    FileHistory& file = files_[*identity];
    if (!file.mix_writes_as.empty() || (identity == standard_output_ && identity->type == S_IFREG)) {
      throw std::invalid_argument(fmt::format("the mix's {} would overwrite {}, which this line reads",
                                              file.mix_writes_as.empty() ? "standard output" : file.mix_writes_as,
                                              use.path));
    }
    if (identity->type == S_IFIFO) require_only_user(use, file);
    if (file.writer) line().reads_from.push_back(*file.writer);
    if (identity->type == S_IFDIR) {
      const std::vector<std::size_t>& writers = writers_in_[*identity];
      line().reads_from.insert(line().reads_from.end(), writers.begin(), writers.end());
    }
    file.readers.push_back(place());
    line().inputs.push_back(use.path);
  }

  void write(const FileUse& use) {
    if (!use.identity) return;
    const bool is_device = use.identity->type == S_IFCHR;
    FileHistory& file = files_[*use.identity];
    if (!is_device && !(file.mix_reads_as + file.mix_writes_as).empty()) {
      throw std::invalid_argument(fmt::format("{} would overwrite the mix's {}; write to another file", use.option,
                                              file.mix_reads_as + file.mix_writes_as));
    }
    if (use.identity == standard_output_ || use.identity == standard_error_) {
      line().streams = line().streams || !is_device || names_a_stream(use.path);
      return;
    }
    if (is_device) return;
    if (use.identity->type == S_IFIFO) require_only_user(use, file);

    const auto folder = identity_of_output(std::filesystem::path(file_behind_output(use.path)).parent_path());
    const std::vector<std::size_t> folder_readers = folder ? files_[*folder].readers : std::vector<std::size_t>{};
    if (file.writer && file.readers.empty() && (folder_readers.empty() || folder_readers.back() < *file.writer)) {
      throw std::invalid_argument(
          fmt::format("{} would overwrite {}, which {} writes and no line reads first: two outputs need two files",
                      use.option, use.path, name_of(*file.writer)));
    }
    std::vector<std::size_t>& earlier = line().waits_for;
    if (file.writer) earlier.push_back(*file.writer);
    earlier.insert(earlier.end(), file.readers.begin(), file.readers.end());
    earlier.insert(earlier.end(), folder_readers.begin(), folder_readers.end());
    file.writer = place();
    file.readers.clear();
    if (folder) writers_in_[*folder].push_back(place());
  }

  MixPlan& plan_;
  const std::optional<FileIdentity> standard_output_ = identity_of_output("-");
  const std::optional<FileIdentity> standard_error_ = identity_of_output("/dev/stderr");
  std::map<FileIdentity, FileHistory> files_;
  std::map<FileIdentity, std::vector<std::size_t>> writers_in_;  // by directory
  std::vector<std::size_t> stream_users_;  // the last line that streams a result, and those that print after it
  std::string standard_input_reader_;
};

}  // namespace

MixPlan plan_mix(JobsFile file, const Command& mix, const ComputeArguments& options) {
  MixPlan plan{file.name};
  MixPlanner planner(plan, mix);
  for (JobsFile::Line& text : file.lines) {
    const std::size_t number = text.number;
    LineCommand command(text.words, options);
    try {
      command.parse();
      planner.add(std::move(text), command);
    } catch (const std::invalid_argument& error) {
      throw formats::input_error(plan.name, number, command.text().without_secrets(error.what()));
    }
  }
  for (auto line = plan.lines.rbegin(); line != plan.lines.rend(); ++line) {
    for (const std::size_t earlier : line->waits_for)
      plan.lines[earlier].priority = std::max(plan.lines[earlier].priority, line->priority);
  }
  return plan;
}

}  // namespace yoke::cli
