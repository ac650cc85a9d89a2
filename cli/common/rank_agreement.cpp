#include "yoke/cli/common/rank_agreement.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "yoke/cli/common/file_guards.hpp"
#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/io/container.hpp"

namespace yoke::cli {
namespace {

// These are statfs's types of NFS, Lustre, GPFS, BeeGFS, Ceph and PanFS, whose inode numbers all clients share.
constexpr std::array<std::uint32_t, 6> kSharedFileSystems{0x6969,     0x0BD00BD0, 0x47504653,
                                                          0x19830326, 0x00C36400, 0xAAD7AAEA};

// Ranks compare only digests, since arguments and small files may be secret, and MPI does not encrypt.
std::string digest_text(std::string_view text) { return std::string(formats::bytes_of(formats::sha256({text}))); }

// An argument that has an environment variable says how a rank runs, so ranks may differ in it.
bool belongs_to_job(const Argument& argument) { return argument.variable.empty(); }

// Returns text that is equal on two ranks only if they see the same copy of the file. It is empty if there is no such
// file, which the command itself will report.
std::string copy_identity(const std::string& path) {
  struct stat file{};
  struct statfs system{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || statfs(path.c_str(), &system) != 0) return "";
  std::string place = "shared";
  if (std::ranges::count(kSharedFileSystems, static_cast<std::uint32_t>(system.f_type)) == 0) {
    std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), place);
    place += fmt::format(" {}", file.st_dev);
  }
  return fmt::format("{} {} {} {}.{} {}.{}", place, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

void require_same_content(const Ranks& ranks, const std::string& path) {
  const std::vector<std::string> copies = ranks.gather_all(copy_identity(path));
  if (std::ranges::count(copies, copies[0]) == std::ssize(copies)) return;
  const std::string& own = copies[ranks.rank()];
  // Of the ranks that see one copy, only the first reads it.
  const bool reads = !own.empty() && &*std::ranges::find(copies, own) == &own;
  const std::vector<std::string> digests =
      ranks.gather_all(reads ? digest_text(formats::checksum_of(*formats::open_input(path))) : "");
  const auto first = std::ranges::find_if_not(digests, &std::string::empty);
  for (auto other = first; other != digests.end(); ++other) {
    if (other->empty() || *other == *first) continue;
    throw std::invalid_argument(
        fmt::format("{}: ranks {} and {} see different content under this name; give every "
                    "rank the same file, or set YOKE_MPI=0 to run each by itself",
                    path, first - digests.begin(), other - digests.begin()));
  }
}

}  // namespace

void require_same_command(const Ranks& ranks, const std::string& path, const Command& command) {
  std::string own = path;
  for (const Argument& argument : command.arguments) {
    if (!belongs_to_job(argument)) continue;
    for (const std::string& value : argument.given)
      own += fmt::format("\n{} {} {}", argument.name(), value.size(), value);
  }
  const std::vector<std::string> all = ranks.gather_all(digest_text(own));
  if (std::ranges::count(all, all[0]) == std::ssize(all)) return;
  throw std::invalid_argument("the ranks were given different commands or files; set YOKE_MPI=0 to run each by itself");
}

bool reads_a_pipe(const Ranks& ranks, const Command& command) {
  const bool own = std::ranges::any_of(command.arguments, [](const Argument& argument) {
    return argument.kind == Argument::Kind::input && !std::ranges::all_of(argument.paths(), names_a_file);
  });
  return std::ranges::count(ranks.gather_values<char>(own ? 1 : 0), 1) != 0;
}

void require_same_inputs(const Ranks& ranks, const Command& command) {
  for (const Argument& argument : command.arguments) {
    if (argument.kind != Argument::Kind::input || !belongs_to_job(argument)) continue;
    for (const std::string& path : argument.given_paths()) require_same_content(ranks, path);
  }
}

}  // namespace yoke::cli
