#include "yoke/workloads/paillier/detail/stream/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "yoke/formats/arrays/npy.hpp"
#include "yoke/formats/tables/first_row.hpp"
#include "yoke/workloads/common/each_piece.hpp"

namespace yoke::paillier {
namespace {

// Sets `bytes` to what `append` gives for each of `count` elements, which it is asked for on all cores.
template <class Append>
void encode_elements(Runtime& runtime, std::size_t count, formats::SecretText& bytes, const Append& append) {
  constexpr std::size_t kElementsInPiece = 512;
  std::vector<formats::SecretText> pieces(count / kElementsInPiece + 1);
  for_each_piece(runtime, count, kElementsInPiece, [&](Range piece) {
    formats::SecretText own;
    for (std::size_t i = piece.begin; i < piece.end; ++i) append(i, own);
    pieces[piece.begin / kElementsInPiece] = std::move(own);
  });
  std::size_t size = 0;
  for (const formats::SecretText& piece : pieces) size += piece.size();
  bytes.resize(size);
  char* next = bytes.data();
  for (const formats::SecretText& piece : pieces) next = std::ranges::copy(piece, next).out;
}

// Only the values that start within the first MiB are judged and spaced out, however long a row is.
void disambiguate_start(formats::SecretText& text, bool is_whole) {
  constexpr std::size_t kJudgedBytes = std::size_t{1} << 20;
  const std::string_view all = formats::view(text);
  const std::size_t last = all.find_first_of(",\n", kJudgedBytes - 1);
  const std::string_view rest = all.substr(last == std::string_view::npos ? all.size() : last + 1);
  formats::SecretText start(all.begin(), rest.begin());
  formats::disambiguate_first_row(start, is_whole && rest.empty());
  if (start.size() + rest.size() == all.size()) return;
  start.insert(start.end(), rest.begin(), rest.end());
  text = std::move(start);
}

}  // namespace

BlockOutput::BlockOutput(const Destination& destination) {
  if (!destination.is_first_rank) return;
  file_.emplace(destination.path, destination.checkpoint, formats::OutputOptions{.is_private = destination.is_private});
}

void BlockOutput::put(std::string_view bytes) {
  if (file_) file_->write(bytes);
}

void BlockOutput::commit() {
  if (file_) file_->commit();
}

EncryptedOutput::EncryptedOutput(Runtime& runtime, const Evaluator& evaluator, const Destination& destination,
                                 Shape shape, Packing packing, std::string resumed_state)
    : BlockOutput(destination),
      runtime_(runtime),
      evaluator_(evaluator),
      format_(format_named_by(destination.path)),
      whole_{std::move(shape), {}, packing},
      resumed_state_(std::move(resumed_state)) {
  if (format_ == CiphertextFormat::yoke) return;
  const std::size_t count = count_of(whole_.shape);
  const auto refusal = [&](std::string_view holds, std::string_view result) {
    return std::invalid_argument(
        fmt::format("{}: {}, and the result {}; any other name gets yoke's format", destination.path, holds, result));
  };
  const std::string has_shape = fmt::format("has shape {}", to_string(whole_.shape));
  if (packing.axes != 0) throw refusal("JSON has a ciphertext for each value", "is packed");
  if (format_ == CiphertextFormat::json && count != 1)
    throw refusal("a .json file holds one ciphertext and a .jsonl file a vector", has_shape);
  if (count != 1 && std::ranges::count(whole_.shape, count) == 0)
    throw refusal("a .jsonl file holds a vector", has_shape);
}

void EncryptedOutput::encode(const Tensor& block, formats::SecretText& bytes) const {
  if (format_ != CiphertextFormat::yoke) {
    const std::vector<Ciphertext> all = evaluator_.export_ciphertexts(block, Obfuscation::none);
    encode_elements(runtime_, all.size(), bytes, [&](std::size_t i, formats::SecretText& text) {
      fmt::format_to(std::back_inserter(text), "{{\"v\": \"{}\", \"e\": {}}}\n", all[i].value.get_str(),
                     all[i].exponent);
    });
    return;
  }
  const TensorHeader header = TensorHeader::of(block.key, block.description);
  if (is_first_rank() && !header.has_exponents) {
    block.rows.read();
    bytes.clear();
    return;
  }
  bytes.resize(block.rows.count() * header.record_words() * sizeof(modular::Word));
  char* next = bytes.data();
  write_records(header, block, [&](std::string_view records) { next = std::ranges::copy(records, next).out; });
}

void EncryptedOutput::write(const Tensor* block, std::string_view bytes) {
  if (format_ != CiphertextFormat::yoke) {
    put(bytes);
    return;
  }
  if (!writer_) {
    if (block == nullptr) throw std::logic_error("a result's first block is another rank's");
    whole_.encoding = block->encoding();
    whole_.bound_is_assumed = block->description.bound_is_assumed;
    whole_.check(evaluator_.key());
    writer_.emplace(
        [this](std::string_view more) { put(more); },
        TensorHeader{block->key.fingerprint(), block->key.words(), whole_, !block->description.exponents.empty()},
        resumed_state_);
  }
  if (block != nullptr && block->encoding() != whole_.encoding)
    throw std::logic_error("the blocks of a result have different encodings");
  block != nullptr&& bytes.empty() ? writer_->write(*block) : writer_->append(bytes);
}

void EncryptedOutput::commit() {
  if (writer_) writer_->finish();
  BlockOutput::commit();
}

PlainOutput::PlainOutput(Runtime& runtime, const Destination& destination, const TensorDescription& description)
    : BlockOutput(destination),
      runtime_(runtime),
      is_npy_(formats::names_npy(destination.path)),
      is_integer_(description.encoding.exponent >= 0),
      columns_(description.shape.size() < 2 ? 1 : description.shape.back()),
      count_(count_of(description.shape)) {
  if (is_npy_ && is_first_rank() && (destination.checkpoint == nullptr || destination.checkpoint->output().size() == 0))
    put(formats::npy_header(is_integer_ ? formats::NpyType::int64 : formats::NpyType::float64, description.shape));
}

void PlainOutput::append_binary(const Plain& block, std::size_t i, formats::SecretText& bytes) const {
  std::array<char, 8> element{};
  if (is_integer_) {
    const std::optional<mpz_class> value = block.integer(i);
    if (!value || !value->fits_slong_p()) {
      throw std::invalid_argument(
          fmt::format("element {} does not fit int64; decrypt to text, which holds every digit", i));
    }
    element = std::bit_cast<decltype(element)>(std::int64_t{value->get_si()});
  } else {
    element = std::bit_cast<decltype(element)>(block.real(i));
  }
  bytes.insert(bytes.end(), element.begin(), element.end());
}

void PlainOutput::encode(const Plain& block, std::size_t first, formats::SecretText& bytes) const {
  encode_elements(runtime_, block.size(), bytes, [&](std::size_t i, formats::SecretText& piece) {
    const char end = (first + i + 1) % columns_ == 0 ? '\n' : ',';
    if (is_npy_) {
      append_binary(block, i, piece);
    } else if (const std::optional<mpz_class> whole = block.integer(i)) {
      fmt::format_to(std::back_inserter(piece), "{}{}", whole->get_str(), end);
    } else {
      fmt::format_to(std::back_inserter(piece), "{}{}", block.real(i), end);
    }
  });
  if (first == 0 && !is_npy_) disambiguate_start(bytes, block.size() == count_);
}

}  // namespace yoke::paillier
