// `yoke paillier` makes keys, encrypts, decrypts, and computes on encrypted arrays.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "yoke/cli/common/command_set.hpp"
#include "yoke/cli/common/table_options.hpp"
#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/formats/tables/integer.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/paillier/stream/file_job.hpp"
#include "yoke/workloads/paillier/tensor_format.hpp"
#include "yoke/workloads/workload.hpp"

namespace yoke::cli {
namespace {

/// The arguments of all the `yoke paillier` commands. Each command offers only those that it has a use for.
struct PaillierArguments {
  std::string key;
  std::string a, b;
  OutputPath output;
  std::optional<std::string> exponent, bound, bound_a, bound_b;
  std::optional<std::string> axis, pack, block;
  TableArguments table;
  std::string bin_count;
  std::string obfuscation = "standard";
  bool keep_randomness = false;
  bool buckets = false;
  bool raw = false;

  std::string bits = "2048";
  OutputPath private_path, public_path;
  bool force = false;
};

enum class PaillierOperation : std::uint8_t {
  encrypt,
  decrypt,
  add,
  sub,
  mul,
  matmul,
  sum,
  cumsum,
  bins,
  pack,
  rerandomise,
  convert
};

int parse_signed(std::string_view text, std::string_view option, int most) {
  formats::consume(text, "+");
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < -most || value > most) {
    throw std::invalid_argument(
        fmt::format("{} must be a whole number from {} to {}, not {}", option, -most, most, formats::quote(text)));
  }
  return value;
}

// A fractional bound is rounded to a double, as cleartext is, so that a value with the same digits lies within it.
std::optional<mpq_class> parse_bound(const std::optional<std::string>& given, std::string_view option) {
  if (!given) return std::nullopt;
  std::string_view text = *given;
  if (formats::consume(text, "2^") || formats::consume(text, "2**")) {
    const int power = parse_signed(text, fmt::format("the power of {}", option), 4 * paillier::kMostExponent);
    const mpq_class size(mpz_class(1) << std::abs(power));
    return power < 0 ? mpq_class(1 / size) : size;
  }
  const std::optional<formats::Number> number = formats::parse_number(text);
  if (number && formats::non_finite_name(*number).empty() && text.find(',') == std::string_view::npos) {
    mpq_class bound = std::visit([](const auto& value) { return mpq_class(value); }, *number);
    if (bound > 0) return bound;
  }
  throw std::invalid_argument(
      fmt::format("{} must be a number above 0, such as 0.5, 1e6 or 2^40, not {}", option, formats::quote(text)));
}

paillier::Obfuscation parse_obfuscation(const std::string& text) {
  if (text == "standard") return paillier::Obfuscation::standard;
  if (text == "short") return paillier::Obfuscation::short_exponent;
  if (text == "none") return paillier::Obfuscation::none;
  throw std::invalid_argument(
      fmt::format("--obfuscation must be standard, short or none, not {}", formats::quote(text)));
}

paillier::FileOptions file_options(PaillierOperation command, const PaillierArguments& arguments) {
  paillier::FileOptions options{.output = arguments.output.path, .raw = arguments.raw};
  if (arguments.exponent)
    options.declared.exponent = parse_signed(*arguments.exponent, "--exponent", paillier::kMostExponent);
  options.declared.bound = parse_bound(arguments.bound, "--bound");
  options.obfuscation = parse_obfuscation(arguments.obfuscation);
  options.rerandomise = !arguments.keep_randomness && command != PaillierOperation::convert;
  if (arguments.buckets) options.method = paillier::Method::buckets;
  if (arguments.block) options.block = parse_count(*arguments.block, "--block", 1, std::size_t{1} << 26);
  options.table = table_options(arguments.table);
  return options;
}

Report run_job(paillier::FileJob& job, PaillierOperation command, const PaillierArguments& arguments) {
  const paillier::FileOperand a{arguments.a, parse_bound(arguments.bound_a, "--bound-a")};
  const paillier::FileOperand b{arguments.b, parse_bound(arguments.bound_b, "--bound-b")};
  std::optional<std::ptrdiff_t> axis;
  if (arguments.axis) axis = parse_signed(*arguments.axis, "--axis", paillier::kMostAxes);
  std::optional<mpz_class> headroom;
  if (arguments.pack) headroom = formats::parse_integer(*arguments.pack, "--pack", paillier::kMostKeyBits);
  switch (command) {
    case PaillierOperation::encrypt:
      return job.encrypt(a, headroom);
    case PaillierOperation::decrypt:
      return job.decrypt(a);
    case PaillierOperation::add:
      return job.elementwise(paillier::Elementwise::add, a, b);
    case PaillierOperation::sub:
      return job.elementwise(paillier::Elementwise::subtract, a, b);
    case PaillierOperation::mul:
      return job.elementwise(paillier::Elementwise::multiply, a, b);
    case PaillierOperation::matmul:
      return job.matmul(a, b);
    case PaillierOperation::sum:
      return job.sum(a, axis);
    case PaillierOperation::cumsum:
      return job.cumsum(a, axis.value_or(0));
    case PaillierOperation::bins:
      return job.sum_by_bin(a, b, parse_count(arguments.bin_count, "--count", 1, std::size_t{1} << 30));
    case PaillierOperation::pack:
      return job.pack(a);
    default:
      return job.convert(a);
  }
}

nlohmann::ordered_json describe_key(const paillier::Keys& keys) {
  return {{"schema", 1},
          {"kind", keys.private_key ? "private key" : "public key"},
          {"key", fmt::format("{:02x}", fmt::join(keys.public_key.fingerprint(), ""))},
          {"bits", keys.public_key.bits()},
          {"id", keys.private_key ? keys.private_key->id() : keys.public_key.id()}};
}

nlohmann::ordered_json describe_tensor(const paillier::TensorHeader& header) {
  const paillier::TensorDescription& description = header.description;
  return {{"schema", 1},
          {"kind", "tensor"},
          {"key", fmt::format("{:02x}", fmt::join(header.fingerprint, ""))},
          {"shape", description.shape},
          {"ciphertexts", description.ciphertexts()},
          {"exponent", description.encoding.exponent},
          {"own_exponents", header.has_exponents},
          {"bound", paillier::to_string(description.encoding.bound())},
          {"bound_is_assumed", description.bound_is_assumed},
          {"mantissa_bits", paillier::bits_in(description.encoding.limit)},
          {"raw", description.encoding.is_raw},
          {"packed_axes", description.packing.axes},
          {"slots", description.packing.slots},
          {"slot_bits", description.packing.slot_bits},
          {"packing_is_checked", description.packing.is_checked}};
}

int paillier_command(const ComputeArguments& compute, PaillierOperation command, const PaillierArguments& arguments) {
  const bool to_standard_output = arguments.output.path == "-";
  if (command != PaillierOperation::decrypt && to_standard_output && isatty(STDOUT_FILENO) != 0) {
    throw std::invalid_argument("ciphertexts are binary, so give -o FILE or redirect standard output");
  }
  paillier::FileOptions options = file_options(command, arguments);

  ComputeSession session(compute);
  const paillier::Keys keys = paillier::read_keys(arguments.key);
  if (command == PaillierOperation::decrypt && !keys.private_key) {
    throw std::invalid_argument(
        fmt::format("{}: this is a public key, and decrypting needs the private one", arguments.key));
  }
  options.run = session.run_options();
  options.checkpoint = session.checkpoint();
  // Results that are printed on a terminal would run into the progress bar.
  if (to_standard_output && isatty(STDOUT_FILENO) != 0) options.run.progress = nullptr;
  paillier::FileJob job(session.runtime(), keys, std::move(options));
  return session.finish(run_job(job, command, arguments));
}

int paillier_keygen_command(const ComputeArguments& compute, const PaillierArguments& arguments) {
  const std::size_t bits = parse_count(arguments.bits, "--bits", paillier::kLeastKeyBits, paillier::kMostKeyBits);
  refuse_trace(compute, "keygen");
  if (arguments.private_path.empty()) throw std::invalid_argument("--private needs a file's name");

  // Both keys are written before either appears, so that a failure leaves no half of a pair.
  ComputeSession session(compute);
  formats::OutputFile private_file = arguments.private_path.open();
  std::optional<formats::OutputFile> public_file;
  if (!arguments.public_path.empty()) public_file.emplace(arguments.public_path.path, arguments.public_path.options);
  const auto start = std::chrono::steady_clock::now();
  const paillier::PrivateKey key = paillier::PrivateKey::generate(bits);
  Report report;
  report.workload = "paillier";
  report.items = 1;
  report.partitioner = "none";
  report.phases["compute"] = report.seconds = seconds_since(start);
  report.result["key_bits"] = static_cast<double>(bits);

  private_file.write(formats::view(paillier::to_json(key)));
  if (public_file) public_file->write(paillier::to_json(key.public_key()));
  private_file.commit();
  if (public_file) public_file->commit();
  return session.finish(report);
}

int paillier_info_command(const std::string& path) {
  const std::unique_ptr<formats::ByteSource> source = formats::open_input(path);
  if (formats::is_container(*source)) {
    const paillier::TensorReader reader(*source);
    reader.check_blocks();
    print(json_text(describe_tensor(reader.header())));
  } else {
    print(json_text(
        describe_key(paillier::parse_keys(formats::view(source->head(std::size_t{1} << 20)), source->name()))));
  }
  return 0;
}

/// Adds the descriptors of the `yoke paillier` commands, which are built from shared sets of options.
class PaillierDescriptors {
 public:
  explicit PaillierDescriptors(CommandSet& commands)
      : commands_(commands),
        group_(commands.add_group("paillier", "Paillier's keys, encryption, and arithmetic on ciphertexts")),
        given_(commands.arguments<PaillierArguments>()) {}

