#include "yoke/formats/tables/raw_rows.hpp"

#include <algorithm>

#include "yoke/formats/io/checksum.hpp"

namespace yoke::formats {
namespace {

// This much text stays in a core's cache, and takes far longer to parse than a system call does.
constexpr std::size_t kBytesReadAgain = std::size_t{64} << 10;

}  // namespace

void RawRows::add(const RawRow& row) {
  if (places_.empty()) starts_table_ = row.is_first;
  const std::size_t begin = row.offset.value_or(copies_.size());
  if (!row.offset) copies_.insert(copies_.end(), row.text.begin(), row.text.end());
  places_.push_back(
      {row.line, begin, begin + row.text.size(), row.offset.has_value(), row.offset ? short_checksum(row.text) : 0});
  bytes_ += row.text.size();
}

void RawRows::truncate(std::size_t count) {
  std::size_t copied = copies_.size();
  for (; places_.size() > count; places_.pop_back()) {
    bytes_ -= places_.back().end - places_.back().begin;
    if (!places_.back().is_in_file) copied = places_.back().begin;
  }
  copies_.resize(copied);
}

std::size_t RawRows::rows_in_piece() const {
  constexpr std::size_t kMostRows = 1024;
  constexpr std::size_t kLineEndBytes = 2;
  const std::size_t row_bytes = bytes_ / std::max<std::size_t>(size(), 1) + kLineEndBytes;
  return std::clamp<std::size_t>(kBytesReadAgain / row_bytes, 1, kMostRows);
}

void RawRows::visit(std::size_t first, std::size_t end,
                    const std::function<void(std::size_t, const RawRow&)>& visitor) const {
  SecretText fetched;
  std::size_t fetched_from = 0;
  for (std::size_t index = first; index < end; ++index) {
    const Place& place = places_[index];
    if (place.is_in_file && (fetched.empty() || place.end > fetched_from + fetched.size())) {
      std::size_t last = index;
      while (last + 1 < end && places_[last + 1].is_in_file && places_[last + 1].end - place.begin <= kBytesReadAgain)
        ++last;
      fetched_from = place.begin;
      fetched.resize(places_[last].end - fetched_from);
      reader_->read_again(fetched_from, fetched);
    }
    const std::string_view from =
        place.is_in_file ? view(fetched).substr(place.begin - fetched_from) : view(copies_).substr(place.begin);
    const std::string_view text = from.substr(0, place.end - place.begin);
    if (place.is_in_file && short_checksum(text) != place.checksum)
      throw input_error(reader_->name(), place.line, "the file was changed while it was read");
    visitor(index, {place.line, index == 0 && starts_table_, text});
  }
}

}  // namespace yoke::formats
