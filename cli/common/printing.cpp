#include "yoke/cli/common/printing.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "yoke/formats/io/output_file.hpp"

namespace yoke::cli {
namespace {

bool warnings_are_silenced = false;
thread_local CapturedText* captured_text = nullptr;

}  // namespace

void warn(const std::string& text) {
  if (captured_text != nullptr) {
    captured_text->warnings.push_back(text);
  } else if (!warnings_are_silenced) {
    std::fputs(("yoke: warning: " + text + "\n").c_str(), stderr);
  }
}

void note(const std::string& text) {
  if (!warnings_are_silenced) std::fputs(("yoke: " + text + "\n").c_str(), stderr);
}

void silence_warnings() { warnings_are_silenced = true; }

void print(std::string_view text) {
  if (captured_text != nullptr) {
    captured_text->printed += text;
  } else {
    formats::OutputFile("-").write(text);
  }
}

TextCapture::TextCapture(CapturedText& text) { captured_text = &text; }

TextCapture::~TextCapture() { captured_text = nullptr; }

std::string plain_text(const nlohmann::ordered_json& value) {
  if (value.is_null()) return "-";
  if (!value.is_object()) return value.is_string() ? value.get<std::string>() : value.dump();
  std::string text;
  for (const auto& field : value.items()) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", field.key(), plain_text(field.value()));
  }
  return text;
}

}  // namespace yoke::cli
