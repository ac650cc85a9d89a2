// The yoke program: the registry of its commands, and main().
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "yoke/benchmarks/native/benchmarks.hpp"
#include "yoke/cli/common/command_set.hpp"
#include "yoke/cli/common/completion.hpp"
#include "yoke/runtime/common/quick_exit.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {

// The registry of commands, in the order of `yoke --help`. Each line declares the function that a file in commands/
// defines, and calls it, so that a command needs no header.
void add_commands(CommandSet& commands) {
  // clang-format off
  // NOLINTBEGIN(readability-redundant-declaration): a unity build has already seen the definitions.
  void add_modexp_command(CommandSet&);        add_modexp_command(commands);
  void add_paillier_commands(CommandSet&);     add_paillier_commands(commands);
  void add_rsa_commands(CommandSet&);          add_rsa_commands(commands);
  void add_stencil_command(CommandSet&);       add_stencil_command(commands);
  void add_fhe_commands(CommandSet&);          add_fhe_commands(commands);
  void add_ckks_commands(CommandSet&);         add_ckks_commands(commands);
  void add_mix_command(CommandSet&);           add_mix_command(commands);
  void add_run_command(CommandSet&);           add_run_command(commands);
  void add_bench_command(CommandSet&);         add_bench_command(commands);
  void add_tune_command(CommandSet&);          add_tune_command(commands);
  void add_sweep_command(CommandSet&);         add_sweep_command(commands);
  void add_sweep_merge_command(CommandSet&);   add_sweep_merge_command(commands);
  void add_platform_command(CommandSet&);      add_platform_command(commands);
  void add_policies_command(CommandSet&);      add_policies_command(commands);
  void add_selftest_command(CommandSet&);      add_selftest_command(commands);
  void add_demo_command(CommandSet&);          add_demo_command(commands);
  void add_devices_command(CommandSet&);       add_devices_command(commands);
  void add_completion_command(CommandSet&);    add_completion_command(commands);
  // NOLINTEND(readability-redundant-declaration)
  // clang-format on
}

}  // namespace yoke::cli

namespace {

// Opens /dev/null on each standard stream that is closed. Otherwise the next file to be opened would get that
// descriptor, and take in the messages. Each is opened in the wrong direction, so that using it still fails.
void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

int run_program(const std::vector<std::string>& words) {
  namespace cli = yoke::cli;
  yoke::register_workload(yoke::pingpong::workload());
  cli::CommandSet commands;
  cli::add_commands(commands);

  if (words.empty() || words[0] != cli::kCompleteRequest) return commands.run(words);
  std::fputs(cli::complete_words(commands.top(), {words.begin() + 1, words.end()}).c_str(), stdout);
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only a mistake in a descriptor throws outside CommandSet::run
int main(int argc, char** argv) {
  reserve_closed_streams();
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails the write, which is reported.

  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  // A plugin's static objects may have work to do at exit.
  const auto names_plugin = [](const std::string& word) { return word.starts_with("--plugin"); };
  if (std::getenv("YOKE_PLUGIN") != nullptr || std::ranges::any_of(words, names_plugin)) return run_program(words);
  return yoke::run_and_exit_quickly([&] { return run_program(words); });
}
