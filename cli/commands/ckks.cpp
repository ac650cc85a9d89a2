// `yoke ckks` decrypts, multiplies and rotates ciphertexts in SEAL's files.
#include <fmt/format.h>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/formats/arrays/array_file.hpp"
#include "yoke/partitioners/parse_number.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/ckks/evaluator.hpp"
#include "yoke/workloads/ckks/seal_format.hpp"

namespace yoke::cli {
namespace {

struct CkksArguments {
  std::string parms;
  std::string key;
  std::string first;
  std::string second;
  std::string by;
  OutputPath output;
};

/// One run of a `yoke ckks` command, which reads the parameters and the first operand. The result gets that operand's
/// SEAL version and compression, so that the sender's SEAL can read it.
class CkksCommand {
 public:
  CkksCommand(const ComputeArguments& compute, const CkksArguments& given)
      : session_(compute),
        output_(given.output),
        parameters_(ckks::read_parameters(*formats::open_input(given.parms))),
        source_(formats::open_input(given.first)),
        first_(ckks::read_ciphertexts(*source_, parameters_)) {}

  const ckks::Batch& first() const { return first_; }

  template <class Read>
  auto read(const std::string& path, const Read& reader) const {
    return reader(*formats::open_input(path), parameters_);
  }

  /// Runs `work`, writes the ciphertexts or slots that it returns, and returns the exit status.
  template <class Work>
  int finish(std::string_view name, const Work& work) {
    Runtime& runtime = session_.runtime();
    Report report = runtime.empty_report();
    PhaseTimer timer(runtime, report);
    ckks::Evaluator evaluator(runtime, parameters_, session_.run_options());
    const auto result = work(evaluator);
    timer.end("host");
    session_.clear_progress();
    write(result);
    timer.end("write");
    report.add_work(evaluator.take_report());
    report.workload = fmt::format("ckks {}", name);
    report.partitioner = session_.partitioner()()->name();
    report.items = first_.count();
    return session_.finish(report);
  }

 private:
  void write(const ckks::Batch& batch) {
    formats::OutputFile file = output_.open();
    ckks::write_seal([&](std::string_view bytes) { file.write(bytes); }, batch, ckks::framing_of(*source_));
    file.commit();
  }
  void write(const std::vector<double>& slots) {
    formats::ArrayWriter<double> file(output_.path, std::array{slots.size()}, output_.options);
    file.write(slots);
    file.commit();
  }

  ComputeSession session_;
  OutputPath output_;
  ckks::Parameters parameters_;
  std::unique_ptr<formats::ByteSource> source_;
  ckks::Batch first_;
};

int ckks_decrypt(const ComputeArguments& compute, const CkksArguments& given) {
  CkksCommand command(compute, given);
  const ckks::SecretKey key = command.read(given.key, ckks::read_secret_key);
  return command.finish("decrypt", [&](ckks::Evaluator& evaluator) { return evaluator.decrypt(command.first(), key); });
}

int ckks_multiply(const ComputeArguments& compute, const CkksArguments& given) {
  CkksCommand command(compute, given);
  const ckks::Batch second = command.read(given.second, ckks::read_ciphertexts);
  const ckks::RelinKey key = command.read(given.key, ckks::read_relin_key);
  return command.finish(
      "multiply", [&](ckks::Evaluator& evaluator) { return evaluator.multiply(command.first(), second, {&key, 1}); });
}

int ckks_rotate(const ComputeArguments& compute, const CkksArguments& given) {
  const std::optional<int> steps = parse_number<int>(given.by);
  if (!steps) throw std::invalid_argument(fmt::format("--by must be a whole number, not '{}'", given.by));
  CkksCommand command(compute, given);
  const ckks::GaloisKeys keys = command.read(given.key, ckks::read_galois_keys);
  return command.finish("rotate",
                        [&](ckks::Evaluator& evaluator) { return evaluator.rotate(command.first(), keys, *steps); });
}

}  // namespace

void add_ckks_commands(CommandSet& commands) {
  Command& group = commands.add_group("ckks", "CKKS on Microsoft SEAL's own files");
  auto& given = commands.arguments<CkksArguments>();
  const auto add = [&](const char* name, const char* help, const char* key, const char* input,
                       int (*action)(const ComputeArguments&, const CkksArguments&)) -> Command& {
    Command& command = commands.add_computing(group, name, help,
                                              [&given, action](const auto& compute) { return action(compute, given); });
    command.input("--parms", given.parms, "SEAL's encryption parameters").required();
    command.input("--key", given.key, key).required();
    command.input(input, given.first, "A ciphertext, or several end to end; - for standard input").required();
    Argument& result = command.result(given.output);
    action == ckks_decrypt ? result.writes({".npy"}) : result.is_public();
    command.footer = "SEAL's files name no key, so a wrong key is found and refused only when the result is decrypted.";
    return command;
  };
  add("decrypt", "Print each slot's real part", "The secret key", "IN", ckks_decrypt);
  add("multiply", "Multiply, relinearize and rescale", "The relinearization keys", "A", ckks_multiply)
      .input("B", given.second, "As many ciphertexts, or one")
      .required();
  add("rotate", "Rotate the slots", "The Galois keys", "IN", ckks_rotate)
      .setting("--by", given.by, "So many slots to the left, or to the right if negative")
      .required();
}

}  // namespace yoke::cli