  void add_all() {
    add_keygen();

    Command& encrypt = add(PaillierOperation::encrypt, "encrypt", "Encrypt an array; the private key makes it faster");
    encrypt.input("ARRAY", given_.a, "A .npy file, a table, - for standard input, or a number").or_number().required();
    add_cleartext(encrypt);
    add_obfuscation(encrypt);
    encrypt.setting("--pack", given_.pack, "Pack the last axis, with room for results of this many times the bound");

    add_input(add(PaillierOperation::decrypt, "decrypt", "Decrypt to comma-separated rows, or to a .npy file"));

    add_binary(PaillierOperation::add, "add", "A + B, with NumPy's broadcasting");
    add_binary(PaillierOperation::sub, "sub", "A - B, with NumPy's broadcasting");
    add_binary(PaillierOperation::mul, "mul", "A * B element by element, where one is cleartext");
    add_binary(PaillierOperation::matmul, "matmul", "The matrix product A @ B, where one is cleartext")
        .flag("--buckets", given_.buckets, "Faster, but timing and addresses depend on the cleartext");

    add_unary(PaillierOperation::sum, "sum", "The sum of all values, or along an axis")
        .setting("--axis", given_.axis, "From 0, or from -1 for the last");
    add_unary(PaillierOperation::cumsum, "cumsum", "Running sums along an axis")
        .setting("--axis", given_.axis, "From 0 (default), or from -1 for the last");
    Command& bins = add_unary(PaillierOperation::bins, "bins", "Sum the rows of IN by bin, for each column of BINS");
    bins.input("BINS", given_.b, "Cleartext bin numbers, a row for each of IN's; a negative one leaves it out")
        .required();
    bins.count("--count", given_.bin_count, "The number of bins").required();
    add_table_options(bins, given_.table);
    add_unary(PaillierOperation::pack, "pack", "Pack values into as few ciphertexts as their bound allows");

    Command& rerandomise = add(PaillierOperation::rerandomise, "rerandomise", "The same values under new randomness");
    add_input(rerandomise);
    add_obfuscation(rerandomise);
    add_input(add(PaillierOperation::convert, "convert", "The same ciphertexts in the format that -o names"));

    Command& info =
        commands_.add(group_, "info", "Describe a key, or check and describe a file in yoke's format, as JSON",
                      [&given = given_] { return paillier_info_command(given.a); });
    info.prints = true;
    info.input("FILE", given_.a, "").required();
  }

