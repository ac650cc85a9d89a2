// How a StreamingJob opens its operands and its output, and its operations on one operand's elements. The other
// operations are in file_products.cpp and file_sums.cpp, the blocks' way through the pipeline is in
// file_blocks.cpp, and the checkpoint's contents are in file_checkpoints.cpp.

#include "yoke/workloads/paillier/detail/stream/streaming_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace yoke::paillier {
namespace {

// Returns a view with one axis for all the outer axes, and one for all the packed ones.
Shape as_two_axes(const TensorDescription& description) {
  return {count_of(description.outer_shape()), description.run_length()};
}

}  // namespace

StreamingJob::StreamingJob(Runtime& runtime, const Keys& keys, FileOptions options)
    : runtime_(runtime),
      options_(std::move(options)),
      pipeline_(runtime, options_.run, options_.checkpoint),
      sizes_(block_sizes(keys.public_key)),
      evaluator_(keys.private_key ? Evaluator(runtime, *keys.private_key, evaluator_options())
                                  : Evaluator(runtime, keys.public_key, evaluator_options())) {
  pipeline_.report().workload = "paillier";
  pipeline_.end_phase("compute");
}

RunOptions StreamingJob::evaluator_options() const {
  RunOptions run = pipeline_.block_options();
  run.working_bytes /= sizes_.large_in_flight;
  return run;
}

std::optional<formats::Number> StreamingJob::number_in(const FileOperand& operand) const {
  return formats::parse_number(operand.path, options_.table.decimal_mark == ',' ? ',' : '.');
}

std::unique_ptr<formats::ByteSource> StreamingJob::open_source(const FileOperand& operand) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(operand.path, ignored);
  std::unique_ptr<formats::ByteSource> source;
  if (!number_in(operand) || (exists(status) && !is_directory(status))) source = formats::open_input(operand.path);
  depends_on(operand, source.get());
  return source;
}

std::unique_ptr<formats::ByteSource> StreamingJob::open_file(const FileOperand& operand) {
  std::unique_ptr<formats::ByteSource> source = open_source(operand);
  if (!source) throw std::invalid_argument("a number was given where a file is needed, and no file has that name");
  return source;
}

void StreamingJob::refuse_file_named_as_number(const FileOperand& operand) const {
  if (const auto number = number_in(operand); number && formats::non_finite_name(*number).empty()) {
    throw std::invalid_argument(
        "an operand is a number, and also the name of a file; write ./ before it to mean the file, or spell the "
        "number in another way, such as with a leading zero");
  }
}

std::unique_ptr<PlainInput> StreamingJob::open_plain(const FileOperand& operand,
                                                     std::unique_ptr<formats::ByteSource> source, Role role,
                                                     bool beside_raw) {
  const auto encoding_of = [&](Kind kind) {
    if (options_.raw || (beside_raw && kind == Kind::real)) return Encoding::raw(evaluator_.key());
    exponent_was_used_ = true;
    bound_was_used_ = bound_was_used_ || !operand.bound;
    return Encoding::declare(kind, role,
                             {options_.declared.exponent, operand.bound ? operand.bound : options_.declared.bound});
  };
  std::unique_ptr<PlainInput> input;
  if (source) {
    refuse_file_named_as_number(operand);
    input = std::make_unique<PlainInput>(runtime_, std::move(source), encoding_of, options_.table);
  } else if (options_.table.decimal_mark == '\0' && operand.path.find(',') != std::string::npos) {
    throw std::invalid_argument("a number with a comma needs --decimal comma or --decimal point");
  } else {
    input = std::make_unique<PlainInput>(runtime_, number_in(operand).value_or(0.0), "the number given", encoding_of);
  }
  try {
    if (!options_.declared.exponent) input->precision().require_enough(input->encoding().exponent);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", input->name(), error.what()));
  }
  return input;
}

std::unique_ptr<EncryptedInput> StreamingJob::open_encrypted(const FileOperand& operand,
                                                             std::unique_ptr<formats::ByteSource> source) {
  auto input = std::make_unique<EncryptedInput>(runtime_, evaluator_, std::move(source),
                                                operand.bound ? operand.bound : options_.declared.bound);
  if (operand.bound && !input->is_imported()) {
    throw std::invalid_argument(
        fmt::format("{}: a file in yoke's format has its own bound, and takes no other", input->name()));
  }
  if (options_.raw) input->make_raw();
  bound_was_used_ = bound_was_used_ || (input->is_imported() && !operand.bound && !options_.raw);
  return input;
}

