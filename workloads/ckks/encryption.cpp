// Keys, encryption and decryption. The host draws the noise and rounds; workers do the transforms and products.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "yoke/codelets/modular/natural.hpp"
#include "yoke/workloads/ckks/evaluator.hpp"
#include "yoke/workloads/ckks/integers.hpp"

namespace yoke::ckks {
namespace {

Messages zeros(std::size_t count) {
  return {count, [](std::size_t /*index*/, std::span<double> coefficients) { std::ranges::fill(coefficients, 0); }};
}

}  // namespace

Messages in_slots(const Parameters& parameters, std::span<const double> values) {
  const std::size_t slots = parameters.degree() / 2;
  return {divide_up(values.size(), slots), [=](std::size_t index, std::span<double> coefficients) {
            const auto own = values.subspan(index * slots, std::min(slots, values.size() - index * slots));
            std::fill(std::ranges::copy(own, coefficients.begin()).out, coefficients.end(), 0);
            parameters.slots().to_coefficients(coefficients);
          }};
}

Words Evaluator::secret_rows(const SecretKey& key) const {
  require_mine(key.rows, "the secret key");
  Words words = runtime().secret_buffer<std::byte>(key.rows.bytes().size());
  std::ranges::copy(key.rows.bytes(), words.write().begin());
  return words;
}

// What the host prepares should still be in cache when a CPU worker takes it. An accelerator needs more to fill it.
std::size_t Evaluator::items_at_once(std::size_t item_bytes) const {
  std::size_t items = 0;
  for (const Worker& worker : runtime().workers())
    items += divide_up(std::size_t{worker.is_accelerator() ? 64U : 2U} << 20, item_bytes);
  return items;
}

Batch Evaluator::from_messages(const Messages& messages, const Form& form, Hiding hiding, const Words* key) {
  const Ring& ring = *parameters_.ring();
  Program steps =
      program(std::array{"encode", "encrypt", "encrypt-public"}[static_cast<std::size_t>(hiding)], form.primes);
  const auto build = hiding == Hiding::none         ? ckks::encode
                     : hiding == Hiding::secret_key ? encrypt_with_secret
                                                    : encrypt_with_public;
  build(steps, {kOut, form.size, form.primes}, kFirst);
  const std::size_t item_bytes = steps.rows(kFirst) * ring.row_bytes();
  Routine routine(runtime(), std::move(steps));

  Batch result(parameters_, messages.count, form, hiding == Hiding::none);
  result.seeds.resize(hiding == Hiding::secret_key ? messages.count : 0);
  if (!result.seeds.empty()) modular::random_bytes(std::as_writable_bytes(std::span(result.seeds)));
  const double limit = std::min(0x1p62, parameters_.modulus(form.primes) / 2);
  const auto prepare = [&](std::size_t first, Range part, std::span<std::byte> rows) {
    formats::SecretVector<double> reals(ring.degree());
    Integers integers(ring);
    for (std::size_t i = part.begin; i < part.end; ++i) {
      messages.fill(first + i, reals);
      if (!integers.round(reals, form.scale, limit)) {
        throw std::invalid_argument(
            fmt::format("message {} is not finite, or too large: at this scale its coefficients must be below {:g}",
                        first + i, limit / form.scale));
      }
      if (hiding == Hiding::secret_key) integers.add_noise();
      integers.write(&rows[i * item_bytes]);
      for (std::size_t k = 1; hiding == Hiding::public_key && k < 4; ++k) {
        integers.clear();
        k == 1 ? integers.draw_ternary() : integers.add_noise();
        integers.write(&rows[i * item_bytes + k * integers.bytes()]);
      }
    }
  };

  Words integers;
  for (std::size_t first = 0, count = 0; first < messages.count; first += count) {
    const std::size_t before = std::exchange(count, std::min(messages.count - first, items_at_once(item_bytes)));
    if (count != before) integers = runtime().secret_buffer<std::byte>(count * item_bytes);
    const std::span<std::byte> rows = integers.write();
    runtime().parallel_for(count, [&](Range part) { prepare(first, part, rows); });
    Buffer<Seed> seeds;
    if (!result.seeds.empty()) seeds = runtime().wrap(std::span(result.seeds).subspan(first, count));
    Words out = runtime().wrap(result.bytes().subspan(first * result.item_bytes(), count * result.item_bytes()));
    run(routine, count, {&integers, nullptr, key, result.seeds.empty() ? nullptr : &seeds, true}, out);
    out.read();
  }
  return result;
}

Batch Evaluator::encode(const Messages& messages, double scale, std::size_t primes) {
  if (primes == 0) primes = parameters_.data_primes();
  require_scale(scale, primes);
  return from_messages(messages, {1, primes, scale}, Hiding::none, nullptr);
}

Batch Evaluator::encrypt(const Messages& messages, const SecretKey& key, double scale) {
  require_scale(scale, parameters_.data_primes());
  const Words rows = secret_rows(key);
  return from_messages(messages, {2, parameters_.data_primes(), scale}, Hiding::secret_key, &rows);
}

Batch Evaluator::encrypt(const Messages& messages, const PublicKey& key, double scale) {
  require_scale(scale, parameters_.data_primes());
  require_mine(key.rows, "the public key");
  const Words rows = runtime().wrap(key.rows.bytes());
  return from_messages(messages, {2, parameters_.data_primes(), scale}, Hiding::public_key, &rows);
}

void Evaluator::decrypt(const Batch& ciphertexts, const SecretKey& key, const CoefficientSink& sink) {
  require_mine(ciphertexts, "the ciphertext");
  const Form& form = ciphertexts.form();
  if (form.size < 2) throw std::invalid_argument("this is a plaintext, and needs no decrypting");
  Program steps = program("decrypt", form.primes);
  ckks::decrypt(steps, kOut, {kFirst, form.size, form.primes});
  Routine routine(runtime(), std::move(steps));
  const Words secret = secret_rows(key);
  const std::size_t item_bytes = ciphertexts.polynomial_bytes();

  Words digits;
  for (std::size_t first = 0, count = 0; first < ciphertexts.count(); first += count) {
    const std::size_t before = std::exchange(count, std::min(ciphertexts.count() - first, items_at_once(item_bytes)));
    if (count != before) digits = runtime().secret_buffer<std::byte>(count * item_bytes);
    const Words in = runtime().wrap(ciphertexts.part(first, count).bytes());
    run(routine, count, {&in, nullptr, &secret, nullptr, true}, digits);
    const std::span<const std::byte> rows = digits.read();
    runtime().parallel_for(count, [&](Range part) {
      formats::SecretVector<double> reals(parameters_.degree());
      for (std::size_t i = part.begin; i < part.end; ++i) {
        join_digits(*parameters_.ring(), rows.subspan(i * item_bytes, item_bytes), form.scale, reals);
        sink(first + i, reals);
      }
    });
  }
}

std::vector<double> Evaluator::decrypt(const Batch& ciphertexts, const SecretKey& key) {
  const std::size_t slots = parameters_.degree() / 2;
  std::vector<double> values(ciphertexts.count() * slots);
  decrypt(ciphertexts, key, [&](std::size_t index, std::span<double> coefficients) {
    parameters_.slots().from_coefficients(coefficients);
    std::copy_n(coefficients.begin(), slots, &values[index * slots]);
  });
  return values;
}

SecretKey Evaluator::secret_key() {
  const std::size_t primes = parameters_.primes().size();
  Integers ternary(*parameters_.ring());
  ternary.draw_ternary();
  Words integers = runtime().secret_buffer<std::byte>(ternary.bytes());
  ternary.write(integers.write().data());
  Program steps = program("secret-key", primes);
  ckks::encode(steps, {kOut, 1, primes}, kFirst);
  Routine routine(runtime(), std::move(steps));
  SecretKey key{{parameters_, 1, {1, primes, 1}, true}};
  Words out = runtime().secret_buffer<std::byte>(key.rows.item_bytes());
  run(routine, 1, {.first = &integers, .is_secret = true}, out);
  std::ranges::copy(out.read(), key.rows.bytes().begin());
  return key;
}

PublicKey Evaluator::public_key(const SecretKey& secret) {
  const Words rows = secret_rows(secret);
  return {from_messages(zeros(1), {2, parameters_.primes().size(), 1}, Hiding::secret_key, &rows)};
}

// Part j is an encryption of zero, with the special prime times the target added to its row j alone.
Batch Evaluator::switching_key(const SecretKey& secret,
                               const std::function<void(Program&, Row to, std::size_t prime)>& target) {
  require_special_prime();
  const Ring& ring = *parameters_.ring();
  const std::size_t parts = parameters_.data_primes();
  const Words rows = secret_rows(secret);
  Batch key = from_messages(zeros(parts), {2, parts + 1, 1}, Hiding::secret_key, &rows);

  Program steps = program("switching-key", parts);
  std::vector<Residue> special = ring.primes();
  for (Residue& q : special) q = ring.primes().back() % q;
  const Row targets = steps.scratch(parts);
  for (std::size_t j = 0; j < parts; ++j) target(steps, row_at(targets, j), j);
  for (std::size_t j = 0; j < parts; ++j)
    steps.sum(row_at(kOut, j), j, {{row_at(kFirst, j), steps.scalar(1)}, {row_at(targets, j), steps.scalar(special)}});
  Routine routine(runtime(), std::move(steps));

  const auto own_row = [&](std::size_t j) {
    return key.polynomial(j, 0).subspan(j * ring.row_bytes(), ring.row_bytes());
  };
  Words before = runtime().secret_buffer<std::byte>(parts * ring.row_bytes());
  Words after = runtime().buffer<std::byte>(before.size());
  for (std::size_t j = 0; j < parts; ++j) std::ranges::copy(own_row(j), &before.write()[j * ring.row_bytes()]);
  run(routine, 1, {&before, nullptr, &rows, nullptr, true}, after);
  for (std::size_t j = 0; j < parts; ++j)
    std::copy_n(&after.read()[j * ring.row_bytes()], ring.row_bytes(), own_row(j).begin());
  return key;
}

RelinKey Evaluator::relin_key(const SecretKey& secret) {
  return {switching_key(secret, [](Program& steps, Row to, std::size_t prime) {
    steps.sum(to, prime, {{row_at(kShared, prime), row_at(kShared, prime)}});
  })};
}

GaloisKeys Evaluator::galois_keys(const SecretKey& secret, const std::vector<std::ptrdiff_t>& steps) {
  GaloisKeys keys;
  for (const std::ptrdiff_t count : steps) {
    const std::size_t element = galois_element(parameters_, count);
    if (element == 1 || keys.by_element.contains(element)) continue;
    keys.by_element.emplace(element, switching_key(secret, [element](Program& turns, Row to, std::size_t prime) {
                              turns.permute(to, row_at(kShared, prime), element);
                            }));
  }
  return keys;
}

}  // namespace yoke::ckks
