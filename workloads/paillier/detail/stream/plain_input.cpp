#include "yoke/workloads/paillier/detail/stream/plain_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "yoke/formats/arrays/plain_table.hpp"
#include "yoke/workloads/common/each_piece.hpp"
#include "yoke/workloads/common/piece_runner.hpp"

namespace yoke::paillier {
namespace {

using modular::Word;

constexpr std::size_t kNumbersInPiece = std::size_t{1} << 15;

Precision set_number(Plain& plain, std::size_t i, const formats::Number& number) {
  const std::string_view name = formats::non_finite_name(number);
  if (!name.empty())
    throw std::invalid_argument(fmt::format("the value is {}, and only finite numbers are taken", name));
  // A double of 2^53 or more may have been rounded, and a mask that is off by one would give noise.
  const double* real = std::get_if<double>(&number);
  if (plain.encoding().is_raw && real != nullptr && std::abs(*real) >= 0x1p53) {
    throw std::invalid_argument("a raw value this large must be an integer with all its digits, not floating point");
  }
  return std::visit([&](const auto& value) { return plain.set(i, value); }, number);
}

Shape shape_of_table(std::size_t rows, std::size_t columns) {
  return columns == 1 ? Shape{rows} : Shape{rows, columns};
}

Shape coordinates_of(const Shape& shape, std::size_t index) {
  Shape place(shape.size());
  for (std::size_t axis = shape.size(); axis-- != 0; index /= shape[axis]) place[axis] = index % shape[axis];
  return place;
}

}  // namespace

PlainInput::PlainInput(Runtime& runtime, std::unique_ptr<formats::ByteSource> source, const EncodingOf& encoding_of,
                       const formats::TableOptions& options)
    : runtime_(runtime), source_(std::move(source)), encoded_(source_->name()) {
  if (formats::is_npy(*source_)) {
    const formats::NpyReader& npy = npy_.emplace(*source_);
    shape_ = npy.shape();
    encoding_ = encoding_of(npy.is_integer() ? Kind::integer : Kind::real);
    try {
      count_of(shape_);
    } catch (const std::invalid_argument& error) {
      throw source_->error(error.what());
    }
    check_numbers(npy.size());
  } else {
    encoding_ = encoding_of(Kind::real);
    if (!parse_as_doubles(options)) encode_table(options);
    source_.reset();
  }
}

PlainInput::PlainInput(Runtime& runtime, const formats::Number& number, const std::string& name,
                       const EncodingOf& encoding_of)
    : runtime_(runtime), encoded_(name), encoding_(encoding_of(Kind::real)) {
  Plain one({}, encoding_);
  try {
    precision_ = set_number(one, 0, number);
  } catch (const std::invalid_argument& error) {
    throw encoded_.error(error.what());
  }
  encoded_.append(formats::chars_of<Word>(one.words(0)));
}

void PlainInput::read_numbers(std::size_t first, std::size_t count, const VisitNumber& visit) const {
  if (!doubles_) {
    if (npy_) npy_->read(first, count, visit);
    return;
  }
  formats::SecretVector<double> values(count);
  doubles_->read(first * sizeof(double), formats::writable_chars_of<double>(values));
  for (std::size_t i = 0; i < count; ++i) {
    if (std::abs(values[i]) >= 0x1p53) throw doubles_->error("a double may have lost an integer's digits");
    visit(first + i, values[i]);
  }
}

void PlainInput::check_numbers(std::size_t count) {
  std::mutex mutex;
  for_each_piece(runtime_, count, kNumbersInPiece, [&](Range piece) {
    Plain one({}, encoding_);
    Precision precision;
    read_numbers(piece.begin, piece.size(), [&](std::size_t index, const formats::Number& number) {
      try {
        precision |= set_number(one, 0, number);
      } catch (const std::invalid_argument& error) {
        throw source_->error(
            fmt::format("element [{}]: {}", fmt::join(coordinates_of(shape_, index), ", "), error.what()));
      }
    });
    const std::scoped_lock lock(mutex);
    precision_ |= precision;
  });
}

bool PlainInput::parse_as_doubles(const formats::TableOptions& options) {
  constexpr std::size_t kLeastBytes = std::size_t{256} << 10;  // less is not worth starting threads for
  if (source_->size() < kLeastBytes) return false;
  formats::SpooledFile& doubles = doubles_.emplace(name());
  try {
    const std::optional<formats::PlainTable> table = formats::parse_plain_table(
        *source_, options, [&](std::string_view bytes) { doubles.append(bytes); }, on_all_cores(runtime_));
    if (table) {
      shape_ = shape_of_table(table->rows, table->columns);
      check_numbers(table->rows * table->columns);
      return true;
    }
  } catch (const formats::ReadFailure&) {
    throw;
  } catch (const std::invalid_argument&) {
    precision_ = {};
  }
  doubles_.reset();
  return false;
}

void PlainInput::encode_table(const formats::TableOptions& options) {
  constexpr std::size_t kWordsAtOnce = 8192;
  formats::ArrayTable table(*source_, options);
  Plain one({}, encoding_);
  formats::SecretVector<Word> words;
  std::size_t rows = 0;
  for (std::vector<formats::Number> row; table.next(row); ++rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      try {
        precision_ |= set_number(one, 0, row[column]);
      } catch (const std::invalid_argument& error) {
        throw table.error(column, error.what());
      }
      words.insert(words.end(), one.words(0).begin(), one.words(0).end());
      if (words.size() < kWordsAtOnce) continue;
      encoded_.append(formats::chars_of<Word>(words));
      words.clear();
    }
  }
  encoded_.append(formats::chars_of<Word>(words));
  shape_ = shape_of_table(rows, table.columns());
}

Plain PlainInput::read(const Shape& view, const Subarray& subarray) const {
  Plain plain(subarray.extent, encoding_);
  const auto read_range = [&](std::size_t first, Range places) {
    if (npy_ || doubles_) {
      read_numbers(first, places.size(), [&](std::size_t index, const formats::Number& number) {
        set_number(plain, places.begin + index - first, number);
      });
    } else {
      const std::span<Word> words(plain.words(places.begin).data(), places.size() * plain.width());
      encoded_.read(first * plain.width() * sizeof(Word), formats::writable_chars_of(words));
    }
  };
  for_each_piece(runtime_, plain.size(), kNumbersInPiece,
                 [&](Range piece) { for_each_contiguous_range(view, subarray, piece, read_range); });
  return plain;
}

}  // namespace yoke::paillier
