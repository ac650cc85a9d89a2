#include "yoke/cli/options.hpp"
#include "yoke/cli/paillier.hpp"

namespace yoke::cli {
namespace {

using Command = PaillierCommand;

class PaillierOptions {
 public:
  explicit PaillierOptions(CommandSet& commands)
      : commands_(commands),
        group_(commands.add_group("paillier", "Paillier's keys, encryption, and arithmetic on ciphertexts")),
        given_(commands.arguments<PaillierArguments>()) {}

  void add_all() {
    add_keygen();

    CLI::App& encrypt = add(Command::encrypt, "encrypt", "Encrypt an array; the private key makes it faster");
    encrypt.add_option("ARRAY", given_.a, "A .npy file, a table, - for standard input, or a number")->required();
    add_cleartext(encrypt);
    add_obfuscation(encrypt);
    add_optional(encrypt, "--pack", given_.pack,
                 "Pack the last axis, with room for results of this many times the bound");

    add_input(add(Command::decrypt, "decrypt", "Decrypt to comma-separated rows, or to a .npy file"));

    add_binary(Command::add, "add", "A + B, with NumPy's broadcasting");
    add_binary(Command::sub, "sub", "A - B, with NumPy's broadcasting");
    add_binary(Command::mul, "mul", "A * B element by element, where one is cleartext");
    add_binary(Command::matmul, "matmul", "The matrix product A @ B, where one is cleartext")
        .add_flag("--buckets", given_.buckets, "Faster, but timing and addresses depend on the cleartext");

    add_optional(add_unary(Command::sum, "sum", "The sum of all values, or along an axis"), "--axis", given_.axis,
                 "From 0, or from -1 for the last");
    add_optional(add_unary(Command::cumsum, "cumsum", "Running sums along an axis"), "--axis", given_.axis,
                 "From 0 (default), or from -1 for the last");
    CLI::App& bins = add_unary(Command::bins, "bins", "Sum the rows of IN by bin, for each column of BINS");
    bins.add_option("BINS", given_.b, "Cleartext bin numbers, a row for each of IN's; a negative one leaves it out")
        ->required();
    bins.add_option("--count", given_.bin_count, "The number of bins")->required();
    add_decimal(bins);
    add_unary(Command::pack, "pack", "Pack values into as few ciphertexts as their bound allows");

    CLI::App& rerandomise = add(Command::rerandomise, "rerandomise", "The same values under new randomness");
    add_input(rerandomise);
    add_obfuscation(rerandomise);
    add_input(add(Command::convert, "convert", "The same ciphertexts in the format that -o names"));

    commands_
        .add(group_, "info", "Describe a key, or check and describe a file in yoke's format, as JSON",
             [&given = given_] { return paillier_info_command(given.a); })
        .add_option("FILE", given_.a)
        ->required();
  }

 private:
  void add_keygen() {
    CLI::App& keygen = commands_.add_computing(
        group_, "keygen", "Make a pair of keys, in pheutil's JSON",
        [&given = given_](const ComputeArguments& compute) { return paillier_keygen_command(compute, given); });
    keygen.add_option("--bits", given_.bits, "The length of n, from 1024 to 4096 (default 2048)");
    keygen.add_option("--private", given_.private_path, "The private key's file, with mode 0600")->required();
    keygen.add_option("--public", given_.public_path, "The public key's file");
    keygen.add_flag("--force", given_.force, "Overwrite files that exist");
  }

  CLI::App& add(Command which, const std::string& name, const std::string& help) {
    CLI::App& command = commands_.add_computing(
        group_, name, help,
        [which, &given = given_](const ComputeArguments& compute) { return paillier_command(compute, which, given); });
    commands_.set_on_ranks(command, OnRanks::spread);
    const bool decrypts = which == Command::decrypt;
    command.add_option("--key", given_.key, decrypts ? "The private key" : "The public key, or the private one")
        ->required();
    command.add_option("-o,--output", given_.output,
                       decrypts ? "A .npy file or text, in place of standard output"
                                : "yoke's format, or by its name .json (one pheutil ciphertext) or .jsonl (a vector)");
    add_optional(command, "--bound", given_.bound,
                 "The largest absolute value of cleartext or JSON input, such as 1e6 or 2^40");
    command.add_flag("--raw", given_.raw, "Take every operand as integers modulo n");
    add_optional(command, "--block", given_.block, "Ciphertexts to work on at once (default: 32 MiB of them)");
    return command;
  }

  void add_input(CLI::App& command) {
    command.add_option("IN", given_.a, "Ciphertexts: yoke's format, .json or .jsonl; - for standard input")->required();
  }

  void add_decimal(CLI::App& command) {
    add_optional(command, "--decimal", given_.decimal, "A table's decimal mark: point or comma");
  }

  void add_cleartext(CLI::App& command) {
    add_optional(command, "--exponent", given_.exponent, "Round cleartext to multiples of 16 to this power");
    add_decimal(command);
  }

  void add_obfuscation(CLI::App& command) {
    command.add_option("--obfuscation", given_.obfuscation, "standard (default), short, or none, which hides nothing");
  }

  void add_computed(CLI::App& command) {
    add_obfuscation(command);
    command.add_flag("--no-rerandomise,--no-rerandomize", given_.keep_randomness,
                     "Write the result as computed, which shows how it was made");
  }

  CLI::App& add_unary(Command which, const std::string& name, const std::string& help) {
    CLI::App& command = add(which, name, help);
    add_input(command);
    add_computed(command);
    return command;
  }

  CLI::App& add_binary(Command which, const std::string& name, const std::string& help) {
    CLI::App& command = add(which, name, help);
    command.add_option("A", given_.a, "Ciphertexts, a .npy file, a table or a number")->required();
    command.add_option("B", given_.b, "The same")->required();
    add_cleartext(command);
    add_optional(command, "--bound-a", given_.bound_a, "--bound for A alone");
    add_optional(command, "--bound-b", given_.bound_b, "--bound for B alone");
    add_computed(command);
    return command;
  }

  CommandSet& commands_;
  CLI::App& group_;
  PaillierArguments& given_;
};

}  // namespace

void add_paillier_commands(CommandSet& commands) { PaillierOptions(commands).add_all(); }

}  // namespace yoke::cli
