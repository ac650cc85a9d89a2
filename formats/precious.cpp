#include "yoke/formats/precious.hpp"

#include <unistd.h>

#include "yoke/formats/bytes.hpp"

namespace yoke::formats {
namespace {

// SEAL stores a secret key as a plaintext, whose scale is 1 and follows the header, the parameters' id and a count.
bool is_ckks_key(std::string_view head) {
  constexpr std::string_view kOne{"\0\0\0\0\0\0\xF0\x3F", 8};
  if (head.size() < 64) return false;
  return (head.starts_with("\x5E\xA1\x10") && head.substr(56).starts_with(kOne)) ||
         (head.starts_with("\x89YOKE") && head.substr(8).starts_with(kFheKeyKind));
}

}  // namespace

std::string_view precious_content_of(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) return {};
  SecretText head = open_input(path)->head(std::size_t{64} << 10);
  if (view(head).starts_with(kBlindingStateMagic)) return "a blinding state";
  if (is_ckks_key(view(head))) return "a key";
  std::erase(head, '\0');  // of UTF-16
  const auto holds = [&](std::string_view text) { return view(head).find(text) != std::string_view::npos; };
  return holds("\"kty\"") || (holds("-----BEGIN ") && holds(" KEY-----")) ? "a key" : "";
}

}  // namespace yoke::formats
