#include "yoke/workloads/rsa/item_file.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <utility>

#include "yoke/formats/cells.hpp"
#include "yoke/formats/small_file.hpp"
#include "yoke/workloads/rsa/evaluator.hpp"

namespace yoke::rsa {
namespace {

using SecretBytes = formats::SecretVector<std::uint8_t>;

std::optional<SecretBytes> parse_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  SecretBytes padded(text.begin(), text.end());
  for (std::uint8_t& c : padded) {
    c = c == '-' ? '+' : c == '_' ? '/' : c;
    if (c != '+' && c != '/' && std::isalnum(c) == 0) return std::nullopt;
  }
  padded.resize(round_up(padded.size(), 4), '=');
  SecretBytes bytes(padded.size() / 4 * 3);
  if (text.size() % 4 == 1 || EVP_DecodeBlock(bytes.data(), padded.data(), static_cast<int>(padded.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

/// The one cell of a line, as a spreadsheet may have quoted it.
std::string_view bare_cell(std::string_view line, std::vector<std::string>& cells) {
  line = formats::trim(line);
  const bool is_quoted = line.starts_with('"') && formats::split_cells(line, ',', cells) && cells.size() <= 1;
  if (!is_quoted) return line;
  return cells.empty() ? std::string_view() : cells[0];
}

void append_line(formats::SecretText& text, Bytes item, Coding coding) {
  if (coding == Coding::hex) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    for (const std::uint8_t byte : item) {
      text.push_back(kDigits[byte >> 4]);
      text.push_back(kDigits[byte & 15]);
    }
  } else if (coding == Coding::base64) {
    const std::size_t start = text.size();
    text.resize(start + 4 * divide_up(item.size(), 3) + 1);  // OpenSSL adds a NUL
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[start]), item.data(), static_cast<int>(item.size()));
    text.pop_back();
  } else {
    text.insert(text.end(), item.begin(), item.end());
  }
  text.push_back('\n');
}

}  // namespace

std::optional<SecretBytes> parse_hex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  if (text.size() % 2 != 0) return std::nullopt;
  SecretBytes bytes(text.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const int high = OPENSSL_hexchar2int(text[2 * i]);
    const int low = OPENSSL_hexchar2int(text[2 * i + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes[i] = static_cast<std::uint8_t>(16 * high + low);
  }
  return bytes;
}

ItemReader::ItemReader(const std::string& path, Coding coding, bool may_be_empty)
    : name_(path == "-" ? "standard input" : path), coding_(coding), may_be_empty_(may_be_empty) {
  if (coding == Coding::whole) {
    whole_.push_back(formats::view(formats::read_small_file(path, kMostWholeBytes)));
  } else {
    lines_.emplace(path);
  }
}

Strings ItemReader::read(std::size_t most_items, std::size_t most_bytes) {
  if (!lines_) return most_items == 0 ? Strings() : std::exchange(whole_, {});
  Strings items;
  line_numbers_.clear();
  std::vector<std::string> cells;
  for (std::string line; items.size() < most_items && items.joined().size() < most_bytes && lines_->next(line);) {
    const std::string_view text = coding_ == Coding::text ? line : bare_cell(line, cells);
    if (text.empty() && !may_be_empty_) continue;
    line_numbers_.push_back(lines_->line_number());
    if (coding_ == Coding::text || coding_ == Coding::id) {
      items.push_back(text);
      continue;
    }
    const std::optional<SecretBytes> bytes = coding_ == Coding::hex ? parse_hex(text) : parse_base64(text);
    if (!bytes) {
      throw formats::input_error(
          name_, lines_->line_number(),
          coding_ == Coding::hex ? "this is not hex, with two digits for each byte" : "this is not base64");
    }
    items.push_back(*bytes);
  }
  return items;
}

std::string ItemReader::place_of(std::size_t item) const {
  return lines_ ? fmt::format("{}:{}", name_, line_numbers_.at(item)) : name_;
}

void write_items(formats::OutputFile& file, const Strings& items, Coding coding) {
  if (coding == Coding::whole) return file.write(text_of(items.joined()));
  formats::SecretText text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (coding == Coding::text && items.text(i).find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw BadItem(i, "the message holds a line end or a NUL byte, so it needs --encoded-messages");
    }
    append_line(text, items[i], coding);
  }
  file.write(formats::view(text));
}

}  // namespace yoke::rsa
