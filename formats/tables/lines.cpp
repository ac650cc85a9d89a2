#include "yoke/formats/tables/lines.hpp"

#include "yoke/formats/tables/heuristics.hpp"

namespace yoke::formats {

void TableLines::read_top() {
  constexpr std::size_t kTopBytes = std::size_t{1} << 20;
  constexpr std::size_t kLeastRows = 4;                             // a header, and enough rows to show an index
  constexpr std::size_t kMostSkippedBytes = std::size_t{16} << 20;  // of memory for blank lines and comments
  std::size_t rows = 0;
  std::size_t bytes = 0;
  std::size_t skipped_bytes = 0;
  while (rows < kTopRows && (bytes < kTopBytes || rows < kLeastRows) && skipped_bytes < kMostSkippedBytes) {
    std::string text;
    is_short_ = !reader_.next(text);
    if (is_short_) return;
    if (text.starts_with('%') || is_blank(text) || is_comment(text)) {
      skipped_bytes += sizeof(NumberedLine) + text.size();
    } else {
      bytes += text.size();
      ++rows;
    }
    top_.push_back({reader_.line_number(), std::move(text)});
  }
}

void TableLines::skip_to(std::size_t number) {
  while (!top_.empty() && top_.front().number < number) top_.pop_front();
}

bool TableLines::next(std::size_t& number, std::string_view& text) {
  if (!top_.empty()) {
    number = top_.front().number;
    given_ = std::move(top_.front().text);
    text = given_;
    top_.pop_front();
    return true;
  }
  text = {};
  has_left_top_ = true;
  const bool found = !is_short_ && reader_.next(text);
  number = reader_.line_number();
  return found;
}

bool TableLines::next(NumberedLine& line) {
  std::string_view text;
  const bool found = next(line.number, text);
  line.text = text;
  return found;
}

double TableLines::fraction_read() const {
  if (top_.empty()) return reader_.fraction_read();
  const auto lines = static_cast<double>(reader_.line_number());
  return reader_.fraction_read() * (lines - static_cast<double>(top_.size())) / lines;
}

}  // namespace yoke::formats