std::unique_ptr<EncryptedInput> StreamingJob::open_sole_operand(const FileOperand& operand) {
  std::unique_ptr<formats::ByteSource> source = open_file(operand);
  // A file that ends within the first bytes of yoke's format is left to the reader, whose message describes it better.
  if (!holds_ciphertexts(*source) && source->size() != 0 && formats::view(source->head(2)) != "\x89Y") {
    throw source->error("this is not encrypted: it is neither in yoke's format nor pheutil's JSON");
  }
  std::unique_ptr<EncryptedInput> input = open_encrypted(operand, std::move(source));
  refuse_unused_declarations();
  return input;
}

std::array<StreamingJob::Input, 2> StreamingJob::open_pair(const FileOperand& a, const FileOperand& b, Role role) {
  if (a.path == "-" && b.path == "-") throw std::invalid_argument("only one operand can be standard input");
  const std::array operands{&a, &b};
  std::array sources{open_source(a), open_source(b)};
  const std::array is_encrypted{sources[0] && holds_ciphertexts(*sources[0]),
                                sources[1] && holds_ciphertexts(*sources[1])};
  // A file whose name spells a number is ambiguous only if the other operand is encrypted, since one of the two must
  // be.
  if (is_encrypted[0] && is_encrypted[1]) {
    for (const FileOperand* operand : operands) refuse_file_named_as_number(*operand);
    if (role == Role::multiplier) {
      throw std::invalid_argument(fmt::format(
          "{} and {} are both encrypted, and Paillier can multiply a ciphertext only by cleartext", a.path, b.path));
    }
  }

  std::array<Input, 2> inputs;
  bool any_raw = false;
  for (std::size_t i = 0; i < 2; ++i) {
    if (!is_encrypted[i]) continue;
    inputs[i].encrypted = open_encrypted(*operands[i], std::move(sources[i]));
    any_raw = any_raw || inputs[i].encrypted->description().encoding.is_raw;
  }
  for (std::size_t i = 0; i < 2; ++i) {
    if (!is_encrypted[i]) inputs[i].plain = open_plain(*operands[i], std::move(sources[i]), role, any_raw);
    if (is_encrypted[i] && any_raw) inputs[i].encrypted->make_raw();
  }
  if (!is_encrypted[0] && !is_encrypted[1])
    throw std::invalid_argument("neither operand is encrypted; encrypt one first");
  refuse_unused_declarations();
  return inputs;
}

void StreamingJob::refuse_unused_declarations() const {
  if (options_.declared.bound && !bound_was_used_) {
    throw std::invalid_argument("no operand takes --bound: it is for cleartext and JSON ciphertexts that are not raw");
  }
  if (options_.declared.exponent && !exponent_was_used_) {
    throw std::invalid_argument("no operand takes --exponent: it is for cleartext that is not raw");
  }
}

Destination StreamingJob::destination(bool is_private) const {
  return {options_.output, options_.run.ranks.rank() == 0, is_private, options_.checkpoint};
}

EncryptedOutput StreamingJob::open_output(Shape shape, Packing packing, bool is_computed) {
  const bool is_exposed = options_.obfuscation == Obfuscation::none || (is_computed && !options_.rerandomise);
  return {runtime_, evaluator_, destination(is_exposed), std::move(shape), packing, resumed_.output_state};
}

Report StreamingJob::finish(std::size_t items) {
  pipeline_.end_phase("write");
  Report& report = pipeline_.report();
  report.items = pipeline_.ranks().rank() == 0 ? items : 0;
  report.result["key_bits"] = static_cast<double>(evaluator_.key().bits());
  return report;
}

std::size_t StreamingJob::ciphertexts_per_block(std::size_t size, const Packing& packing) {
  constexpr std::size_t kValuesPerCiphertext = 32;  // as cleartext, these take about as much memory
  return std::max<std::size_t>(1, size / divide_up(packing.slots, kValuesPerCiphertext));
}

Report StreamingJob::encrypt(const FileOperand& in, const std::optional<mpz_class>& pack_headroom) {
  depends_on("command", "paillier encrypt");
  depends_on("--pack", pack_headroom ? pack_headroom->get_str() : "");
  std::unique_ptr<formats::ByteSource> source = open_source(in);
  if (source && holds_ciphertexts(*source)) {
    refuse_file_named_as_number(in);
    throw source->error("this is JSON or is encrypted already; an array is a .npy file or a table");
  }
  const std::unique_ptr<PlainInput> input = open_plain(in, std::move(source), Role::value, false);
  refuse_unused_declarations();

  TensorDescription whole{input->shape()};
  if (pack_headroom) {
    // Encrypting an empty tensor with the same last axis shows how the whole will be packed.
    const Plain none(whole.shape.empty() ? Shape{} : Shape{0, whole.shape.back()}, input->encoding());
    whole.packing = evaluator_.encrypt(none, {Obfuscation::none, pack_headroom}).description.packing;
  }
  resume();
  options_.rerandomise = false;  // Encrypting has applied the obfuscation already.
  EncryptedOutput output = open_output(whole.shape, whole.packing, false);
  const Shape view = as_two_axes(whole);
  const auto encrypted = [&](const Subarray& tile, Range /*terms*/, OperandRows& /*operands*/) {
    return evaluator_.encrypt(input->read(view, tile), {options_.obfuscation, pack_headroom});
  };
  write_ciphertexts(plan_of_elements(view, whole.packing), output, encrypted);
  return finish(count_of(view));
}

