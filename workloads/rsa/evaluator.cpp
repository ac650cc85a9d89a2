#include "yoke/workloads/rsa/evaluator.hpp"

#include <fmt/format.h>

#include "yoke/workloads/rsa/detail/each_item.hpp"
#include "yoke/workloads/rsa/detail/id_hash.hpp"
#include "yoke/workloads/rsa/detail/padding.hpp"
#include "yoke/workloads/rsa/detail/scheme.hpp"

namespace yoke::rsa {
namespace {

constexpr std::size_t kPrefixBytes = 32;

Flags which_are_numbers(Runtime& runtime, const Scheme& scheme, const Strings& strings) {
  return test_each(runtime, strings.size(), [&](std::size_t i) { return scheme.is_number(strings[i]); });
}

void check_numbers(Runtime& runtime, const Scheme& scheme, const Strings& strings, std::string_view what) {
  const std::size_t bad = first_unset(which_are_numbers(runtime, scheme, strings));
  if (bad == strings.size()) return;
  const PublicKey& key = scheme.key();
  if (strings[bad].size() == key.bytes()) {
    throw BadItem(bad, fmt::format("the {} is not below the modulus of key {}", what, key.short_name()));
  }
  throw BadItem(bad, fmt::format("the {} has {} bytes, and a key of {} bits needs {}", what, strings[bad].size(),
                                 key.bits(), key.bytes()));
}

Strings with_zeros_for_unset(Runtime& runtime, const Strings& strings, const Flags& flags, std::size_t length) {
  Strings numbers = Strings::zeros(strings.size(), length);
  for_each_item(runtime, strings.size(), [&](std::size_t i) {
    if (flags[i] != 0) std::ranges::copy(strings[i], numbers[i].begin());
  });
  return numbers;
}

void check_counts(const Strings& messages, const Strings& others, std::string_view what) {
  if (messages.size() == others.size()) return;
  throw std::invalid_argument(fmt::format("there are {} messages and {} {}", messages.size(), others.size(), what));
}

}  // namespace

Evaluator::Evaluator(Runtime& runtime, const PublicKey& key, RunOptions options, const modexp::Variant& variant)
    : Evaluator(runtime, std::make_shared<Scheme>(runtime, key, nullptr, variant), std::move(options)) {}

Evaluator::Evaluator(Runtime& runtime, const PrivateKey& key, RunOptions options, const modexp::Variant& variant)
    : Evaluator(runtime, std::make_shared<Scheme>(runtime, key.public_key(), &key.factors(), variant),
                std::move(options)) {}

Evaluator::Evaluator(Runtime& runtime, std::shared_ptr<const Scheme> scheme, RunOptions options)
    : scheme_(std::move(scheme)), runner_(std::make_shared<modular::Runner>(runtime, std::move(options))) {}

Evaluator Evaluator::with(RunOptions options) const { return {runner_->runtime(), scheme_, std::move(options)}; }

const PublicKey& Evaluator::key() const { return scheme_->key(); }

bool Evaluator::has_private_key() const { return scheme_->has_private_key(); }

Report Evaluator::take_report() const { return runner_->take_report(); }

Strings Evaluator::encrypt_raw(const Strings& numbers) const {
  check_numbers(runner_->runtime(), *scheme_, numbers, "number");
  return scheme_->public_power(*runner_, numbers);
}

Strings Evaluator::decrypt_raw(const Strings& numbers) const {
  check_numbers(runner_->runtime(), *scheme_, numbers, "number");
  return scheme_->private_power(*runner_, numbers);
}

std::size_t Evaluator::most_message_bytes(const Oaep& oaep) const {
  return OaepPadding(key(), oaep).most_message_bytes();
}

Strings Evaluator::encrypt(const Strings& messages, const Oaep& oaep) const {
  const OaepPadding padding(key(), oaep);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i].size() <= padding.most_message_bytes()) continue;
    throw BadItem(i, fmt::format("the message has {} bytes, and OAEP with {} and a key of {} bits takes at most {}",
                                 messages[i].size(), oaep.hash, key().bits(), padding.most_message_bytes()));
  }
  Strings encoded = Strings::zeros(messages.size(), key().bytes());
  pad_each_item(runner_->runtime(), messages.size(), [&](std::size_t i) { padding.encode(messages[i], encoded[i]); });
  return scheme_->public_power(*runner_, encoded);
}

// Which ciphertexts are bad is no more than a sender learns by sending them one at a time, and OAEP is secure against
// that. Why one is bad must not show (Manger, 2001).
Strings Evaluator::decrypt(const Strings& ciphertexts, const Oaep& oaep) const {
  const OaepPadding padding(key(), oaep);
  Flags good = which_are_numbers(runner_->runtime(), *scheme_, ciphertexts);
  const Strings encoded =
      scheme_->private_power(*runner_, with_zeros_for_unset(runner_->runtime(), ciphertexts, good, key().bytes()));

  Strings decoded = Strings::zeros(encoded.size(), key().bytes());
  std::vector<std::size_t> lengths(encoded.size());
  pad_each_item(runner_->runtime(), encoded.size(), [&](std::size_t i) {
    const std::optional<std::size_t> length = padding.decode(encoded[i], decoded[i]);
    if (!length) good[i] = 0;
    lengths[i] = length.value_or(0);
  });
  if (const std::size_t bad = first_unset(good); bad != good.size()) {
    throw BadItem(bad, "decryption failed: the ciphertext is damaged, or is for another key, hash or label");
  }
  Strings messages;
  messages.reshape(decoded.size(), [&](std::size_t i) { return lengths[i]; });
  for_each_item(runner_->runtime(), messages.size(),
                [&](std::size_t i) { std::ranges::copy(decoded[i].first(lengths[i]), messages[i].begin()); });
  return messages;
}