 private:
  void add_keygen() {
    Command& keygen = commands_.add_computing(
        group_, "keygen", "Make a pair of keys, in pheutil's JSON",
        [&given = given_](const ComputeArguments& compute) { return paillier_keygen_command(compute, given); });
    keygen.count("--bits", given_.bits, "The length of n, from 1024 to 4096 (default 2048)");
    keygen.output("--private", given_.private_path, "The private key's file, with mode 0600")
        .replaces_only_if(given_.force)
        .required();
    keygen.output("--public", given_.public_path, "The public key's file").is_public().replaces_only_if(given_.force);
    keygen.flag("--force", given_.force, "Overwrite files that exist");
  }

  Command& add(PaillierOperation which, const std::string& name, const std::string& help) {
    Command& command = commands_.add_computing(
        group_, name, help,
        [which, &given = given_](const ComputeArguments& compute) { return paillier_command(compute, which, given); });
    command.on_ranks = OnRanks::spread;
    command.saves_checkpoints = true;
    const bool decrypts = which == PaillierOperation::decrypt;
    command.input("--key", given_.key, decrypts ? "The private key" : "The public key, or the private one").required();
    if (decrypts) {
      command.result(given_.output, "A .npy file or text, in place of standard output").writes({".npy"});
    } else {
      command.result(given_.output, "yoke's format, or by its name .json (one pheutil ciphertext) or .jsonl (a vector)")
          .public_if([&given = given_] { return given.obfuscation != "none"; });
    }
    command.setting("--bound", given_.bound,
                    "The largest absolute value of cleartext or JSON input, such as 1e6 or 2^40");
    command.flag("--raw", given_.raw, "Take every operand as integers modulo n");
    command.count("--block", given_.block, "Ciphertexts in a block (default: to suit the workers)");
    return command;
  }

