#include "yoke/workloads/paillier/detail/stream/encrypted_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "yoke/formats/io/json_field.hpp"
#include "yoke/formats/io/line_reader.hpp"
#include "yoke/formats/io/strings.hpp"
#include "yoke/partitioners/range.hpp"
#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/modular/runner.hpp"
#include "yoke/workloads/paillier/residues.hpp"

namespace yoke::paillier {
namespace {

constexpr std::size_t kImportedAtOnce = 16384;
constexpr std::size_t kImportedBytesAtOnce = std::size_t{16} << 20;

// A JSON object that has not been parsed yet.
struct ObjectText {
  std::string text;
  std::size_t first_line;
};

// An object may take several lines, as a formatter leaves it.
std::optional<ObjectText> next_object(formats::LineReader& lines) {
  std::string text;
  std::size_t first_line = 0;
  for (std::string line; text.find('}') == std::string::npos && lines.next(line);) {
    if (formats::trim(line).empty()) continue;
    if (text.empty()) first_line = lines.line_number();
    text.append(formats::trim(line)).push_back(' ');
    if (!text.starts_with('{') || text.size() > formats::LineReader::kLongestLine / 16) {
      throw formats::input_error(lines.name(), first_line,
                                 R"(expected a ciphertext, as {"v": "DIGITS", "e": EXPONENT})");
    }
  }
  if (text.empty()) return std::nullopt;
  if (text.find("\"kty\"") != std::string::npos) {
    throw formats::input_error(lines.name(), first_line, "this is a key, not a ciphertext");
  }
  return ObjectText{std::move(text), first_line};
}

Ciphertext ciphertext_in(const formats::JsonField& object, const PublicKey& key) {
  const std::string digits = object.at("v").text();
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) {
    throw object.error("v is not a positive decimal integer");
  }
  const double exponent = object.at("e").number(-kMostExponent, kMostExponent);
  if (exponent != std::floor(exponent)) throw object.error("e is not a whole number");
  Ciphertext ciphertext{mpz_class(digits, 10), static_cast<int>(exponent)};
  if (ciphertext.value == 0) throw object.error("the ciphertext is 0");
  if (ciphertext.value >= key.n_squared()) {
    throw object.error("the ciphertext is not below n^2, so it is damaged or the key is wrong");
  }
  return ciphertext;
}

// Finds the next objects, and parses them on all cores. Returns none at the end of the file.
std::vector<Ciphertext> next_ciphertexts(Runtime& runtime, formats::LineReader& lines, const PublicKey& key) {
  constexpr std::size_t kObjectsInPiece = 64;
  std::vector<ObjectText> objects;
  std::exception_ptr later_error;  // It waits for any that the objects before it have.
  try {
    for (std::size_t bytes = 0; objects.size() < kImportedAtOnce && bytes < kImportedBytesAtOnce;) {
      std::optional<ObjectText> object = next_object(lines);
      if (!object) break;
      bytes += objects.emplace_back(std::move(*object)).text.size();
    }
  } catch (const std::invalid_argument&) {
    later_error = std::current_exception();
  }
  std::vector<Ciphertext> ciphertexts(objects.size());
  for_each_piece(runtime, objects.size(), kObjectsInPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      const std::string place = fmt::format("{}:{}", lines.name(), objects[i].first_line);
      ciphertexts[i] = ciphertext_in(formats::JsonField::parse(objects[i].text, place), key);
    }
  });
  if (later_error) std::rethrow_exception(later_error);
  return ciphertexts;
}

}  // namespace

CiphertextFormat format_named_by(const std::string& path) {
  const std::string lower = formats::lower_case(path);
  if (lower.ends_with(".jsonl")) return CiphertextFormat::json_lines;
  return lower.ends_with(".json") ? CiphertextFormat::json : CiphertextFormat::yoke;
}

bool holds_ciphertexts(const formats::ByteSource& source) {
  if (formats::is_container(source) || format_named_by(source.name()) != CiphertextFormat::yoke) return true;
  const formats::SecretText head = source.head(256);
  formats::TextDecoder decoder;
  const std::string_view text = decoder.decode(formats::view(head));
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] == '{';
}