Blinded Evaluator::blind(const Strings& messages, BlindVariant variant) const {
  if (variant == BlindVariant::raw) check_numbers(runner_->runtime(), *scheme_, messages, "number");
  const std::size_t count = messages.size();
  const std::size_t prefix_bytes = is_randomized(variant) ? kPrefixBytes : 0;
  Blinding state{variant, {}, Strings::zeros(count, key().bytes())};
  state.messages.reshape(count, [&](std::size_t i) { return prefix_bytes + messages[i].size(); });
  Strings prefixes = Strings::zeros(count, prefix_bytes);
  Strings salts = Strings::zeros(count, PssPadding::salt_bytes(variant));
  for_each_piece(runner_->runtime(), count, kItemsToCopy, [&](Range part) {
    if (part.empty()) return;
    const auto part_of = [part](Strings& strings) {
      const std::size_t length = strings[0].size();
      return strings.joined().subspan(part.begin * length, part.size() * length);
    };
    // The inverse of a uniform factor is uniform too, so it is the one that is drawn.
    scheme_->draw_numbers(part_of(state.inverses));
    for (const std::span bytes : {part_of(prefixes), part_of(salts)}) {
      if (!bytes.empty()) modular::random_bytes(std::as_writable_bytes(bytes));
    }
    for (std::size_t i = part.begin; i < part.end; ++i)
      std::ranges::copy(messages[i], std::ranges::copy(prefixes[i], state.messages[i].begin()).out);
  });
  Strings blinded = scheme_->blind(*runner_, state, salts);
  return {std::move(blinded), std::move(state)};
}

Strings Evaluator::unblind(const Blinding& state, const Strings& blind_signatures) const {
  check_counts(state.messages, state.inverses, "blinding factors");
  check_counts(state.messages, blind_signatures, "blind signatures");
  check_numbers(runner_->runtime(), *scheme_, state.inverses, "blinding factor");
  check_numbers(runner_->runtime(), *scheme_, blind_signatures, "blind signature");
  Strings signatures = scheme_->multiply(*runner_, state.inverses, blind_signatures);
  if (const std::size_t bad = first_unset(verify(state.messages, signatures, state.variant));
      bad != signatures.size()) {
    throw BadSignature(bad, "the signature does not verify: it is damaged, or of another message, or by another key");
  }
  return signatures;
}

std::vector<bool> Evaluator::verify(const Strings& messages, const Strings& signatures, BlindVariant variant) const {
  check_counts(messages, signatures, "signatures");
  std::optional<PssPadding> padding;
  if (variant != BlindVariant::raw) padding.emplace(key(), variant);
  const auto matches = [&padding](Bytes message, Bytes encoded) {
    if (padding) return padding->matches(message, encoded);
    return message.size() == encoded.size() && CRYPTO_memcmp(message.data(), encoded.data(), encoded.size()) == 0;
  };
  Flags good = which_are_numbers(runner_->runtime(), *scheme_, signatures);
  const Strings encoded =
      scheme_->public_power(*runner_, with_zeros_for_unset(runner_->runtime(), signatures, good, key().bytes()));
  const auto check = [&](std::size_t i) {
    if (!matches(messages[i], encoded[i])) good[i] = 0;
  };
  for_each_item(runner_->runtime(), good.size(), check, padding ? kItemsToPad : kItemsToCopy);
  return {good.begin(), good.end()};
}

Strings Evaluator::hash(const Strings& ids) const {
  std::vector<std::uint8_t> modulus(key().bytes());
  scheme_->modulus().to_big_endian(modulus);
  Strings numbers = Strings::zeros(ids.size(), key().bytes());
  for_each_piece(runner_->runtime(), ids.size(), kItemsToHash, [&](Range part) {
    IdHash id_hash(modulus);
    for (std::size_t i = part.begin; i < part.end; ++i) id_hash.hash(ids[i], numbers[i]);
  });
  return numbers;
}

Strings Evaluator::tag(const Strings& signatures) const {
  check_numbers(runner_->runtime(), *scheme_, signatures, "signature");
  const Hash sha256("sha256");
  Strings tags = Strings::zeros(signatures.size(), sha256.bytes());
  for_each_piece(runner_->runtime(), tags.size(), kItemsToHash, [&](Range part) {
    Hasher hasher(sha256);
    for (std::size_t i = part.begin; i < part.end; ++i) hasher.digest({signatures[i]}, tags[i]);
  });
  return tags;
}

}  // namespace yoke::rsa
