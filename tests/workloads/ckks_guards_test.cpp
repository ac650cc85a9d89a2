// What an Evaluator refuses, and what it must not. tests/python/test_ckks.py holds these against SEAL.
#include <cmath>
#include <random>

#include "yoke/tests/support/command_sandbox.hpp"
#include "yoke/workloads/ckks/evaluator.hpp"
#include "yoke/workloads/ckks/seal_format.hpp"

namespace yoke::test {
namespace {

struct CkksClient {
  explicit CkksClient(const std::vector<std::size_t>& bits = {60, 40, 40, 60})
      : runtime({.devices = "cpu"}), evaluator(runtime, {8192, ckks::primes_of_sizes(8192, bits)}) {}

  ckks::Batch encrypt(const std::vector<double>& values, double scale = 0x1p40) {
    return evaluator.encrypt(in_slots(evaluator.parameters(), values), secret, scale);
  }
  ckks::Batch encode(const std::vector<double>& values, double scale = 0x1p40) {
    return evaluator.encode(in_slots(evaluator.parameters(), values), scale);
  }
  std::vector<double> decrypt(const ckks::Batch& batch) { return evaluator.decrypt(batch, secret); }
  ckks::Batch square(const ckks::Batch& batch, std::optional<double> bound = {}) {
    return evaluator.multiply(batch, batch, {&relin, 1}, bound);
  }

  Runtime runtime;
  ckks::Evaluator evaluator;
  ckks::SecretKey secret = evaluator.secret_key();
  ckks::RelinKey relin = evaluator.relin_key(secret);
};

std::vector<double> in_every_slot(double value) {
  std::vector values(4096, value);
  return values;
}

template <class Object>
std::string stored_by_seal(const Object& object) {
  std::string bytes;
  ckks::write_seal([&](std::string_view part) { bytes.append(part); }, object);
  return bytes;
}

void check_wide_values(const std::vector<std::size_t>& bits) {
  CkksClient client(bits);
  const ckks::PublicKey open = client.evaluator.public_key(client.secret);
  for (const double largest : {5e6, 1e29}) {
    std::vector values = in_every_slot(-largest);
    values[1] = largest / 3;
    const ckks::Batch other = client.evaluator.encrypt(in_slots(client.evaluator.parameters(), values), open, 0x1p40);
    for (const ckks::Batch& batch : {client.encrypt(values), other}) {
      const auto is_near = [&](double a, double b) { return std::abs(a - b) < 1e-12 * std::abs(b); };
      CHECK(std::ranges::equal(client.decrypt(batch), values, is_near));
    }
  }
}

}  // namespace

TEST_CASE("ckks: another key is refused at every level, by the library and by the command") {
  CkksClient client;
  const ckks::SecretKey other = client.evaluator.secret_key();
  const ckks::Batch fresh = client.encrypt({1.5});
  const ckks::Batch last = client.square(client.square(fresh));
  for (const ckks::Batch& batch : {fresh, client.evaluator.multiply(fresh, fresh), client.square(fresh), last})
    CHECK_THROWS_WITH(client.evaluator.decrypt(batch, other), has("another key"));
  const ckks::RelinKey foreign = client.evaluator.relin_key(other);
  CHECK_THROWS_WITH(client.decrypt(client.evaluator.multiply(fresh, fresh, {&foreign, 1})), has("another key"));

  const CommandSandbox sandbox("ckks");
  sandbox.write("parms", stored_by_seal(client.evaluator.parameters()));
  sandbox.write("own", stored_by_seal(client.secret));
  sandbox.write("other", stored_by_seal(other));
  sandbox.write("in", stored_by_seal(last));
  CHECK(std::abs(std::stod(sandbox.ok("yoke ckks decrypt --parms parms --key own in")) - 5.0625) < 1e-5);
  CHECK_THAT(sandbox.error("decrypt --parms parms --key other in"), has("another key"));
  CHECK_THAT(sandbox.error("decrypt --parms parms --key other in -o out"), has("another key"));
}

TEST_CASE("ckks: no item of a result is transparent") {
  CkksClient client;
  ckks::Evaluator& evaluator = client.evaluator;
  const ckks::Batch c = client.encrypt({1, 2});
  const ckks::Batch d = client.encrypt({1, 2});
  const auto is_refused = has("result 0 would be transparent");
  CHECK_THROWS_WITH(evaluator.subtract(c, c), is_refused);
  CHECK_THROWS_WITH(evaluator.subtract(evaluator.add(c, client.encode({3})), c), is_refused);
  CHECK_THROWS_WITH(evaluator.multiply(client.encode({0}), c, {.dropped_primes = 1}), is_refused);
  CHECK_THROWS_WITH(evaluator.subtract(evaluator.multiply(c, d), evaluator.multiply(d, c)), is_refused);
  CHECK_THROWS_WITH(evaluator.weighted_sum(c, std::array{0.0}, 1), is_refused);
  CHECK_THROWS_WITH(evaluator.weighted_sum(ckks::concatenate({c, c}), std::array{1.0, -1.0}, 1), is_refused);
  CHECK_THROWS_WITH(evaluator.subtract(ckks::concatenate({d, c, d}), c), has("result 1 would be transparent"));
  CHECK(std::abs(client.decrypt(evaluator.subtract(c, d))[1]) < 1e-6);
  CHECK(std::abs(client.decrypt(evaluator.multiply(c, client.encrypt({0})))[1]) < 1e-6);
}

TEST_CASE("ckks: coefficients may pass a word, up to half the modulus") {
  check_wide_values({60, 40, 40, 60});
  check_wide_values({30, 30, 30, 30, 30, 30});
  CkksClient client;
  const ckks::Batch sum = client.evaluator.add(client.encrypt({2}, 0x1p80), client.encode({1}, 0x1p80));
  CHECK(std::abs(client.decrypt(sum)[0] - 3) < 1e-12);
  CHECK_THROWS_WITH(client.encode(in_every_slot(7e29)), has("too large") && !has("7e"));
}

TEST_CASE("ckks: a result that could overflow is refused, unless a smaller bound is declared") {
  CkksClient client;
  ckks::Evaluator& evaluator = client.evaluator;
  const ckks::Batch squares = client.square(client.encrypt(in_every_slot(40)));
  CHECK_THROWS_WITH(client.square(squares), has("could overflow") && has("declare") && !has("2.56"));
  CHECK_THROWS_WITH(client.square(squares, 1e5), has("known to pass the declared bound"));
  CHECK_THROWS_WITH(client.square(squares, NAN), has("must be finite"));
  CHECK_THROWS_WITH(evaluator.weighted_sum(squares, std::array{1e3}, 0x1p40), has("could overflow"));
  // Only the mean of the slots can overflow.
  CHECK(std::abs(client.decrypt(client.square(client.square(client.encrypt({40}))))[0] - 2.56e6) < 1);

  std::vector values = in_every_slot(100);
  values[0] = 0;
  const ckks::Batch a = client.encrypt(values);
  values[1] += 2;
  const ckks::Batch b = client.encrypt(values);
  CHECK_THROWS_WITH(client.square(client.square(evaluator.subtract(a, b))), has("could overflow"));
  CHECK(std::abs(client.decrypt(client.square(client.square(evaluator.subtract(a, b, 2))))[1] - 16) < 1e-4);

  const ckks::Batch read =
      ckks::read_ciphertexts(formats::MemorySource(stored_by_seal(squares), "file"), evaluator.parameters());
  CHECK(!read.bounds[0].has_value());
  const ckks::Batch mixed = ckks::concatenate({read, squares});
  CHECK_THROWS_WITH(client.square(mixed), has("result 1 could overflow"));
  CHECK_THROWS_WITH(client.square(mixed.part(1, 1)), has("result 0 could overflow"));

  const auto constant = [](std::size_t /*index*/, std::span<double> coefficients) {
    std::ranges::fill(coefficients, 0);
    coefficients[0] = 40;
  };
  CHECK_THROWS_WITH(client.square(client.square(evaluator.encrypt({1, constant}, client.secret, 0x1p40))),
                    has("could overflow"));
}

TEST_CASE("ckks: bounds hold through random arithmetic") {
  std::mt19937 random(1);
  const auto uniform = [&] { return std::uniform_real_distribution(-2.0, 2.0)(random); };
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::vector<double>> values;
    std::vector<ckks::Bound> bounds;
    for (int i = 0; i < 3; ++i) {
      std::vector<double> slots(1 + random() % 8);
      const double centre = 2 * uniform();
      for (double& value : slots) value = centre + uniform();
      bounds.push_back(ckks::Bound::of_values(slots, 8));
      slots.resize(8);
      values.push_back(slots);
    }
    for (int step = 0; step < 6; ++step) {
      const std::size_t a = random() % values.size();
      const std::size_t b = random() % values.size();
      const std::size_t kind = random() % 3;
      const double weight = uniform();
      std::vector<double> slots(8);
      for (std::size_t j = 0; j < 8; ++j) {
        const double x = values[a][j];
        slots[j] = std::array{x + values[b][j] * weight, x * values[b][j], x * x}[kind];
      }
      const ckks::Bound bound =
          std::array{bounds[a] + bounds[b] * weight, bounds[a] * bounds[b], bounds[a].squared()}[kind];
      const ckks::Bound exact = ckks::Bound::of_values(slots, 8);
      REQUIRE((bound.least <= exact.least && exact.most <= bound.most && exact.mean <= bound.mean * (1 + 1e-12)));
      values.push_back(slots);
      bounds.push_back(bound);
    }
  }
}

