// The Evaluator's keys, and its calls that encode, encrypt and decrypt whole batches.
#include <fmt/format.h>

#include <atomic>
#include <cmath>

#include "yoke/workloads/ckks/decryptor.hpp"
#include "yoke/workloads/ckks/detail/guards.hpp"
#include "yoke/workloads/ckks/detail/integers.hpp"
#include "yoke/workloads/ckks/encryptor.hpp"

namespace yoke::ckks {
namespace {

Messages zeros(std::size_t count) {
  return {count, [](std::size_t /*index*/, std::span<double> coefficients) { std::ranges::fill(coefficients, 0); }};
}

std::span<const double> slots_of(std::span<const double> values, std::size_t slots, std::size_t index) {
  return values.subspan(index * slots, std::min(slots, values.size() - index * slots));
}

/// Finds each message's bound, and whether any stands out from its noise. Several threads may use it at once.
class MessageBounds {
 public:
  /// `noise` is the standard deviation of what encryption adds to a coefficient.
  MessageBounds(const Messages& messages, Batch& result, double noise)
      : messages_(messages), result_(result), noise_(noise) {}

  void add(std::size_t index, std::span<const double> coefficients, const Integers& rounded) {
    const Parameters& parameters = result_.parameters();
    const std::size_t slots = parameters.degree() / 2;
    const Bound bound = messages_.slots.empty() ? Bound::of_coefficients(parameters.slots(), coefficients)
                                                : Bound::of_values(slots_of(messages_.slots, slots, index), slots);
    const double deviation = slot_deviation(parameters, std::sqrt(rounded.rounding_variance() + noise_ * noise_));
    const double error = kDeviations * deviation / result_.form().scale;
    result_.bounds[index] = bound.widened(error);
    nonzero_ += static_cast<std::size_t>(bound.largest() > 0);
    above_noise_ +=
        static_cast<std::size_t>(bound.largest() >= error) * static_cast<std::size_t>(!rounded.rounded_to_nothing());
  }

  // Throws if some message is not zero and none stands out from its noise. A tiny message beside an ordinary one is
  // taken for rounding error, and is accepted.
  void require_above_noise() const {
    if (std::min<std::size_t>(nonzero_, 1) <= above_noise_) return;
    throw std::invalid_argument(
        fmt::format("the values are too small for a scale of {:g}, and would be lost in rounding and noise; raise it",
                    result_.form().scale));
  }

