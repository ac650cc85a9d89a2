// Keeps a command's outputs away from its inputs, from keys and from each other.
#pragma once

#include <sys/stat.h>

#include "yoke/cli/common/descriptor.hpp"

namespace yoke::cli {

/// Identifies a file whatever its path. One that does not exist yet is identified by the nearest directory that does,
/// and its path from there.
struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;
  std::string new_name{};
  mode_t type = S_IFREG;

  auto operator<=>(const FileIdentity&) const = default;
};

/// One file that a command reads or writes.
struct FileUse {
  std::string option;  ///< This is the argument as messages name it.
  std::string path;
  std::optional<FileIdentity> identity;
  bool is_message = false;  ///< Text for people may share a stream with a result.
};

/// Says whether the path is "-", or one such as /dev/stdout or /dev/fd/3, which means another file in each process.
bool names_a_stream(const std::string& path);

/// Returns false for such a stream, for an empty path, and for a pipe or a device such as /dev/null.
bool names_a_file(const std::string& path);

/// Returns the absolute path, through all links, of the regular file that an output is or will be. The path is empty
/// for any other kind of output.
std::string file_behind_output(const std::string& path);

/// Identifies the file that an output to `path` replaces or creates.
std::optional<FileIdentity> identity_of_output(const std::string& path);

/// Returns a parsed command's inputs, or its outputs. An input that does not exist has no identity.
std::vector<FileUse> uses_of(const Command& command, Argument::Kind kind);

bool is_standard_input(const FileUse& input);

/// Throws std::invalid_argument if an output is also an input or another output, by any name, link or redirection; if
/// its name promises a format that it will not have; or if an input could be a file as well as a word such as "heat".
void check_files(const Command& command);

/// Sets the options of each OutputPath, and makes "-" the path of one that goes to standard output by default.
void prepare_outputs(const Command& command);

}  // namespace yoke::cli