TEST_CASE("ckks: values that rounding or noise would swamp are refused, and tiny ones beside others are not") {
  CkksClient client;
  ckks::Evaluator& evaluator = client.evaluator;
  for (const double value : {1e-13, 1e-20, 1e-300}) {
    CHECK_THROWS_WITH(client.encode(in_every_slot(value)), has("too small for a scale"));
    CHECK_THROWS_WITH(evaluator.weighted_sum(client.encrypt({1}), std::array{value}, 0x1p40), has("too small"));
  }
  CHECK_THROWS_WITH(client.encode({1e-9}), has("too small for a scale"));
  CHECK_THROWS_WITH(client.encrypt(in_every_slot(1e-9)), has("too small for a scale"));
  CHECK_THROWS_WITH(evaluator.finish(client.encrypt({1}), {.dropped_primes = 1}), has("lost in noise"));
  std::vector rows = in_every_slot(1e-20);
  rows.push_back(1);
  CHECK(std::abs(client.decrypt(client.encrypt(rows))[4096] - 1) < 1e-6);
  CHECK(std::abs(client.decrypt(evaluator.multiply(client.encrypt({2}), client.encode(in_every_slot(3), 1)))[0] - 6) <
        1e-6);
  CHECK(std::abs(client.decrypt(client.square(client.encrypt({1e-6})))[0]) < 1e-6);
}

TEST_CASE("ckks: a last prime that is too small to rotate with is refused") {
  CkksClient client({60, 40, 30});
  const ckks::GaloisKeys keys = client.evaluator.galois_keys(client.secret, {1});
  const ckks::Batch c = client.encrypt({3, 2});
  CHECK_THROWS_WITH(client.evaluator.rotate(c, keys, 1), has("the last prime is too small"));
  CHECK(std::abs(client.decrypt(client.square(c))[0] - 9) < 1e-5);
}

}  // namespace yoke::test
