#include "yoke/formats/precious.hpp"

#include <unistd.h>

#include "yoke/formats/bytes.hpp"

namespace yoke::formats {

std::string_view precious_content_of(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) return {};
  SecretText head = open_input(path)->head(std::size_t{64} << 10);
  if (view(head).starts_with(kBlindingStateMagic)) return "a blinding state";
  std::erase(head, '\0');  // of UTF-16
  const auto holds = [&](std::string_view text) { return view(head).find(text) != std::string_view::npos; };
  return holds("\"kty\"") || (holds("-----BEGIN ") && holds(" KEY-----")) ? "a key" : "";
}

}  // namespace yoke::formats
