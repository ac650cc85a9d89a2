#include "yoke/cli/common/file_guards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "yoke/formats/io/key_material.hpp"
#include "yoke/formats/io/strings.hpp"

namespace yoke::cli {
namespace {

// Programs choose a reader by these suffixes, and none of those readers takes plain text.
constexpr std::array kBinarySuffixes{".npy",     ".npz",     ".png", ".pgm", ".jpg",  ".jpeg", ".gif", ".tif", ".tiff",
                                     ".bmp",     ".svg",     ".pdf", ".h5",  ".hdf5", ".nc",   ".mat", ".xls", ".xlsx",
                                     ".parquet", ".feather", ".pkl", ".gz",  ".bz2",  ".xz",   ".zst", ".zip"};

std::optional<FileIdentity> identity_of(const std::string& path, int stream) {
  struct stat status{};
  if ((path == "-" ? fstat(stream, &status) : stat(path.c_str(), &status)) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino, "", status.st_mode & S_IFMT};
}

bool share_a_regular_file(const FileUse& a, const FileUse& b) {
  return a.identity && a.identity == b.identity && a.identity->type == S_IFREG;
}

bool outputs_collide(const FileUse& a, const FileUse& b) {
  // A job's log may take messages as well as one result.
  if (a.is_message || b.is_message)
    return share_a_regular_file(a, b) && !(names_a_stream(a.path) && names_a_stream(b.path));
  // Any number of outputs may go to a character device, such as a terminal or /dev/null.
  return a.identity && a.identity == b.identity && a.identity->type != S_IFCHR;
}

void check_outputs_apart(const std::vector<FileUse>& inputs, const std::vector<FileUse>& outputs) {
  // A command may have many thousands of outputs, and only those of one identity can collide.
  std::map<std::optional<FileIdentity>, std::vector<const FileUse*>> earlier;
  for (const FileUse& output : outputs) {
    for (const FileUse& input : inputs) {
      if (!share_a_regular_file(output, input)) continue;
      throw std::invalid_argument(
          fmt::format("{} would overwrite {}: an output would replace this input, so write to another file",
                      output.option, input.path == "-" ? "the file on standard input" : input.path));
    }
    std::vector<const FileUse*>& alike = earlier[output.identity];
    for (const FileUse* other : alike) {
      if (!outputs_collide(output, *other)) continue;
      const std::string& path = names_a_stream(other->path) ? output.path : other->path;
      throw std::invalid_argument(fmt::format("{} would overwrite {}, where {} goes: two outputs need two files",
                                              output.option, path == "-" ? "standard output" : path,
                                              other->option == "standard output" ? "the result" : other->option));
    }
    if (output.identity) alike.push_back(&output);
  }
}

void check_suffix(const Argument& output, const std::string& path) {
  const std::string suffix = formats::extension_of(path);
  const auto is_written = [&](const std::string& format) { return format == suffix || format == "*"; };
  if (std::ranges::count(kBinarySuffixes, suffix) == 0 || std::ranges::any_of(output.formats, is_written)) return;
  throw std::invalid_argument(fmt::format("{}: {} writes no {} file, so give it another name{}{}", path, output.name(),
                                          suffix, output.formats.empty() ? "" : "; it can write ",
                                          fmt::join(output.formats, " or ")));
}

void check_is_file_or_word(const Argument& input, const std::string& text) {
  std::error_code ignored;
  if (const NamedValue named(text);
      input.is_named && named.is_number() && std::filesystem::is_regular_file(named.value, ignored)) {
    throw std::invalid_argument(
        fmt::format("{0} {1} could be the file of that name or the number; write {2}=./{3} for the file, or rename it",
                    input.name(), text, named.name, named.value));
  }
  if (std::ranges::count(input.choices, text.substr(0, text.find(':'))) == 0) return;
  if (!std::filesystem::is_regular_file(text, ignored)) return;
  throw std::invalid_argument(
      fmt::format("{0} {1} could be the file of that name or the built-in one; write ./{1} for the file, or rename it",
                  input.name(), text));
}

// OutputFile refuses to replace a key, but it cannot see a file behind a redirection, so that is checked here.
void check_redirection_spares_keys(const std::string& path) {
  const std::string file = file_behind_output(path);
  if (file.empty() || identity_of_output(path) == identity_of("-", STDERR_FILENO)) return;  // A log may quote a key.
  if (const formats::KeyMaterial content = formats::key_material_in(file); content != formats::KeyMaterial::none) {
    throw std::invalid_argument(
        fmt::format("{}: it holds {}, so redirect the output to another file", file, describe(content)));
  }
}

}  // namespace

bool names_a_stream(const std::string& path) {
  return path == "-" || path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

bool names_a_file(const std::string& path) {
  std::error_code ignored;
  return !path.empty() && !names_a_stream(path) && !std::filesystem::is_other(path, ignored);
}

std::string file_behind_output(const std::string& path) {
  const std::optional<FileIdentity> existing = identity_of(path, STDOUT_FILENO);
  if (existing && existing->type != S_IFREG) return "";
  return formats::resolved_target(path == "-" ? "/proc/self/fd/1" : path);
}

std::optional<FileIdentity> identity_of_output(const std::string& path) {
  if (std::optional<FileIdentity> existing = identity_of(path, STDOUT_FILENO)) return existing;
  const std::filesystem::path target = file_behind_output(path);
  for (std::filesystem::path folder = target; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (const std::optional<FileIdentity> found = identity_of(folder, -1))
      return FileIdentity{found->device, found->inode, target.lexically_relative(folder)};
  }
  return std::nullopt;
}

std::vector<FileUse> uses_of(const Command& command, Argument::Kind kind) {
  std::vector<FileUse> uses;
  for (const Argument& argument : command.arguments) {
    if (argument.kind != kind) continue;
    for (const std::string& path : argument.paths()) {
      const bool is_input = kind == Argument::Kind::input;
      uses.push_back({!is_input && path == "-" && argument.given.empty() ? "standard output" : argument.name(), path,
                      is_input ? identity_of(path, STDIN_FILENO) : identity_of_output(path), path == "/dev/stderr"});
    }
  }
  return uses;
}

bool is_standard_input(const FileUse& input) {
  return names_a_stream(input.path) && input.identity == identity_of("-", STDIN_FILENO);
}

void check_files(const Command& command) {
  const std::vector<FileUse> inputs = uses_of(command, Argument::Kind::input);
  if (std::ranges::count_if(inputs, is_standard_input) > 1)
    throw std::invalid_argument("only one input can be standard input");

  std::vector<FileUse> outputs = uses_of(command, Argument::Kind::output);
  // The options of all computing commands come first, and messages read better with the command's own first.
  std::ranges::stable_partition(outputs, [&](const FileUse& use) {
    const Argument* argument = command.argument(use.option);
    return argument == nullptr || argument->variable.empty();
  });
  if (command.prints) outputs.push_back({"standard output", "-", identity_of("-", STDOUT_FILENO), true});
  outputs.push_back({"standard error", "/dev/stderr", identity_of("-", STDERR_FILENO), true});
  check_outputs_apart(inputs, outputs);
  for (const FileUse& output : outputs) {
    if (names_a_stream(output.path)) check_redirection_spares_keys(output.path);
  }

  for (const Argument& argument : command.arguments) {
    for (const std::string& text : argument.given) {
      if (argument.kind == Argument::Kind::input) check_is_file_or_word(argument, text);
      if (argument.kind == Argument::Kind::output && !argument.is_directory()) check_suffix(argument, text);
    }
  }
}

void prepare_outputs(const Command& command) {
  for (const Argument& argument : command.arguments) {
    if (argument.output == nullptr) continue;
    OutputPath& output = *argument.output;
    if (output.empty() && !argument.paths().empty()) output.path = std::string("-");
    output.options.is_private = argument.is_secret();
    // Even when forced, only a secret takes the place of a secret.
    const formats::Replace forced =
        output.options.is_private ? formats::Replace::anything : formats::Replace::public_keys_too;
    if (argument.force != nullptr) output.options.replace = *argument.force ? forced : formats::Replace::nothing;
  }
}

}  // namespace yoke::cli