 private:
  const Messages& messages_;
  Batch& result_;
  double noise_;
  std::atomic<std::size_t> nonzero_ = 0;
  std::atomic<std::size_t> above_noise_ = 0;
};

}  // namespace

Messages in_slots(const Parameters& parameters, std::span<const double> values) {
  const std::size_t slots = parameters.degree() / 2;
  return {divide_up(values.size(), slots),
          [=](std::size_t index, std::span<double> coefficients) {
            const auto own = slots_of(values, slots, index);
            std::fill(std::ranges::copy(own, coefficients.begin()).out, coefficients.end(), 0);
            parameters.slots().to_coefficients(coefficients);
          },
          values};
}

Words Evaluator::secret_rows(const SecretKey& key) const {
  require_same_parameters(key.rows, "the secret key");
  Words words = runtime().secret_buffer<std::byte>(key.rows.bytes().size());
  std::ranges::copy(key.rows.bytes(), words.write().begin());
  return words;
}

// What the host prepares should still be in cache when a CPU worker takes it. An accelerator needs more to fill it.
std::size_t Evaluator::items_at_once(std::size_t item_bytes) const {
  std::size_t items = 0;
  for (const Worker& worker : runtime().workers())
    items += divide_up(std::size_t{worker.is_accelerator() && runtime().is_open(worker) ? 64U : 2U} << 20, item_bytes);
  return items;
}

Batch Evaluator::from_messages(const Messages& messages, Encryptor encryptor) {
  Batch result(parameters_, messages.count, encryptor.form(), encryptor.form().size == 1);
  MessageBounds bounds(messages, result, encryptor.noise_deviation());
  Encryptor::Observer observe;
  if (is_guarded_) observe = std::bind_front(&MessageBounds::add, &bounds);
  for (Range part; part.end < messages.count;) {
    part = {part.end, std::min(messages.count, part.end + items_at_once(encryptor.prepared_bytes()))};
    Words out =
        runtime().wrap(result.bytes().subspan(part.begin * result.item_bytes(), part.size() * result.item_bytes()));
    encryptor.run(messages, part, out, observe);
    out.read();
    const std::span<const Seed> seeds = encryptor.seeds();
    result.seeds.insert(result.seeds.end(), seeds.begin(), seeds.end());
  }
  bounds.require_above_noise();
  if (is_guarded_) require_not_transparent(result);
  return result;
}

Batch Evaluator::encode(const Messages& messages, double scale, std::size_t primes) {
  if (primes == 0) primes = parameters_.data_primes();
  require_scale(scale, primes);
  return from_messages(messages, {*this, primes, scale});
}

Batch Evaluator::encrypt(const Messages& messages, const SecretKey& key, double scale) {
  require_scale(scale, parameters_.data_primes());
  return from_messages(messages, {*this, parameters_.data_primes(), scale, &key});
}

Batch Evaluator::encrypt(const Messages& messages, const PublicKey& key, double scale) {
  require_scale(scale, parameters_.data_primes());
  return from_messages(messages, {*this, parameters_.data_primes(), scale, &key});
}

void Evaluator::decrypt(const Batch& ciphertexts, const SecretKey& key, const CoefficientSink& sink) {
  require_same_parameters(ciphertexts, "the ciphertext");
  Decryptor decryptor(*this, ciphertexts.form(), key);
  for (Range part; part.end < ciphertexts.count();) {
    part = {part.end, std::min(ciphertexts.count(), part.end + items_at_once(ciphertexts.polynomial_bytes()))};
    decryptor.run(runtime().wrap(ciphertexts.part(part.begin, part.size()).bytes()), part, sink);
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
  Program program = empty_program("secret-key", primes);
  ckks::encode(program, {kOut, 1, primes}, kFirst);
  Routine routine(runtime(), std::move(program));
  SecretKey key{{parameters_, 1, {1, primes, 1}, true}};
  Words out = runtime().secret_buffer<std::byte>(key.rows.item_bytes());
  run(routine, 1, {.first = &integers, .is_secret = true}, out);
  std::ranges::copy(out.read(), key.rows.bytes().begin());
  return key;
}

PublicKey Evaluator::public_key(const SecretKey& secret) {
  return {from_messages(zeros(1), {*this, parameters_.primes().size(), 1, &secret})};
}

// Part j of the key is an encryption of zero, with the special prime times the target added to its row j alone.
// `target` appends the instructions that compute one row of the polynomial to switch from.
Batch Evaluator::switching_key(const SecretKey& secret,
                               const std::function<void(Program&, RowId to, std::size_t prime)>& target) {
  require_special_prime();
  const Ring& ring = *parameters_.ring();
  const std::size_t parts = parameters_.data_primes();
  const Words rows = secret_rows(secret);
  Batch key = from_messages(zeros(parts), {*this, parts + 1, 1, &secret});

  Program program = empty_program("switching-key", parts);
  std::vector<Residue> special = ring.primes();
  for (Residue& q : special) q = ring.primes().back() % q;
  const RowId targets = program.scratch(parts);
  for (std::size_t j = 0; j < parts; ++j) target(program, row_at(targets, j), j);
  for (std::size_t j = 0; j < parts; ++j)
    program.sum(row_at(kOut, j), j,
                {{row_at(kFirst, j), program.scalar(1)}, {row_at(targets, j), program.scalar(special)}});
  Routine routine(runtime(), std::move(program));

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
  return {switching_key(secret, [](Program& program, RowId to, std::size_t prime) {
    program.sum(to, prime, {{row_at(kShared, prime), row_at(kShared, prime)}});
  })};
}

GaloisKeys Evaluator::galois_keys(const SecretKey& secret, const std::vector<std::ptrdiff_t>& steps) {
  GaloisKeys keys;
  for (const std::ptrdiff_t count : steps) {
    const std::size_t element = galois_element(parameters_, count);
    if (element == 1 || keys.by_element.contains(element)) continue;
    keys.by_element.emplace(element, switching_key(secret, [element](Program& program, RowId to, std::size_t prime) {
                              program.permute(to, row_at(kShared, prime), element);
                            }));
  }
  return keys;
}

}  // namespace yoke::ckks