  void add_input(Command& command) {
    command.input("IN", given_.a, "Ciphertexts: yoke's format, .json or .jsonl; - for standard input").required();
  }

  void add_cleartext(Command& command) {
    command.setting("--exponent", given_.exponent, "Round cleartext to multiples of 16 to this power");
    add_table_options(command, given_.table);
  }

  void add_obfuscation(Command& command) {
    command.setting("--obfuscation", given_.obfuscation, "standard (default), short, or none, which hides nothing");
  }

  void add_computed(Command& command) {
    add_obfuscation(command);
    command.flag("--no-rerandomise,--no-rerandomize", given_.keep_randomness,
                 "Write the result as computed, which shows how it was made");
  }

  Command& add_unary(PaillierOperation which, const std::string& name, const std::string& help) {
    Command& command = add(which, name, help);
    add_input(command);
    add_computed(command);
    return command;
  }

  Command& add_binary(PaillierOperation which, const std::string& name, const std::string& help) {
    Command& command = add(which, name, help);
    command.input("A", given_.a, "Ciphertexts, a .npy file, a table or a number").or_number().required();
    command.input("B", given_.b, "The same").or_number().required();
    add_cleartext(command);
    command.setting("--bound-a", given_.bound_a, "--bound for A alone");
    command.setting("--bound-b", given_.bound_b, "--bound for B alone");
    add_computed(command);
    return command;
  }

  CommandSet& commands_;
  Command& group_;
  PaillierArguments& given_;
};

}  // namespace

void add_paillier_commands(CommandSet& commands) { PaillierDescriptors(commands).add_all(); }

}  // namespace yoke::cli
