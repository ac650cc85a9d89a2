// Each main operation's rate on one core and on all workers, beside GMP on one core.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "yoke/benchmarks/native/by_workload.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/workloads/common/median.hpp"
#include "yoke/workloads/paillier/detail/reference.hpp"
#include "yoke/workloads/paillier/workload.hpp"

namespace yoke::paillier {
namespace {

constexpr std::size_t kFeatures = 20;
constexpr std::size_t kDistinctValues = 16;

/// The operands of every operation, repeated to any length.
class Trial {
 public:
  Trial(Runtime& runtime, std::size_t bits, std::uint64_t seed)
      : key(throwaway_key(bits)),
        owner(runtime, key),
        stranger(runtime, key.public_key()),
        reference(key),
        plain(Plain::from_reals(seeded_values(kDistinctValues, seed), {kDistinctValues})),
        tensor(owner.encrypt(plain)),
        ciphertexts(ciphertexts_of(tensor)) {}

  static std::vector<std::uint32_t> repeating(std::size_t count) {
    std::vector<std::uint32_t> indices(count);
    for (std::size_t i = 0; i < count; ++i) indices[i] = i % kDistinctValues;
    return indices;
  }

  /// Checks the last value of a result, which GMP would take long to decrypt whole.
  void check_last(const Tensor& result, const mpz_class& mantissa) const {
    const Tensor last = owner.slice(result, 0, result.rows.count() - 1, result.rows.count());
    if (reference.decrypt(ciphertexts_of(last).at(0)) != mantissa)
      throw std::runtime_error("the benchmark got a wrong result");
  }