Report StreamingJob::decrypt(const FileOperand& in) {
  depends_on("command", "paillier decrypt");
  const std::unique_ptr<EncryptedInput> input = open_sole_operand(in);
  const TensorDescription& whole = input->description();
  resume();
  PlainOutput output(runtime_, destination(true), whole);
  const Shape view = as_two_axes(whole);
  const auto compute = [&](BlockState& block, formats::SecretText& bytes) {
    const std::size_t first = block.cut.first;
    const Tensor tile = input->read(view, block.cut.tile, block.operands[0]);
    try {
      output.encode(evaluator_.decrypt(tile), first, bytes);
    } catch (const std::invalid_argument& error) {
      const std::string origin = first == 0 ? "" : fmt::format("counting from element {}, ", first);
      throw std::invalid_argument(fmt::format("{}: {}{}", input->name(), origin, error.what()));
    }
  };
  // Blocks are large, since the first must show whether the text's first rows could be misread.
  run_blocks({view, ciphertexts_per_block(sizes_.large, whole.packing), whole.packing.slots, sizes_.large_in_flight},
             output, {compute, [&](const BlockState& /*block*/, std::string_view bytes) { output.write(bytes); }});
  return finish(count_of(view));
}

Report StreamingJob::convert(const FileOperand& in) {
  depends_on("command", "paillier convert");
  const std::unique_ptr<EncryptedInput> input = open_sole_operand(in);
  const TensorDescription& whole = input->description();
  resume();
  EncryptedOutput output = open_output(whole.shape, whole.packing, false);
  const Shape view = as_two_axes(whole);
  write_ciphertexts(plan_of_elements(view, whole.packing), output,
                    [&](const Subarray& tile, Range /*terms*/, OperandRows& operands) {
                      return input->read(view, tile, operands[0]);
                    });
  return finish(count_of(view));
}

Report StreamingJob::pack(const FileOperand& in) {
  depends_on("command", "paillier pack");
  const std::unique_ptr<EncryptedInput> input = open_sole_operand(in);
  const TensorDescription& from = input->description();
  const std::size_t slots = from.packing.slots;
  if (from.run_length() % slots != 0) {
    throw std::invalid_argument(fmt::format("{}: it is packed already, in runs that cannot be joined", input->name()));
  }

  resume();
  // Release 0.1.0 packed with no weights, and a checkpoint of it must go on in the same way. That cannot detect an
  // import that is past its bound, so imports are refused.
  const std::size_t slot_bits = bits_in(from.encoding.limit) + 1;
  const bool is_unchecked =
      resumed_.packs_unchecked && from.packing.axes == 0 && 2 * slot_bits <= packed_bits(evaluator_.key());
  if (is_unchecked && (input->is_imported() || from.bound_is_assumed)) {
    throw std::invalid_argument(fmt::format(
        "{}: an earlier release made this checkpoint, and packed the import with no check of its bound; delete the "
        "checkpoint to start again",
        input->name()));
  }
  const Shape view{count_of(from.shape)};
  const auto packed = [&](const Subarray& tile, Range /*terms*/, OperandRows& operands) {
    // Evaluator::pack() returns a lone ciphertext as it is, so the block is given the common exponent first.
    Tensor block = evaluator_.lower(input->read(view, tile, operands[0]), from.encoding.exponent);
    if (is_unchecked) block.description.packing = {1, 1, slot_bits};
    return evaluator_.pack(block);
  };

  // Packing a few more values than one ciphertext holds shows how the whole will be packed.
  const std::size_t most_joined = evaluator_.key().bits() / (slots * slot_bits);
  OperandRows sample;
  Packing packing = packed({{0}, {std::min(slots * (most_joined + 1), view[0])}}, {}, sample).description.packing;
  packing.axes = packing.slots == slots ? from.packing.axes : from.shape.size();

  EncryptedOutput output = open_output(from.shape, packing);
  write_ciphertexts({view, sizes_.large / (packing.slots / slots), packing.slots, sizes_.large_in_flight}, output,
                    packed);
  return finish(view[0]);
}

}  // namespace yoke::paillier
