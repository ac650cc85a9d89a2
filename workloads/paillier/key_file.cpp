#include "yoke/workloads/paillier/key_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "yoke/formats/io/base64.hpp"
#include "yoke/formats/io/json_field.hpp"
#include "yoke/formats/io/naming_file.hpp"
#include "yoke/formats/io/output_file.hpp"
#include "yoke/formats/io/small_file.hpp"
#include "yoke/formats/io/text.hpp"

namespace yoke::paillier {
namespace {

using formats::JsonField;
using formats::SecretText;
using modular::Natural;

constexpr std::size_t kMostKeyFileBytes = std::size_t{64} << 10;

void append_text(SecretText& text, std::string_view more) { text.insert(text.end(), more.begin(), more.end()); }

void append_number(SecretText& text, const Natural& number) {
  formats::SecretVector<std::uint8_t> bytes((number.bits() + 7) / 8);
  number.to_big_endian(bytes);
  formats::append_base64(text, bytes, formats::Base64Style::url);
}

Natural number_from(std::string_view base64, std::string_view field, const std::string& name) {
  const auto bytes = formats::parse_base64(base64);
  if (!bytes || bytes->empty())
    throw std::invalid_argument(fmt::format("{}: {} is not a number in base64", name, field));
  return Natural::from_big_endian(*bytes);
}

// Takes the primes' text out before the JSON library sees it, since that copies strings to memory that is not wiped.
std::array<SecretText, 2> cut_primes(SecretText& text) {
  const std::string_view json = formats::view(text);
  std::array<SecretText, 2> primes;
  std::string_view before;  // the string before this one
  std::size_t after = 0;    // where that ended
  for (std::size_t open = json.find('"'); open < json.size(); open = json.find('"', after)) {
    std::size_t close = open + 1;
    while (close < json.size() && json[close] != '"') close += json[close] == '\\' ? 2 : 1;
    const std::string_view string = json.substr(open + 1, close - open - 1);
    const std::string_view between = json.substr(after, open - after);
    const bool is_value = between.find(':') != std::string_view::npos && between.find(',') == std::string_view::npos;
    if (is_value && (before == "p" || before == "q")) {
      primes[before == "p" ? 0 : 1].assign(string.begin(), string.end());
      std::fill_n(text.data() + open + 1, string.size(), '*');
    }
    before = string;
    after = close + 1;
  }
  return primes;
}

std::string id_in(const JsonField& key) {
  const std::optional<JsonField> id = key.find("kid");
  return id ? id->text() : "";
}

void require_text(const JsonField& key, const std::string& field, std::string_view wanted) {
  if (key.at(field).text() != wanted)
    throw key.error(fmt::format("this is not a Paillier key: {} is not {}", field, wanted));
}

PublicKey public_key_in(const JsonField& key, const std::string& name) {
  require_text(key, "kty", "DAJ");
  require_text(key, "alg", "PAI-GN1");
  const mpz_class n = number_from(key.at("n").text(), "n", name).to_mpz();
  std::string id = id_in(key);
  return formats::naming_file(name, [&] { return PublicKey(n, std::move(id)); });
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string public_object(const PublicKey& key) {
  SecretText n;
  append_number(n, Natural::from_mpz(key.n()));
  return fmt::format(R"({{"kty": "DAJ", "alg": "PAI-GN1", "key_ops": ["encrypt"], "n": "{}", "kid": {}}})",
                     formats::view(n), json_string(key.id()));
}

}  // namespace

Keys parse_keys(std::string_view json, const std::string& name) {
  const auto not_a_key = [&](std::string_view why) {
    return std::invalid_argument(fmt::format("{}: this is not a Paillier key in pheutil's JSON: {}", name, why));
  };
  if (json.size() > kMostKeyFileBytes) throw not_a_key("it is too long");
  SecretText text = formats::to_text({json.begin(), json.end()}, name);
  if (formats::view(text).starts_with("-----BEGIN")) throw not_a_key("it is in PEM");
  if (formats::view(text).find('{') == std::string_view::npos)
    throw not_a_key(text.empty() ? "it is empty" : "it has no object");
  const std::array<SecretText, 2> primes = cut_primes(text);
  const JsonField key = JsonField::parse(formats::view(text), name);
  if (!key.is_object() || !key.find("kty")) throw not_a_key("it has no kty");
  if (!key.find("pub") && !key.find("p") && !key.find("q")) return {public_key_in(key, name), std::nullopt};

  require_text(key, "kty", "DAJ");
  const PublicKey public_key = public_key_in(key.at("pub"), name);
  if (primes[0].empty() || primes[1].empty())
    throw key.error("a private key needs its primes p and q, as text in base64");
  const Natural p = number_from(formats::view(primes[0]), "p", name);
  const Natural q = number_from(formats::view(primes[1]), "q", name);
  std::string id = id_in(key);
  return {public_key, formats::naming_file(name, [&] { return PrivateKey(public_key, p, q, std::move(id)); })};
}

Keys read_keys(const std::string& path) {
  return parse_keys(formats::view(formats::read_small_file(path, kMostKeyFileBytes)),
                    path == "-" ? "standard input" : path);
}

std::string to_json(const PublicKey& key) { return public_object(key) + '\n'; }

SecretText to_json(const PrivateKey& key) {
  SecretText text;
  append_text(text, R"({"kty": "DAJ", "key_ops": ["decrypt"], "p": ")");
  append_number(text, key.p());
  append_text(text, R"(", "q": ")");
  append_number(text, key.q());
  append_text(text,
              fmt::format("\", \"pub\": {}, \"kid\": {}}}\n", public_object(key.public_key()), json_string(key.id())));
  return text;
}

void write_key(const std::string& path, const PublicKey& key, bool overwrite) {
  formats::OutputFile file(path, {.replace = formats::replace_if(overwrite)});
  file.write(to_json(key));
  file.commit();
}

void write_key(const std::string& path, const PrivateKey& key, bool overwrite) {
  formats::OutputFile file(path, {.is_private = true, .replace = formats::replace_if(overwrite)});
  file.write(formats::view(to_json(key)));
  file.commit();
}

}  // namespace yoke::paillier
