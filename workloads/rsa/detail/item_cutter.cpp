#include "yoke/workloads/rsa/detail/item_cutter.hpp"

#include <fmt/format.h>

#include "yoke/formats/io/checksum.hpp"
#include "yoke/formats/io/small_file.hpp"
#include "yoke/formats/io/strings.hpp"

namespace yoke::rsa {
namespace {

/// Takes spaces off a line, and the quotes that a spreadsheet may have put around it.
std::string_view bare_cell(std::string_view line) {
  line = formats::trim(line);
  return line.size() > 1 && line.starts_with('"') && line.ends_with('"') ? line.substr(1, line.size() - 2) : line;
}

}  // namespace

ItemCutter::ItemCutter(const std::string& path, const ItemFormat& format, bool needs_checksum)
    : name_(path == "-" ? "standard input" : path), coding_(format.coding), may_be_empty_(format.may_be_empty) {
  if (coding_ == Coding::whole) {
    // What is read has room for the longest file, so only a copy is kept.
    const formats::SecretText bytes = formats::read_small_file(path, kMostWholeBytes);
    whole_.assign(bytes.begin(), bytes.end());
    text_ = formats::view(whole_);
    source_ = std::make_unique<formats::MemorySource>(text_, name_);
    return;
  }
  if (needs_checksum) source_ = formats::open_input(path);
  if (coding_ == Coding::id) {
    source_ ? ids_.emplace(*source_, format.table) : ids_.emplace(path, format.table);
  } else {
    source_ ? lines_.emplace(*source_) : lines_.emplace(path);
  }
}

bool ItemCutter::next() {
  if (std::exchange(is_put_back_, false)) return true;
  if (!ids_) return coding_ == Coding::whole ? !std::exchange(has_given_whole_, true) : next_line();
  if (!ids_->next(text_)) return false;
  line_number_ = ids_->line();
  return true;
}

bool ItemCutter::next_line() {
  constexpr std::size_t kMostComments = 64;
  while (lines_ && lines_->next(line_)) {
    line_number_ = lines_->line_number();
    text_ = coding_ == Coding::text ? line_ : bare_cell(line_);
    if (text_.empty() && !may_be_empty_) continue;
    if (coding_ == Coding::text || !text_.starts_with("# ")) return true;
    if (comments_.size() < kMostComments) comments_.emplace_back(text_.substr(2));
  }
  return false;
}

formats::RawRow ItemCutter::row() const {
  formats::RawRow row{.line = line_number_, .text = text_};
  const std::optional<std::size_t> offset = lines_ && !text_.empty() ? lines_->line_offset() : std::nullopt;
  if (offset) row.offset = *offset + static_cast<std::size_t>(text_.data() - line_.data());
  return row;
}

std::string ItemCutter::place_of(std::size_t line) const {
  return line == 0 ? name_ : fmt::format("{}:{}", name_, line);
}

double ItemCutter::fraction_read() const {
  if (ids_) return ids_->fraction_read();
  return lines_ ? lines_->fraction_read() : 1;
}

std::string ItemCutter::checksum() const { return formats::checksum_of(*source_); }

}  // namespace yoke::rsa
