#include "yoke/formats/io/line_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "yoke/formats/io/bytes.hpp"

namespace yoke::formats {

std::invalid_argument input_error(const std::string& file, std::size_t line, const std::string& cause) {
  return std::invalid_argument(fmt::format("{}:{}: {}", file, line, cause));
}

std::string quote(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 40);
  while (length != 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // keep characters whole
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '?');
  return fmt::format("'{}{}'", shown, length < text.size() ? "..." : "");
}

LineReader::LineReader(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  file_ = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file_ < 0) throw std::invalid_argument(fmt::format("{}: cannot open: {}", name_, std::strerror(errno)));
  // A shell may already have read a part of standard input. A file of /proc has size 0, and differs at each reading.
  struct stat status{};
  const off_t start = lseek(file_, 0, SEEK_CUR);
  can_read_again_ = start >= 0 && fstat(file_, &status) == 0 && S_ISREG(status.st_mode) && status.st_size != 0;
  if (can_read_again_) offset_ = static_cast<std::size_t>(start);
}

LineReader::LineReader(const ByteSource& source, std::size_t longest_line)
    : name_(source.name()), source_(&source), longest_line_(longest_line) {}

LineReader::~LineReader() {
  if (file_ >= 0) close(file_);
}

double LineReader::fraction_read() const {
  if (source_ != nullptr) {
    const double behind = static_cast<double>(offset_) - static_cast<double>(text_.size() - position_);
    return source_->size() == 0 ? 0 : behind / static_cast<double>(source_->size());
  }
  struct stat status{};
  if (fstat(file_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return 0;
  const auto unread = static_cast<off_t>(text_.size() - position_);
  return static_cast<double>(lseek(file_, 0, SEEK_CUR) - unread) / static_cast<double>(status.st_size);
}

bool LineReader::read_raw() {
  constexpr std::size_t kBlock = std::size_t{64} << 10;
  raw_.resize(source_ != nullptr ? std::min(kBlock, source_->size()) : kBlock);
  const std::span<char> room = std::span(raw_).subspan(raw_size_);
  if (source_ != nullptr) {
    const std::size_t count = std::min(room.size(), source_->size() - offset_);
    source_->read(std::exchange(offset_, offset_ + count), room.first(count));
    raw_size_ += count;
    return count != 0;
  }
  const ssize_t got = TEMP_FAILURE_RETRY(read(file_, room.data(), room.size()));
  if (got < 0) throw std::invalid_argument(fmt::format("{}: cannot read: {}", name_, std::strerror(errno)));
  raw_size_ += static_cast<std::size_t>(got);
  offset_ += static_cast<std::size_t>(got);
  return got != 0;
}

std::optional<std::size_t> LineReader::line_offset() const {
  return can_read_again_ && !decoder_.converts() ? std::optional(line_offset_) : std::nullopt;
}

void LineReader::read_again(std::size_t offset, std::span<char> bytes) const {
  if (source_ != nullptr) return source_->read(offset, bytes);
  while (!bytes.empty()) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (got < 0) throw std::invalid_argument(fmt::format("{}: cannot read: {}", name_, std::strerror(errno)));
    if (got == 0) throw std::invalid_argument(fmt::format("{}: the file became shorter while it was read", name_));
    offset += static_cast<std::size_t>(got);
    bytes = bytes.subspan(static_cast<std::size_t>(got));
  }
}

void LineReader::read_start() {
  while (raw_size_ < TextDecoder::kFirstBytes && read_raw()) {
  }
  const std::string_view start(raw_.data(), raw_size_);
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0")) {
    throw input_error(name_, 1, "this is a workbook or a zip archive; save the sheet as CSV");
  }
  if (start.starts_with("\x1F\x8B")) throw input_error(name_, 1, "this file is compressed; pipe it in through zcat");
}

// Replaces text_ with the next block. Returns false at the end of the file.
bool LineReader::fill() {
  position_ = 0;
  text_ = {};
  while (text_.empty()) {
    raw_size_ = 0;
    if (decoder_.left_over() < TextDecoder::kFirstBytes)
      std::exchange(started_, true) ? void(read_raw()) : read_start();
    if (raw_size_ == 0) {
      if (decoder_.left_over() == 0) return false;
      throw input_error(name_, line_number_ + 1, "this is not valid UTF-16");
    }
    text_ = decoder_.decode({raw_.data(), raw_size_});
  }
  for (std::size_t i = 0; i < kEnds.size(); ++i) ends_[i] = std::min(text_.find(kEnds[i]), text_.size());
  return true;
}

// A search for one character is several times as fast as one for any of three, and most files hold only one of them.
std::size_t LineReader::end_of_line() {
  for (std::size_t i = 0; i < kEnds.size(); ++i) {
    if (ends_[i] < position_) ends_[i] = std::min(text_.find(kEnds[i], position_), text_.size());
  }
  return std::ranges::min(ends_);
}

bool LineReader::next(std::string_view& line) {
  joined_.clear();
  while (position_ < text_.size() || fill()) {
    if (std::exchange(after_cr_, false) && text_[position_] == '\n') {
      ++position_;
      continue;
    }
    if (joined_.empty()) line_offset_ = offset_ - (text_.size() - position_);
    line = text_.substr(position_, end_of_line() - position_);
    position_ += line.size();
    if (!joined_.empty() || position_ == text_.size()) line = joined_.append(line);
    if (line.size() > longest_line_) {
      throw input_error(name_, line_number_ + 1,
                        fmt::format("the line is too long; the limit is {} bytes", longest_line_));
    }
    if (position_ == text_.size()) continue;
    const char end = text_[position_++];
    if (end == '\0') throw input_error(name_, line_number_ + 1, "this is not a text file: it holds a NUL byte");
    after_cr_ = end == '\r';
    ++line_number_;
    return true;
  }
  line = joined_;
  if (!line.empty()) ++line_number_;
  return !line.empty();
}

bool LineReader::next(std::string& line) {
  std::string_view text;
  const bool found = next(text);
  line = text;
  return found;
}

}  // namespace yoke::formats