EncryptedInput::EncryptedInput(Runtime& runtime, const Evaluator& evaluator,
                               std::unique_ptr<formats::ByteSource> source, const std::optional<mpq_class>& bound)
    : runtime_(runtime), evaluator_(evaluator), source_(std::move(source)), imported_(source_->name()) {
  if (!formats::is_container(*source_) && holds_ciphertexts(*source_)) {
    import_json(bound);
    source_.reset();
    return;
  }
  const TensorReader& reader = reader_.emplace(*source_);
  reader.check_key(evaluator.key());
  description_ = reader.header().description;
  has_exponents_ = reader.header().has_exponents;
}

void EncryptedInput::import_json(const std::optional<mpq_class>& bound) {
  imported_layout_.key_words = evaluator_.key().words();
  imported_layout_.has_exponents = true;
  formats::LineReader lines(*source_);
  std::size_t count = 0;
  int lowest = 0;
  for (std::vector<Ciphertext> batch; !(batch = next_ciphertexts(runtime_, lines, evaluator_.key())).empty();) {
    for (const Ciphertext& each : batch) {
      has_exponents_ = has_exponents_ || (count != 0 && each.exponent != lowest);
      lowest = count++ == 0 ? each.exponent : std::min(lowest, each.exponent);
    }
    write_records(imported_layout_, evaluator_.import_ciphertexts(batch, {batch.size()}),
                  [&](std::string_view bytes) { imported_.append(bytes); });
  }
  if (count == 0) throw source_->error("the file has no ciphertexts");
  const bool is_scalar = count == 1 && format_named_by(name()) != CiphertextFormat::json_lines;
  description_ = {is_scalar ? Shape{} : Shape{count}, Encoding::imported(lowest, bound), {}, {}, !bound};
}

void EncryptedInput::make_raw() {
  description_ = {raw_shape(description_), Encoding::raw(evaluator_.key())};
  has_exponents_ = false;
}

Tensor EncryptedInput::read(Shape view, Subarray subarray, modular::Rows& memory) const {
  constexpr std::size_t kCiphertextsInPiece = 2048;
  TensorDescription part = description_;
  part.shape = subarray.extent;
  if (part.packing.axes != 0) {
    part.packing.axes = 1;
    for (Shape* lengths : {&view, &subarray.first, &subarray.extent})
      lengths->back() = divide_up(lengths->back(), part.packing.slots);
  }
  const std::size_t count = count_of(subarray.extent);
  const std::size_t width = 2 * evaluator_.key().words();
  if (!memory.buffer || memory.buffer->size() != count * width) {
    modular::require_room(count, width);
    memory.buffer.reset();
    memory = {std::make_shared<Buffer<modular::Word>>(runtime_.secret_buffer<modular::Word>(count * width)), width};
  }
  const std::span<modular::Word> all_rows = memory.buffer->write();
  std::vector<int> all_exponents(!reader_ || reader_->header().has_exponents ? count : 0);
  const auto read_range = [&](std::size_t first, Range places) {
    const std::span<modular::Word> rows = all_rows.subspan(places.begin * width, places.size() * width);
    std::span<int> exponents = all_exponents;
    if (!exponents.empty()) exponents = exponents.subspan(places.begin, places.size());
    if (reader_) {
      reader_->read(evaluator_.key(), first, rows, exponents);
      return;
    }
    std::vector<modular::Word> records(places.size() * imported_layout_.record_words());
    imported_.read(first * imported_layout_.record_words() * sizeof(modular::Word),
                   formats::writable_chars_of<modular::Word>(records));
    split_records(records, rows, exponents);
  };
  for_each_piece(runtime_, count, kCiphertextsInPiece,
                 [&](Range piece) { for_each_contiguous_range(view, subarray, piece, read_range); });
  if (has_exponents_) part.exponents = std::move(all_exponents);
  part.check(evaluator_.key());
  return {evaluator_.key(), std::move(part), memory, true};
}

}  // namespace yoke::paillier
