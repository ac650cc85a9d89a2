#include "yoke/cli/common/output_claims.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include "yoke/cli/common/file_guards.hpp"
#include "yoke/formats/io/container.hpp"

namespace yoke::cli {
namespace {

// This extended attribute of an output holds the digest of the launch that wrote it, a space, and the task's index.
constexpr const char* kWriterAttribute = "user.yoke.writer";

std::string short_digest(std::string_view a, std::string_view b) {
  const formats::Digest digest = formats::sha256({a, "/", b});
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(8), ""));
}

std::string recorded_writer(const std::string& path) {
  std::array<char, 64> text{};
  const ssize_t length = getxattr(path.c_str(), kWriterAttribute, text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

}  // namespace

OutputClaims::OutputClaims(const Command& command, const LauncherTask& task)
    : launch_(short_digest(task.launch, "")), task_(std::to_string(task.index)) {
  // Outputs are claimed in sorted order, so that of tasks with the same outputs, the one that gets the first gets all.
  std::set<std::string> outputs;
  for (const Argument& argument : command.arguments) {
    // A checkpoint's directory needs no claim, since it has a lock of its own.
    if (argument.kind != Argument::Kind::output || argument.has_name("--checkpoint")) continue;
    for (const std::string& path : argument.paths()) {
      std::error_code ignored;
      if (argument.is_directory())
        std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
      if (path != "/dev/stderr") outputs.insert(file_behind_output(path));
    }
  }
  outputs.erase("");
  try {
    for (const std::string& output : outputs) claim(output);
  } catch (const std::invalid_argument&) {
    for (const Claim& each : claims_) unlink(each.marker.c_str());
    throw;
  }
}

void OutputClaims::claim(const std::string& output) {
  const std::filesystem::path path = output;
  const std::string marker =
      path.parent_path() / fmt::format(".yoke-{}.claim", short_digest(launch_, path.filename().native()));
  std::string owner = task_;
  if (const int file = open(marker.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666); file >= 0) {
    formats::write_at(file, 0, task_);
    close(file);
  } else if (errno == EEXIST) {
    owner.clear();
    std::ifstream(marker) >> owner;
  } else {
    return;  // The output cannot be made there either, and opening it will say so.
  }
  if (owner == task_) {
    claims_.push_back({output, marker});
    const std::string writer = recorded_writer(output);
    if (!writer.starts_with(launch_ + ' ') || writer == signature()) return;
  }
  throw std::invalid_argument(
      fmt::format("{}: another task of this launch writes this file, and MPI does not join them in this command; give "
                  "each task an output of its own, start one task, or start ranks with mpirun or srun --mpi=pmix",
                  output));
}

OutputClaims::~OutputClaims() {
  const std::string writer = signature();
  for (const Claim& each : claims_) {
    if (setxattr(each.output.c_str(), kWriterAttribute, writer.data(), writer.size(), 0) == 0 || errno == ENOENT)
      unlink(each.marker.c_str());
  }
}

}  // namespace yoke::cli