  const PrivateKey& key;
  Evaluator owner, stranger;
  Reference reference;
  Plain plain;
  Tensor tensor;
  std::vector<mpz_class> ciphertexts;
};

struct Operation {
  const char* name;
  /// The seconds that yoke takes for this many values, or terms of a matrix product.
  std::function<double(const RunOptions&, std::size_t)> seconds;
  /// Does the same to value i.
  std::function<void(std::size_t)> with_gmp;
};

template <class Work>
auto timed(Work work) {
  const auto start = std::chrono::steady_clock::now();
  auto result = work();
  return std::pair(std::move(result), seconds_since(start));
}

std::vector<Operation> operations_on(const Trial& trial) {
  const auto last_of = [&](std::size_t count) { return trial.plain.mantissa((count - 1) % kDistinctValues); };
  const auto ciphertext = [&](std::size_t i) -> const mpz_class& { return trial.ciphertexts[i % kDistinctValues]; };
  const auto tensor_of = [&](std::size_t count) {
    return trial.owner.take(trial.tensor, Trial::repeating(count), {count});
  };
  const mpz_class& n_squared = trial.key.public_key().n_squared();

  const auto encrypting = [&, last_of](const Evaluator& evaluator, Obfuscation obfuscation) {
    return [&, last_of, obfuscation](const RunOptions& options, std::size_t count) {
      const Plain plain = trial.plain.take(Trial::repeating(count), {count});
      const auto [result, seconds] = timed([&] { return evaluator.with(options).encrypt(plain, {obfuscation}); });
      trial.check_last(result, last_of(count));
      return seconds;
    };
  };
  const auto gmp_encrypt = [&, ciphertext](std::size_t i) {
    trial.reference.encrypt(1, ciphertext(i) % trial.key.public_key().n());
  };
  const auto decrypting = [&, last_of, tensor_of](const RunOptions& options, std::size_t count) {
    const Tensor tensor = tensor_of(count);
    const auto [result, seconds] = timed([&] { return trial.owner.with(options).decrypt(tensor); });
    if (result.mantissa(count - 1) != last_of(count)) throw std::runtime_error("the benchmark decrypted wrongly");
    return seconds;
  };
  const auto adding = [&, last_of, tensor_of](const RunOptions& options, std::size_t count) {
    const Tensor tensor = tensor_of(count);
    const auto [result, seconds] = timed([&] { return trial.stranger.with(options).add(tensor, tensor); });
    trial.check_last(result, 2 * last_of(count));
    return seconds;
  };
  const auto multiplying = [&, tensor_of](Method method) {
    return [&, tensor_of, method](const RunOptions& options, std::size_t terms) {
      const std::size_t count = divide_up(terms, kFeatures);
      const Tensor tensor = tensor_of(count);
      const Plain matrix =
          Plain::from_reals(seeded_values(kFeatures * count, count), {kFeatures, count}, Role::multiplier);
      const auto [result, seconds] = timed([&] { return trial.stranger.with(options).matmul(matrix, tensor, method); });
      mpz_class expected;
      for (std::size_t i = 0; i < count; ++i)
        expected += matrix.mantissa((kFeatures - 1) * count + i) * trial.plain.mantissa(i % kDistinctValues);
      trial.check_last(result, expected);
      return seconds * static_cast<double>(terms) / static_cast<double>(kFeatures * count);
    };
  };
  const auto gmp_term = [&, ciphertext](std::size_t i) {
    mpz_class power;
    mpz_powm_ui(power.get_mpz_t(), ciphertext(i).get_mpz_t(), mpz_getlimbn(ciphertext(i).get_mpz_t(), 0) >> 11,
                n_squared.get_mpz_t());
    power = power * ciphertext(i + 1) % n_squared;
  };
  return {{"encrypt", encrypting(trial.stranger, Obfuscation::standard), gmp_encrypt},
          {"encrypt, private key", encrypting(trial.owner, Obfuscation::standard), gmp_encrypt},
          {"encrypt, short exponent", encrypting(trial.stranger, Obfuscation::short_exponent), gmp_encrypt},
          {"decrypt", decrypting, [&, ciphertext](std::size_t i) { trial.reference.decrypt(ciphertext(i)); }},
          {"add", adding,
           [&, ciphertext](std::size_t i) { const mpz_class sum = ciphertext(i) * ciphertext(i + 1) % n_squared; }},
          {"matmul term", multiplying(Method::constant_time), gmp_term},
          {"matmul term, buckets", multiplying(Method::buckets), gmp_term}};
}

double gmp_rate(const Operation& operation) {
  const auto start = std::chrono::steady_clock::now();
  std::size_t done = 0;
  while (seconds_since(start) < 0.1) operation.with_gmp(done++);
  return static_cast<double>(done) / seconds_since(start);
}

/// Returns a batch of about a third of a second, and of at most a GiB or so. Finding it makes tables and compiles
/// kernels.
std::size_t batch_for(const Operation& operation, const RunOptions& options) {
  constexpr std::size_t kMostValues = std::size_t{1} << 20;
  std::size_t count = 8;
  operation.seconds(options, count);
  while (count < kMostValues && operation.seconds(options, count) < 0.1) count *= 2;
  return std::min(2 * count, kMostValues);
}

}  // namespace

nlohmann::ordered_json benchmark(Runtime& runtime, const RunRequest& request, std::size_t rounds) {
  const std::size_t bits = key_bits_in(request);
  const Worker& first = runtime.workers().front();
  if (first.is_device()) throw std::invalid_argument("the baselines run on the CPU, so --devices must include cpu");
  std::vector<std::pair<const char*, RunOptions>> places{{"1 core", {request.run.partitioner, {first.name}}}};
  if (runtime.workers().size() > 1) places.push_back({"all workers", {request.run.partitioner}});

  const Trial trial(runtime, bits, request.seed);
  const std::vector<Operation> operations = operations_on(trial);
  nlohmann::ordered_json rows = nlohmann::ordered_json::array();
  for (const Operation& operation : operations) {
    for (const auto& [on, options] : places) {
      const std::size_t count = batch_for(operation, options);
      std::vector<double> rates(rounds);
      std::vector<double> ratios(rounds);
      for (std::size_t round = 0; round < rounds; ++round) {
        rates[round] = static_cast<double>(count) / operation.seconds(options, count);
        ratios[round] = rates[round] / gmp_rate(operation);
      }
      rows.push_back({{"bits", bits},
                      {"operation", operation.name},
                      {"on", on},
                      {"batch", count},
                      {"per_second", std::llround(median_of(rates))},
                      {"against_gmp_core", median_of(ratios)}});
      if (request.run.progress) request.run.progress(rows.size(), operations.size() * places.size());
    }
  }
  return {
      {"method",
       "Whole calls on encoded values, with a new partitioner each time; results stay where they were computed, and "
       "the last of "
       "each is checked. The matrix has 20 rows of signed doubles at the default encoding. GMP does the textbook "
       "operation on one core: mpz_powm for every kind of encryption, two of them to decrypt, and a 53-bit power and "
       "a product for a term. Rates and ratios are medians over rounds in which the two take turns."},
      {"software", {{"gmp", gmp_version}}},
      {"rows", rows}};
}

}  // namespace yoke::paillier
